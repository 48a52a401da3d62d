//! Merges requests for one key, so that one caller serves many.
//!
//! There is no background task. Callers take turns, and whoever has the turn serves the requests that
//! have gathered, under its own deadline. If it is stopped, the others go back in line.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::keyed::shared_entry;
use crate::{Operation, Stop, locked};

#[derive(Clone, Copy)]
pub struct BatchLimits {
    pub most: usize,
    /// A batch starts once no request has come for this long, or after `longest_wait`.
    pub quiet: Duration,
    pub longest_wait: Duration,
}

pub struct Batcher<K, Q, A>(Mutex<HashMap<K, Weak<Lane<Q, A>>>>);

struct Lane<Q, A> {
    waiting: Mutex<VecDeque<Entry<Q, A>>>,
    arrived: Notify,
    turn: tokio::sync::Mutex<()>,
}

struct Entry<Q, A> {
    request: Arc<Q>,
    operation: Operation,
    /// Fires when the request is first served. From then on its deadline runs.
    taken: CancellationToken,
    answer: oneshot::Sender<A>,
}

impl<K, Q, A> Default for Batcher<K, Q, A> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, Q, A> Batcher<K, Q, A> {
    /// `serve` gives one answer for each request, in order. It may see a request again if a turn was cut short.
    pub async fn submit<F: Future<Output = Vec<A>>>(
        &self,
        key: K,
        request: Arc<Q>,
        limits: BatchLimits,
        operation: &Operation,
        serve: impl Fn(Vec<Arc<Q>>) -> F,
    ) -> Result<A, Stop> {
        let new = || Lane { waiting: Mutex::default(), arrived: Notify::new(), turn: tokio::sync::Mutex::default() };
        let lane = shared_entry(&self.0, key, new);
        let ((sender, mut answer), taken) = (oneshot::channel(), CancellationToken::new());
        locked(&lane.waiting).push_back(Entry {
            request,
            operation: operation.clone(),
            taken: taken.clone(),
            answer: sender,
        });
        lane.arrived.notify_waiters();
        loop {
            let next = async {
                tokio::select! {
                    biased;
                    answer = &mut answer => Ok(answer),
                    turn = lane.turn.lock() => Err(turn),
                }
            };
            let next = match taken.is_cancelled() {
                true => Some(operation.interruptible(next).await?),
                false => {
                    operation
                        .queue("batch", || "the batch before its own".into(), taken.run_until_cancelled(next))
                        .await?
                }
            };
            match next {
                Some(Ok(answer)) => return answer.map_err(|_| operation.check().err().unwrap_or(Stop::Cancelled)),
                Some(Err(_turn)) => {
                    if !taken.is_cancelled() {
                        operation.queue("batch", || "more requests to merge with".into(), lane.gather(limits)).await?;
                    }
                    lane.serve(limits.most, operation, &taken, &serve).await;
                    if let Ok(answer) = answer.try_recv() {
                        return Ok(answer);
                    }
                }
                None => {}
            }
        }
    }
}

impl<Q, A> Lane<Q, A> {
    async fn gather(&self, limits: BatchLimits) {
        let start = Instant::now();
        while locked(&self.waiting).len() < limits.most && start.elapsed() < limits.longest_wait {
            if timeout(limits.quiet, self.arrived.notified()).await.is_err() {
                return;
            }
        }
    }

    async fn serve<F>(
        &self,
        most: usize,
        leader: &Operation,
        own: &CancellationToken,
        serve: &impl Fn(Vec<Arc<Q>>) -> F,
    ) where
        F: Future<Output = Vec<A>>,
    {
        let mut batch = Batch { lane: self, entries: self.take(most) };
        if batch.entries.is_empty() {
            return;
        }
        let answers = serve(batch.entries.iter().map(|entry| entry.request.clone()).collect()).await;
        assert_eq!(answers.len(), batch.entries.len(), "a batch needs one answer for each request");
        // A stopped leader's answers may only reflect its own stop, so the others get another try.
        let stopped = leader.check().is_err();
        for (entry, answer) in std::mem::take(&mut batch.entries).into_iter().zip(answers) {
            match stopped && entry.taken != *own {
                true => batch.entries.push(entry),
                false => drop(entry.answer.send(answer)),
            }
        }
    }

    fn take(&self, most: usize) -> Vec<Entry<Q, A>> {
        let mut waiting = locked(&self.waiting);
        waiting.retain(|entry| !entry.answer.is_closed() && entry.operation.check().is_ok());
        let count = most.min(waiting.len());
        waiting.drain(..count).inspect(|entry| entry.taken.cancel()).collect()
    }
}

/// Puts unanswered requests back at the front of the line.
struct Batch<'a, Q, A> {
    lane: &'a Lane<Q, A>,
    entries: Vec<Entry<Q, A>>,
}

impl<Q, A> Drop for Batch<'_, Q, A> {
    fn drop(&mut self) {
        let mut waiting = locked(&self.lane.waiting);
        self.entries.drain(..).rev().for_each(|entry| waiting.push_front(entry));
    }
}

//! One unit of work under a deadline. Every wait goes through it, so every wait can be ended.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::metrics;

/// How long a write in flight may take to finish after a stop. The engine kills us 5 s after Cancel.
const GRACE: Duration = Duration::from_secs(2);
/// How long a read may then take to find out what the write has made.
pub const LAST_LOOK: Duration = Duration::from_secs(1);
/// Shorter waits are not worth a line in the progress display.
const QUIET_WAIT: Duration = Duration::from_millis(500);
/// Keeps sums of instants and budgets from overflowing.
const LONGEST_BUDGET: Duration = Duration::from_secs(365 * 24 * 3600);

/// Why an operation ended early.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("cancelled")]
    Cancelled,
    #[error("timed out after {0:?}")]
    Deadline(Duration),
    #[error("lost the lease on its place in a shared group")]
    LeaseLost,
}

/// Hears what an operation is waiting for.
pub trait Observer: Send + Sync {
    fn progress(&self, message: &str);
}

pub struct Unobserved;

impl Observer for Unobserved {
    fn progress(&self, _: &str) {}
}

/// A place in a group that is shared with other processes.
#[async_trait::async_trait]
pub trait Lease: Send + Sync {
    /// False from the moment at which another process might take the place.
    fn is_held(&self) -> bool;

    /// Gives the place up, and waits until others can take it.
    async fn release(&self);
}

#[derive(Clone, Copy)]
struct Clock {
    ends: Instant,
    /// When the first of the current waits in a queue began, and how many there are.
    paused: Option<(Instant, u32)>,
}

#[derive(Clone)]
pub struct Operation(Arc<Inner>);

struct Inner {
    budget: Duration,
    clock: watch::Sender<Clock>,
    stop: CancellationToken,
    /// Set before `stop` fires, unless the cause is a cancel from above.
    cause: OnceLock<Stop>,
    observer: Arc<dyn Observer>,
    lease: OnceLock<Arc<dyn Lease>>,
    writes_in_doubt: AtomicUsize,
}

impl Operation {
    pub fn new(budget: Duration, cancel: &CancellationToken, observer: Arc<dyn Observer>) -> Self {
        let budget = budget.min(LONGEST_BUDGET);
        Self(Arc::new(Inner {
            budget,
            clock: watch::Sender::new(Clock { ends: Instant::now() + budget, paused: None }),
            stop: cancel.child_token(),
            cause: OnceLock::new(),
            observer,
            lease: OnceLock::new(),
            writes_in_doubt: AtomicUsize::new(0),
        }))
    }

    /// Work of the process itself, which no user's request owns.
    pub fn background(budget: Duration) -> Self {
        Self::new(budget, &CancellationToken::new(), Arc::new(Unobserved))
    }

    /// A part of this operation with a full budget of its own. It shares the lease and the cancel.
    pub fn branch(&self, observer: Arc<dyn Observer>) -> Self {
        let branch = Self::new(self.0.budget, &self.0.stop, observer);
        if let Some(lease) = self.0.lease.get() {
            branch.depend_on(lease.clone());
        }
        branch
    }

    /// Stops the operation at its next step if the lease is lost.
    pub fn depend_on(&self, lease: Arc<dyn Lease>) {
        self.0.lease.get_or_init(|| lease);
    }

    /// Drives `work` and watches the deadline. Work that ignores a stop is dropped soon after it.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let overdue = async {
            if self.0.stop.run_until_cancelled(self.deadline()).await.is_some() {
                self.halt(Stop::Deadline(self.0.budget));
            }
            sleep(GRACE + LAST_LOOK + QUIET_WAIT).await;
        };
        tokio::select! {
            biased;
            () = overdue => Err(self.cause()),
            value = work => Ok(value),
        }
    }

    /// Fails if no further step may start.
    pub fn check(&self) -> Result<(), Stop> {
        if self.0.lease.get().is_some_and(|lease| !lease.is_held()) {
            self.halt(Stop::LeaseLost);
        }
        if self.0.stop.is_cancelled() { Err(self.cause()) } else { Ok(()) }
    }

    /// Waits for `future`, or until the operation is stopped.
    pub async fn interruptible<T>(&self, future: impl Future<Output = T>) -> Result<T, Stop> {
        self.check()?;
        tokio::select! {
            biased;
            () = self.0.stop.cancelled() => Err(self.cause()),
            value = future => Ok(value),
        }
    }

    /// Waits for a write. A stop gives it a moment to finish, so that what it made reaches the state.
    pub async fn finishing<T>(&self, write: impl Future<Output = T>) -> Result<T, Stop> {
        self.check()?;
        let mut write = pin!(write);
        match self.0.stop.run_until_cancelled(&mut write).await {
            Some(value) => Ok(value),
            None => timeout(GRACE, write).await.map_err(|_| self.cause()),
        }
    }

    pub async fn sleep(&self, pause: Duration) -> Result<(), Stop> {
        self.interruptible(sleep(pause)).await
    }

    /// Waits in a queue of the given kind. The deadline stands still, and a long wait shows `reason`.
    pub async fn queue<T>(
        &self,
        kind: &'static str,
        reason: impl FnOnce() -> String,
        turn: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        let _paused = Paused::new(self, kind);
        let mut turn = pin!(self.interruptible(turn));
        if let Ok(outcome) = timeout(QUIET_WAIT, &mut turn).await {
            return outcome;
        }
        self.progress(&format!("waiting: {}", reason()));
        let outcome = turn.await?;
        self.progress("running");
        Ok(outcome)
    }

    pub fn progress(&self, message: &str) {
        self.0.observer.progress(message);
    }

    pub fn remaining(&self) -> Duration {
        let clock = *self.0.clock.borrow();
        clock.ends - clock.paused.map_or_else(Instant::now, |(since, _)| since)
    }

    /// Notes a write that may have taken effect though no answer said so.
    pub fn doubt_write(&self) {
        self.0.writes_in_doubt.fetch_add(1, Ordering::Relaxed);
    }

    pub fn writes_in_doubt(&self) -> usize {
        self.0.writes_in_doubt.load(Ordering::Relaxed)
    }

    fn halt(&self, cause: Stop) {
        self.0.cause.get_or_init(|| cause);
        self.0.stop.cancel();
    }

    fn cause(&self) -> Stop {
        self.0.cause.get().cloned().unwrap_or(Stop::Cancelled)
    }

    async fn deadline(&self) {
        let mut changes = self.0.clock.subscribe();
        loop {
            let clock = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = sleep_until(clock.ends), if clock.paused.is_none() => return,
            }
        }
    }
}

/// Holds an operation's clock still.
struct Paused<'a> {
    operation: &'a Operation,
    _queued: metrics::Queued,
}

impl<'a> Paused<'a> {
    fn new(operation: &'a Operation, kind: &'static str) -> Self {
        operation.0.clock.send_modify(|clock| clock.paused.get_or_insert((Instant::now(), 0)).1 += 1);
        Self { operation, _queued: metrics::Queued::new(kind) }
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.operation.0.clock.send_modify(|clock| match clock.paused.take() {
            Some((since, 1)) => clock.ends += since.elapsed(),
            more => clock.paused = more.map(|(since, waits)| (since, waits - 1)),
        });
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[tokio::test(start_paused = true)]
    async fn time_in_a_queue_does_not_count() {
        let (operation, start) = (Operation::background(MINUTE), Instant::now());
        let work = async {
            operation.queue("test", String::new, sleep(10 * MINUTE)).await?;
            operation.interruptible(pending::<()>()).await
        };
        assert_eq!(operation.run(work).await, Ok(Err(Stop::Deadline(MINUTE))));
        assert_eq!(start.elapsed(), 11 * MINUTE);
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_ignores_the_deadline_is_dropped() {
        assert_eq!(Operation::background(MINUTE).run(pending::<()>()).await, Err(Stop::Deadline(MINUTE)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_in_flight_may_finish_after_a_cancel_but_no_other_starts() {
        let cancel = CancellationToken::new();
        let operation = Operation::new(MINUTE, &cancel, Arc::new(Unobserved));
        let write = async {
            cancel.cancel();
            sleep(GRACE / 2).await;
        };
        assert_eq!(operation.finishing(write).await, Ok(()));
        assert_eq!(operation.finishing(async {}).await, Err(Stop::Cancelled));
    }

    #[tokio::test(start_paused = true)]
    async fn a_lost_lease_stops_every_branch() {
        struct Lost;
        #[async_trait::async_trait]
        impl Lease for Lost {
            async fn release(&self) {}

            fn is_held(&self) -> bool {
                false
            }
        }
        let operation = Operation::background(MINUTE);
        operation.depend_on(Arc::new(Lost));
        assert_eq!(operation.branch(Arc::new(Unobserved)).finishing(async {}).await, Err(Stop::LeaseLost));
    }
}

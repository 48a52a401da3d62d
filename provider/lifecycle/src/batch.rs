//! Lets a resource's file merge its calls with those of its siblings.

use std::sync::Arc;

pub use awsmux_scheduler::BatchLimits;
use awsmux_scheduler::Batcher;
use awsmux_sessions::Handle;

use crate::{Cx, Error, Result};

/// A request that is served together with others about the same subject, such as one prefix list.
pub trait Batched: Sized + Send + Sync + 'static {
    type Answer: Send + 'static;
    const LIMITS: BatchLimits;

    /// Gives one answer for each request, in order. An outer error fails them all.
    ///
    /// A request comes again if the resource whose turn it was ran out of time, so it may have taken effect.
    fn serve(
        cx: &Cx,
        subject: &str,
        requests: &[Arc<Self>],
    ) -> impl Future<Output = Result<Vec<Result<Self::Answer>>>> + Send;
}

/// The whole handle is in the key, so that nothing is ever done with another session's credentials.
type Lanes<B> = Batcher<(Handle, String, String), B, Result<<B as Batched>::Answer>>;

impl Cx {
    pub async fn batched<B: Batched>(&self, subject: &str, request: Arc<B>) -> Result<B::Answer> {
        let key = (self.place.handle.clone(), self.place.region.clone(), subject.to_owned());
        let serve = |requests: Vec<Arc<B>>| async move {
            let answers = B::serve(self, subject, &requests).await;
            answers.unwrap_or_else(|error| requests.iter().map(|_| Err(error.clone())).collect())
        };
        let answer = self.shared::<Lanes<B>>().submit(key, request, B::LIMITS, self.operation(), serve).await;
        answer.map_err(Error::stopped(format!("waiting for a batch of calls on {subject}")))?
    }
}

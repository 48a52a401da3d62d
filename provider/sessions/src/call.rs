//! Makes one AWS call: credentials, pacing, a deadline for each attempt, and retries.

use std::sync::Arc;
use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use awsmux_scheduler::{LAST_LOOK, Operation};
use futures::future::{BoxFuture, FutureExt, TryFutureExt};
use tokio::sync::OnceCell;

use crate::attempts::{Attempts, Policy};
use crate::credentials::{Generation, Link};
use crate::service::api_of;
use crate::sessions::check_account;
use crate::transport::Transport;
use crate::{AwsError, Error, Handle, Identity, Partition, Result, Service, Sessions};

/// Where a call's credentials come from.
#[derive(Clone)]
pub(crate) enum Signer {
    /// A user's session. Its credentials are checked against the handle's account before every call.
    Session {
        sessions: Arc<Sessions>,
        handle: Arc<Handle>,
        link: Arc<OnceCell<Arc<Link>>>,
    },
    /// The link before the role that is being assumed.
    Parent(Arc<Link>),
    Fixed(Arc<Generation>),
}

impl Signer {
    pub(crate) async fn generation(&self) -> Result<Arc<Generation>> {
        match self {
            Self::Session { sessions, handle, link } => {
                let link = link.get_or_try_init(|| sessions.link_for(handle)).await?;
                let generation = link.generation().await?;
                check_account(link, &generation.identity, &handle.account)?;
                Ok(generation)
            }
            Self::Parent(link) => link.generation().await,
            Self::Fixed(generation) => Ok(generation.clone()),
        }
    }

    /// Returns whether asking again can give other credentials.
    pub(crate) fn discard(&self, generation: &Generation) -> bool {
        let link = match self {
            Self::Session { link, .. } => link.get(),
            Self::Parent(link) => Some(link),
            Self::Fixed(_) => None,
        };
        link.inspect(|link| link.discard(generation)).is_some()
    }
}

/// One operation's access to one account and region.
#[derive(Clone)]
pub struct Aws {
    pub(crate) transport: Arc<Transport>,
    pub(crate) signer: Signer,
    identity: Identity,
    region: String,
    operation: Operation,
    /// Whether a denial may only mean that the account or role is new.
    pub(crate) patient: bool,
}

impl Aws {
    pub(crate) fn new(
        transport: Arc<Transport>,
        signer: Signer,
        identity: Identity,
        region: &str,
        operation: Operation,
    ) -> Self {
        Self { transport, signer, identity, region: region.to_owned(), operation, patient: false }
    }

    /// For paths that create: denials are retried for a while, in case the account or role is new.
    pub fn patient(self) -> Self {
        Self { patient: true, ..self }
    }

    pub fn account(&self) -> &str {
        &self.identity.account
    }

    pub fn partition(&self) -> Partition {
        self.identity.partition
    }

    pub fn region(&self) -> &str {
        &self.region
    }

    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    pub fn uses_s3_path_style(&self) -> bool {
        self.transport.settings.s3_use_path_style == Some(true)
    }

    /// Checks that credentials can be had, without using them.
    pub async fn authenticate(&self) -> Result<()> {
        Attempts::new(self, &crate::STS.info, "AssumeRole", Policy::default()).credentials().await.map(drop)
    }

    /// Prepares a call. `send` runs once for each attempt: `aws.call(&STS, |sts| sts.get_caller_identity().send())`.
    pub fn call<'a, C, T, E, F>(
        &'a self,
        service: &'static Service<C>,
        send: impl Fn(&C) -> F + Send + Sync + 'a,
    ) -> Call<'a, T>
    where
        C: Send + Sync + 'static,
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>> + Send + 'a,
    {
        let api = api_of::<E>();
        let region = if service.info.global { self.partition().home_region() } else { self.region() };
        let attempt = move |generation: &Generation| {
            let client = self.transport.clients.get(service, generation, region);
            send(&client).map_err(move |error| AwsError::from_sdk(api, &error)).boxed()
        };
        Call { attempts: Attempts::new(self, &service.info, api, Policy::default()), attempt: Box::new(attempt) }
    }

    /// Gives `look` a moment to read what a write has made, though the operation has been stopped.
    pub async fn last_look<T, F>(&self, look: impl FnOnce(Self) -> F) -> Option<T>
    where
        F: Future<Output = Result<T>>,
    {
        let aws = Self { operation: Operation::background(LAST_LOOK), patient: false, ..self.clone() };
        tokio::time::timeout(LAST_LOOK, look(aws)).await.ok()?.ok()
    }

    /// Waits for about `length` before something is tried again.
    pub async fn pause(&self, length: Duration) -> Result<()> {
        self.operation
            .sleep(length.mul_f64(0.5 + fastrand::f64()))
            .await
            .map_err(Error::stopped("waiting to try again"))
    }

    /// Asks `probe` until it gives a value or the operation ends. `what` completes "waiting for".
    pub async fn wait_for<T, F>(&self, what: &str, probe: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let mut backoff = awsmux_scheduler::Backoff::new(Duration::from_millis(200), Duration::from_secs(5));
        let doing = format!("waiting for {what}");
        let mut announced = false;
        loop {
            if let Some(value) = probe().await? {
                return Ok(value);
            }
            if !std::mem::replace(&mut announced, true) {
                self.operation.progress(&doing);
            }
            self.operation.sleep(backoff.pause()).await.map_err(Error::stopped(&doing))?;
        }
    }
}

type Attempt<'a, T> = Box<dyn Fn(&Generation) -> BoxFuture<'a, Result<T, AwsError>> + Send + Sync + 'a>;

/// A call that is made when it is awaited.
#[must_use]
pub struct Call<'a, T> {
    attempts: Attempts<'a>,
    attempt: Attempt<'a, T>,
}

impl<'a, T> Call<'a, T> {
    /// Retries these codes too, for at most `window`: for what AWS takes a while to notice.
    pub fn retry_on(self, codes: &'static [&'static str], window: Duration) -> Self {
        self.retry_if(move |error| codes.contains(&error.code.as_str()), window)
    }

    /// Like [`Self::retry_on`], for failures that only their message tells apart.
    pub fn retry_if(mut self, applies: impl Fn(&AwsError) -> bool + Send + Sync + 'a, window: Duration) -> Self {
        self.attempts.policy.settling.push((Box::new(applies), window));
        self
    }

    /// Never repeats an attempt that may have taken effect: for writes that would happen twice.
    pub fn at_most_once(mut self) -> Self {
        self.attempts.policy.at_most_once = true;
        self
    }

    /// For a create whose object AWS names. If it fails in doubt, the error says so, with this `clue` to the object.
    pub fn traced_by(mut self, clue: impl Into<String>) -> Self {
        self.attempts.policy.clue = Some(clue.into());
        self
    }
}

impl<'a, T: Send + 'a> IntoFuture for Call<'a, T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'a, Result<T>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { mut attempts, attempt } = self;
        Box::pin(async move {
            // The answer goes around the retry loop, so that the loop is compiled once and not for each API.
            let answer = std::sync::Mutex::new(None);
            let keep = |value| *awsmux_scheduler::locked(&answer) = Some(value);
            attempts.run(&|generation| attempt(generation).map_ok(keep).boxed()).await?;
            let value = awsmux_scheduler::locked(&answer).take();
            value.ok_or_else(|| Error::missing("body"))
        })
    }
}

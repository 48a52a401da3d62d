//! The credential cache: one fetch per hop per lifetime, and nobody waits for a renewal.
//!
//! Credentials come in generations. A call holds the generation that it started on, so replacing
//! one waits for no call, and the old one is freed when its last call ends.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use awsmux_scheduler::metrics::{self, METRICS};
use awsmux_scheduler::{Operation, locked};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::time::Instant;

use crate::call::Signer;
use crate::transport::Transport;
use crate::{Aws, Base, Error, Identity, Partition, Result, RoleOptions, assume, base, parse_duration};

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
/// A failure answers everyone who asks this soon after, so 16 regions retrying cost one fetch.
const FAILURE_MEMORY: Duration = Duration::from_secs(1);
const RENEW_AHEAD: Duration = Duration::from_secs(300);
/// Credentials this close to their expiry might not survive the trip.
const LAST_USE: Duration = Duration::from_secs(10);

pub(crate) struct Generation {
    pub number: u64,
    /// `None` signs nothing, for a role that is assumed with a web identity token.
    pub credentials: Option<Credentials>,
    pub identity: Identity,
    born: Instant,
    lifetime: Option<Duration>,
    calls: AtomicU64,
}

impl Generation {
    fn new(credentials: Option<Credentials>, identity: Identity) -> Arc<Self> {
        let expiry = credentials.as_ref().and_then(Credentials::expiry);
        let lifetime = expiry.map(|expiry| expiry.duration_since(SystemTime::now()).unwrap_or_default());
        METRICS.live_generations.inc();
        let number = METRICS.generations.inc();
        Arc::new(Self { number, credentials, identity, born: Instant::now(), lifetime, calls: AtomicU64::new(0) })
    }

    /// Whether expiry is nearer than `margin`, which is capped so that short-lived credentials get used.
    fn expires_within(&self, margin: Duration, share_of_life: u32) -> bool {
        let expiry = self.credentials.as_ref().and_then(Credentials::expiry);
        // The wall clock, because the monotonic one stops while a laptop sleeps.
        expiry
            .zip(self.lifetime)
            .is_some_and(|(expiry, life)| SystemTime::now() + margin.min(life / share_of_life) >= expiry)
    }

    fn is_worn(&self, transport: &Transport) -> bool {
        let limits = &transport.settings.clients;
        let max_age = limits.max_age.as_deref().and_then(|age| parse_duration(age).ok());
        self.expires_within(RENEW_AHEAD, 2)
            || max_age.is_some_and(|age| self.born.elapsed() >= age)
            || limits.max_calls.is_some_and(|calls| self.calls.load(Ordering::Relaxed) >= calls)
    }

    pub(crate) fn count_call(&self) {
        self.calls.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Generation {
    fn drop(&mut self) {
        METRICS.live_generations.dec();
    }
}

pub(crate) enum Source {
    /// The partition only chooses the STS endpoint that identifies the credentials.
    Base(Base, Partition),
    /// A role that is assumed with a web identity token has no parent.
    Role { parent: Option<Arc<Link>>, arn: String, identity: Identity, options: Box<RoleOptions> },
}

type Fetch = Shared<BoxFuture<'static, Result<Arc<Generation>>>>;

/// One link in a chain of credentials.
pub(crate) struct Link {
    pub source: Source,
    transport: Arc<Transport>,
    /// Never held across an await.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Option<Arc<Generation>>,
    fetch: Option<Fetch>,
    failure: Option<(Instant, Error)>,
}

impl Link {
    pub(crate) fn new(source: Source, transport: Arc<Transport>) -> Arc<Self> {
        Arc::new(Self { source, transport, state: Mutex::default() })
    }

    /// The current generation. This waits only when there is no usable one.
    pub(crate) async fn generation(self: &Arc<Self>) -> Result<Arc<Generation>> {
        let fetch = {
            let mut state = locked(&self.state);
            let usable = state.current.clone().filter(|current| !current.expires_within(LAST_USE, 4));
            let failure = state.failure.clone().filter(|(at, _)| at.elapsed() < FAILURE_MEMORY);
            metrics::cache_lookup("credentials", usable.is_some());
            match (usable, failure) {
                (Some(current), failure) => {
                    if failure.is_none() && current.is_worn(&self.transport) {
                        state.fetch.get_or_insert_with(|| self.start_fetch());
                    }
                    return Ok(current);
                }
                (None, Some((_, error))) => return Err(error),
                (None, None) => state.fetch.get_or_insert_with(|| self.start_fetch()).clone(),
            }
        };
        fetch.await
    }

    /// Gives up a generation that AWS says has expired, unless it has been replaced already.
    pub(crate) fn discard(&self, generation: &Generation) {
        if locked(&self.state).current.take_if(|current| current.number == generation.number).is_some() {
            self.transport.clients.retire(generation.number);
        }
    }

    pub(crate) fn describe(&self) -> String {
        match (&self.source, &self.transport.settings.profile) {
            (Source::Role { arn, .. }, _) => format!("the role {arn}"),
            (Source::Base(Base::Credentials(name), _), _) => format!("the `credentials` entry {name:?}"),
            (Source::Base(Base::Profile(name), _), _) | (Source::Base(Base::Provider, _), Some(name)) => {
                format!("the profile {name:?}")
            }
            (Source::Base(Base::Provider, _), None) => "the provider's configuration or environment".into(),
        }
    }

    /// A task of its own, so that no caller's deadline or cancel fails the others.
    fn start_fetch(self: &Arc<Self>) -> Fetch {
        let link = self.clone();
        let task = tokio::spawn(async move {
            let operation = Operation::background(FETCH_TIMEOUT);
            let work = std::panic::AssertUnwindSafe(operation.run(link.fetch(&operation))).catch_unwind();
            let outcome = match work.await {
                Ok(outcome) => outcome.unwrap_or_else(|why| Err(Error::stopped("loading them")(why))),
                Err(_) => Err(Error::refused("the SDK panicked while loading them")),
            };
            link.finish_fetch(outcome)
        });
        task.map(|joined| joined.unwrap_or_else(|_| Err(Error::refused("the provider is shutting down"))))
            .boxed()
            .shared()
    }

    fn finish_fetch(&self, outcome: Result<Arc<Generation>>) -> Result<Arc<Generation>> {
        let outcome = outcome.map_err(|error| match error.root() {
            Error::Credentials { .. } => error,
            _ => Error::Credentials { from: self.describe(), cause: Box::new(error) },
        });
        let mut state = locked(&self.state);
        state.fetch = None;
        state.failure = outcome.as_ref().err().map(|error| (Instant::now(), error.clone()));
        let replaced = outcome.as_ref().ok().and_then(|generation| state.current.replace(generation.clone()));
        drop(state);
        if let Some(replaced) = replaced {
            self.transport.clients.retire(replaced.number);
        }
        tracing::debug!(from = self.describe(), ok = outcome.is_ok(), "credentials fetched");
        outcome
    }

    /// Boxed, because assuming a role asks the parent link for its generation.
    fn fetch<'a>(&'a self, operation: &'a Operation) -> BoxFuture<'a, Result<Arc<Generation>>> {
        let transport = &self.transport;
        let sts = |signer, identity: Identity| {
            let region = transport.sts_region(identity.partition);
            Aws::new(transport.clone(), signer, identity, region, operation.clone())
        };
        Box::pin(async move {
            match &self.source {
                Source::Base(base, partition) => {
                    let credentials = base::load(transport, base, transport.sts_region(*partition)).await?;
                    let nobody = Identity { partition: *partition, account: String::new() };
                    let unidentified = Generation::new(Some(credentials.clone()), nobody.clone());
                    let identity = assume::identify(&sts(Signer::Fixed(unidentified.clone()), nobody)).await;
                    transport.clients.retire(unidentified.number);
                    Ok(Generation::new(Some(credentials), identity?))
                }
                Source::Role { parent, arn, identity, options } => {
                    let signer = match parent {
                        Some(parent) => Signer::Parent(parent.clone()),
                        None => Signer::Fixed(Generation::new(None, identity.clone())),
                    };
                    // Paced under the target's account, so that throttling for one role slows no other.
                    let credentials =
                        assume::assume(&sts(signer, identity.clone()), &transport.settings, arn, options).await?;
                    Ok(Generation::new(Some(credentials), identity.clone()))
                }
            }
        })
    }
}

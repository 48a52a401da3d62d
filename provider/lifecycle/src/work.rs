//! Runs a request's AWS work under a deadline, and turns its failure into words.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use awsmux_protocol::{Properties, Urn};
use awsmux_scheduler::metrics::Active;
use awsmux_scheduler::{Observer, Operation};
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::place::Place;
use crate::run::Run;
use crate::secrets::Secrets;
use crate::{Cx, Descriptor, Error, Result};

pub(crate) const PANICKED: &str = "awsmux has a bug: this request panicked. Other requests are not affected";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Create,
    Read,
    Update,
    Delete,
    Invoke,
}

impl Action {
    fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Invoke => "invoke",
        }
    }
}

/// One request of the engine.
pub(crate) struct Request {
    pub run: Arc<Run>,
    pub urn: Arc<Urn>,
    /// The secrets in everything that the request carries.
    pub secrets: Secrets,
    /// From `customTimeouts`.
    timeout: Option<Duration>,
    warned: AtomicBool,
}

impl Request {
    pub(crate) fn new<'a>(
        run: Arc<Run>,
        urn: String,
        seconds: f64,
        carried: impl IntoIterator<Item = &'a Properties>,
    ) -> Arc<Self> {
        let secrets = Secrets::of(carried).with_texts(&run.tag_secrets);
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero());
        Arc::new(Self { run, urn: Arc::new(Urn::new(urn)), secrets, timeout, warned: AtomicBool::new(false) })
    }

    pub(crate) fn redact(&self, message: &str) -> String {
        self.run.config_secrets.redact(&self.secrets.redact(message))
    }

    pub(crate) fn warn(&self, message: &str) {
        self.warned.store(true, Ordering::Relaxed);
        self.run.engine.warn(self.urn.as_str(), self.redact(message));
    }

    /// Lets warnings reach the engine before the answer does.
    pub(crate) async fn flush(&self) {
        if self.warned.load(Ordering::Relaxed) {
            self.run.engine.flush().await;
        }
    }

    /// Whether the account is closed and the user has asked to make no call in it.
    pub(crate) fn skips_forgotten(&self, place: &Place, outcome: &str) -> bool {
        let account = &place.handle.account;
        let forgotten = self.run.sessions.is_forgotten(account);
        if forgotten {
            self.warn(&format!("account {account} is in AWSMUX_FORGET_ACCOUNTS: {outcome} without calling AWS"));
        }
        forgotten
    }

    pub(crate) fn job(self: &Arc<Self>, action: Action, descriptor: &Descriptor) -> Job {
        let budget = self.timeout.or(self.run.config.timeouts.of(action)).unwrap_or(descriptor.traits.timeout);
        let operation = Operation::new(budget, &self.run.cancel, self.clone());
        Job {
            request: self.clone(),
            action,
            name: descriptor.name().to_owned(),
            operation,
            active: Active::new(action.verb()),
        }
    }
}

impl Observer for Request {
    fn progress(&self, message: &str) {
        self.run.engine.progress(self.urn.as_str(), self.redact(message));
    }
}

/// A request's work in AWS: in one place, or in one for each region.
pub(crate) struct Job {
    request: Arc<Request>,
    action: Action,
    name: String,
    operation: Operation,
    active: Active,
}

pub(crate) trait Work<'a, T>: FnOnce(Arc<Cx>) -> BoxFuture<'a, Result<T>> {}

impl<'a, T, F: FnOnce(Arc<Cx>) -> BoxFuture<'a, Result<T>>> Work<'a, T> for F {}

/// A failure, and the id of the object that exists in spite of it.
pub(crate) struct Setback {
    pub error: Error,
    pub created: Option<String>,
}

impl Job {
    /// Does all of the job in one place.
    pub(crate) async fn finish_in<'a, T>(self, place: &Place, work: impl Work<'a, T>) -> Result<T, Setback> {
        let outcome = self.work_in(place, self.request.clone(), work).await;
        let setback = |setback: Setback| Setback { error: self.failure(place, &setback.error), ..setback };
        let outcome = outcome.map_err(setback);
        self.finish(outcome.is_ok());
        outcome
    }

    /// Does a part of the job, with a deadline of its own.
    pub(crate) async fn work_in<'a, T>(
        &self,
        place: &Place,
        observer: Arc<dyn Observer>,
        work: impl Work<'a, T>,
    ) -> Result<T, Setback> {
        let operation = self.operation.branch(observer);
        let cx = self.enter(place, &operation).map_err(|error| Setback { error, created: None })?;
        let outcome = match AssertUnwindSafe(operation.run(work(cx.clone()))).catch_unwind().await {
            Ok(outcome) => outcome.unwrap_or_else(|why| Err(Error::stopped("working")(why))),
            Err(_) => Err(Error::refused(PANICKED)),
        };
        outcome.map_err(|error| Setback { error, created: cx.take_created() })
    }

    fn enter(&self, place: &Place, operation: &Operation) -> Result<Arc<Cx>> {
        let region = if place.region.is_empty() { place.handle.partition.home_region() } else { &place.region };
        let aws = self.request.run.sessions.enter(&place.handle, region, operation.clone())?;
        let aws = if self.action == Action::Create { aws.patient() } else { aws };
        Ok(Arc::new(Cx::new(aws, self.request.clone(), place.clone())))
    }

    pub(crate) fn failure(&self, place: &Place, cause: &dyn std::fmt::Display) -> Error {
        Error::refused(format!("cannot {} {} in {}: {cause}", self.action.verb(), self.name, place.target()))
    }

    pub(crate) fn finish(mut self, succeeded: bool) {
        self.active.succeeded = succeeded;
        tracing::info!(urn = self.request.urn.as_str(), operation = self.action.verb(), succeeded, "operation");
    }
}

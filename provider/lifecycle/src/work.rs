//! Admits a request's AWS work, runs it under a deadline, and turns its failure into words.
//!
//! Everyone waits in the same order: the group, its shared place, the rules, then locks on objects.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use awsmux_protocol::Object;
use awsmux_scheduler::metrics::Active;
use awsmux_scheduler::{GroupSpec, Lease, Membership, Observer, Operation, Ticket};
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::concurrency::group_of;
use crate::place::Place;
use crate::request::Request;
use crate::{Cx, Descriptor, Error, Result, Traits};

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
    fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::Invoke)
    }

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

pub(crate) trait Work<'a, T>: FnOnce(Arc<Cx>) -> BoxFuture<'a, Result<T>> {}

impl<'a, T, F: FnOnce(Arc<Cx>) -> BoxFuture<'a, Result<T>>> Work<'a, T> for F {}

/// A failure, and the id of the object that exists in spite of it.
pub(crate) struct Setback {
    pub error: Error,
    pub created: Option<String>,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self { error, created: None }
    }
}

/// A request's work in AWS: in one place, or in one for each region.
pub(crate) struct Job<'d> {
    request: Arc<Request>,
    action: Action,
    descriptor: &'d Descriptor,
    group: Option<GroupSpec>,
    operation: Operation,
    membership: Option<Membership>,
    lease: Option<Arc<dyn Lease>>,
}

impl Request {
    pub(crate) fn job<'d>(self: &Arc<Self>, action: Action, descriptor: &'d Descriptor) -> Job<'d> {
        // A type that takes hours to create is still read at once.
        let usual = descriptor.traits.timeout;
        let usual = if action == Action::Read { usual.min(Traits::REGIONAL.timeout) } else { usual };
        let budget = self.timeout.or(self.run.config.timeouts.of(action)).unwrap_or(usual);
        let operation = Operation::new(budget, &self.run.cancel, self.clone());
        Job { request: self.clone(), action, descriptor, group: None, operation, membership: None, lease: None }
    }
}

impl Job<'_> {
    /// Makes the job a member of the group that these inputs or outputs name, if any.
    pub(crate) fn in_group_of(self, values: &Object) -> Self {
        Self { group: group_of(values).filter(|_| self.action.writes()), ..self }
    }

    /// Does all of the job in one place.
    pub(crate) async fn finish_in<'a, T>(mut self, place: &Place, work: impl Work<'a, T>) -> Result<T, Setback> {
        let outcome = match self.join_group().await {
            Ok(()) => self.work_in(place, self.request.clone(), work).await,
            Err(error) => Err(error.into()),
        };
        let outcome = outcome.map_err(|setback| Setback { error: self.failure(place, &setback.error), ..setback });
        self.finish(outcome.is_ok()).await;
        outcome
    }

    pub(crate) async fn join_group(&mut self) -> Result<()> {
        let (Some(group), run) = (&self.group, &self.request.run) else { return Ok(()) };
        let refused = |cause: &dyn Display| Error::refused(cause.to_string());
        let mut membership = run.groups.join(group, &self.operation).await.map_err(|cause| refused(&cause))?;
        let group = GroupSpec { shared: group.shared || membership.spec().shared, ..membership.spec() };
        if group.shared {
            let reason = format!("a place in the group {:?}, which other stacks share", group.name);
            let place = self.operation.queue("shared", || reason.clone(), run.shared_groups.acquire(&group)).await;
            let lease = place.map_err(Error::stopped(format!("waiting for {reason}")))?.map_err(Error::Refused)?;
            self.operation.depend_on(lease.clone());
            self.lease = Some(lease);
            membership.check_tolerance().map_err(|cause| refused(&cause))?;
        }
        membership.counts_as_failed = true;
        self.membership = Some(membership);
        Ok(())
    }

    /// Does a part of the job, with its own turn under the rules and its own deadline.
    pub(crate) async fn work_in<'a, T>(
        &self,
        place: &Place,
        observer: Arc<dyn Observer>,
        work: impl Work<'a, T>,
    ) -> Result<T, Setback> {
        let operation = self.operation.branch(observer);
        let (kind, account, region) = (&self.descriptor.token, &place.handle.account, &place.region);
        let ticket = Ticket { kind, writes: self.action.writes(), account, region };
        let _permits =
            self.request.run.rules.admit(&ticket, &operation).await.map_err(Error::stopped("waiting for its turn"))?;
        let cx = self.enter(place, &operation)?;
        let mut active = Active::new(self.action.verb());
        let outcome = match AssertUnwindSafe(operation.run(work(cx.clone()))).catch_unwind().await {
            Ok(outcome) => outcome.unwrap_or_else(|why| Err(Error::stopped("working")(why))),
            Err(_) => Err(Error::refused(PANICKED)),
        };
        active.succeeded = outcome.is_ok();
        outcome.map_err(|error| Setback { error, created: cx.take_created() })
    }

    fn enter(&self, place: &Place, operation: &Operation) -> Result<Arc<Cx>> {
        let region = if place.region.is_empty() { place.handle.partition.home_region() } else { &place.region };
        let aws = self.request.run.sessions.enter(&place.handle, region, operation.clone())?;
        let aws = if self.action == Action::Create { aws.patient() } else { aws };
        Ok(Arc::new(Cx::new(aws, self.request.clone(), place.clone())))
    }

    pub(crate) fn failure(&self, place: &Place, cause: &dyn Display) -> Error {
        Error::refused(format!(
            "cannot {} {} in {}: {cause}",
            self.action.verb(),
            self.descriptor.name(),
            place.target()
        ))
    }

    pub(crate) async fn finish(mut self, succeeded: bool) {
        // The shared place goes first, or the next member here would find it taken and have to poll.
        if let Some(lease) = self.lease.take() {
            lease.release().await;
        }
        if let Some(membership) = &mut self.membership {
            membership.counts_as_failed = !succeeded;
        }
        tracing::info!(urn = self.request.urn.as_str(), operation = self.action.verb(), succeeded, "operation");
    }
}

//! Named groups, of which only so many members work at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Operation, Stop, locked};

#[derive(Clone, Debug, PartialEq)]
pub struct GroupSpec {
    pub name: String,
    pub limit: u32,
    /// How many members may fail before the rest are turned away. `None` turns nobody away.
    pub failure_tolerance: Option<u32>,
    pub shared: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum JoinError {
    #[error("{0} while waiting for its turn")]
    Stopped(Stop),
    #[error("not started, because {failures} of the group {group:?} failed and its `failureTolerance` is {tolerance}")]
    TooManyFailures { group: String, failures: u32, tolerance: u32 },
}

/// Groups live as long as the run: a new semaphore beside an old one would double the limit.
#[derive(Default)]
pub struct Groups(Mutex<HashMap<String, Arc<Group>>>);

struct Group {
    permits: Arc<Semaphore>,
    state: Mutex<State>,
}

struct State {
    spec: GroupSpec,
    /// The member whose spec rules. Until there is one, the strictest of the stored specs does.
    declared_by: Option<String>,
    /// Permits in use that must not come back, because the limit has shrunk.
    surplus: usize,
    failures: u32,
}

impl Groups {
    /// Records what the program says of a group. The error is an earlier member that disagrees, and its spec.
    pub fn declare(&self, spec: &GroupSpec, member: &str) -> Result<(), (String, GroupSpec)> {
        let group = self.group(spec);
        let mut state = locked(&group.state);
        match &state.declared_by {
            Some(_) if state.spec == *spec => Ok(()),
            Some(first) => Err((first.clone(), state.spec.clone())),
            None => {
                group.resize(&mut state, spec.limit);
                (state.spec, state.declared_by) = (spec.clone(), Some(member.to_owned()));
                Ok(())
            }
        }
    }

    /// Waits for a place, first come first served. A member that is being deleted brings its stored spec.
    pub async fn join(&self, spec: &GroupSpec, operation: &Operation) -> Result<Membership, JoinError> {
        let group = self.group(spec);
        let limit = {
            let mut state = locked(&group.state);
            if state.declared_by.is_none() && spec.limit < state.spec.limit {
                group.resize(&mut state, spec.limit);
            }
            state.spec.limit
        };
        let reason = || format!("a place in the group {:?}, which runs {limit} at a time", spec.name);
        let permit = operation.queue("group", reason, group.permits.clone().acquire_owned()).await;
        let membership =
            Membership { permit: permit.map_err(JoinError::Stopped)?.ok(), group, counts_as_failed: false };
        membership.check_tolerance()?;
        Ok(membership)
    }

    pub fn count_failure(&self, spec: &GroupSpec) {
        locked(&self.group(spec).state).failures += 1;
    }

    fn group(&self, spec: &GroupSpec) -> Arc<Group> {
        let new = || {
            let state = State { spec: spec.clone(), declared_by: None, surplus: 0, failures: 0 };
            Arc::new(Group { permits: Semaphore::new(spec.limit as usize).into(), state: Mutex::new(state) })
        };
        locked(&self.0).entry(spec.name.clone()).or_insert_with(new).clone()
    }
}

impl Group {
    fn resize(&self, state: &mut State, limit: u32) {
        let (issued, limit_now) = (state.spec.limit as usize + state.surplus, limit as usize);
        self.permits.add_permits(limit_now.saturating_sub(issued));
        let excess = issued.saturating_sub(limit_now);
        state.surplus = excess - self.permits.forget_permits(excess);
        state.spec.limit = limit;
    }
}

/// A place in a group, given up on drop.
pub struct Membership {
    permit: Option<OwnedSemaphorePermit>,
    group: Arc<Group>,
    /// Set it before the work starts and clear it on success, so that a panic counts too.
    pub counts_as_failed: bool,
}

impl Membership {
    pub fn spec(&self) -> GroupSpec {
        locked(&self.group.state).spec.clone()
    }

    /// Fails once more members have failed than the group tolerates.
    pub fn check_tolerance(&self) -> Result<(), JoinError> {
        let state = locked(&self.group.state);
        match state.spec.failure_tolerance.filter(|tolerance| state.failures > *tolerance) {
            Some(tolerance) => {
                Err(JoinError::TooManyFailures { group: state.spec.name.clone(), failures: state.failures, tolerance })
            }
            None => Ok(()),
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        // The failure is counted before the permit goes, so that the next member sees it.
        let mut state = locked(&self.group.state);
        state.failures += u32::from(self.counts_as_failed);
        if let Some(permit) = self.permit.take().filter(|_| state.surplus > 0) {
            state.surplus -= 1;
            permit.forget();
        }
    }
}

//! Decides when work may run and when it must stop. Knows neither AWS nor Pulumi.
//!
//! Everything here waits only for work that is already running, so no wait can depend on a request
//! that the engine has yet to send.

mod backoff;
mod batcher;
mod file_locks;
mod groups;
mod keyed;
pub mod metrics;
mod operation;
mod pacer;
mod rules;
mod shared;
mod traffic;

pub use backoff::Backoff;
pub use batcher::{BatchLimits, Batcher};
pub use file_locks::FileLocks;
pub use groups::{GroupSpec, Groups, JoinError, Membership};
pub use keyed::{KeyedLock, KeyedLocks, locked};
pub use operation::{LAST_LOOK, Lease, Observer, Operation, Stop, Unobserved};
pub use pacer::{Pace, Pacer, Rate};
pub use rules::{Permits, Rule, Rules, Scope, Ticket};
pub use shared::{LockStore, SharedGroups};
pub use tokio_util::sync::CancellationToken;
pub use traffic::Traffic;

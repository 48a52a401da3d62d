//! AWS Identity and Access Management.

mod document;
mod managed_policy;
mod names;
mod role;
mod role_policies;
mod role_policy;
mod role_policy_attachment;
mod service_linked_role;
mod service_role;
mod tags;

use awsmux_lifecycle::Registry;
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::{Service, ServiceInfo};
pub use service_role::ensure_service_role;
use tokio::time::Instant;

static IAM: Service<aws_sdk_iam::Client> =
    Service { info: ServiceInfo { global: true, ..ServiceInfo::regional(&["iam"]) }, build: aws_sdk_iam::Client::new };

const NOT_FOUND: &[&str] = &["NoSuchEntity"];
const CONFLICT: &[&str] = &["DeleteConflict"];

/// How long IAM may take to notice a new role or policy.
const SETTLING: Duration = Duration::from_secs(120);
/// How long it may go on listing what has just been detached.
const LISTING_LAG: Duration = Duration::from_secs(5);

/// Awaits a create whose name was free. If a reply is lost, the next attempt runs into our own object.
async fn create_once<T>(cx: &Cx, create: impl IntoFuture<Output = Result<T>>) -> Result<()> {
    match create.await {
        Err(error) if error.is(&["EntityAlreadyExists"]) && cx.operation().writes_in_doubt() > 0 => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// Fails with what `obstacle` finds in the way of a delete, unless that is only the listing's lag.
async fn require_unused<F>(cx: &Cx, obstacle: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<Option<String>>>,
{
    let start = Instant::now();
    let unused = || async {
        match obstacle().await? {
            None => Ok(Some(())),
            Some(_) if start.elapsed() < LISTING_LAG => Ok(None),
            Some(obstacle) => Err(Error::refused(obstacle)),
        }
    };
    cx.wait_for("it to be out of use", unused).await
}

pub fn register(registry: &mut Registry) {
    registry
        .resource::<managed_policy::ManagedPolicy>()
        .resource::<role::Role>()
        .resource::<role_policy::RolePolicy>()
        .resource::<role_policy_attachment::RolePolicyAttachment>()
        .resource::<service_linked_role::ServiceLinkedRole>();
}

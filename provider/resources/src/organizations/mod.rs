//! AWS Organizations.

/// All pages of a list: `list!(cx, roots, |c| c.list_roots())`.
macro_rules! list {
    ($cx:ident, $items:ident, |$client:ident| $request:expr) => {
        all_pages(|token| async move {
            let page = $cx.call(&ORGANIZATIONS, |$client| $request.set_next_token(token.clone()).send()).await?;
            Ok((page.$items, page.next_token))
        })
    };
}

mod account;
mod account_creation;
mod account_removal;
mod aws_service_access;
mod delegated_administrator;
mod description;
mod get_accounts;
mod get_organization;
mod names;
mod organization;
mod organizational_unit;
mod policy;
mod policy_attachment;
mod tags;
pub(crate) mod tree;

use awsmux_lifecycle::Registry;
use awsmux_lifecycle::prelude::*;
use awsmux_scheduler::Rate;
use awsmux_sessions::{Call, Service, ServiceInfo};

static ORGANIZATIONS: Service<aws_sdk_organizations::Client> = Service {
    info: ServiceInfo { names: &["organizations"], global: true, rate },
    build: aws_sdk_organizations::Client::new,
};

/// The quotas that AWS publishes for each account.
fn rate(api: &str) -> Option<Rate> {
    Some(match api {
        "CloseAccount" => Rate::new(0.05, 1),
        "CreateAccount" | "CreateGovCloudAccount" => Rate::new(0.1, 3),
        "DescribeCreateAccountStatus" => Rate::new(2.0, 2),
        "ListAccounts" => Rate::new(8.0, 12),
        "ListAccountsForParent" | "ListChildren" | "ListOrganizationalUnitsForParent" | "ListParents" => {
            Rate::new(5.0, 8)
        }
        "ListRoots" | "DescribeOrganization" | "CreateOrganizationalUnit" => Rate::new(1.0, 2),
        "MoveAccount" | "AttachPolicy" | "CreatePolicy" | "DeletePolicy" | "DetachPolicy" | "UpdatePolicy" => {
            Rate::new(2.0, 3)
        }
        "TagResource" | "UntagResource" => Rate::new(4.0, 6),
        "EnableAWSServiceAccess" | "DisableAWSServiceAccess" => Rate::new(1.0, 2),
        "RegisterDelegatedAdministrator" | "DeregisterDelegatedAdministrator" => Rate::new(1.0, 2),
        _ => return None,
    })
}

/// There is no organisation, and so nothing in one.
pub(crate) const NOT_IN_USE: &str = "AWSOrganizationsNotInUseException";
/// AWS is still applying an earlier change of policies.
const POLICIES_BUSY: &[&str] = &["PolicyChangesInProgressException"];
const POLICIES_SETTLING: Duration = Duration::from_secs(300);

/// Makes a write when no other is in flight: an organisation takes one at a time.
async fn write<'a, T: Send + 'a>(cx: &Cx, call: Call<'a, T>) -> Result<T> {
    let _turn = cx.exclusive("the organisation").await?;
    call.await
}

/// Whether `error` may only say that an earlier attempt, whose reply was lost, took effect.
fn is_own_echo(cx: &Cx, error: &Error, duplicate: &str) -> bool {
    error.is(&[duplicate]) && cx.operation().writes_in_doubt() > 0
}

pub fn register(registry: &mut Registry) {
    registry
        .resource::<account::Account>()
        .resource::<aws_service_access::AwsServiceAccess>()
        .resource::<delegated_administrator::DelegatedAdministrator>()
        .resource::<organization::Organization>()
        .resource::<organizational_unit::OrganizationalUnit>()
        .resource::<policy::OrganizationPolicy>()
        .resource::<policy_attachment::PolicyAttachment>();
    registry.function::<get_accounts::GetAccounts>();
    registry.function::<get_organization::GetOrganization>();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faster rates are seen in the record of calls, end to end.
    #[tokio::test(start_paused = true)]
    async fn accounts_are_created_and_closed_at_the_published_pace() {
        for (api, seconds_for_five) in
            [("CreateAccount", 20.0), ("CreateGovCloudAccount", 20.0), ("CloseAccount", 80.0)]
        {
            let (pace, start) = (awsmux_scheduler::Pace::new(rate(api).unwrap()), tokio::time::Instant::now());
            for _ in 0..5 {
                pace.take().await;
            }
            assert_eq!(start.elapsed().as_secs_f64().round(), seconds_for_five, "{api}");
        }
    }
}

//! AWS Organizations.

mod get_accounts;
mod tags;

use awsmux_lifecycle::Registry;
use awsmux_scheduler::Rate;
use awsmux_sessions::{Service, ServiceInfo};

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

pub fn register(registry: &mut Registry) {
    registry.function::<get_accounts::GetAccounts>();
}

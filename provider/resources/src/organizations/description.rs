//! What `Organization` and `getOrganization` both tell about an organisation.

use aws_sdk_organizations::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::{ORGANIZATIONS, tree};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    /// The organisation's ARN.
    arn: String,
    /// The management account's id.
    master_account_id: String,
    /// The management account's ARN in the organisation.
    master_account_arn: String,
    /// The address of the management account's root user.
    master_account_email: String,
    /// The management account's name.
    master_account_name: String,
    /// All accounts, in any state, ordered by id.
    accounts: Vec<OrganizationAccount>,
    /// The same without the management account.
    non_master_accounts: Vec<OrganizationAccount>,
    /// The roots. An organisation has one.
    roots: Vec<OrganizationRoot>,
}

/// One account of an organisation.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrganizationAccount {
    /// Its id.
    id: String,
    /// Its name.
    name: String,
    /// The address of its root user.
    email: String,
    #[serde(flatten)]
    membership: Membership,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Membership {
    /// The account's ARN in the organisation.
    arn: String,
    /// `CREATED` or `INVITED`.
    joined_method: String,
    /// When the account joined, in RFC 3339.
    joined_timestamp: String,
    /// `PENDING_ACTIVATION`, `ACTIVE`, `SUSPENDED`, `PENDING_CLOSURE` or `CLOSED`.
    state: String,
}

/// The top of an organisation's tree.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OrganizationRoot {
    /// Its id, which is the `parentId` of the topmost units.
    id: String,
    /// Its ARN.
    arn: String,
    /// Its name.
    name: String,
    /// The policy types that are switched on, or being switched.
    policy_types: Vec<OrganizationRootPolicyType>,
}

/// A policy type in a root.
#[derive(Serialize, JsonSchema)]
struct OrganizationRootPolicyType {
    /// Such as `SERVICE_CONTROL_POLICY`.
    r#type: String,
    /// `ENABLED`, `PENDING_ENABLE` or `PENDING_DISABLE`.
    status: String,
}

pub async fn describe(cx: &Cx) -> Result<sdk::Organization> {
    let found = cx.call(&ORGANIZATIONS, |c| c.describe_organization().send()).await?;
    found.organization.ok_or_else(|| Error::missing("organisation"))
}

pub fn timestamp(time: Option<aws_smithy_types::DateTime>) -> String {
    time.map(|time| time.to_string()).unwrap_or_default()
}

pub fn enabled_policy_types(roots: &[sdk::Root]) -> BTreeSet<String> {
    let types = roots.iter().flat_map(sdk::Root::policy_types);
    let enabled = types.filter(|summary| summary.status() == Some(&sdk::PolicyTypeStatus::Enabled));
    enabled.filter_map(|summary| string(summary.r#type())).collect()
}

impl Membership {
    pub fn of(account: &sdk::Account) -> Result<Self> {
        Ok(Self {
            arn: string(account.arn()).unwrap_or_default(),
            joined_method: string(account.joined_method()).unwrap_or_default(),
            joined_timestamp: timestamp(account.joined_timestamp),
            state: tree::state_of(account)?,
        })
    }
}

impl OrganizationAccount {
    pub fn list(mut accounts: Vec<sdk::Account>) -> Result<Vec<Self>> {
        accounts.sort_by(|a, b| a.id.cmp(&b.id));
        let describe = |account: sdk::Account| {
            let membership = Membership::of(&account)?;
            let [id, name, email] = [account.id, account.name, account.email].map(Option::unwrap_or_default);
            Ok(Self { id, name, email, membership })
        };
        accounts.into_iter().map(describe).collect()
    }
}

impl From<sdk::Root> for OrganizationRoot {
    fn from(root: sdk::Root) -> Self {
        let policy_type = |summary: &sdk::PolicyTypeSummary| OrganizationRootPolicyType {
            r#type: string(summary.r#type()).unwrap_or_default(),
            status: string(summary.status()).unwrap_or_default(),
        };
        let mut policy_types: Vec<_> = root.policy_types().iter().map(policy_type).collect();
        policy_types.sort_by(|a, b| a.r#type.cmp(&b.r#type));
        let [id, arn, name] = [root.id, root.arn, root.name].map(Option::unwrap_or_default);
        Self { id, arn, name, policy_types }
    }
}

impl Description {
    pub fn new(organization: sdk::Organization, roots: Vec<sdk::Root>, accounts: Vec<sdk::Account>) -> Result<Self> {
        let master_account_id = organization.master_account_id.ok_or_else(|| Error::missing("management account"))?;
        let accounts = OrganizationAccount::list(accounts)?;
        let (mut master, non_master_accounts): (Vec<_>, _) =
            accounts.iter().cloned().partition(|account| account.id == master_account_id);
        Ok(Self {
            arn: organization.arn.unwrap_or_default(),
            master_account_id,
            master_account_arn: organization.master_account_arn.unwrap_or_default(),
            master_account_email: organization.master_account_email.unwrap_or_default(),
            master_account_name: master.pop().map(|master| master.name).unwrap_or_default(),
            accounts,
            non_master_accounts,
            roots: roots.into_iter().map(Into::into).collect(),
        })
    }
}

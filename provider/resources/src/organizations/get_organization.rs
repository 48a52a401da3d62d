//! `organizations.getOrganization`.

use awsmux_lifecycle::prelude::*;

use super::description::{Description, describe, enabled_policy_types};
use super::{aws_service_access, tree};

/// Describes the organisation that the session's account belongs to.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetOrganization {
    /// Make one call, which any member account may. The lists and `masterAccountName` are then empty.
    return_organization_only: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    /// The organisation's id.
    id: String,
    /// `ALL` or `CONSOLIDATED_BILLING`.
    feature_set: String,
    /// All services that have trusted access.
    aws_service_access_principals: BTreeSet<String>,
    /// All policy types that are switched on.
    enabled_policy_types: BTreeSet<String>,
    #[serde(flatten)]
    description: Description,
}

impl Function for GetOrganization {
    const TOKEN: &str = "awsmux:organizations:getOrganization";
    const TRAITS: Traits = Traits::GLOBAL;
    type Output = Output;

    async fn invoke(&self, cx: &Cx) -> Result<Output> {
        let organization = describe(cx).await?;
        let feature_set = string(organization.feature_set()).unwrap_or_default();
        let (mut roots, mut accounts, mut services) = Default::default();
        if !self.return_organization_only {
            let trusted = async {
                if feature_set == "ALL" { aws_service_access::enabled(cx).await } else { Ok(BTreeMap::new()) }
            };
            let lists = futures::future::try_join3(tree::roots(cx), tree::accounts(cx), trusted).await;
            let is_member = organization.master_account_id() != Some(cx.account());
            match lists {
                Err(error) if is_member && error.is(&["AccessDeniedException"]) => cx.warn(
                    "this member account may not list the organisation, so the lists are empty. Set \
                     `returnOrganizationOnly` if that is all you need",
                ),
                lists => (roots, accounts, services) = lists?,
            }
        }
        Ok(Output {
            id: organization.id.clone().ok_or_else(|| Error::missing("organisation id"))?,
            feature_set,
            aws_service_access_principals: services.into_keys().collect(),
            enabled_policy_types: enabled_policy_types(&roots),
            description: Description::new(organization, roots, accounts)?,
        })
    }
}

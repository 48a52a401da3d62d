//! `organizations.Organization`.

use aws_sdk_organizations::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::description::{Description, describe, enabled_policy_types};
use super::{
    NOT_IN_USE, ORGANIZATIONS, POLICIES_BUSY, POLICIES_SETTLING, aws_service_access, is_own_echo, names, tree, write,
};

/// An organisation, with the session's account as its management account.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Organization {
    /// Services to give trusted access. Taking one off the list switches its access off. Services that were never
    /// listed are left alone.
    aws_service_access_principals: BTreeSet<String>,
    /// Policy types to switch on, such as `SERVICE_CONTROL_POLICY`. Taking one off the list switches it off, which
    /// detaches all policies of that type. Types that were never listed are left alone.
    enabled_policy_types: BTreeSet<String>,
    /// What the organisation can do; `ALL` for a new one. It cannot be changed from here.
    #[schemars(extend("enum" = ["ALL", "CONSOLIDATED_BILLING"], "computed" = true))]
    feature_set: Option<String>,
    /// Leave `accounts`, `nonMasterAccounts`, `roots` and `masterAccountName` empty, which saves calls and state.
    #[schemars(extend("writeOnly" = true))]
    return_organization_only: bool,
}

/// The account's organisation, if it is the one with this id. No call names the organisation that it acts on.
async fn find(cx: &Cx, id: &str) -> Result<Option<sdk::Organization>> {
    Ok(describe(cx).await.unless(&[NOT_IN_USE])?.filter(|found| found.id() == Some(id)))
}

async fn switch_policy_type(cx: &Cx, name: &str, on: bool) -> Result<()> {
    let root = &tree::roots(cx).await?.pop().and_then(|root| root.id).ok_or_else(|| Error::missing("root"))?;
    if on {
        let enable = cx.call(&ORGANIZATIONS, |c| c.enable_policy_type().root_id(root).policy_type(name.into()).send());
        write(cx, enable.retry_on(POLICIES_BUSY, POLICIES_SETTLING))
            .await
            .unless(&["PolicyTypeAlreadyEnabledException"])?;
    } else {
        let disable =
            cx.call(&ORGANIZATIONS, |c| c.disable_policy_type().root_id(root).policy_type(name.into()).send());
        write(cx, disable.retry_on(POLICIES_BUSY, POLICIES_SETTLING))
            .await
            .unless(&["PolicyTypeNotEnabledException"])?;
    }
    let switched =
        || async move { Ok((enabled_policy_types(&tree::roots(cx).await?).contains(name) == on).then_some(())) };
    cx.wait_for(&format!("AWS to switch {name}"), switched).await
}

impl Organization {
    /// Some policy types need their service's trusted access, so that comes first and goes last.
    async fn switch_from(&self, cx: &Cx, old: &Self) -> Result<()> {
        for service in self.aws_service_access_principals.difference(&old.aws_service_access_principals) {
            aws_service_access::enable(cx, service).await?;
        }
        for name in self.enabled_policy_types.symmetric_difference(&old.enabled_policy_types) {
            switch_policy_type(cx, name, self.enabled_policy_types.contains(name)).await?;
        }
        for service in old.aws_service_access_principals.difference(&self.aws_service_access_principals) {
            aws_service_access::disable(cx, service).await?;
        }
        Ok(())
    }
}

impl Resource for Organization {
    const TOKEN: &str = "awsmux:organizations:Organization";
    const TRAITS: Traits = Traits::GLOBAL.irreplaceable();
    type Outputs = Description;

    fn validate(&self, problems: &mut Problems) {
        let (services, types) = (&self.aws_service_access_principals, &self.enabled_policy_types);
        services.iter().for_each(|name| names::check_principal(problems, "awsServiceAccessPrincipals", name));
        types.iter().for_each(|name| names::check_policy_type(problems, "enabledPolicyTypes", name));
        problems.add_if(
            self.feature_set.as_deref() == Some("CONSOLIDATED_BILLING") && !(services.is_empty() && types.is_empty()),
            "featureSet",
            "must be ALL for `awsServiceAccessPrincipals` and `enabledPolicyTypes`",
        );
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let Some(found) = describe(cx).await.unless(&[NOT_IN_USE])? else { return Ok(None) };
        let (id, manager) = (found.id.unwrap_or_default(), found.master_account_id.unwrap_or_default());
        if manager != cx.account() {
            return Err(Error::refused(format!("the account is a member of {id}, which {manager} manages")));
        }
        Ok(Some(Occupant::new(id)))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let features = self.feature_set.as_deref().unwrap_or("ALL");
        let create = cx.call(&ORGANIZATIONS, |c| c.create_organization().feature_set(features.into()).send());
        let id = match write(cx, create).await {
            Err(error) if is_own_echo(cx, &error, "AlreadyInOrganizationException") => describe(cx).await?.id,
            created => created?.organization.and_then(|created| created.id),
        };
        let id = id.ok_or_else(|| Error::missing("organisation id"))?;
        cx.created(&id);
        self.switch_from(cx, &Self::default()).await?;
        Ok(id)
    }

    /// Reports only the services and types that `stored` lists. Any other would look like one to switch off.
    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let nothing = Self::default();
        let stored = stored.unwrap_or(&nothing);
        let mut services = stored.aws_service_access_principals.clone();
        if !services.is_empty() {
            let enabled = aws_service_access::enabled(cx).await?;
            services.retain(|service| enabled.contains_key(service));
        }
        let brief = stored.return_organization_only;
        let roots = if brief && stored.enabled_policy_types.is_empty() { Vec::new() } else { tree::roots(cx).await? };
        let organization = Self {
            aws_service_access_principals: services,
            enabled_policy_types: &stored.enabled_policy_types & &enabled_policy_types(&roots),
            feature_set: string(found.feature_set()),
            return_organization_only: brief,
        };
        let (roots, accounts) = if brief { Default::default() } else { (roots, tree::accounts(cx).await?) };
        Ok(Some((organization, Description::new(found, roots, accounts)?)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let found = find(cx, id).await?.ok_or_else(|| Error::refused("it is gone; run `pulumi up --refresh`"))?;
        let actual = string(found.feature_set()).unwrap_or_default();
        if self.feature_set.as_ref().is_some_and(|wanted| *wanted != actual) {
            return Err(Error::refused(format!("its `featureSet` is {actual}, and that cannot be changed from here")).advise(
                "Going to ALL needs the consent of invited accounts: do it in the AWS console, then run again. There \
                 is no way back from ALL.",
            ));
        }
        self.switch_from(cx, old).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if find(cx, id).await?.is_none() {
            return Ok(());
        }
        let advice = || "Its member accounts must leave first. Closed ones stay for up to 90 days.".into();
        let deleted = write(cx, cx.call(&ORGANIZATIONS, |c| c.delete_organization().send())).await;
        deleted.advise_on(&["OrganizationNotEmptyException"], advice).unless(&[NOT_IN_USE]).map(drop)
    }
}

//! `cfg.OrganizationManagedRule`.

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::parse_json_text;

use super::delivery_channel::FREQUENCIES;
use super::deployment::{self, IN_USE, Status};
use super::{CONFIG, IAM_SETTLING, SETTLING};

const NOT_FOUND: &[&str] = &["NoSuchOrganizationConfigRuleException"];
const NOT_ADMINISTRATOR: &[&str] = &["OrganizationAccessDeniedException"];
const FAILURES_SHOWN: usize = 10;

/// One of AWS's managed rules in every account of the organization, in one region. Each account needs a recorder.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrganizationManagedRule {
    /// The managed rule, such as `S3_BUCKET_VERSIONING_ENABLED`.
    #[schemars(length(min = 1, max = 256))]
    rule_identifier: String,
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 64), extend("replaces" = true))]
    name: String,
    /// What the rule is for.
    #[schemars(length(max = 256))]
    description: Option<String>,
    /// Accounts that do not get the rule.
    #[serde(default)]
    #[schemars(length(max = 1000), extend("format" = "account-id"))]
    excluded_accounts: BTreeSet<String>,
    /// The rule's parameters, as JSON text. They are compared by meaning.
    #[schemars(extend("format" = "json"))]
    input_parameters: Option<String>,
    /// How often a periodic rule runs.
    #[schemars(extend("enum" = FREQUENCIES))]
    maximum_execution_frequency: Option<String>,
    /// The one resource to evaluate. It needs exactly one type.
    resource_id_scope: Option<String>,
    /// The types to evaluate.
    #[serde(default)]
    resource_types_scopes: BTreeSet<String>,
    /// Evaluate resources with this tag.
    tag_key_scope: Option<String>,
    /// The value that the tag must have.
    tag_value_scope: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The rule's ARN.
    arn: String,
}

fn needs_administrator() -> String {
    "Use the management account, or a delegated administrator of config-multiaccountsetup.amazonaws.com.".into()
}

async fn status(cx: &Cx, name: &str) -> Result<Option<Status>> {
    let found = cx
        .call(&CONFIG, |c| c.describe_organization_config_rule_statuses().organization_config_rule_names(name).send());
    // A new delegated administrator is refused for a while.
    let found = found.retry_on(NOT_ADMINISTRATOR, SETTLING).await.advise_on(NOT_ADMINISTRATOR, needs_administrator);
    let found = found.unless(NOT_FOUND)?.and_then(|found| found.organization_config_rule_statuses?.pop());
    let Some(found) = found else { return Ok(None) };
    let mut status =
        Status { state: found.organization_rule_status.to_string(), reason: found.error_message.unwrap_or_default() };
    if status.has_failed() {
        status.reason += &failed_accounts(cx, name).await?;
    }
    Ok(Some(status))
}

/// A line for each account in which the rule failed.
async fn failed_accounts(cx: &Cx, name: &str) -> Result<String> {
    let accounts = all_pages(|token| async move {
        let page = cx.call(&CONFIG, |c| {
            c.get_organization_config_rule_detailed_status()
                .organization_config_rule_name(name)
                .set_next_token(token.clone())
                .send()
        });
        page.await.map(|page| (page.organization_config_rule_detailed_status, page.next_token))
    });
    let mut failed = accounts.await.unless(NOT_FOUND)?.unwrap_or_default();
    failed.retain(|account| account.member_account_rule_status.as_str().ends_with("_FAILED"));
    let line = |account: &sdk::MemberAccountStatus| {
        let (code, message) = (account.error_code().unwrap_or_default(), account.error_message().unwrap_or_default());
        format!("\n{}: {code}: {message}", account.account_id)
    };
    let more = (failed.len() > FAILURES_SHOWN).then(|| format!("\nand {} more", failed.len() - FAILURES_SHOWN));
    Ok(failed.iter().take(FAILURES_SHOWN).map(line).chain(more).collect())
}

impl OrganizationManagedRule {
    /// Compact, since AWS counts white space against its limit of 1,024 characters.
    fn parameters(&self) -> Option<String> {
        Some(parse_json_text(self.input_parameters.as_deref()?).ok()?.to_string()).filter(|text| text != "{}")
    }

    async fn put(&self, cx: &Cx) -> Result<()> {
        let rule = sdk::OrganizationManagedRuleMetadata::builder()
            .rule_identifier(&self.rule_identifier)
            .set_description(sdk_value(&self.description))
            .set_input_parameters(self.parameters())
            .set_maximum_execution_frequency(sdk_value(&self.maximum_execution_frequency))
            .set_resource_id_scope(sdk_value(&self.resource_id_scope))
            .set_resource_types_scope(sdk_list(&self.resource_types_scopes))
            .set_tag_key_scope(sdk_value(&self.tag_key_scope))
            .set_tag_value_scope(sdk_value(&self.tag_value_scope))
            .build()?;
        let put = cx.call(&CONFIG, |c| {
            c.put_organization_config_rule()
                .organization_config_rule_name(&self.name)
                .organization_managed_rule_metadata(rule.clone())
                .set_excluded_accounts(sdk_list(&self.excluded_accounts))
                .send()
        });
        let put =
            put.retry_on(NOT_ADMINISTRATOR, SETTLING).retry_on(&["InsufficientPermissionsException"], IAM_SETTLING);
        put.retry_on(IN_USE, Duration::MAX).await.advise_on(NOT_ADMINISTRATOR, needs_administrator)?;
        cx.created(&self.name);
        deployment::deployed(cx, || status(cx, &self.name)).await
    }
}

impl Resource for OrganizationManagedRule {
    const TOKEN: &str = "awsmux:cfg:OrganizationManagedRule";
    const TRAITS: Traits = Traits::REGIONAL.timing_out_after(30).autonamed(Autoname::name(64));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let name_fits = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        problems.add_if(!name_fits, "name", "may hold only letters, digits, hyphens and underscores");
        let is_other_json = self.parameters().is_some_and(|parameters| !parameters.starts_with('{'));
        problems.add_if(is_other_json, "inputParameters", "must be a JSON object");
        let lacks_type = self.resource_id_scope.is_some() && self.resource_types_scopes.len() != 1;
        problems.add_if(lacks_type, "resourceIdScope", "needs exactly one entry in `resourceTypesScopes`");
        let lacks_key = self.tag_value_scope.is_some() && self.tag_key_scope.is_none();
        problems.add_if(lacks_key, "tagValueScope", "needs `tagKeyScope`");
    }

    fn normalize(&mut self) {
        self.maximum_execution_frequency.take_if(|frequency| frequency == "TwentyFour_Hours");
        self.input_parameters.take_if(|text| parse_json_text(text) == Ok(serde_json::json!({})));
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(deployment::remaining(cx, || status(cx, &self.name)).await?.map(|_| Occupant::new(&self.name)))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let Some(status) = status(cx, id).await?.filter(|status| !status.is_leaving()) else { return Ok(None) };
        let found =
            cx.call(&CONFIG, |c| c.describe_organization_config_rules().organization_config_rule_names(id).send());
        let found = found.await.unless(NOT_FOUND)?.and_then(|found| found.organization_config_rules?.pop());
        let Some(found) = found else { return Ok(None) };
        let excluded_accounts = strings(found.excluded_accounts());
        let managed = found.organization_managed_rule_metadata;
        let managed = managed.ok_or_else(|| Error::refused(format!("{id:?} is a custom rule, not a managed one")))?;
        let mut rule = Self {
            name: id.to_owned(),
            excluded_accounts,
            resource_types_scopes: strings(managed.resource_types_scope()),
            rule_identifier: managed.rule_identifier,
            description: managed.description,
            input_parameters: managed.input_parameters,
            maximum_execution_frequency: string(managed.maximum_execution_frequency),
            resource_id_scope: managed.resource_id_scope,
            tag_key_scope: managed.tag_key_scope,
            tag_value_scope: managed.tag_value_scope,
        };
        // Config describes what was asked for even if accounts lack it. This makes the next `up` send it again.
        if stored.is_some() && !status.is_deployed() {
            rule.rule_identifier = format!("{} ({})", rule.rule_identifier, status.state);
        }
        Ok(Some((rule, Outputs { arn: found.organization_config_rule_arn })))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let delete = cx.call(&CONFIG, |c| c.delete_organization_config_rule().organization_config_rule_name(id).send());
        delete
            .retry_on(IN_USE, Duration::MAX)
            .await
            .advise_on(NOT_ADMINISTRATOR, needs_administrator)
            .unless(NOT_FOUND)?;
        deployment::deleted(cx, || status(cx, id)).await
    }
}

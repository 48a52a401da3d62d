//! `cfg.ConfigurationAggregator`.

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::{CONFIG, IAM_SETTLING, tags};

const NOT_FOUND: &[&str] = &["NoSuchConfigurationAggregatorException"];

/// Collects Config's data from many accounts and regions in one place.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigurationAggregator {
    /// Its name. Defaults to the resource's name with a random suffix.
    #[schemars(length(min = 1, max = 256), extend("replaces" = true))]
    name: String,
    /// Collect from listed accounts, each of which needs an AggregateAuthorization.
    account_aggregation_source: Option<Accounts>,
    /// Collect from the whole organisation.
    organization_aggregation_source: Option<Organization>,
    /// Its tags.
    tags: Tags,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ConfigurationAggregatorAccountAggregationSource")]
struct Accounts {
    /// The accounts.
    #[schemars(length(min = 1), extend("format" = "account-id"))]
    account_ids: BTreeSet<String>,
    #[serde(flatten)]
    regions: Regions,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ConfigurationAggregatorOrganizationAggregationSource")]
struct Organization {
    /// The role that Config lists the organisation with.
    #[schemars(extend("format" = "role-arn"))]
    role_arn: String,
    #[serde(flatten)]
    regions: Regions,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Regions {
    /// Collect from all regions, future ones included.
    all_regions: bool,
    /// Collect from these regions.
    #[schemars(extend("format" = "region"))]
    regions: BTreeSet<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The aggregator's ARN.
    arn: String,
}

impl Regions {
    fn found(all_regions: bool, regions: &[String]) -> Self {
        Self { all_regions, regions: if all_regions { BTreeSet::new() } else { strings(regions) } }
    }
}

impl ConfigurationAggregator {
    /// Returns the ARN.
    async fn put(&self, cx: &Cx) -> Result<String> {
        let accounts = self.account_aggregation_source.as_ref().map(|Accounts { account_ids, regions }| {
            let source = sdk::AccountAggregationSource::builder().set_account_ids(sdk_list(account_ids));
            source.all_aws_regions(regions.all_regions).set_aws_regions(sdk_list(&regions.regions)).build()
        });
        let organization = self.organization_aggregation_source.as_ref().map(|Organization { role_arn, regions }| {
            let source = sdk::OrganizationAggregationSource::builder().role_arn(role_arn);
            source.all_aws_regions(regions.all_regions).set_aws_regions(sdk_list(&regions.regions)).build()
        });
        let (accounts, organization) = (accounts.transpose()?, organization.transpose()?);
        let put = cx.call(&CONFIG, |c| {
            c.put_configuration_aggregator()
                .configuration_aggregator_name(&self.name)
                .set_account_aggregation_sources(non_empty(accounts.clone()))
                .set_organization_aggregation_source(organization.clone())
                .set_tags(tags::to_sdk(&self.tags))
                .send()
        });
        let put = put.retry_on(&["InvalidRoleException", "OrganizationAccessDeniedException"], IAM_SETTLING).await?;
        put.configuration_aggregator
            .and_then(|put| put.configuration_aggregator_arn)
            .ok_or_else(|| Error::missing("ARN"))
    }
}

impl Resource for ConfigurationAggregator {
    const TOKEN: &str = "awsmux:cfg:ConfigurationAggregator";
    const TRAITS: Traits = Traits::REGIONAL.autonamed(Autoname::name(256));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let accounts =
            self.account_aggregation_source.as_ref().map(|source| ("accountAggregationSource", &source.regions));
        let organization = self
            .organization_aggregation_source
            .as_ref()
            .map(|source| ("organizationAggregationSource", &source.regions));
        match accounts.xor(organization) {
            Some((property, regions)) => problems.add_if(
                regions.all_regions != regions.regions.is_empty(),
                property,
                "give either `allRegions` or `regions`",
            ),
            None => problems
                .add(Path::of("accountAggregationSource"), "give either this or `organizationAggregationSource`"),
        }
    }

    fn replaced_by(&self, old: &Self) -> Vec<&'static str> {
        let changes_kind = self.account_aggregation_source.is_some() != old.account_aggregation_source.is_some();
        if changes_kind { vec!["accountAggregationSource", "organizationAggregationSource"] } else { Vec::new() }
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found =
            cx.call(&CONFIG, |c| c.describe_configuration_aggregators().configuration_aggregator_names(id).send());
        let Some(found) = found.await.unless(NOT_FOUND)?.and_then(|found| found.configuration_aggregators?.pop())
        else {
            return Ok(None);
        };
        let arn = string(found.configuration_aggregator_arn()).ok_or_else(|| Error::missing("ARN"))?;
        let aggregator = Self {
            name: id.to_owned(),
            account_aggregation_source: found.account_aggregation_sources().first().map(|source| Accounts {
                account_ids: strings(source.account_ids()),
                regions: Regions::found(source.all_aws_regions, source.aws_regions()),
            }),
            organization_aggregation_source: found.organization_aggregation_source().map(|source| Organization {
                role_arn: source.role_arn.clone(),
                regions: Regions::found(source.all_aws_regions, source.aws_regions()),
            }),
            tags: tags::read(cx, &arn).await?,
        };
        Ok(Some((aggregator, Outputs { arn })))
    }

    async fn update(&self, cx: &Cx, _: &str, old: &Self) -> Result<()> {
        tags::update(cx, &self.put(cx).await?, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let deleted =
            cx.call(&CONFIG, |c| c.delete_configuration_aggregator().configuration_aggregator_name(id).send());
        deleted.await.unless(NOT_FOUND).map(drop)
    }
}

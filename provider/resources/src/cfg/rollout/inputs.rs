//! An OrganizationRollout's inputs.

use std::sync::Arc;

use awsmux_lifecycle::fan_out::FanOut;
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::{Record, Shape};
use awsmux_lifecycle::{Json, Object, Registry};

use super::SESSION;
use crate::cfg::baseline::Baseline;

/// AWS Config for a whole organisation: a delivery bucket, a Session and a Baseline for each account, trusted access,
/// and an aggregator. It follows the organisation: the next preview shows accounts that have joined or left.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OrganizationRollout {
    /// The way into the management account, from which the others are entered. Defaults to the provider's credentials.
    #[schemars(extend("format" = "session"))]
    pub session: Option<String>,
    /// The region of the bucket and the aggregator. Defaults to the session's, then the provider's.
    #[schemars(extend("format" = "region"))]
    pub region: Option<String>,

    /// The accounts, by a name that never changes. An id may be unknown in a preview. Defaults to all active accounts,
    /// named by their ids.
    #[schemars(extend("format" = "account-id"))]
    pub accounts: Option<BTreeMap<String, String>>,
    /// Only the active accounts under these organisational units, at any depth.
    #[schemars(length(min = 1))]
    pub organizational_unit_ids: Option<BTreeSet<String>>,
    /// Leave out the accounts under these organisational units.
    pub excluded_organizational_unit_ids: BTreeSet<String>,
    /// Leave out these accounts.
    #[schemars(extend("format" = "account-id"))]
    pub excluded_account_ids: BTreeSet<String>,

    /// How to enter each account but the session's own. By default, through the provider's `accountRole`.
    pub session_template: Object,
    /// Sessions for single accounts, by name or id, in place of the template.
    #[schemars(extend("format" = "session"))]
    pub sessions: BTreeMap<String, String>,

    /// The regions of each account. Defaults to those that the account has enabled.
    #[schemars(with = "Option<BTreeSet<String>>", length(min = 1), extend("format" = "region"))]
    pub regions: Json,
    /// The settings of each account's Baseline. With `s3BucketName`, no bucket is created.
    pub baseline: Object,
    /// Settings for single accounts, by name or id. Each replaces the same setting of `baseline`.
    pub account_overrides: BTreeMap<String, Object>,

    /// The delivery bucket to create.
    pub bucket: Option<Bucket>,
    /// The account to register as Config's delegated administrator.
    #[schemars(extend("format" = "account-id"))]
    pub delegated_administrator_account_id: Option<String>,
    /// The aggregator of the whole organisation.
    pub aggregator: Aggregator,

    /// Accounts to do first, by name or id, one wave after another. The rest form the last wave. A wave with a failure
    /// stops those after it.
    pub waves: Vec<Vec<String>>,
    /// Regions to do first in each account, one after another.
    #[schemars(extend("format" = "region"))]
    pub region_order: Vec<String>,
    /// How many accounts are worked on at once. By default, as many as `--parallel` allows.
    #[schemars(range(min = 1))]
    pub max_concurrent_accounts: Option<u32>,
    /// How many accounts of a wave may fail before the rest of it is left alone. It needs `--continue-on-error`.
    pub failure_tolerance: u32,
}

/// A private, encrypted, versioned bucket that only Config in this organisation can write to.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "OrganizationRolloutBucket")]
pub struct Bucket {
    /// The account to create it in. Defaults to the session's.
    #[schemars(extend("format" = "account-id"))]
    pub account_id: Option<String>,
    /// Its name. Defaults to the rollout's name with a random suffix.
    #[schemars(extend("format" = "bucket-name"))]
    pub name: Option<String>,
    /// The KMS key to encrypt with. Its policy must admit Config. Defaults to S3's own keys.
    #[schemars(extend("format" = "arn"))]
    pub kms_key_arn: Option<String>,
    /// Delete the bucket and all history in it along with the rollout. By default they stay.
    pub force_destroy: bool,
}

/// Where the organisation's Config data is collected.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "OrganizationRolloutAggregator")]
pub struct Aggregator {
    /// The management account or a delegated administrator. Defaults to `delegatedAdministratorAccountId`, then to the
    /// session's account.
    #[schemars(extend("format" = "account-id"))]
    pub account_id: Option<String>,
    /// Its name. Defaults to the rollout's name with a random suffix.
    pub name: Option<String>,
}

/// Gives the inputs that are passed on the shapes that the children have for them.
pub fn refine(inputs: &mut Record, registry: &Registry) {
    let part_of = |token, name: &str, description: &str, left_out: &[&str]| {
        let mut fields = registry.own_inputs(token).fields;
        fields.retain(|field| !left_out.contains(&field.name.as_str()));
        for field in &mut fields {
            (field.required, field.default) = (false, None);
        }
        Shape::Record(Arc::new(Record {
            name: format!("OrganizationRollout{name}"),
            description: description.into(),
            fields,
        }))
    };
    for field in &mut inputs.fields {
        field.shape = match field.name.as_str() {
            "sessionTemplate" => part_of(
                SESSION,
                "SessionTemplate",
                "A Session's inputs, for any account.",
                &["accountId", "roleArn", "region"],
            ),
            "baseline" => part_of(
                Baseline::TOKEN,
                "Baseline",
                "A Baseline's inputs, for any account.",
                &["regions", "regionOrder"],
            ),
            "accountOverrides" => Shape::Map(Box::new(part_of(
                Baseline::TOKEN,
                "AccountOverride",
                "A Baseline's inputs, for one account.",
                &[],
            ))),
            _ => continue,
        };
    }
}

impl OrganizationRollout {
    pub fn check(&self, problems: &mut Problems) {
        let selects = self.organizational_unit_ids.is_some()
            || !self.excluded_organizational_unit_ids.is_empty()
            || !self.excluded_account_ids.is_empty();
        problems.add_if(
            self.accounts.is_some() && selects,
            "accounts",
            "lists the accounts itself, so leave out the organisational units and exclusions",
        );
        problems.add_if(
            self.accounts.as_ref().is_some_and(BTreeMap::is_empty),
            "accounts",
            "is empty, which would remove Config from every account",
        );
        problems.add_if(
            self.bucket.is_some() && self.baseline.contains_key("s3BucketName"),
            "bucket",
            "give this or `baseline.s3BucketName`, not both",
        );
        let mut names_by_id = BTreeMap::new();
        for (name, id) in self.accounts.iter().flatten().filter(|(_, id)| super::is_known(id)) {
            if let Some(other) = names_by_id.insert(id, name) {
                problems.add(Path::of("accounts").key(name), format!("is the same account as {other:?}"));
            }
        }
    }
}

//! `s3.BucketServerSideEncryptionConfiguration`.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::EXPECTED_OWNER;
use super::calls::setting_occupant;

/// Keys that S3 manages, which every bucket starts with.
const S3_MANAGED: &str = "AES256";

/// How a bucket encrypts new objects. Deleting this returns the bucket to keys that S3 manages.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct BucketServerSideEncryptionConfiguration {
    /// The bucket's name.
    #[schemars(extend("format" = "bucket-name", "replaces" = true))]
    bucket: String,
    /// The one rule.
    #[schemars(length(min = 1, max = 1))]
    rules: Vec<Rule>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "BucketServerSideEncryptionConfigurationRule")]
struct Rule {
    /// The encryption of objects whose upload names none. Defaults to `AES256`.
    apply_server_side_encryption_by_default: Option<ByDefault>,
    /// `["SSE-C"]` refuses uploads with the customer's own keys, and `["NONE"]` allows them. If left out, it stays as it is.
    #[schemars(extend("enum" = ["NONE", "SSE-C"], "computed" = true))]
    blocked_encryption_types: Option<BTreeSet<String>>,
    /// Use a bucket key, which saves calls to KMS.
    bucket_key_enabled: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketServerSideEncryptionConfigurationRuleApplyServerSideEncryptionByDefault")]
struct ByDefault {
    /// `AES256` for keys that S3 manages, `aws:kms` for KMS, or `aws:kms:dsse` for two layers of it.
    #[schemars(extend("enum" = [S3_MANAGED, "aws:kms", "aws:kms:dsse"]))]
    sse_algorithm: String,
    /// The KMS key's ARN, id or alias. Defaults to the account's `aws/s3` key.
    kms_master_key_id: Option<String>,
}

impl Rule {
    fn by_default(&self) -> ByDefault {
        let s3_managed = || ByDefault { sse_algorithm: S3_MANAGED.into(), kms_master_key_id: None };
        self.apply_server_side_encryption_by_default.clone().unwrap_or_else(s3_managed)
    }

    fn found(rule: sdk::ServerSideEncryptionRule) -> Self {
        Self {
            apply_server_side_encryption_by_default: rule.apply_server_side_encryption_by_default.map(|found| {
                ByDefault { sse_algorithm: found.sse_algorithm.to_string(), kms_master_key_id: found.kms_master_key_id }
            }),
            blocked_encryption_types: rule.blocked_encryption_types.map(|blocked| strings(blocked.encryption_type())),
            bucket_key_enabled: rule.bucket_key_enabled.unwrap_or_default(),
        }
    }

    fn blocked(&self) -> Option<Vec<sdk::EncryptionType>> {
        sdk_list(self.blocked_encryption_types.iter().flatten())
    }
}

impl BucketServerSideEncryptionConfiguration {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let rule = self.rules.first().ok_or_else(|| Error::refused("`rules` is empty"))?;
        // A put replaces the whole rule, and must not unblock SSE-C in passing.
        let blocked = match rule.blocked() {
            None => Self::read(cx, &self.bucket, None).await?.and_then(|(found, _)| found.rules.first()?.blocked()),
            given => given,
        };
        let blocked =
            blocked.map(|types| sdk::BlockedEncryptionTypes::builder().set_encryption_type(Some(types)).build());
        let ByDefault { sse_algorithm, kms_master_key_id } = rule.by_default();
        let by_default = sdk::ServerSideEncryptionByDefault::builder()
            .sse_algorithm(sse_algorithm.as_str().into())
            .set_kms_master_key_id(sdk_value(&kms_master_key_id));
        let rule = sdk::ServerSideEncryptionRule::builder()
            .apply_server_side_encryption_by_default(by_default.build()?)
            .bucket_key_enabled(rule.bucket_key_enabled)
            .set_blocked_encryption_types(blocked);
        let wanted = sdk::ServerSideEncryptionConfiguration::builder().rules(rule.build()).build()?;
        let put = on_bucket!(cx, &self.bucket, |c| {
            c.put_bucket_encryption().server_side_encryption_configuration(wanted.clone())
        });
        put.required().await.map(drop)
    }
}

impl Resource for BucketServerSideEncryptionConfiguration {
    const TOKEN: &str = "awsmux:s3:BucketServerSideEncryptionConfiguration";
    const TRAITS: Traits = Traits::REGIONAL.refusing(&[EXPECTED_OWNER]);
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        for rule in &self.rules {
            let ByDefault { sse_algorithm, kms_master_key_id } = rule.by_default();
            let unused_key = sse_algorithm == S3_MANAGED && sdk_value::<&str>(&kms_master_key_id).is_some();
            problems.add_if(unused_key, "rules", "`kmsMasterKeyId` needs the `sseAlgorithm` aws:kms or aws:kms:dsse");
            let contradicts = rule.blocked().is_some_and(|types| types.len() > 1);
            problems.add_if(contradicts, "rules", "`blockedEncryptionTypes` holds either NONE or SSE-C");
        }
    }

    fn normalize(&mut self) {
        for rule in &mut self.rules {
            rule.apply_server_side_encryption_by_default = Some(rule.by_default());
            rule.blocked_encryption_types.take_if(|types| types.is_empty());
        }
    }

    fn id(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let uses_kms = |found: &Self| found.rules.iter().any(|rule| rule.by_default().sse_algorithm != S3_MANAGED);
        setting_occupant(cx, &self.bucket, uses_kms).await
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await.map(|()| self.bucket.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = on_bucket!(cx, id, |c| c.get_bucket_encryption()).if_present().await;
        let Some(found) = found.unless(&["ServerSideEncryptionConfigurationNotFoundError"])?.flatten() else {
            return Ok(None);
        };
        let found = found.server_side_encryption_configuration.ok_or_else(|| Error::missing("configuration"))?;
        let rules = found.rules.into_iter().map(Rule::found).collect();
        Ok(Some((Self { bucket: id.to_owned(), rules }, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        on_bucket!(cx, id, |c| c.delete_bucket_encryption()).if_present().await.map(drop)
    }
}

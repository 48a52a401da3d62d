//! `s3.BucketPublicAccessBlock`.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::calls::setting_occupant;

/// What keeps a bucket from becoming public. A new bucket has all four blocks on; here each is off unless it is set.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BucketPublicAccessBlock {
    /// The bucket's name.
    #[schemars(extend("format" = "bucket-name", "replaces" = true))]
    bucket: String,
    /// Refuse new public ACLs.
    #[serde(default)]
    block_public_acls: bool,
    /// Refuse a new public bucket policy.
    #[serde(default)]
    block_public_policy: bool,
    /// Give existing public ACLs no effect.
    #[serde(default)]
    ignore_public_acls: bool,
    /// Under a public policy, admit only AWS services and the bucket's own account.
    #[serde(default)]
    restrict_public_buckets: bool,
    /// Leave the block in place when this resource is deleted. Otherwise the bucket is left with none.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    skip_destroy: bool,
}

impl BucketPublicAccessBlock {
    fn is_as_on_a_new_bucket(&self) -> bool {
        self.block_public_acls && self.block_public_policy && self.ignore_public_acls && self.restrict_public_buckets
    }

    async fn put(&self, cx: &Cx) -> Result<()> {
        let block = sdk::PublicAccessBlockConfiguration::builder()
            .block_public_acls(self.block_public_acls)
            .block_public_policy(self.block_public_policy)
            .ignore_public_acls(self.ignore_public_acls)
            .restrict_public_buckets(self.restrict_public_buckets)
            .build();
        let put = on_bucket!(cx, &self.bucket, |c| c
            .put_public_access_block()
            .public_access_block_configuration(block.clone()));
        put.required().await.map(drop)
    }
}

impl Resource for BucketPublicAccessBlock {
    const TOKEN: &str = "awsmux:s3:BucketPublicAccessBlock";
    type Outputs = NoOutputs;

    fn id(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        setting_occupant(cx, &self.bucket, |found: &Self| !found.is_as_on_a_new_bucket()).await
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await.map(|()| self.bucket.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = on_bucket!(cx, id, |c| c.get_public_access_block()).if_present().await;
        let Some(found) = found.unless(&["NoSuchPublicAccessBlockConfiguration"])?.flatten() else { return Ok(None) };
        let found = found.public_access_block_configuration.ok_or_else(|| Error::missing("configuration"))?;
        let block = Self {
            bucket: id.to_owned(),
            block_public_acls: found.block_public_acls.unwrap_or_default(),
            block_public_policy: found.block_public_policy.unwrap_or_default(),
            ignore_public_acls: found.ignore_public_acls.unwrap_or_default(),
            restrict_public_buckets: found.restrict_public_buckets.unwrap_or_default(),
            skip_destroy: false,
        };
        Ok(Some((block, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if self.skip_destroy {
            return Ok(());
        }
        on_bucket!(cx, id, |c| c.delete_public_access_block()).if_present().await.map(drop)
    }
}

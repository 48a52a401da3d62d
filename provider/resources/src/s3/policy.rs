//! `s3.BucketPolicy`.

use awsmux_lifecycle::prelude::*;

use super::calls::setting_occupant;

/// How long S3 may take to notice a new role.
const IAM_SETTLING: Duration = Duration::from_secs(120);

/// A bucket's policy. A bucket has at most one.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct BucketPolicy {
    /// The bucket's name.
    #[schemars(extend("format" = "bucket-name", "replaces" = true))]
    bucket: String,
    /// The policy, as JSON text or as an object.
    policy: Policy,
}

impl BucketPolicy {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let text = self.policy.text();
        let mut put = on_bucket!(cx, &self.bucket, |c| c.put_bucket_policy().policy(&text));
        put.call = put.call.retry_if(|error| error.message.contains("Invalid principal"), IAM_SETTLING);
        put.required().await.map(drop).map_err(|error| match error.aws() {
            Some(answer) if answer.message.contains("BlockPublicPolicy") => error.root().clone().advise(
                "The policy makes the bucket public. If that is meant, turn `blockPublicPolicy` off in an \
                 s3.BucketPublicAccessBlock, and name that in this resource's `dependsOn`.",
            ),
            _ => error,
        })
    }
}

impl Resource for BucketPolicy {
    const TOKEN: &str = "awsmux:s3:BucketPolicy";
    type Outputs = NoOutputs;

    fn id(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        setting_occupant(cx, &self.bucket, |_: &Self| true).await
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await.map(|()| self.bucket.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = on_bucket!(cx, id, |c| c.get_bucket_policy()).if_present().await.unless(&["NoSuchBucketPolicy"])?;
        let Some(found) = found.flatten() else { return Ok(None) };
        let policy = Policy::from_text(found.policy.ok_or_else(|| Error::missing("policy"))?);
        Ok(Some((Self { bucket: id.to_owned(), policy }, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        on_bucket!(cx, id, |c| c.delete_bucket_policy()).if_present().await.map(drop)
    }
}

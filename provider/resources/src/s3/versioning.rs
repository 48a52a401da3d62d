//! `s3.BucketVersioning`.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::EXPECTED_OWNER;
use super::bucket::has_object_lock;
use super::calls::setting_occupant;

pub const ENABLED: &str = "Enabled";
const SUSPENDED: &str = "Suspended";
/// S3 reports no status for a bucket that has never had versioning, and has no way back to that.
const DISABLED: &str = "Disabled";

/// Whether a bucket keeps old versions of its objects. Deleting this suspends versioning; the versions stay.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BucketVersioning {
    /// The bucket's name.
    #[schemars(extend("format" = "bucket-name", "replaces" = true))]
    bucket: String,
    /// The settings.
    versioning_configuration: Configuration,
    /// The MFA device's serial number, a space, and its current code. Needed for changes while `mfaDelete` is in use.
    #[schemars(extend("local" = true, "secret" = true))]
    mfa: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketVersioningVersioningConfiguration")]
struct Configuration {
    /// `Enabled` or `Suspended`, or `Disabled` for a bucket that has never had versioning.
    #[schemars(extend("enum" = [ENABLED, SUSPENDED, DISABLED]))]
    status: String,
    /// Whether deleting a version needs an MFA code. If left out, it stays as it is.
    #[schemars(extend("enum" = [ENABLED, DISABLED], "computed" = true))]
    mfa_delete: Option<String>,
}

impl Configuration {
    fn needs_mfa(&self) -> bool {
        self.mfa_delete.as_deref() == Some(ENABLED)
    }
}

async fn find(cx: &Cx, bucket: &str) -> Result<Option<Configuration>> {
    let found = on_bucket!(cx, bucket, |c| c.get_bucket_versioning()).if_present().await?;
    Ok(found.map(|found| Configuration {
        status: string(found.status).unwrap_or_else(|| DISABLED.into()),
        mfa_delete: string(found.mfa_delete).or_else(|| Some(DISABLED.into())),
    }))
}

pub async fn set_status(cx: &Cx, bucket: &str, status: &str) -> Result<()> {
    let versioning_configuration = Configuration { status: status.to_owned(), mfa_delete: None };
    BucketVersioning { bucket: bucket.to_owned(), versioning_configuration, mfa: None }.put(cx).await
}

impl BucketVersioning {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let Configuration { status, mfa_delete } = &self.versioning_configuration;
        if status == DISABLED {
            let found = on_bucket!(cx, &self.bucket, |c| c.get_bucket_versioning()).required().await?;
            return found.status.map_or(Ok(()), |_| {
                Err(Error::refused("a bucket that has had versioning cannot go back to Disabled")
                    .advise("Set `status` to Suspended."))
            });
        }
        let wanted = sdk::VersioningConfiguration::builder()
            .status(status.as_str().into())
            .set_mfa_delete(sdk_value(mfa_delete));
        let put = on_bucket!(cx, &self.bucket, |c| {
            c.put_bucket_versioning().versioning_configuration(wanted.clone().build()).set_mfa(sdk_value(&self.mfa))
        });
        put.required().await.map(drop)
    }
}

impl Resource for BucketVersioning {
    const TOKEN: &str = "awsmux:s3:BucketVersioning";
    const TRAITS: Traits = Traits::REGIONAL.refusing(&[EXPECTED_OWNER]);
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        let wanted = &self.versioning_configuration;
        let reason = "`mfaDelete` needs a `status` other than Disabled";
        problems.add_if(wanted.needs_mfa() && wanted.status == DISABLED, "versioningConfiguration", reason);
    }

    fn id(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    /// Suspended is what a delete leaves behind, and Object Lock enables versioning by itself.
    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let is_enabled = |found: &Self| found.versioning_configuration.status == ENABLED;
        match setting_occupant(cx, &self.bucket, is_enabled).await? {
            Some(_) if has_object_lock(cx, &self.bucket).await? => Ok(None),
            occupant => Ok(occupant),
        }
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await.map(|()| self.bucket.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(versioning_configuration) = find(cx, id).await? else { return Ok(None) };
        Ok(Some((Self { bucket: id.to_owned(), versioning_configuration, mfa: None }, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        // Versioning that someone else turned on is not ours to suspend.
        if self.versioning_configuration.status != ENABLED {
            return Ok(());
        }
        let Some(found) = find(cx, id).await?.filter(|found| found.status == ENABLED) else { return Ok(()) };
        // A stored MFA code has long expired.
        if found.needs_mfa() || has_object_lock(cx, id).await? {
            cx.warn(&format!("versioning of {id:?} stays enabled, because the bucket has Object Lock or MFA delete"));
            return Ok(());
        }
        set_status(cx, id, SUSPENDED).await
    }
}

//! `s3.Bucket`.

use std::borrow::Cow;

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::addresses::{dns_suffix, website_zone};
use super::calls::{Location, locate, service};
use super::{emptying, names, tags, versioning};

const GLOBAL: &str = "global";
const ACCOUNT_REGIONAL: &str = "account-regional";
const NOT_EMPTY: &[&str] = &["BucketNotEmpty"];

const AUTONAME: Autoname = Autoname {
    property: Cow::Borrowed("bucket"),
    max_length: names::MAX_LENGTH,
    punctuation: "-",
    lowercase: true,
    prefix_property: Some("bucketPrefix"),
    ending: None,
};

/// The inputs that pulumi-aws has deprecated.
const DEPRECATED: &[(&str, &str)] = &[
    ("accelerationStatus", "use s3.BucketAccelerateConfiguration of pulumi-aws"),
    ("acl", "new buckets are private and have ACLs turned off; grant access with an s3.BucketPolicy"),
    ("corsRules", "use s3.BucketCorsConfiguration of pulumi-aws"),
    ("grants", "new buckets have ACLs turned off; grant access with an s3.BucketPolicy"),
    ("lifecycleRules", "use an s3.BucketLifecycleConfiguration"),
    ("logging", "use s3.BucketLogging of pulumi-aws"),
    ("objectLockConfiguration", "set `objectLockEnabled`, and use s3.BucketObjectLockConfiguration of pulumi-aws"),
    ("policy", "use an s3.BucketPolicy"),
    ("replicationConfiguration", "use s3.BucketReplicationConfig of pulumi-aws"),
    ("requestPayer", "use s3.BucketRequestPaymentConfiguration of pulumi-aws"),
    ("serverSideEncryptionConfiguration", "use an s3.BucketServerSideEncryptionConfiguration"),
    ("versioning", "use an s3.BucketVersioning"),
    ("website", "use s3.BucketWebsiteConfiguration of pulumi-aws"),
];

/// A general purpose bucket. A new one is private and encrypted; its settings are resources of their own.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Bucket {
    /// Its name, which no other bucket of any account may have. Defaults to the resource's name with a random suffix.
    #[schemars(extend("format" = "bucket-name", "replaces" = true))]
    bucket: String,
    /// The start of a name with a random suffix, instead of `bucket`.
    #[schemars(length(max = 56), extend("local" = true))]
    bucket_prefix: Option<String>,
    /// `account-regional` for a name of the form `<prefix>-<account>-<region>-an`, which no other account can take.
    #[schemars(extend("enum" = [GLOBAL, ACCOUNT_REGIONAL], "computed" = true))]
    bucket_namespace: Option<String>,
    /// Delete all its objects and their versions when it is deleted. It counts once a `pulumi up` has stored it.
    #[schemars(extend("local" = true))]
    force_destroy: bool,
    /// Turn on Object Lock, and with it versioning. Neither can be turned off again.
    #[schemars(extend("computed" = true))]
    object_lock_enabled: Option<bool>,
    /// Its tags.
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The bucket's ARN.
    arn: String,
    /// Its host name, such as `logs.s3.amazonaws.com`.
    bucket_domain_name: String,
    /// Its region.
    bucket_region: String,
    /// Its host name with the region, such as `logs.s3.eu-west-1.amazonaws.com`.
    bucket_regional_domain_name: String,
    /// The Route 53 zone of the region's website endpoint, if this release knows it.
    hosted_zone_id: Option<String>,
}

impl Outputs {
    fn of(cx: &Cx, bucket: &str) -> Self {
        let (region, suffix) = (cx.region(), dns_suffix(cx.partition()));
        Self {
            arn: format!("arn:{}:s3:::{bucket}", cx.partition()),
            bucket_domain_name: format!("{bucket}.s3.{suffix}"),
            bucket_region: region.to_owned(),
            bucket_regional_domain_name: format!("{bucket}.s3.{region}.{suffix}"),
            hosted_zone_id: string(website_zone(region)),
        }
    }
}

fn namespace_of(name: &str) -> &'static str {
    if names::is_account_regional(name) { ACCOUNT_REGIONAL } else { GLOBAL }
}

pub async fn has_object_lock(cx: &Cx, bucket: &str) -> Result<bool> {
    // The last two come from where S3 has no Object Lock.
    let without = ["ObjectLockConfigurationNotFoundError", "MethodNotAllowed", "NotImplemented"];
    let found = on_bucket!(cx, bucket, |c| c.get_object_lock_configuration()).if_present().await.unless(&without)?;
    let state = found.flatten().and_then(|found| found.object_lock_configuration?.object_lock_enabled);
    Ok(state == Some(sdk::ObjectLockEnabled::Enabled))
}

async fn enable_object_lock(cx: &Cx, bucket: &str) -> Result<()> {
    // Putting it again would drop a default retention that someone has set.
    if has_object_lock(cx, bucket).await? {
        return Ok(());
    }
    versioning::set_status(cx, bucket, versioning::ENABLED).await?;
    let lock = sdk::ObjectLockConfiguration::builder().object_lock_enabled(sdk::ObjectLockEnabled::Enabled).build();
    let put = on_bucket!(cx, bucket, |c| c.put_object_lock_configuration().object_lock_configuration(lock.clone()));
    put.required().await.map(drop)
}

impl Resource for Bucket {
    const TOKEN: &str = "awsmux:s3:Bucket";
    // Emptying takes long, and so does reusing a name in another region.
    const TRAITS: Traits = Traits::REGIONAL.autonamed(AUTONAME).refusing(DEPRECATED).timing_out_after(60);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        if let Some(rule) = names::broken_rule(&self.bucket) {
            problems.add(Path::of(if self.bucket_prefix.is_some() { "bucketPrefix" } else { "bucket" }), rule);
        }
        problems.add_if(
            self.bucket_namespace.as_ref().is_some_and(|given| given != namespace_of(&self.bucket)),
            "bucketNamespace",
            "is account-regional exactly if `bucket` has the form <prefix>-<account>-<region>-an",
        );
    }

    fn normalize(&mut self) {
        self.bucket_prefix = None;
    }

    fn id(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    /// In us-east-1, creating a bucket that the account already has succeeds, and resets its ACL.
    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        match locate(cx, &self.bucket).await? {
            Location::Here => Ok(Some(Occupant::new(&self.bucket))),
            Location::Region(region) => {
                Err(Error::refused(format!("this account already has the bucket {:?}, in {region}", self.bucket))
                    .advise("A bucket cannot move. Choose another name, or set `region` to where it is."))
            }
            Location::Nowhere | Location::NotOurs => Ok(None),
        }
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let location = (cx.region() != "us-east-1")
            .then(|| sdk::CreateBucketConfiguration::builder().location_constraint(cx.region().into()).build());
        let doubts = cx.operation().writes_in_doubt();
        let created = cx.call(service(cx), |c| {
            c.create_bucket()
                .bucket(&self.bucket)
                .set_create_bucket_configuration(location.clone())
                .set_bucket_namespace(names::is_account_regional(&self.bucket).then(|| ACCOUNT_REGIONAL.into()))
                .set_object_lock_enabled_for_bucket(self.object_lock_enabled.filter(|enabled| *enabled))
                .send()
        });
        match created.await {
            // An attempt whose answer was lost made it.
            Err(error) if error.is(&["BucketAlreadyOwnedByYou"]) && cx.operation().writes_in_doubt() > doubts => {}
            outcome => drop(outcome.advise_on(&["BucketAlreadyExists"], || {
                format!("Another account has the name {:?}. Choose another, or use `bucketPrefix`.", self.bucket)
            })?),
        }
        cx.created(&self.bucket);
        if !self.tags.is_empty() {
            tags::write(cx, &self.bucket, &self.tags).await?;
        }
        Ok(self.bucket.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(tags) = tags::read(cx, id).await? else { return Ok(None) };
        let bucket = Self {
            bucket: id.to_owned(),
            bucket_namespace: Some(namespace_of(id).to_owned()),
            object_lock_enabled: Some(has_object_lock(cx, id).await?),
            tags,
            ..Self::default()
        };
        Ok(Some((bucket, Outputs::of(cx, id))))
    }

    /// Object Lock never replaces the bucket, since with `forceDestroy` that would cost its objects.
    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        match (old.object_lock_enabled, self.object_lock_enabled) {
            (Some(true), Some(false)) => {
                return Err(Error::refused("Object Lock cannot be turned off")
                    .advise("Set `objectLockEnabled` again, or give `bucket` another name to get a new bucket."));
            }
            (None | Some(false), Some(true)) => enable_object_lock(cx, id).await?,
            _ => {}
        }
        if self.tags == old.tags { Ok(()) } else { tags::write(cx, id, &self.tags).await }
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let delete = || on_bucket!(cx, id, |c| c.delete_bucket()).if_present();
        if !self.force_destroy {
            return delete().await.map(drop).advise_on(NOT_EMPTY, || {
                format!(
                    "The bucket {id:?} holds objects, old versions or delete markers. Empty it, or set `forceDestroy` \
                     and run `pulumi up` before deleting it. To keep it, set `retainOnDelete`."
                )
            });
        }
        // Others may go on writing while it is emptied.
        let emptied_and_deleted = || async {
            emptying::empty(cx, id).await?;
            Ok(delete().await.unless(NOT_EMPTY)?.map(drop))
        };
        cx.wait_for("the bucket to be empty", emptied_and_deleted).await
    }
}

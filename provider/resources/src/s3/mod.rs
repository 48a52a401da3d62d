//! Amazon S3: buckets and their settings.

#[macro_use]
mod calls;

mod addresses;
mod bucket;
mod emptying;
mod encryption;
mod lifecycle;
mod names;
mod policy;
mod public_access_block;
mod tags;
mod versioning;

use awsmux_lifecycle::Registry;

/// For `Traits::refusing`.
const EXPECTED_OWNER: (&str, &str) =
    ("expectedBucketOwner", "the bucket must always belong to the account of `session`, so name the owner there");

pub fn register(registry: &mut Registry) {
    registry
        .resource::<bucket::Bucket>()
        .resource::<encryption::BucketServerSideEncryptionConfiguration>()
        .resource::<lifecycle::BucketLifecycleConfiguration>()
        .resource::<policy::BucketPolicy>()
        .resource::<public_access_block::BucketPublicAccessBlock>()
        .resource::<versioning::BucketVersioning>();
}

//! A bucket's tags, which S3 reads and writes only as a whole.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

pub fn to_sdk(tags: &Tags) -> Result<Vec<sdk::Tag>> {
    tags.iter().map(|(key, value)| Ok(sdk::Tag::builder().key(key).value(value).build()?)).collect()
}

pub fn from_sdk(tags: impl IntoIterator<Item = sdk::Tag>) -> Tags {
    tags.into_iter().map(|tag| (tag.key, tag.value)).collect()
}

/// `None` if the bucket does not exist.
pub async fn read(cx: &Cx, bucket: &str) -> Result<Option<Tags>> {
    let found = on_bucket!(cx, bucket, |c| c.get_bucket_tagging()).if_present().await.unless(&["NoSuchTagSet"])?;
    Ok(found.map_or(Some(Tags::new()), |found| found.map(|found| from_sdk(found.tag_set))))
}

/// Makes `ours` the bucket's tags, beside those that are someone else's.
pub async fn write(cx: &Cx, bucket: &str, ours: &Tags) -> Result<()> {
    let mut all = read(cx, bucket).await?.unwrap_or_default();
    all.retain(|key, _| cx.ignores_tag(key));
    all.extend(ours.clone());
    if all.is_empty() {
        return on_bucket!(cx, bucket, |c| c.delete_bucket_tagging()).required().await.map(drop);
    }
    let tagging = sdk::Tagging::builder().set_tag_set(Some(to_sdk(&all)?)).build()?;
    on_bucket!(cx, bucket, |c| c.put_bucket_tagging().tagging(tagging.clone())).required().await.map(drop)
}

//! Deletes all that a bucket holds, for `forceDestroy`.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;
use percent_encoding::percent_decode_str;

/// Failures of single objects that the next round tries again.
const PASSING: &[&str] = &["InternalError", "OperationAborted", "ServiceUnavailable", "SlowDown"];

/// Deletes every version and delete marker. It overrides no retention period and no legal hold.
pub async fn empty(cx: &Cx, bucket: &str) -> Result<()> {
    let mut deleted = 0;
    loop {
        let versions = first_versions(cx, bucket).await?;
        if versions.is_empty() {
            return Ok(());
        }
        deleted += delete(cx, bucket, versions).await?;
        cx.operation().progress(&format!("emptying the bucket: {deleted} versions deleted"));
    }
}

/// At most 1,000, which is also what one delete takes.
async fn first_versions(cx: &Cx, bucket: &str) -> Result<Vec<sdk::ObjectIdentifier>> {
    let listed = on_bucket!(cx, bucket, |c| c.list_object_versions().encoding_type(sdk::EncodingType::Url));
    let Some(page) = listed.if_present().await? else { return Ok(Vec::new()) };
    let decode = |key: &str| match page.encoding_type {
        Some(_) => percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned(),
        None => key.to_owned(),
    };
    let versions = page.versions().iter().map(|version| (version.key(), version.version_id()));
    let markers = page.delete_markers().iter().map(|marker| (marker.key(), marker.version_id()));
    let identify = |(key, version): (Option<&str>, Option<&str>)| {
        Ok(sdk::ObjectIdentifier::builder().set_key(key.map(decode)).set_version_id(string(version)).build()?)
    };
    versions.chain(markers).map(identify).collect()
}

/// Returns how many went.
async fn delete(cx: &Cx, bucket: &str, versions: Vec<sdk::ObjectIdentifier>) -> Result<usize> {
    let count = versions.len();
    // A batch is XML, which cannot carry every key.
    let fits_xml = |c: char| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let (batch, singles): (Vec<_>, Vec<_>) = versions.into_iter().partition(|one| one.key.chars().all(fits_xml));
    for one in &singles {
        let deleted =
            on_bucket!(cx, bucket, |c| c.delete_object().key(&one.key).set_version_id(one.version_id.clone()));
        deleted.if_present().await?;
    }
    if batch.is_empty() {
        return Ok(count);
    }
    let batch = sdk::Delete::builder().set_objects(Some(batch)).quiet(true).build()?;
    let answer = on_bucket!(cx, bucket, |c| c.delete_objects().delete(batch.clone())).if_present().await?;
    let failures = answer.and_then(|answer| answer.errors).unwrap_or_default();
    if let Some(failure) = failures.iter().find(|failure| !PASSING.contains(&failure.code().unwrap_or_default())) {
        let [key, code, message] = [failure.key(), failure.code(), failure.message()].map(Option::unwrap_or_default);
        return Err(Error::refused(format!("DeleteObjects answered {code} for the object {key:?}: {message}")).advise(
            "The role needs s3:DeleteObjectVersion. `forceDestroy` does not override Object Lock or MFA delete.",
        ));
    }
    if !failures.is_empty() {
        cx.pause(Duration::from_secs(1)).await?;
    }
    Ok(count.saturating_sub(failures.len()))
}

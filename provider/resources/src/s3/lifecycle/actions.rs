//! What a lifecycle rule does to objects, and when.

use aws_sdk_s3::types as sdk;
use aws_smithy_types::date_time::{DateTime, Format};
use awsmux_lifecycle::prelude::*;

const STORAGE_CLASSES: [&str; 6] =
    ["DEEP_ARCHIVE", "GLACIER", "GLACIER_IR", "INTELLIGENT_TIERING", "ONEZONE_IA", "STANDARD_IA"];
const SECONDS_IN_A_DAY: i64 = 86_400;

/// Reads `2030-01-31`, or an RFC 3339 time that is midnight in UTC.
fn parse_date(text: &Option<String>) -> Option<DateTime> {
    let text = text.as_deref()?.trim();
    let parse = |text: &str| DateTime::from_str(text, Format::DateTimeWithOffset).ok();
    let time = parse(text).or_else(|| parse(&format!("{text}T00:00:00Z")))?;
    (time.secs() % SECONDS_IN_A_DAY == 0 && !time.has_subsec_nanos()).then_some(time)
}

fn date_text(date: Option<DateTime>) -> Option<String> {
    date?.fmt(Format::DateTime).ok()
}

fn has_date(text: &Option<String>) -> bool {
    sdk_value::<&str>(text).is_some()
}

fn date_fault(text: &Option<String>) -> Option<&'static str> {
    (has_date(text) && parse_date(text).is_none())
        .then_some("`date` is a day such as 2030-01-31, or its midnight in UTC: 2030-01-31T00:00:00Z")
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketLifecycleConfigurationRuleAbortIncompleteMultipartUpload")]
pub struct AbortUploads {
    /// Days from the start of the upload.
    #[schemars(range(min = 1))]
    days_after_initiation: i32,
}

impl AbortUploads {
    pub fn to_sdk(&self) -> sdk::AbortIncompleteMultipartUpload {
        sdk::AbortIncompleteMultipartUpload::builder().days_after_initiation(self.days_after_initiation).build()
    }

    pub fn found(found: &sdk::AbortIncompleteMultipartUpload) -> Self {
        Self { days_after_initiation: found.days_after_initiation.unwrap_or_default() }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketLifecycleConfigurationRuleExpiration")]
pub struct Expiration {
    /// The day from which all objects expire, such as `2030-01-31`.
    date: Option<String>,
    /// Days from an object's creation.
    #[schemars(range(min = 1))]
    days: Option<i32>,
    /// Remove delete markers that have no versions left behind them.
    #[serde(default)]
    pub expired_object_delete_marker: bool,
}

impl Expiration {
    pub fn fault(&self) -> Option<&'static str> {
        let given = [has_date(&self.date), self.days.is_some(), self.expired_object_delete_marker];
        let is_one = given.into_iter().filter(|given| *given).count() == 1;
        date_fault(&self.date).or((!is_one).then_some("give one of `date`, `days` and `expiredObjectDeleteMarker`"))
    }

    pub fn normalize(&mut self) {
        self.date = date_text(parse_date(&self.date)).or(self.date.take());
    }

    pub fn to_sdk(&self) -> sdk::LifecycleExpiration {
        let expiration = sdk::LifecycleExpiration::builder().set_date(parse_date(&self.date)).set_days(self.days);
        expiration.set_expired_object_delete_marker(self.expired_object_delete_marker.then_some(true)).build()
    }

    pub fn found(found: &sdk::LifecycleExpiration) -> Self {
        let expired_object_delete_marker = found.expired_object_delete_marker.unwrap_or_default();
        Self { date: date_text(found.date), days: found.days, expired_object_delete_marker }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketLifecycleConfigurationRuleTransition")]
pub struct Transition {
    /// The storage class to move to.
    #[schemars(extend("enum" = STORAGE_CLASSES))]
    storage_class: String,
    /// The day from which all objects move, such as `2030-01-31`.
    date: Option<String>,
    /// Days from an object's creation. Defaults to 0 if there is no `date`.
    #[schemars(range(min = 0))]
    days: Option<i32>,
}

impl Transition {
    fn days(&self) -> Option<i32> {
        self.days.or((!has_date(&self.date)).then_some(0))
    }

    pub fn fault(&self) -> Option<&'static str> {
        let has_both = has_date(&self.date) && self.days.is_some();
        date_fault(&self.date).or(has_both.then_some("give `date` or `days`, not both"))
    }

    pub fn normalize(&mut self) {
        self.days = self.days();
        self.date = date_text(parse_date(&self.date)).or(self.date.take());
    }

    pub fn to_sdk(&self) -> sdk::Transition {
        let transition = sdk::Transition::builder().storage_class(self.storage_class.as_str().into());
        transition.set_date(parse_date(&self.date)).set_days(self.days()).build()
    }

    pub fn found(found: &sdk::Transition) -> Self {
        let storage_class = string(found.storage_class()).unwrap_or_default();
        Self { storage_class, date: date_text(found.date), days: found.days }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketLifecycleConfigurationRuleNoncurrentVersionExpiration")]
pub struct NoncurrentExpiration {
    /// Days from when a newer version took its place.
    #[schemars(range(min = 1))]
    noncurrent_days: i32,
    /// How many of the newest old versions are kept whatever their age.
    #[schemars(range(min = 1, max = 100))]
    newer_noncurrent_versions: Option<i32>,
}

impl NoncurrentExpiration {
    pub fn to_sdk(&self) -> sdk::NoncurrentVersionExpiration {
        let expiration = sdk::NoncurrentVersionExpiration::builder().noncurrent_days(self.noncurrent_days);
        expiration.set_newer_noncurrent_versions(self.newer_noncurrent_versions).build()
    }

    pub fn found(found: &sdk::NoncurrentVersionExpiration) -> Self {
        let noncurrent_days = found.noncurrent_days.unwrap_or_default();
        Self { noncurrent_days, newer_noncurrent_versions: found.newer_noncurrent_versions }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketLifecycleConfigurationRuleNoncurrentVersionTransition")]
pub struct NoncurrentTransition {
    /// The storage class to move to.
    #[schemars(extend("enum" = STORAGE_CLASSES))]
    storage_class: String,
    /// Days from when a newer version took its place.
    #[schemars(range(min = 0))]
    noncurrent_days: i32,
    /// How many of the newest old versions stay where they are.
    #[schemars(range(min = 1, max = 100))]
    newer_noncurrent_versions: Option<i32>,
}

impl NoncurrentTransition {
    pub fn to_sdk(&self) -> sdk::NoncurrentVersionTransition {
        sdk::NoncurrentVersionTransition::builder()
            .storage_class(self.storage_class.as_str().into())
            .noncurrent_days(self.noncurrent_days)
            .set_newer_noncurrent_versions(self.newer_noncurrent_versions)
            .build()
    }

    pub fn found(found: &sdk::NoncurrentVersionTransition) -> Self {
        Self {
            storage_class: string(found.storage_class()).unwrap_or_default(),
            noncurrent_days: found.noncurrent_days.unwrap_or_default(),
            newer_noncurrent_versions: found.newer_noncurrent_versions,
        }
    }
}

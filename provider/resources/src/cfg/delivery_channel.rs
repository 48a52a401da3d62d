//! `cfg.DeliveryChannel`.

use std::collections::HashMap;
use std::sync::Mutex;

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::fan_out::Target;
use awsmux_lifecycle::prelude::*;
use awsmux_scheduler::locked;

use super::recorder_status::{self, RecorderStatus};
use super::{CONFIG, IAM_SETTLING, NO_RECORDER, SETTLING, needs_recorder, recorder};

const NOT_FOUND: &[&str] = &["NoSuchDeliveryChannelException"];
const CANNOT_DELIVER: &[&str] = &["InsufficientDeliveryPolicyException"];
const STILL_RECORDING: &[&str] = &["LastDeliveryChannelDeleteFailedException"];
pub const RECORDING_IS_OFF: &str = "Recording is off in this region until a `pulumi up` succeeds.";
pub const FREQUENCIES: [&str; 5] = ["One_Hour", "Three_Hours", "Six_Hours", "Twelve_Hours", "TwentyFour_Hours"];

/// Where a region's recorder delivers to. It should depend on the Recorder.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryChannel {
    /// Its name. Renaming it pauses the recording for a moment.
    #[schemars(length(min = 1, max = 256), extend("default" = "default", "replaces" = true))]
    pub name: String,
    /// The bucket for history and snapshots. Its policy must let Config write.
    #[schemars(extend("format" = "bucket-name"))]
    pub s3_bucket_name: String,
    #[serde(flatten)]
    pub delivery: Delivery,
}

/// The optional settings, which a Baseline has too.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// The folder in the bucket.
    pub s3_key_prefix: Option<String>,
    /// The KMS key that encrypts delivered files.
    #[schemars(extend("format" = "arn"))]
    pub s3_kms_key_arn: Option<String>,
    /// The SNS topic for notifications.
    #[schemars(extend("format" = "arn"))]
    pub sns_topic_arn: Option<String>,
    /// How often snapshots are delivered.
    pub snapshot_delivery_properties: Option<Snapshots>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DeliveryChannelSnapshotDeliveryProperties")]
pub struct Snapshots {
    /// The time between snapshots.
    #[schemars(extend("enum" = FREQUENCIES))]
    delivery_frequency: Option<String>,
}

/// The recorders that this run stopped so as to replace their channel.
#[derive(Default)]
struct Paused(Mutex<HashMap<Target, String>>);

async fn find(cx: &Cx) -> Result<Option<sdk::DeliveryChannel>> {
    let found = cx.call(&CONFIG, |c| c.describe_delivery_channels().send()).await?;
    Ok(found.delivery_channels.into_iter().flatten().next())
}

/// Stops the recorder if it is recording, and returns its name if so.
async fn pause(cx: &Cx) -> Result<Option<String>> {
    let Some(name) = recorder::find(cx).await?.and_then(|recorder| recorder.name) else { return Ok(None) };
    if recorder_status::is_recording(cx, &name).await? != Some(true) {
        return Ok(None);
    }
    recorder_status::stop(cx, &name).await?;
    Ok(Some(name))
}

impl DeliveryChannel {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let Delivery { s3_key_prefix, s3_kms_key_arn, sns_topic_arn, snapshot_delivery_properties } = &self.delivery;
        let frequency =
            snapshot_delivery_properties.as_ref().and_then(|snapshots| sdk_value(&snapshots.delivery_frequency));
        let snapshots = frequency
            .map(|frequency| sdk::ConfigSnapshotDeliveryProperties::builder().delivery_frequency(frequency).build());
        let channel = sdk::DeliveryChannel::builder()
            .name(&self.name)
            .s3_bucket_name(&self.s3_bucket_name)
            .set_s3_key_prefix(sdk_value(s3_key_prefix))
            .set_s3_kms_key_arn(sdk_value(s3_kms_key_arn))
            .set_sns_topic_arn(sdk_value(sns_topic_arn))
            .set_config_snapshot_delivery_properties(snapshots)
            .build();
        let put = cx.call(&CONFIG, |c| c.put_delivery_channel().delivery_channel(channel.clone()).send());
        let put = put.retry_on(NO_RECORDER, SETTLING).retry_on(CANNOT_DELIVER, IAM_SETTLING).await.map(drop);
        put.advise_on(NO_RECORDER, needs_recorder).advise_on(CANNOT_DELIVER, || {
            let prefix = sdk_value(s3_key_prefix).map(|prefix: &str| format!("{prefix}/")).unwrap_or_default();
            let (bucket, account, region) = (&self.s3_bucket_name, cx.account(), cx.region());
            format!(
                "Config in account {account}, region {region} cannot write to s3://{bucket}/{prefix}AWSLogs/{account}/Config/. \
                 The bucket's policy, and any KMS key's, must allow config.amazonaws.com to do so."
            )
        })
    }
}

impl Resource for DeliveryChannel {
    const TOKEN: &str = "awsmux:cfg:DeliveryChannel";
    // Nothing records without a channel, whatever the state of the RecorderStatus says.
    const TRAITS: Traits = Traits::REGIONAL.deleted_first().unsettling(&[RecorderStatus::TOKEN]);
    type Outputs = NoOutputs;

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(find(cx).await?.and_then(|channel| channel.name).map(recorder::occupant_named))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let paused = locked(&cx.shared::<Paused>().0).remove(&cx.target());
        let Some(recorder) = paused else { return self.put(cx).await.map(|()| self.name.clone()) };
        let resumed = async {
            self.put(cx).await?;
            cx.created(&self.name);
            recorder_status::start(cx, &recorder).await
        };
        resumed.await.map(|()| self.name.clone()).map_err(|error| error.advise(RECORDING_IS_OFF))
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx).await?.filter(|channel| channel.name() == Some(id)) else { return Ok(None) };
        let snapshots = found.config_snapshot_delivery_properties;
        let delivery = Delivery {
            s3_key_prefix: found.s3_key_prefix,
            s3_kms_key_arn: found.s3_kms_key_arn,
            sns_topic_arn: found.sns_topic_arn,
            snapshot_delivery_properties: snapshots
                .map(|found| Snapshots { delivery_frequency: string(found.delivery_frequency) }),
        };
        Ok(Some((
            Self { name: id.to_owned(), s3_bucket_name: found.s3_bucket_name.unwrap_or_default(), delivery },
            NoOutputs {},
        )))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    /// Stops a recorder only to replace the channel: one that is deleted for good must not end someone's recording.
    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let paused = if cx.is_replacing() { pause(cx).await? } else { None };
        let deleted = cx.call(&CONFIG, |c| c.delete_delivery_channel().delivery_channel_name(id).send());
        match (deleted.retry_on(STILL_RECORDING, SETTLING).await.unless(NOT_FOUND).map(drop), paused) {
            (Ok(()), Some(recorder)) => {
                locked(&cx.shared::<Paused>().0).insert(cx.target(), recorder);
                Ok(())
            }
            (Err(error), Some(recorder)) => match recorder_status::start(cx, &recorder).await {
                Ok(()) => Err(error),
                Err(_) => Err(error.advise(RECORDING_IS_OFF)),
            },
            (outcome, None) => outcome.advise_on(STILL_RECORDING, || {
                "Stop the recorder first. A cfg.RecorderStatus does that on deletion, if it has the channel in `dependsOn`.".into()
            }),
        }
    }
}

//! `cfg.RecorderStatus`.

use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Aws;

use super::recorder::{self, NOT_FOUND};
use super::{CONFIG, SETTLING};

const NO_CHANNEL: &[&str] = &["NoAvailableDeliveryChannelException"];

/// Whether a recorder is recording. It should depend on the DeliveryChannel. Deleting it stops the recording.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderStatus {
    /// The recorder's name.
    #[schemars(length(min = 1, max = 256), extend("default" = "default", "replaces" = true))]
    pub name: String,
    /// Whether it records.
    pub is_enabled: bool,
}

/// `None` if there is no such recorder.
pub async fn is_recording(aws: &Aws, name: &str) -> Result<Option<bool>> {
    let found =
        aws.call(&CONFIG, |c| c.describe_configuration_recorder_status().configuration_recorder_names(name).send());
    let statuses = found.await.unless(NOT_FOUND)?.and_then(|found| found.configuration_recorders_status);
    Ok(statuses.into_iter().flatten().find(|status| status.name() == Some(name)).map(|status| status.recording))
}

pub async fn start(cx: &Cx, name: &str) -> Result<()> {
    let started = cx.call(&CONFIG, |c| c.start_configuration_recorder().configuration_recorder_name(name).send());
    let started = started.retry_on(NO_CHANNEL, SETTLING).retry_on(NOT_FOUND, SETTLING).await.map(drop);
    started
        .advise_on(NO_CHANNEL, || "The region has no delivery channel. Create a cfg.DeliveryChannel, and name it in this resource's `dependsOn`.".into())
        .advise_on(NOT_FOUND, || format!("There is no recorder {name:?}. Take `name` from the cfg.Recorder."))
}

pub async fn stop(cx: &Cx, name: &str) -> Result<()> {
    cx.call(&CONFIG, |c| c.stop_configuration_recorder().configuration_recorder_name(name).send()).await.map(drop)
}

impl Resource for RecorderStatus {
    const TOKEN: &str = "awsmux:cfg:RecorderStatus";
    const TRAITS: Traits = Traits::REGIONAL.deleted_first();
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        recorder::check_name(&self.name, "name", problems);
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    /// Every recorder has a status, so there is nothing to overwrite.
    async fn occupant(&self, _: &Cx) -> Result<Option<Occupant>> {
        Ok(None)
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.update(cx, &self.name, self).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        Ok(is_recording(cx, id).await?.map(|is_enabled| (Self { name: id.to_owned(), is_enabled }, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, id: &str, _: &Self) -> Result<()> {
        if self.is_enabled { start(cx, id).await } else { stop(cx, id).await }
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        stop(cx, id).await.unless(NOT_FOUND).map(drop)
    }
}

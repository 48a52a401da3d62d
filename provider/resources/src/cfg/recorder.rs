//! `cfg.Recorder`.

use aws_sdk_config::types::ConfigurationRecorder;
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Aws;

use super::recorder_status::RecorderStatus;
use super::recording::{RecordingGroup, RecordingMode};
use super::{CONFIG, IAM_SETTLING};

pub const NOT_FOUND: &[&str] = &["NoSuchConfigurationRecorderException"];
const SERVICE_LINKED: &str = "AWSConfigurationRecorderFor";
const CONTROL_TOWER: &str = "aws-controltower-";

/// A region's configuration recorder. It records once it has a DeliveryChannel and a RecorderStatus turns it on.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recorder {
    /// Its name. A region has only one recorder, so the name gets no random suffix.
    #[schemars(length(min = 1, max = 256), extend("default" = "default", "replaces" = true))]
    pub name: String,
    /// The role that Config reads resources with.
    #[schemars(extend("format" = "role-arn"))]
    pub role_arn: String,
    /// Which resource types are recorded.
    pub recording_group: Option<RecordingGroup>,
    /// How often changes are recorded.
    pub recording_mode: Option<RecordingMode>,
}

/// A recorder or channel that is in the way, and whether Control Tower made it.
pub fn occupant_named(name: String) -> Occupant {
    Occupant { owner: name.starts_with(CONTROL_TOWER).then_some("AWS Control Tower"), id: name }
}

pub fn check_name(name: &str, property: &str, problems: &mut Problems) {
    problems.add_if(
        name.starts_with(SERVICE_LINKED),
        property,
        "that is the name of a service-linked recorder, which only AWS may change",
    );
}

/// The region's one customer recorder.
pub async fn find(aws: &Aws) -> Result<Option<ConfigurationRecorder>> {
    let found = aws.call(&CONFIG, |c| c.describe_configuration_recorders().send()).await?;
    let is_customers =
        |recorder: &ConfigurationRecorder| !recorder.name().unwrap_or_default().starts_with(SERVICE_LINKED);
    Ok(found.configuration_recorders.into_iter().flatten().find(is_customers))
}

impl Recorder {
    async fn put(&self, cx: &Cx) -> Result<()> {
        // Both are always sent, so that removing one brings AWS's default back.
        let mode = self.recording_mode.clone().unwrap_or_default();
        let recorder = ConfigurationRecorder::builder()
            .name(&self.name)
            .role_arn(&self.role_arn)
            .recording_group(self.recording_group.clone().unwrap_or_default().to_sdk())
            .recording_mode(mode.to_sdk()?)
            .build();
        let put = cx.call(&CONFIG, |c| c.put_configuration_recorder().configuration_recorder(recorder.clone()).send());
        put.retry_on(&["InvalidRoleException"], IAM_SETTLING).await.map(drop)
    }
}

impl Resource for Recorder {
    const TOKEN: &str = "awsmux:cfg:Recorder";
    const TRAITS: Traits = Traits::REGIONAL.deleted_first().unsettling(&[RecorderStatus::TOKEN]);
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        check_name(&self.name, "name", problems);
        self.recording_group.iter().for_each(|group| group.validate(&Path::of("recordingGroup"), problems));
    }

    fn normalize(&mut self) {
        self.recording_group.iter_mut().for_each(RecordingGroup::normalize);
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(find(cx).await?.and_then(|recorder| recorder.name).map(occupant_named))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx).await?.filter(|recorder| recorder.name() == Some(id)) else { return Ok(None) };
        let recorder = Self {
            name: id.to_owned(),
            role_arn: found.role_arn.unwrap_or_default(),
            recording_group: found.recording_group.map(RecordingGroup::from_sdk),
            recording_mode: found.recording_mode.map(RecordingMode::from_sdk),
        };
        Ok(Some((recorder, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let deleted = cx.call(&CONFIG, |c| c.delete_configuration_recorder().configuration_recorder_name(id).send());
        deleted.await.unless(NOT_FOUND).map(drop)
    }
}

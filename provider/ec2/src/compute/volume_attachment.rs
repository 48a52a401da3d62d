//! `ec2.VolumeAttachment`.

use aws_sdk_ec2::types::VolumeAttachmentState as State;
use awsmux_lifecycle::prelude::*;

use super::instance::power;
use super::{check_id, storage, unless_done};
use crate::EC2;
use crate::once::LAG;

/// Attaches an EBS volume to an instance in the same zone. When it is replaced, the old attachment goes first.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VolumeAttachment {
    /// The device that the instance is offered, such as `/dev/sdf`.
    #[schemars(length(min = 1), extend("replaces" = true))]
    device_name: String,
    /// The volume.
    #[schemars(length(min = 1), extend("replaces" = true))]
    volume_id: String,
    /// The instance.
    #[schemars(length(min = 1), extend("replaces" = true))]
    instance_id: String,
    /// Stop the instance before detaching, so that its file systems are unmounted. It stays stopped.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    stop_instance_before_detaching: bool,
    /// Detach even if the instance does not let go. That can lose data.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    force_detach: bool,
    /// Leave the volume attached when this resource is deleted.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    skip_destroy: bool,
}

impl VolumeAttachment {
    fn parse(id: &str) -> Result<Self> {
        let [device_name, volume_id, instance_id] = <[&str; 3]>::try_from(Vec::from_iter(id.split(':')))
            .map_err(|_| Error::refused(format!("the id {id:?} is not <device>:<volume id>:<instance id>")))?
            .map(str::to_owned);
        Ok(Self { device_name, volume_id, instance_id, ..Self::default() })
    }

    /// The state of this very attachment. The volume may be on another instance or device by now.
    async fn state(&self, cx: &Cx) -> Result<Option<State>> {
        let held = storage::find(cx, &self.volume_id).await?.and_then(|volume| volume.attachments);
        let own = held
            .into_iter()
            .flatten()
            .find(|held| held.instance_id() == Some(&self.instance_id) && held.device() == Some(&self.device_name));
        Ok(own.and_then(|own| own.state).filter(|state| *state != State::Detached))
    }

    /// Waits until the volume is neither being made nor leaving another instance.
    async fn await_volume(&self, cx: &Cx) -> Result<()> {
        cx.wait_for(&format!("{} to be ready", self.volume_id), || async {
            let is_busy = storage::find(cx, &self.volume_id).await?.is_some_and(|volume| {
                storage::state(&volume) == "creating"
                    || volume.attachments().iter().any(|held| held.state() == Some(&State::Detaching))
            });
            Ok((!is_busy).then_some(()))
        })
        .await
    }
}

impl Resource for VolumeAttachment {
    const TOKEN: &str = "awsmux:ec2:VolumeAttachment";
    const TRAITS: Traits = Traits::REGIONAL.deleted_first();
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        problems.add_if(self.device_name.contains(':'), "deviceName", "not a device such as /dev/sdf or xvdf");
        check_id(problems, "volumeId", Some(&self.volume_id), "vol-");
        check_id(problems, "instanceId", Some(&self.instance_id), "i-");
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}:{}:{}", self.device_name, self.volume_id, self.instance_id))
    }

    fn distinguishing_part(id: &str) -> &str {
        id.split_once(':').map_or(id, |(_device, volume_and_instance)| volume_and_instance)
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let (id, Self { device_name, volume_id, instance_id, .. }) = (self.id().unwrap_or_default(), self);
        power::settled(cx, instance_id).await?;
        self.await_volume(cx).await?;
        let attached = cx
            .call(&EC2, |ec2| {
                ec2.attach_volume().device(device_name).volume_id(volume_id).instance_id(instance_id).send()
            })
            .retry_on(&["InvalidInstanceID.NotFound", "InvalidVolume.NotFound"], LAG);
        let is_ours = async { Ok(self.state(cx).await?.is_some()) };
        unless_done(attached.await.map(drop), &["VolumeInUse", "InvalidParameterValue"], is_ours)
            .await
            .advise_on(&["VolumeInUse"], || {
                "It is never taken from another instance. Remove that attachment first, in a run of its own.".into()
            })?;
        cx.created(&id);
        let is_attached = || async { Ok(self.state(cx).await?.filter(|state| *state == State::Attached)) };
        cx.wait_for(&format!("{volume_id} to be attached"), is_attached).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let attachment = Self::parse(id)?;
        Ok(attachment.state(cx).await?.map(|_| (attachment, NoOutputs {})))
    }

    /// Every input replaces it or is local.
    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let own = &Self::parse(id)?;
        if self.skip_destroy || own.state(cx).await?.is_none() {
            return Ok(());
        }
        if self.stop_instance_before_detaching {
            power::stop(cx, &own.instance_id).await?;
        }
        let detached = cx.call(&EC2, |ec2| {
            let detach = ec2.detach_volume().volume_id(&own.volume_id).instance_id(&own.instance_id);
            detach.device(&own.device_name).force(self.force_detach).send()
        });
        let is_leaving = async { Ok(matches!(own.state(cx).await?, None | Some(State::Detaching | State::Busy))) };
        let repeated = &["IncorrectState", "InvalidAttachment.NotFound", "InvalidVolume.NotFound"];
        unless_done(detached.await.map(drop), repeated, is_leaving).await?;
        let is_gone = || async { Ok(own.state(cx).await?.is_none().then_some(())) };
        cx.wait_for(&format!("{} to be detached", own.volume_id), is_gone).await.map_err(|error| match error {
            Error::Stopped { .. } => error.advise(
                "A mounted volume does not detach. Unmount it, or apply `stopInstanceBeforeDetaching` in a run before.",
            ),
            other => other,
        })
    }
}

//! `ebs.Volume`.

use aws_sdk_ec2::primitives::DateTimeFormat;
use aws_sdk_ec2::types::{ResourceType, SnapshotState, VolumeAttachmentState};
use awsmux_lifecycle::prelude::*;
use tokio::time::Instant;

use super::storage::{Capacity, NOT_FOUND, check_key, encryption, find, state};
use super::{arn, check_id, present, unless_done};
use crate::once::LAG;
use crate::{EC2, VISIBLE_WITHIN, client_token, once, tags};

/// An EBS volume. Deleting or replacing it destroys its data, so give one that matters the `protect` option.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    /// Its zone. Take it from the subnet: a volume that takes it from an instance can be replaced with that instance.
    #[schemars(length(min = 1), extend("replaces" = true))]
    availability_zone: String,
    /// Its size in GiB, by default the snapshot's. It can grow but not shrink.
    #[schemars(range(min = 1), extend("computed" = true))]
    size: Option<i32>,
    /// Its type, such as `gp3`. AWS's default is `gp2`.
    #[schemars(extend("computed" = true))]
    r#type: Option<String>,
    /// Operations a second, for `gp3`, `io1` and `io2`.
    #[schemars(range(min = 100), extend("computed" = true))]
    iops: Option<i32>,
    /// MiB a second, for `gp3`.
    #[schemars(range(min = 1), extend("computed" = true))]
    throughput: Option<i32>,
    /// Let several instances attach it. For `io1` and `io2`.
    #[serde(default)]
    multi_attach_enabled: bool,
    /// Encrypt it, even if the account's default and the snapshot do not. Asking this of a plain volume replaces it.
    #[schemars(extend("computed" = true))]
    encrypted: Option<bool>,
    /// The ARN of the KMS key to encrypt it with.
    #[schemars(extend("computed" = true, "replaces" = true))]
    kms_key_id: Option<String>,
    /// The snapshot to fill it from.
    #[schemars(extend("computed" = true, "replaces" = true))]
    snapshot_id: Option<String>,
    /// MiB a second at which the snapshot is copied in. Only a new volume uses it.
    #[schemars(range(min = 1), extend("local" = true))]
    volume_initialization_rate: Option<i32>,
    /// Take a snapshot, with the volume's tags, before deleting it.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    final_snapshot: bool,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The volume's ARN.
    arn: String,
    /// When it was made, in RFC 3339.
    create_time: String,
}

impl Volume {
    fn capacity(&self) -> Capacity {
        let (size, iops, throughput) = (self.size, self.iops, self.throughput);
        Capacity { size, kind: self.r#type.clone(), iops, throughput, multi_attach: Some(self.multi_attach_enabled) }
    }

    fn encryption(&self) -> Option<bool> {
        encryption(self.encrypted, &self.kms_key_id)
    }

    async fn take_final_snapshot(&self, cx: &Cx, id: &str) -> Result<()> {
        let description = format!("Final snapshot of {id}");
        let snapshot = &once::create(
            cx,
            ResourceType::Snapshot,
            &self.tags,
            |ec2, tags| {
                ec2.create_snapshot().volume_id(id).description(&description).set_tag_specifications(tags).send()
            },
            |made| made.snapshot_id,
        )
        .await?;
        cx.wait_for(&format!("the final snapshot {snapshot}"), || async {
            let found = cx.call(&EC2, |ec2| ec2.describe_snapshots().snapshot_ids(snapshot).send());
            let found = found.retry_on(&["InvalidSnapshot.NotFound"], VISIBLE_WITHIN).await?;
            match found.snapshots().first().and_then(|found| found.state()) {
                Some(SnapshotState::Completed) => Ok(Some(())),
                Some(SnapshotState::Error) => {
                    Err(Error::refused(format!("the final snapshot {snapshot} failed, so {id} is not deleted")))
                }
                _ => Ok(None),
            }
        })
        .await?;
        cx.warn(&format!("the final snapshot of {id} is {snapshot}"));
        Ok(())
    }
}

/// Waits for detachments that are under way, and starts none. Returns false if the volume is gone or going.
async fn await_unused(cx: &Cx, id: &str) -> Result<bool> {
    let start = Instant::now();
    cx.wait_for(&format!("{id} to be detached"), || async {
        let Some(volume) = find(cx, id).await?.filter(|volume| state(volume) != "deleting") else {
            return Ok(Some(false));
        };
        match volume.attachments().iter().find(|held| held.state() == Some(&VolumeAttachmentState::Attached)) {
            // An instance that has just been terminated lets go a moment later.
            Some(held) if start.elapsed() > LAG.min(cx.operation().remaining()) => {
                let instance = held.instance_id().unwrap_or("something that AWS manages");
                Err(Error::refused(format!("{id} is attached to {instance}")).advise("Detach it, and run again."))
            }
            _ => Ok((!["creating", "in-use"].contains(&state(&volume))).then_some(true)),
        }
    })
    .await
}

impl Resource for Volume {
    const TOKEN: &str = "awsmux:ebs:Volume";
    const TRAITS: Traits =
        Traits::REGIONAL.timing_out_after(30).refusing(&[("outpostArn", "volumes on Outposts are left out")]);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let from_snapshot = present(self.snapshot_id.as_ref()).is_some();
        problems.add_if(self.size.is_none() && !from_snapshot, "size", "required unless there is a `snapshotId`");
        let needs_snapshot = self.volume_initialization_rate.is_some() && !from_snapshot;
        problems.add_if(needs_snapshot, "volumeInitializationRate", "needs a `snapshotId`");
        let kind = self.r#type.as_deref().unwrap_or("gp2");
        problems.add_if(
            self.multi_attach_enabled && !kind.starts_with("io"),
            "multiAttachEnabled",
            "needs the `type` io1 or io2",
        );
        Capacity { kind: Some(kind.into()), ..self.capacity() }.check(problems, Path::of, "type");
        check_key(problems, Path::of("kmsKeyId"), self.encrypted, self.kms_key_id.as_deref());
        check_id(problems, "snapshotId", self.snapshot_id.as_deref(), "snap-");
    }

    fn normalize(&mut self) {
        self.encrypted = self.encryption();
    }

    fn replaced_by(&self, old: &Self) -> Vec<&'static str> {
        Vec::from_iter((self.encryption() > old.encryption()).then_some("encrypted"))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let token = client_token();
        let created = cx.call(&EC2, |ec2| {
            ec2.create_volume()
                .client_token(&token)
                .availability_zone(&self.availability_zone)
                .set_size(self.size)
                .set_volume_type(sdk_value(&self.r#type))
                .set_iops(self.iops)
                .set_throughput(self.throughput)
                .set_multi_attach_enabled(self.multi_attach_enabled.then_some(true))
                .set_encrypted(self.encryption())
                .set_kms_key_id(self.kms_key_id.clone())
                .set_snapshot_id(sdk_value(&self.snapshot_id))
                .set_volume_initialization_rate(self.volume_initialization_rate)
                .set_tag_specifications(tags::on_create(ResourceType::Volume, &self.tags))
                .send()
        });
        let created = created.traced_by(format!("it is unattached, in {}", self.availability_zone)).await?;
        let id = created.volume_id.ok_or_else(|| Error::missing("id"))?;
        cx.created(&id);
        let start = Instant::now();
        cx.wait_for(&format!("{id} to be available"), || async {
            match find(cx, &id).await?.as_ref().map(state) {
                None if start.elapsed() < VISIBLE_WITHIN => Ok(None),
                Some("creating") => Ok(None),
                Some("available" | "in-use") => Ok(Some(())),
                _ => Err(Error::refused(format!("AWS accepted {id} but failed to make it")).advise(
                    "Check that the KMS key is enabled and that the session may use it. Then run `pulumi up --refresh`.",
                )),
            }
        })
        .await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await?.filter(|volume| state(volume) != "deleting") else { return Ok(None) };
        let Capacity { size, kind, iops, throughput, multi_attach } = Capacity::of(&found);
        let create_time = found.create_time.and_then(|time| time.fmt(DateTimeFormat::DateTime).ok());
        let volume = Self {
            tags: tags::from_sdk(found.tags()),
            availability_zone: found.availability_zone.unwrap_or_default(),
            size,
            r#type: kind,
            iops,
            throughput,
            multi_attach_enabled: multi_attach.unwrap_or_default(),
            encrypted: found.encrypted,
            kms_key_id: present(found.kms_key_id),
            snapshot_id: present(found.snapshot_id),
            ..Self::default()
        };
        Ok(Some((volume, Outputs { arn: arn(cx, "volume", id), create_time: create_time.unwrap_or_default() })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let gone = || Error::refused(format!("{id} is gone; run `pulumi up --refresh`"));
        self.capacity().apply(cx, &find(cx, id).await?.ok_or_else(gone)?).await?;
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if await_unused(cx, id).await? {
            if self.final_snapshot {
                self.take_final_snapshot(cx, id).await?;
            }
            let deleted = cx.call(&EC2, |ec2| ec2.delete_volume().volume_id(id).send()).await.unless(NOT_FOUND);
            let is_going = async { Ok(find(cx, id).await?.is_none_or(|volume| state(&volume) == "deleting")) };
            unless_done(deleted.map(drop), &["IncorrectState"], is_going).await?;
        }
        Ok(())
    }
}

//! The volumes that are launched with an instance. Volumes attached later are none of its business.

use aws_sdk_ec2::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::Instance;
use crate::compute::present;
use crate::compute::storage::{self, Capacity, check_key, encryption};
use crate::once::LAG;
use crate::{EC2, VISIBLE_WITHIN, tags};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    /// Its size in GiB. It can grow but not shrink.
    #[schemars(range(min = 1), extend("computed" = true))]
    volume_size: Option<i32>,
    /// Its type, such as `gp3`.
    #[schemars(extend("computed" = true))]
    volume_type: Option<String>,
    /// Operations a second, for `gp3`, `io1` and `io2`.
    #[schemars(range(min = 100), extend("computed" = true))]
    iops: Option<i32>,
    /// MiB a second, for `gp3`.
    #[schemars(range(min = 1), extend("computed" = true))]
    throughput: Option<i32>,
    /// Encrypt it, even if the account's default does not. Asking this of a plain volume replaces the instance.
    #[schemars(extend("computed" = true))]
    encrypted: Option<bool>,
    /// The ARN of the KMS key to encrypt it with. A change replaces the instance.
    #[schemars(extend("computed" = true))]
    kms_key_id: Option<String>,
    /// Delete it with the instance.
    #[schemars(extend("default" = true))]
    delete_on_termination: bool,
    /// Its tags, instead of `volumeTags`. Other keys on it are left alone.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InstanceRootBlockDevice")]
pub struct RootBlockDevice {
    /// The device, which the image decides. Only an output.
    #[schemars(extend("computed" = true))]
    device_name: Option<String>,
    /// The volume's id. Only an output.
    #[schemars(extend("computed" = true))]
    volume_id: Option<String>,
    #[serde(flatten)]
    disk: Disk,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InstanceEbsBlockDevice")]
pub struct EbsBlockDevice {
    /// The device that the instance is offered, such as `/dev/sdf`.
    #[schemars(length(min = 1))]
    device_name: String,
    /// The snapshot to fill it from. A change replaces the instance.
    #[schemars(length(min = 1), extend("computed" = true))]
    snapshot_id: Option<String>,
    #[serde(flatten)]
    disk: Disk,
}

/// A volume as the instance has it.
struct Attached {
    device: String,
    is_root: bool,
    delete_on_termination: bool,
    volume: sdk::Volume,
}

impl Disk {
    fn capacity(&self) -> Capacity {
        let (size, iops, throughput) = (self.volume_size, self.iops, self.throughput);
        Capacity { size, kind: self.volume_type.clone(), iops, throughput, multi_attach: None }
    }

    fn encryption(&self) -> Option<bool> {
        encryption(self.encrypted, &self.kms_key_id)
    }

    fn needs_new_volume(&self, old: &Self) -> bool {
        self.encryption() > old.encryption() || (self.kms_key_id.is_some() && self.kms_key_id != old.kms_key_id)
    }

    fn to_sdk(&self, device: &str, snapshot: Option<String>) -> sdk::BlockDeviceMapping {
        let volume = sdk::EbsBlockDevice::builder()
            .set_snapshot_id(snapshot)
            .set_volume_size(self.volume_size)
            .set_volume_type(sdk_value(&self.volume_type))
            .set_iops(self.iops)
            .set_throughput(self.throughput)
            .set_encrypted(self.encryption())
            .set_kms_key_id(self.kms_key_id.clone())
            .delete_on_termination(self.delete_on_termination);
        sdk::BlockDeviceMapping::builder().device_name(device).ebs(volume.build()).build()
    }
}

impl Attached {
    /// The volumes on those of the instance's devices that are `wanted`, and its root volume.
    async fn on(cx: &Cx, instance: &sdk::Instance, wanted: impl Fn(&str, bool) -> bool) -> Result<Vec<Self>> {
        let mut attached = Vec::new();
        for mapping in instance.block_device_mappings() {
            let (Some(device), Some(ebs)) = (mapping.device_name(), mapping.ebs()) else { continue };
            let is_root = instance.root_device_name() == Some(device);
            let delete_on_termination = ebs.delete_on_termination.unwrap_or_default();
            if is_root || wanted(device, delete_on_termination) {
                // A volume that the instance names must not pass for missing: that would replace the instance.
                let found = cx.call(&EC2, |ec2| ec2.describe_volumes().set_volume_ids(sdk_list(&ebs.volume_id)).send());
                let found = found.retry_on(storage::NOT_FOUND, VISIBLE_WITHIN).await?.volumes;
                let volume = found.and_then(|mut found| found.pop()).ok_or_else(|| Error::missing("volume"))?;
                attached.push(Self { device: device.into(), is_root, delete_on_termination, volume });
            }
        }
        Ok(attached)
    }

    fn tags_among(&self, ours: &Tags) -> Tags {
        tags::from_sdk(self.volume.tags()).into_iter().filter(|(key, _)| ours.contains_key(key)).collect()
    }

    fn to_disk(&self, stored: Option<&Instance>) -> Disk {
        let Capacity { size, kind, iops, throughput, .. } = Capacity::of(&self.volume);
        Disk {
            volume_size: size,
            volume_type: kind,
            iops,
            throughput,
            encrypted: self.volume.encrypted,
            kms_key_id: present(self.volume.kms_key_id()),
            delete_on_termination: self.delete_on_termination,
            tags: stored
                .and_then(|stored| stored.disk(self))
                .map(|disk| self.tags_among(&disk.tags))
                .unwrap_or_default(),
        }
    }

    async fn set_delete_on_termination(&self, cx: &Cx, instance: &str, delete: bool) -> Result<()> {
        let ebs = sdk::EbsInstanceBlockDeviceSpecification::builder().delete_on_termination(delete).build();
        let mapping =
            sdk::InstanceBlockDeviceMappingSpecification::builder().device_name(&self.device).ebs(ebs).build();
        cx.call(&EC2, |ec2| {
            ec2.modify_instance_attribute().instance_id(instance).block_device_mappings(mapping.clone()).send()
        })
        .await
        .map(drop)
    }
}

impl Instance {
    fn devices(&self) -> &[EbsBlockDevice] {
        self.ebs_block_devices.as_deref().unwrap_or_default()
    }

    fn device(&self, name: &str) -> Option<&EbsBlockDevice> {
        self.devices().iter().find(|device| device.device_name == name)
    }

    fn disk(&self, attached: &Attached) -> Option<&Disk> {
        match attached.is_root {
            true => self.root_block_device.as_ref().map(|root| &root.disk),
            false => self.device(&attached.device).map(|device| &device.disk),
        }
    }

    fn tags_of(&self, attached: &Attached) -> Tags {
        let own = self.disk(attached).map(|disk| disk.tags.clone());
        self.volume_tags.clone().into_iter().chain(own.into_iter().flatten()).collect()
    }

    pub(super) fn check_disks(&self, problems: &mut Problems) {
        let (root, root_path) = (self.root_block_device.as_ref(), Path::of("rootBlockDevice"));
        if root.is_some_and(|root| root.device_name.is_some() || root.volume_id.is_some()) {
            problems.add(root_path.clone(), "its deviceName and volumeId are only outputs; leave them out");
        }
        let path = |at| Path::of("ebsBlockDevices").index(at);
        let mut names = BTreeSet::new();
        for (at, device) in self.devices().iter().enumerate() {
            if !names.insert(&device.device_name) {
                problems.add(path(at).key("deviceName"), "is in the list twice");
            }
        }
        let devices = self.devices().iter().enumerate().map(|(at, device)| (path(at), &device.disk));
        for (path, disk) in root.map(|root| (root_path, &root.disk)).into_iter().chain(devices) {
            disk.capacity().check(problems, |name| path.key(name), "volumeType");
            check_key(problems, path.key("kmsKeyId"), disk.encrypted, disk.kms_key_id.as_deref());
            if !disk.tags.is_empty() && !self.volume_tags.is_empty() {
                problems.add(path.key("tags"), "give these or `volumeTags`, not both");
            }
        }
    }

    pub(super) fn normalize_disks(&mut self) {
        let root = self.root_block_device.as_mut().map(|root| {
            (root.device_name, root.volume_id) = (None, None);
            &mut root.disk
        });
        for disk in root.into_iter().chain(self.ebs_block_devices.iter_mut().flatten().map(|device| &mut device.disk)) {
            disk.encrypted = disk.encryption();
        }
    }

    pub(super) fn needs_new_root(&self, old: &Self) -> bool {
        let roots = self.root_block_device.as_ref().zip(old.root_block_device.as_ref());
        roots.is_some_and(|(new, old)| new.disk.needs_new_volume(&old.disk))
    }

    pub(super) fn needs_new_devices(&self, old: &Self) -> bool {
        let is_new = |new: &EbsBlockDevice| {
            old.device(&new.device_name).is_none_or(|old| {
                new.disk.needs_new_volume(&old.disk)
                    || (new.snapshot_id.is_some() && new.snapshot_id != old.snapshot_id)
            })
        };
        self.ebs_block_devices.as_ref().is_some_and(|new| new.len() != old.devices().len() || new.iter().any(is_new))
    }

    pub(super) async fn mappings(&self, cx: &Cx) -> Result<Option<Vec<sdk::BlockDeviceMapping>>> {
        let devices = self.devices().iter();
        let mut mappings = Vec::from_iter(devices.map(|d| d.disk.to_sdk(&d.device_name, d.snapshot_id.clone())));
        if let Some(root) = &self.root_block_device {
            let found = cx.call(&EC2, |ec2| ec2.describe_images().image_ids(&self.ami).send());
            let found = found.retry_on(&["InvalidAMIID.NotFound"], LAG).await?;
            let device = found.images().first().and_then(|image| image.root_device_name());
            let device = device.ok_or_else(|| Error::refused(format!("{} is gone or has no root volume", self.ami)))?;
            mappings.push(root.disk.to_sdk(device, None));
        }
        Ok(non_empty(mappings))
    }

    /// Fills in the volumes. An import takes those that would be deleted with the instance for its own.
    pub(super) async fn read_disks(&mut self, cx: &Cx, found: &sdk::Instance, stored: Option<&Self>) -> Result<()> {
        let is_own = |name: &str, doomed| stored.map_or(doomed, |stored| stored.device(name).is_some());
        self.volume_tags = stored.map(|stored| stored.volume_tags.clone()).unwrap_or_default();
        for attached in Attached::on(cx, found, is_own).await? {
            let (disk, volume, device_name) = (attached.to_disk(stored), &attached.volume, attached.device.clone());
            let tagged = attached.tags_among(&self.volume_tags);
            self.volume_tags.retain(|key, value| tagged.get(key) == Some(value));
            if attached.is_root {
                let (device_name, volume_id) = (Some(device_name), volume.volume_id.clone());
                self.root_block_device = Some(RootBlockDevice { device_name, volume_id, disk });
            } else {
                let device = EbsBlockDevice { device_name, snapshot_id: present(volume.snapshot_id()), disk };
                self.ebs_block_devices.get_or_insert_default().push(device);
            }
        }
        Ok(())
    }

    pub(super) async fn update_disks(&self, cx: &Cx, found: &sdk::Instance, old: &Self) -> Result<()> {
        for attached in Attached::on(cx, found, |name, _| self.device(name).is_some()).await? {
            if let Some(disk) = self.disk(&attached) {
                disk.capacity().apply(cx, &attached.volume).await?;
                if disk.delete_on_termination != attached.delete_on_termination {
                    let instance = found.instance_id().unwrap_or_default();
                    attached.set_delete_on_termination(cx, instance, disk.delete_on_termination).await?;
                }
            }
            let wanted = self.tags_of(&attached);
            let ours = old.tags_of(&attached).into_iter().chain(wanted.clone()).collect();
            tags::update(cx, attached.volume.volume_id().unwrap_or_default(), &attached.tags_among(&ours), &wanted)
                .await?;
        }
        Ok(())
    }
}

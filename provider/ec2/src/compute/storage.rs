//! What all EBS volumes share, whether they stand alone or come with an instance.

use aws_sdk_ec2::types::{Volume, VolumeModification, VolumeModificationState, VolumeType};
use awsmux_lifecycle::UNKNOWN;
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Arn;

use super::unless_done;
use crate::EC2;

pub const NOT_FOUND: &[&str] = &["InvalidVolume.NotFound"];
/// Their speed follows from their size.
const WITHOUT_IOPS: &[&str] = &["gp2", "sc1", "st1", "standard"];

pub fn state(volume: &Volume) -> &str {
    volume.state().map_or("", |state| state.as_str())
}

/// Also finds a volume that is being deleted.
pub async fn find(cx: &Cx, id: &str) -> Result<Option<Volume>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_volumes().volume_ids(id).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.volumes?.pop()).filter(|volume| state(volume) != "deleted"))
}

/// What can change while a volume keeps its data. `None` leaves a value to AWS.
#[derive(Default, PartialEq)]
pub struct Capacity {
    pub size: Option<i32>,
    pub kind: Option<String>,
    pub iops: Option<i32>,
    pub throughput: Option<i32>,
    pub multi_attach: Option<bool>,
}

impl Capacity {
    pub fn of(volume: &Volume) -> Self {
        let kind = string(volume.volume_type());
        Self {
            size: volume.size,
            // AWS reports a figure for gp2, but would refuse it as an input.
            iops: volume.iops.filter(|_| !kind.as_deref().is_some_and(|kind| WITHOUT_IOPS.contains(&kind))),
            kind,
            throughput: volume.throughput,
            multi_attach: Some(volume.multi_attach_enabled.unwrap_or_default()),
        }
    }

    /// `at` gives the path of a property, and `kind_name` is what the type's property is called there.
    pub fn check(&self, problems: &mut Problems, at: impl Fn(&str) -> Path, kind_name: &str) {
        let Some(kind) = self.kind.as_deref().filter(|kind| *kind != UNKNOWN) else { return };
        if !VolumeType::values().contains(&kind) {
            let known = VolumeType::values().join(", ");
            return problems.add(at(kind_name), format!("not a type of volume; expected one of: {known}"));
        }
        if self.iops.is_some() && WITHOUT_IOPS.contains(&kind) {
            problems.add(at("iops"), format!("cannot be set for this `{kind_name}`; use gp3, io1 or io2"));
        } else if self.iops.is_none() && kind.starts_with("io") {
            problems.add(at("iops"), format!("required for this `{kind_name}`"));
        }
        if self.throughput.is_some() && !kind.starts_with("gp3") {
            problems.add(at("throughput"), format!("cannot be set for this `{kind_name}`; use gp3"));
        }
    }

    /// The part that `actual` lacks. A new type resets the speeds that are not sent with it.
    fn beyond(&self, actual: &Self) -> Self {
        let kind = self.kind.clone().filter(|_| self.kind != actual.kind);
        Self {
            size: self.size.filter(|_| self.size != actual.size),
            iops: self.iops.filter(|_| kind.is_some() || self.iops != actual.iops),
            throughput: self.throughput.filter(|_| kind.is_some() || self.throughput != actual.throughput),
            multi_attach: self.multi_attach.filter(|_| self.multi_attach != actual.multi_attach),
            kind,
        }
    }

    fn is_target_of(&self, change: &VolumeModification) -> bool {
        fn agrees<T: PartialEq>(wanted: &Option<T>, target: Option<T>) -> bool {
            wanted.is_none() || *wanted == target
        }
        agrees(&self.size, change.target_size)
            && agrees(&self.kind, string(change.target_volume_type()))
            && agrees(&self.iops, change.target_iops)
            && agrees(&self.throughput, change.target_throughput)
            && agrees(&self.multi_attach, change.target_multi_attach_enabled)
    }

    /// The volume's latest change, if it is this one.
    async fn find_change(&self, cx: &Cx, id: &str) -> Result<Option<VolumeModification>> {
        let found = cx.call(&EC2, |ec2| ec2.describe_volumes_modifications().volume_ids(id).send()).await;
        let changes = found.unless(&["InvalidVolumeModification.NotFound"])?.and_then(|f| f.volumes_modifications);
        let latest = changes.into_iter().flatten().max_by_key(|change| change.start_time);
        Ok(latest.filter(|change| self.is_target_of(change)))
    }

    /// Changes the volume where it differs, and waits until the new size can be used.
    pub async fn apply(&self, cx: &Cx, volume: &Volume) -> Result<()> {
        let (id, wanted) = (volume.volume_id().unwrap_or_default(), self.beyond(&Self::of(volume)));
        if wanted == Self::default() {
            return Ok(());
        }
        if let Some((size, actual)) = wanted.size.zip(volume.size).filter(|(size, actual)| size < actual) {
            return Err(Error::refused(format!("{id} has {actual} GiB, and a volume cannot shrink to {size} GiB"))
                .advise("Keep the size, or make a smaller volume and copy the data."));
        }
        let modified = cx.call(&EC2, |ec2| {
            ec2.modify_volume()
                .volume_id(id)
                .set_size(wanted.size)
                .set_volume_type(sdk_value(&wanted.kind))
                .set_iops(wanted.iops)
                .set_throughput(wanted.throughput)
                .set_multi_attach_enabled(wanted.multi_attach)
                .send()
        });
        let busy = &["IncorrectModificationState", "VolumeModificationRateExceeded"];
        unless_done(modified.await.map(drop), busy, async { Ok(wanted.find_change(cx, id).await?.is_some()) })
            .await
            .advise_on(busy, || "AWS limits how soon a volume can be changed again. Run again later.".into())?;
        cx.wait_for(&format!("the change to {id}"), || async {
            let Some(change) = wanted.find_change(cx, id).await? else { return Ok(None) };
            match change.modification_state() {
                // Optimising can take a day, and the volume is in full use meanwhile.
                Some(VolumeModificationState::Optimizing | VolumeModificationState::Completed) => Ok(Some(())),
                Some(VolumeModificationState::Failed) => Err(Error::refused(format!(
                    "the change to {id} failed: {}",
                    change.status_message().unwrap_or("AWS gave no reason")
                ))),
                _ => Ok(None),
            }
        })
        .await
    }
}

/// Whether to ask for encryption. A `false` asks for nothing: the account or the snapshot may still encrypt.
pub fn encryption(encrypted: Option<bool>, key: &Option<String>) -> Option<bool> {
    (encrypted == Some(true) || key.is_some()).then_some(true)
}

pub fn check_key(problems: &mut Problems, path: Path, encrypted: Option<bool>, key: Option<&str>) {
    let Some(key) = key else { return };
    let is_key_arn = Arn::parse(key).is_ok() && key.contains(":key/");
    if encrypted == Some(false) {
        problems.add(path, "cannot be given when `encrypted` is false");
    } else if key != UNKNOWN && !is_key_arn {
        problems.add(
            path,
            "give the key's ARN. AWS reports only that, so an id or an alias would pass for another key and force a \
             replacement",
        );
    }
}

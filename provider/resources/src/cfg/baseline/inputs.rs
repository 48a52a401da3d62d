//! A Baseline's inputs, and the rules that span them.

use awsmux_lifecycle::fan_out::{Existing, OnDelete};
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Partition;

use crate::cfg::delivery_channel::Delivery;
use crate::cfg::recorder;
use crate::cfg::recording::{RecordingGroup, RecordingMode};
use crate::cfg::rule::Definition;

/// Regions that opened after February 2022 cannot record global IAM types, and none that opens later will.
const RECORD_GLOBAL_TYPES: &str = "af-south-1 ap-east-1 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 \
    ap-southeast-1 ap-southeast-2 ap-southeast-3 ca-central-1 eu-central-1 eu-north-1 eu-south-1 eu-west-1 eu-west-2 \
    eu-west-3 me-south-1 sa-east-1 us-east-1 us-east-2 us-west-1 us-west-2";

/// AWS Config for one account in many regions, as one resource: recorder, delivery channel, recording, retention
/// and rules.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    /// The bucket for history and snapshots. Its policy must let Config write.
    #[schemars(extend("format" = "bucket-name"))]
    pub s3_bucket_name: String,
    #[serde(flatten)]
    pub settings: Settings,
    /// The name of a recorder that the Baseline creates.
    #[schemars(length(min = 1, max = 256), extend("default" = "default"))]
    pub recorder_name: String,
    /// The name of a delivery channel that the Baseline creates.
    #[schemars(length(min = 1, max = 256), extend("default" = "default"))]
    pub delivery_channel_name: String,
    /// The rules, by name.
    #[serde(default)]
    pub rules: BTreeMap<String, BaselineRule>,
    /// Settings that differ in some regions, by region.
    #[serde(default)]
    pub region_overrides: BTreeMap<String, BaselineRegionOverride>,
    /// The one region that records IAM users, groups, roles and policies. Without it, none does.
    #[schemars(extend("format" = "region"))]
    pub global_resources_region: Option<String>,
    /// What to do where a recorder, channel, retention or rule exists already: refuse; take it over under the name
    /// that it has; or never change it. A skipped recorder's channel and retention are skipped too, and the rules
    /// are still added.
    #[serde(default)]
    pub existing: Existing,
    /// What to delete when a region or rule is dropped, or the Baseline is deleted: what it created; that and what
    /// it adopted; or nothing.
    #[serde(default)]
    pub on_delete: OnDelete,
    /// Tags for the rules.
    #[serde(default)]
    pub tags: Tags,
}

/// What a region can override.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// The role that Config reads resources with. Defaults to Config's service-linked role, which is created if it
    /// is missing and is never deleted.
    #[schemars(extend("format" = "role-arn"))]
    pub role_arn: Option<String>,
    /// Which resource types are recorded. Global IAM types follow `globalResourcesRegion`.
    pub recording_group: Option<RecordingGroup>,
    /// How often changes are recorded.
    pub recording_mode: Option<RecordingMode>,
    #[serde(flatten)]
    pub delivery: Delivery,
    /// How long history is kept, from 30 to 2557 days.
    #[schemars(range(min = 30, max = 2557))]
    pub retention_period_in_days: Option<i32>,
}

/// Each property that is given replaces the Baseline's own in one region.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BaselineRegionOverride {
    /// The bucket for history and snapshots.
    #[schemars(extend("format" = "bucket-name"))]
    pub s3_bucket_name: Option<String>,
    #[serde(flatten)]
    pub settings: Settings,
}

/// One rule of a Baseline.
#[derive(Deserialize, JsonSchema)]
pub struct BaselineRule {
    #[serde(flatten)]
    pub definition: Definition,
    /// The regions that get the rule. Defaults to all of the Baseline's.
    #[schemars(length(min = 1), extend("format" = "region"))]
    pub regions: Option<BTreeSet<String>>,
}

impl Baseline {
    /// A setting's value in one region.
    pub fn setting<T: Clone>(&self, region: &str, of: impl Fn(&Settings) -> &Option<T>) -> Option<T> {
        self.region_overrides
            .get(region)
            .and_then(|own| of(&own.settings).clone())
            .or_else(|| of(&self.settings).clone())
    }

    pub fn check(&self, regions: &[String], problems: &mut Problems) {
        let mut check_covered = |region: &String, path: Path| {
            if !regions.contains(region) {
                problems.add(path, format!("{region} is not among the Baseline's `regions` or its `region`"));
            }
        };
        self.global_resources_region.iter().for_each(|region| check_covered(region, Path::of("globalResourcesRegion")));
        self.region_overrides.keys().for_each(|region| check_covered(region, Path::of("regionOverrides").key(region)));
        for (name, rule) in &self.rules {
            rule.regions
                .iter()
                .flatten()
                .for_each(|region| check_covered(region, Path::of("rules").key(name).key("regions")));
        }
        for (name, rule) in &self.rules {
            let path = Path::of("rules").key(name);
            rule.definition.validate(&path, problems);
            if name.trim().is_empty() || name.chars().count() > 128 {
                problems.add(path, "a rule's name is 1 to 128 characters long");
            }
        }
        recorder::check_name(&self.recorder_name, "recorderName", problems);
        self.check_global_types(regions, problems);
    }

    fn check_global_types(&self, regions: &[String], problems: &mut Problems) {
        let global = self.global_resources_region.as_ref();
        let is_too_new = |region: &String| {
            Partition::of_region(region) == Partition::default()
                && !RECORD_GLOBAL_TYPES.split(' ').any(|old| old == region)
        };
        problems.add_if(
            global.is_some_and(is_too_new),
            "globalResourcesRegion",
            "regions opened after February 2022 cannot record global IAM types; choose an older one, such as us-east-1",
        );
        let overrides =
            self.region_overrides.iter().map(|(region, own)| (Path::of("regionOverrides").key(region), &own.settings));
        for (path, settings) in overrides.chain([(Path::default(), &self.settings)]) {
            let (Some(group), path) = (&settings.recording_group, path.key("recordingGroup")) else { continue };
            group.validate(&path, problems);
            if group.asks_for_global_types() && global.is_none() {
                problems.add(
                    path,
                    "asks for global IAM types, which are recorded only in `globalResourcesRegion`; set that",
                );
            }
        }
        let records_nothing = |region: &&String| {
            Some(*region) != global
                && self.setting(region, |s| &s.recording_group).is_some_and(|group| group.lists_only_global_types())
        };
        if let Some(region) = regions.iter().find(records_nothing) {
            problems.add(Path::of("recordingGroup"), format!("lists only global IAM types, so {region}, not being the `globalResourcesRegion`, would record nothing"));
        }
    }
}

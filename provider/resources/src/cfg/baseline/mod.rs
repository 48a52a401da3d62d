//! `cfg.Baseline`: the plan for one region, which the fan-out mechanism carries out in each.

mod inputs;

use awsmux_lifecycle::fan_out::{Entry, Existing, FanOut, OnDelete, Origin, Part, Parts, Status, Target};
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Arn;
pub use inputs::Baseline;

use super::delivery_channel::{Delivery, DeliveryChannel, RECORDING_IS_OFF};
use super::recorder::Recorder;
use super::recorder_status::{RecorderStatus, is_recording};
use super::retention_configuration::RetentionConfiguration;
use super::rule::{self, Rule};
use crate::iam;

// These keys are stored in stacks.
const RECORDER: &str = "recorder";
const CHANNEL: &str = "channel";
const RECORDING: &str = "recording";
const RETENTION: &str = "retention";
const RULE_PREFIX: &str = "rule/";

const SERVICE: &str = "config.amazonaws.com";
const SERVICE_ROLE: &str = "AWSServiceRoleForConfig";

/// How one region of a Baseline stands.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BaselineRegion {
    /// Whether the region matches the inputs. The next `pulumi up` works on those that do not.
    status: Status,
    /// How the Baseline came by the region's recorder.
    origin: Option<Origin>,
    /// The recorder's name.
    recorder_name: Option<String>,
    /// The delivery channel's name.
    delivery_channel_name: Option<String>,
    /// The names of the rules that the Baseline manages there.
    rules: Vec<String>,
}

/// The name that a part was found under, or else the one that the inputs give.
fn name_of(parts: &Parts, key: &str, given: &str) -> String {
    let found = parts.get(key).filter(|entry| matches!(entry.origin, Origin::Adopted | Origin::Skipped));
    found.map_or(given, |entry| &entry.id).to_owned()
}

impl Baseline {
    fn recorder(&self, target: &Target, parts: &Parts) -> Recorder {
        let region = &target.region;
        let service_role =
            || Arn::of_role(target.partition, &target.account, &format!("aws-service-role/{SERVICE}/{SERVICE_ROLE}"));
        let group = self.setting(region, |s| &s.recording_group).unwrap_or_default();
        Recorder {
            name: name_of(parts, RECORDER, &self.recorder_name),
            role_arn: self.setting(region, |s| &s.role_arn).unwrap_or_else(service_role),
            recording_group: Some(group.with_global_types(self.global_resources_region.as_ref() == Some(region))),
            recording_mode: self.setting(region, |s| &s.recording_mode),
        }
    }

    fn channel(&self, region: &str, parts: &Parts) -> DeliveryChannel {
        let own_bucket = self.region_overrides.get(region).and_then(|own| own.s3_bucket_name.as_ref());
        DeliveryChannel {
            name: name_of(parts, CHANNEL, &self.delivery_channel_name),
            s3_bucket_name: own_bucket.unwrap_or(&self.s3_bucket_name).clone(),
            delivery: Delivery {
                s3_key_prefix: self.setting(region, |s| &s.delivery.s3_key_prefix),
                s3_kms_key_arn: self.setting(region, |s| &s.delivery.s3_kms_key_arn),
                sns_topic_arn: self.setting(region, |s| &s.delivery.sns_topic_arn),
                snapshot_delivery_properties: self.setting(region, |s| &s.delivery.snapshot_delivery_properties),
            },
        }
    }
}

impl FanOut for Baseline {
    const TOKEN: &str = "awsmux:cfg:Baseline";
    const PARTS: &[(&str, &str)] = &[
        (RECORDER, Recorder::TOKEN),
        (CHANNEL, DeliveryChannel::TOKEN),
        (RECORDING, RecorderStatus::TOKEN),
        (RETENTION, RetentionConfiguration::TOKEN),
        ("rule", Rule::TOKEN),
    ];
    type Summary = BaselineRegion;

    fn validate(&self, regions: &[String], problems: &mut Problems) {
        self.check(regions, problems);
    }

    fn existing(&self) -> Existing {
        self.existing
    }

    fn on_delete(&self) -> OnDelete {
        self.on_delete
    }

    fn keys(&self, region: &str) -> Vec<String> {
        let retention = self.setting(region, |s| &s.retention_period_in_days).map(|_| RETENTION);
        let rules =
            self.rules.iter().filter(|(_, rule)| rule.regions.as_ref().is_none_or(|regions| regions.contains(region)));
        let fixed = [RECORDER, CHANNEL, RECORDING].into_iter().chain(retention).map(String::from);
        fixed.chain(rules.map(|(name, _)| format!("{RULE_PREFIX}{name}"))).collect()
    }

    fn part(&self, key: &str, target: &Target, parts: &Parts) -> Part {
        let origin = |key| parts.get(key).map(|entry: &Entry| entry.origin);
        let skipped = origin(RECORDER).filter(|origin| *origin == Origin::Skipped);
        match key {
            RECORDER => Part::new(&self.recorder(target, parts)),
            CHANNEL => Part::new(&self.channel(&target.region, parts)).with_origin(skipped),
            RECORDING => {
                // If we made the recorder or the channel, nothing was recording before us, so we may stop it.
                let is_ours = [RECORDER, CHANNEL].iter().any(|key| origin(key) == Some(Origin::Created));
                let status = RecorderStatus { name: name_of(parts, RECORDER, &self.recorder_name), is_enabled: true };
                Part::new(&status).with_origin(skipped.or(Some(if is_ours {
                    Origin::Created
                } else {
                    Origin::Adopted
                })))
            }
            RETENTION => {
                let days = self.setting(&target.region, |s| &s.retention_period_in_days);
                Part::new(&RetentionConfiguration { retention_period_in_days: days.unwrap_or_default() })
                    .with_origin(skipped)
            }
            _ => {
                let name = key.strip_prefix(RULE_PREFIX).unwrap_or(key);
                let definition = self.rules.get(name).map(|rule| rule.definition.clone()).unwrap_or_default();
                Part::new(&Rule { name: name.to_owned(), definition, tags: self.tags.clone() })
            }
        }
    }

    async fn survey(&self, cx: &Cx, keys: &[String]) -> Result<()> {
        let names: Vec<_> = keys.iter().filter_map(|key| key.strip_prefix(RULE_PREFIX)).collect();
        if names.len() > 1 { rule::survey(cx, &names).await } else { Ok(()) }
    }

    async fn prepare(&self, cx: &Cx, key: &str) -> Result<()> {
        if key == RECORDER && self.setting(cx.region(), |s| &s.role_arn).is_none() {
            iam::ensure_service_role(cx, SERVICE, SERVICE_ROLE).await?;
        }
        Ok(())
    }

    /// The recorder may be one that a crashed run of ours left half made.
    async fn skipped(&self, cx: &Cx, key: &str, id: &str) -> Result<()> {
        if key == RECORDING && is_recording(cx, id).await? == Some(false) {
            cx.warn(&format!("the recorder {id:?} is not recording, and stays so because it is skipped"));
        }
        Ok(())
    }

    fn aftermath(before: &Parts, after: &Parts) -> Option<&'static str> {
        let records =
            |parts: &Parts| parts.get(RECORDING).is_some_and(|entry| entry.is_ours() && entry.status == Status::Ready);
        (records(before) && !records(after)).then_some(RECORDING_IS_OFF)
    }

    fn summary(status: Status, parts: &Parts) -> BaselineRegion {
        let name =
            |key| parts.get(key).filter(|entry| entry.origin != Origin::Gone).map(|entry: &Entry| entry.id.clone());
        let rules = parts.iter().filter(|(key, entry)| key.starts_with(RULE_PREFIX) && entry.is_ours());
        BaselineRegion {
            status,
            origin: parts.get(RECORDER).map(|entry| entry.origin),
            recorder_name: name(RECORDER),
            delivery_channel_name: name(CHANNEL),
            rules: rules.map(|(_, entry)| entry.id.clone()).collect(),
        }
    }
}

//! `ec2.Baseline`: the plan for one region, which the fan-out mechanism carries out in each.

use awsmux_lifecycle::fan_out::{Existing, FanOut, OnDelete, Origin, Part, Parts, Status, Target};
use awsmux_lifecycle::prelude::*;

use super::encryption_by_default::EncryptionByDefault;
use super::setting::{ENDPOINT, HOP_LIMIT, METADATA_TAGS, SNAPSHOT_BLOCK, Setting, TOKENS};

/// Stored in stacks, as the other keys are.
const ENCRYPTION: &str = "ebsEncryptionByDefault";
const UNMANAGED: &str = "unmanaged";

/// Safe EC2 defaults for one account in many regions: new volumes are encrypted, new instances require IMDSv2, and
/// snapshots cannot be public. Deleting it clears only the settings that it was the first to make.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    /// Encrypt every new EBS volume. With `false` the Baseline leaves this setting out.
    #[schemars(extend("default" = true))]
    ebs_encryption_by_default: bool,
    /// `block-all-sharing` also hides the snapshots that are public already.
    #[schemars(extend("enum" = ["block-all-sharing", "block-new-sharing", UNMANAGED], "default" = "block-all-sharing"))]
    snapshot_block_public_access: String,
    /// `required` allows only IMDSv2 on new instances that do not say otherwise.
    #[schemars(extend("enum" = ["required", "optional", UNMANAGED], "default" = "required"))]
    http_tokens: String,
    /// How many network hops a metadata token may travel on new instances. Containers need 2.
    #[schemars(range(min = 1, max = 64))]
    http_put_response_hop_limit: Option<i32>,
    /// Whether the metadata service of new instances answers.
    #[schemars(extend("enum" = ["enabled", "disabled"]))]
    http_endpoint: Option<String>,
    /// Whether the metadata service of new instances shows their tags.
    #[schemars(extend("enum" = ["enabled", "disabled"]))]
    instance_metadata_tags: Option<String>,
    /// What to do with a setting that has a value already: fail; bring it to these inputs; or never change it.
    #[schemars(extend("default" = "adopt"))]
    existing: Existing,
    /// What to clear when a region or setting is dropped, or the Baseline is deleted: the settings that had no value
    /// before it; those and the adopted ones; or nothing.
    #[serde(default)]
    on_delete: OnDelete,
}

/// How one region of a Baseline stands.
#[derive(Serialize, JsonSchema)]
pub struct BaselineRegion {
    /// Whether the region matches the inputs. The next `pulumi up` works on those that do not.
    status: Status,
    /// How the Baseline came by each setting, by the name of its input.
    origins: BTreeMap<String, Origin>,
}

impl Baseline {
    /// The value of a setting other than encryption, if the Baseline manages it.
    fn value(&self, key: &str) -> Option<String> {
        let value = match key {
            SNAPSHOT_BLOCK => Some(self.snapshot_block_public_access.clone()),
            TOKENS => Some(self.http_tokens.clone()),
            HOP_LIMIT => self.http_put_response_hop_limit.map(|hops| hops.to_string()),
            ENDPOINT => self.http_endpoint.clone(),
            METADATA_TAGS => self.instance_metadata_tags.clone(),
            _ => None,
        };
        value.filter(|value| value != UNMANAGED)
    }
}

impl FanOut for Baseline {
    const TOKEN: &str = "awsmux:ec2:Baseline";
    const PARTS: &[(&str, &str)] = &[
        (ENCRYPTION, EncryptionByDefault::TOKEN),
        (SNAPSHOT_BLOCK, Setting::TOKEN),
        // Before the tokens: a container that is launched in between could not fetch one over a single hop.
        (HOP_LIMIT, Setting::TOKEN),
        (TOKENS, Setting::TOKEN),
        (ENDPOINT, Setting::TOKEN),
        (METADATA_TAGS, Setting::TOKEN),
    ];
    type Summary = BaselineRegion;

    fn existing(&self) -> Existing {
        self.existing
    }

    fn on_delete(&self) -> OnDelete {
        self.on_delete
    }

    fn keys(&self, _region: &str) -> Vec<String> {
        let is_managed =
            |key: &&str| if *key == ENCRYPTION { self.ebs_encryption_by_default } else { self.value(key).is_some() };
        Self::PARTS.iter().map(|(key, _)| *key).filter(is_managed).map(String::from).collect()
    }

    fn part(&self, key: &str, _: &Target, _: &Parts) -> Part {
        match self.value(key) {
            Some(value) => Part::new(&Setting { name: key.into(), value }),
            None => Part::new(&EncryptionByDefault::default()),
        }
    }

    fn summary(status: Status, parts: &Parts) -> BaselineRegion {
        BaselineRegion { status, origins: parts.iter().map(|(key, entry)| (key.clone(), entry.origin)).collect() }
    }
}

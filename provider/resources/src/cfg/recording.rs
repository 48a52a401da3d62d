//! What a recorder records, and how often.

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::prelude::*;

const ALL: &str = "ALL_SUPPORTED_RESOURCE_TYPES";
const INCLUSION: &str = "INCLUSION_BY_RESOURCE_TYPES";
const EXCLUSION: &str = "EXCLUSION_BY_RESOURCE_TYPES";
const GLOBAL_TYPES: [&str; 4] = ["AWS::IAM::Group", "AWS::IAM::Policy", "AWS::IAM::Role", "AWS::IAM::User"];

/// Which resource types are recorded. By default, all but the global IAM types.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "RecorderRecordingGroup")]
pub struct RecordingGroup {
    /// Record every supported type, future ones included. Defaults to true unless types are listed or excluded.
    all_supported: Option<bool>,
    /// With `allSupported`, record IAM users, groups, roles and policies too.
    include_global_resource_types: bool,
    /// Record only these types, such as `AWS::EC2::Instance`.
    resource_types: BTreeSet<String>,
    /// Record all types but these. Global IAM types are then recorded unless they are listed.
    #[schemars(length(max = 1))]
    exclusion_by_resource_types: Vec<Exclusion>,
    /// The strategy. It follows from the other properties, so it can be left out.
    #[schemars(length(max = 1))]
    recording_strategies: Vec<Strategy>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "RecorderRecordingGroupExclusionByResourceType")]
struct Exclusion {
    /// The types to leave out.
    resource_types: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RecorderRecordingGroupRecordingStrategy")]
struct Strategy {
    /// The strategy.
    #[schemars(extend("enum" = [ALL, INCLUSION, EXCLUSION]))]
    use_only: Option<String>,
}

/// How often changes are recorded.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RecorderRecordingMode")]
pub struct RecordingMode {
    /// The frequency for all types without an override.
    #[schemars(extend("default" = "CONTINUOUS", "enum" = ["CONTINUOUS", "DAILY"]))]
    recording_frequency: String,
    /// Another frequency for some types.
    recording_mode_override: Option<ModeOverride>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RecorderRecordingModeRecordingModeOverride")]
struct ModeOverride {
    /// Why these types differ.
    description: Option<String>,
    /// Their frequency.
    #[schemars(extend("enum" = ["CONTINUOUS", "DAILY"]))]
    recording_frequency: String,
    /// The types.
    #[schemars(length(min = 1))]
    resource_types: BTreeSet<String>,
}

impl RecordingGroup {
    fn excluded(&self) -> BTreeSet<String> {
        self.exclusion_by_resource_types.iter().flat_map(|exclusion| exclusion.resource_types.clone()).collect()
    }

    fn stated_strategy(&self) -> Option<&str> {
        self.recording_strategies.first()?.use_only.as_deref()
    }

    fn strategy(&self) -> &'static str {
        if !self.resource_types.is_empty() {
            INCLUSION
        } else if !self.excluded().is_empty() || self.stated_strategy() == Some(EXCLUSION) {
            EXCLUSION
        } else if self.all_supported == Some(false) {
            INCLUSION
        } else {
            ALL
        }
    }

    pub fn validate(&self, path: &Path, problems: &mut Problems) {
        let strategy = self.strategy();
        let mut add_if = |wrong, property, reason: &str| {
            if wrong {
                problems.add(path.key(property), reason);
            }
        };
        let lists = !self.resource_types.is_empty();
        add_if(
            lists && !self.excluded().is_empty(),
            "resourceTypes",
            "give this or `exclusionByResourceTypes`, not both",
        );
        add_if(
            self.all_supported == Some(true) && strategy != ALL,
            "allSupported",
            "cannot be true beside `resourceTypes` or `exclusionByResourceTypes`",
        );
        add_if(
            strategy == INCLUSION && !lists,
            "allSupported",
            "when it is false, give `resourceTypes` or `exclusionByResourceTypes`",
        );
        add_if(
            strategy == INCLUSION && self.include_global_resource_types,
            "includeGlobalResourceTypes",
            "needs `allSupported`; list the IAM types in `resourceTypes` instead",
        );
        add_if(
            self.stated_strategy().is_some_and(|stated| stated != strategy),
            "recordingStrategies",
            &format!("the other properties mean {strategy}; leave this out"),
        );
    }

    /// Drops what follows from the rest.
    pub fn normalize(&mut self) {
        let (strategy, excluded) = (self.strategy(), self.excluded());
        self.all_supported = (strategy != ALL).then_some(false);
        self.include_global_resource_types &= strategy == ALL;
        let states_exclusion = strategy == EXCLUSION && excluded.is_empty();
        self.recording_strategies =
            states_exclusion.then(|| Strategy { use_only: Some(EXCLUSION.into()) }).into_iter().collect();
        self.exclusion_by_resource_types =
            (!excluded.is_empty()).then_some(Exclusion { resource_types: excluded }).into_iter().collect();
    }

    /// Whether the group asks for global IAM types by itself.
    pub fn asks_for_global_types(&self) -> bool {
        self.include_global_resource_types || GLOBAL_TYPES.iter().any(|name| self.resource_types.contains(*name))
    }

    /// Whether the group lists only global IAM types, so that it would be empty in other regions.
    pub fn lists_only_global_types(&self) -> bool {
        !self.resource_types.is_empty() && self.resource_types.iter().all(|name| GLOBAL_TYPES.contains(&name.as_str()))
    }

    /// The group for a region that does, or does not, record global IAM types. Each strategy says so differently.
    pub fn with_global_types(mut self, record: bool) -> Self {
        self.include_global_resource_types = record && self.strategy() == ALL;
        match self.strategy() {
            EXCLUSION if !record => {
                let resource_types = self.excluded().into_iter().chain(GLOBAL_TYPES.map(String::from)).collect();
                self.exclusion_by_resource_types = vec![Exclusion { resource_types }];
            }
            INCLUSION if !record => self.resource_types.retain(|name| !GLOBAL_TYPES.contains(&name.as_str())),
            _ => {}
        }
        self
    }

    pub fn to_sdk(&self) -> sdk::RecordingGroup {
        let strategy = self.strategy();
        let exclusion = sdk_list(&self.excluded())
            .map(|types| sdk::ExclusionByResourceTypes::builder().set_resource_types(Some(types)).build());
        sdk::RecordingGroup::builder()
            .all_supported(strategy == ALL)
            .include_global_resource_types(self.include_global_resource_types && strategy == ALL)
            .set_resource_types(sdk_list(&self.resource_types))
            .set_exclusion_by_resource_types(exclusion)
            .recording_strategy(sdk::RecordingStrategy::builder().use_only(strategy.into()).build())
            .build()
    }

    pub fn from_sdk(group: sdk::RecordingGroup) -> Self {
        let exclusion =
            |excluded: &sdk::ExclusionByResourceTypes| Exclusion { resource_types: strings(excluded.resource_types()) };
        let mut group = Self {
            all_supported: Some(group.all_supported),
            include_global_resource_types: group.include_global_resource_types,
            resource_types: strings(group.resource_types()),
            exclusion_by_resource_types: group.exclusion_by_resource_types.iter().map(exclusion).collect(),
            recording_strategies: group
                .recording_strategy
                .into_iter()
                .map(|s| Strategy { use_only: string(s.use_only) })
                .collect(),
        };
        group.normalize();
        group
    }
}

impl Default for RecordingMode {
    fn default() -> Self {
        Self { recording_frequency: "CONTINUOUS".into(), recording_mode_override: None }
    }
}

impl RecordingMode {
    pub fn to_sdk(&self) -> Result<sdk::RecordingMode> {
        let mut mode = sdk::RecordingMode::builder().recording_frequency(self.recording_frequency.as_str().into());
        if let Some(other) = &self.recording_mode_override {
            let other = sdk::RecordingModeOverride::builder()
                .set_description(sdk_value(&other.description))
                .recording_frequency(other.recording_frequency.as_str().into())
                .set_resource_types(sdk_list(&other.resource_types));
            mode = mode.recording_mode_overrides(other.build()?);
        }
        Ok(mode.build()?)
    }

    pub fn from_sdk(mode: sdk::RecordingMode) -> Self {
        let recording_mode_override = mode.recording_mode_overrides().first().map(|other| ModeOverride {
            description: other.description.clone(),
            recording_frequency: other.recording_frequency.to_string(),
            resource_types: strings(other.resource_types()),
        });
        Self { recording_frequency: mode.recording_frequency.to_string(), recording_mode_override }
    }
}

//! What evaluates a rule, and what it applies to.

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::CONFIG;
use super::delivery_channel::FREQUENCIES;

const CUSTOM_POLICY: &str = "CUSTOM_POLICY";

/// What evaluates the rule.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RuleSource")]
pub struct Source {
    /// Who provides the logic.
    #[schemars(extend("enum" = ["AWS", "CUSTOM_LAMBDA", CUSTOM_POLICY]))]
    owner: String,
    /// A managed rule's identifier, such as `S3_BUCKET_VERSIONING_ENABLED`, or a Lambda function's ARN.
    source_identifier: Option<String>,
    /// What triggers a custom rule.
    #[serde(default)]
    #[schemars(extend("unordered" = true))]
    source_details: Vec<Detail>,
    /// The Guard policy of a `CUSTOM_POLICY` rule.
    custom_policy_details: Option<CustomPolicy>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RuleSourceSourceDetail")]
struct Detail {
    /// Where the event comes from.
    #[schemars(extend("default" = "aws.config"))]
    event_source: String,
    /// The kind of event, such as `ConfigurationItemChangeNotification` or `ScheduledNotification`.
    message_type: Option<String>,
    /// How often a `ScheduledNotification` comes.
    #[schemars(extend("enum" = FREQUENCIES))]
    maximum_execution_frequency: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RuleSourceCustomPolicyDetails")]
struct CustomPolicy {
    /// The runtime, such as `guard-2.x.x`.
    policy_runtime: String,
    /// The policy.
    policy_text: String,
    /// Deliver debug logs.
    #[serde(default)]
    enable_debug_log_delivery: bool,
}

/// Which resources trigger the rule: by type, by one type and id, or by tag.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "RuleScope")]
pub struct Scope {
    /// The one resource to evaluate. It needs exactly one type.
    compliance_resource_id: Option<String>,
    /// The types to evaluate.
    compliance_resource_types: BTreeSet<String>,
    /// Evaluate resources with this tag.
    tag_key: Option<String>,
    /// The value that the tag must have.
    tag_value: Option<String>,
}

impl Source {
    pub fn validate(&self, path: &Path, problems: &mut Problems) {
        if (self.owner == CUSTOM_POLICY) != self.custom_policy_details.is_some() {
            problems.add(
                path.key("customPolicyDetails"),
                "is required if `owner` is CUSTOM_POLICY, and not allowed otherwise",
            );
        } else if self.owner != CUSTOM_POLICY && self.source_identifier.is_none() {
            problems.add(path.key("sourceIdentifier"), "is required: a managed rule's identifier or a function's ARN");
        }
    }

    /// A schedule with no frequency runs daily, and is reported so.
    pub fn normalize(&mut self) {
        for detail in &mut self.source_details {
            detail.maximum_execution_frequency.take_if(|frequency| frequency == "TwentyFour_Hours");
        }
    }

    pub fn to_sdk(&self) -> Result<sdk::Source> {
        let details = self.source_details.iter().map(|detail| {
            sdk::SourceDetail::builder()
                .event_source(detail.event_source.as_str().into())
                .set_message_type(sdk_value(&detail.message_type))
                .set_maximum_execution_frequency(sdk_value(&detail.maximum_execution_frequency))
                .build()
        });
        let policy = self.custom_policy_details.as_ref().map(|policy| {
            sdk::CustomPolicyDetails::builder()
                .policy_runtime(&policy.policy_runtime)
                .policy_text(&policy.policy_text)
                .enable_debug_log_delivery(policy.enable_debug_log_delivery)
                .build()
        });
        let source = sdk::Source::builder()
            .owner(self.owner.as_str().into())
            .set_source_identifier(sdk_value(&self.source_identifier))
            .set_source_details(non_empty(details))
            .set_custom_policy_details(policy.transpose()?);
        Ok(source.build()?)
    }

    /// Describing a rule leaves out its policy's text, which takes a call of its own.
    pub async fn read(cx: &Cx, rule: &str, source: sdk::Source) -> Result<Self> {
        let detail = |detail: &sdk::SourceDetail| Detail {
            event_source: string(detail.event_source()).unwrap_or_default(),
            message_type: string(detail.message_type()),
            maximum_execution_frequency: string(detail.maximum_execution_frequency()),
        };
        let source_details = source.source_details().iter().map(detail).collect();
        let mut custom_policy_details = None;
        if let Some(policy) = source.custom_policy_details {
            let text =
                cx.call(&CONFIG, |c| c.get_custom_rule_policy().config_rule_name(rule).send()).await?.policy_text;
            custom_policy_details = Some(CustomPolicy {
                policy_runtime: policy.policy_runtime,
                policy_text: text.unwrap_or_default(),
                enable_debug_log_delivery: policy.enable_debug_log_delivery,
            });
        }
        Ok(Self {
            owner: source.owner.to_string(),
            source_identifier: source.source_identifier,
            source_details,
            custom_policy_details,
        })
    }
}

impl Scope {
    pub fn validate(&self, path: &Path, problems: &mut Problems) {
        if self.compliance_resource_id.is_some() && self.compliance_resource_types.len() != 1 {
            problems.add(path.key("complianceResourceId"), "needs exactly one entry in `complianceResourceTypes`");
        }
        if self.tag_value.is_some() && self.tag_key.is_none() {
            problems.add(path.key("tagValue"), "needs `tagKey`");
        }
    }

    pub fn to_sdk(&self) -> sdk::Scope {
        sdk::Scope::builder()
            .set_compliance_resource_id(sdk_value(&self.compliance_resource_id))
            .set_compliance_resource_types(sdk_list(&self.compliance_resource_types))
            .set_tag_key(sdk_value(&self.tag_key))
            .set_tag_value(sdk_value(&self.tag_value))
            .build()
    }

    pub fn from_sdk(scope: sdk::Scope) -> Self {
        Self {
            compliance_resource_types: strings(scope.compliance_resource_types()),
            compliance_resource_id: scope.compliance_resource_id,
            tag_key: scope.tag_key,
            tag_value: scope.tag_value,
        }
    }
}

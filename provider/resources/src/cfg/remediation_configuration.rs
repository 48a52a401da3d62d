//! `cfg.RemediationConfiguration`.

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::{CONFIG, IAM_SETTLING};

const NOT_FOUND: &[&str] = &["NoSuchRemediationConfigurationException", "NoSuchConfigRuleException"];
const DEFAULT_ATTEMPTS: i32 = 5;
const DEFAULT_SECONDS: i64 = 60;
const DEFAULT_RATE: i32 = 10;
const DEFAULT_ERRORS: i32 = 50;

/// What Config runs on resources that break a rule. A rule has at most one.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemediationConfiguration {
    /// The rule's name.
    #[schemars(length(min = 1, max = 128), extend("replaces" = true))]
    config_rule_name: String,
    /// The kind of action.
    #[schemars(extend("enum" = ["SSM_DOCUMENT"]))]
    target_type: String,
    /// The name of the Systems Manager document.
    #[schemars(length(min = 1, max = 256))]
    target_id: String,
    /// The document's version.
    target_version: Option<String>,
    /// The type of the resources that it acts on.
    resource_type: Option<String>,
    /// Values for the document's parameters.
    #[serde(default)]
    #[schemars(length(max = 25), extend("unordered" = true))]
    parameters: Vec<Parameter>,
    /// Run it without being asked. It then needs the parameter `AutomationAssumeRole`.
    #[serde(default)]
    automatic: bool,
    /// How many automatic attempts may fail within `retryAttemptSeconds` before Config gives a resource up.
    #[schemars(range(min = 1, max = 25), extend("default" = DEFAULT_ATTEMPTS))]
    maximum_automatic_attempts: i32,
    /// The time in which failed attempts are counted.
    #[schemars(range(min = 1, max = 2_678_000), extend("default" = DEFAULT_SECONDS))]
    retry_attempt_seconds: i64,
    /// Limits on how it runs.
    execution_controls: Option<ExecutionControls>,
}

/// One parameter, with one kind of value.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RemediationConfigurationParameter")]
struct Parameter {
    /// Its name in the document.
    name: String,
    /// Pass the id of the resource that is being fixed.
    #[schemars(extend("enum" = ["RESOURCE_ID"]))]
    resource_value: Option<String>,
    /// A fixed value.
    static_value: Option<String>,
    /// A fixed list.
    #[serde(default)]
    #[schemars(length(max = 25))]
    static_values: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RemediationConfigurationExecutionControls")]
struct ExecutionControls {
    /// Limits in Systems Manager.
    ssm_controls: Option<SsmControls>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RemediationConfigurationExecutionControlsSsmControls")]
struct SsmControls {
    /// The share of the resources that is fixed at one time.
    #[schemars(range(min = 1, max = 100), extend("default" = DEFAULT_RATE))]
    concurrent_execution_rate_percentage: i32,
    /// The share of failures at which it stops.
    #[schemars(range(min = 1, max = 100), extend("default" = DEFAULT_ERRORS))]
    error_percentage: i32,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The configuration's ARN.
    arn: String,
}

impl Parameter {
    fn to_sdk(&self) -> Result<(String, sdk::RemediationParameterValue)> {
        let value = sdk::RemediationParameterValue::builder();
        let value = match sdk_value(&self.resource_value) {
            Some(kind) => value.resource_value(sdk::ResourceValue::builder().value(kind).build()?),
            None => {
                let values = self.static_value.iter().chain(&self.static_values).cloned().collect();
                value.static_value(sdk::StaticValue::builder().set_values(Some(values)).build()?)
            }
        };
        Ok((self.name.clone(), value.build()))
    }

    fn from_sdk((name, value): (String, sdk::RemediationParameterValue)) -> Self {
        let static_values = value.static_value.map(|fixed| fixed.values).unwrap_or_default();
        Self {
            name,
            resource_value: string(value.resource_value.map(|kind| kind.value)),
            static_value: None,
            static_values,
        }
    }
}

impl ExecutionControls {
    fn to_sdk(&self) -> Option<sdk::ExecutionControls> {
        let limits = self.ssm_controls.as_ref()?;
        let limits = sdk::SsmControls::builder()
            .concurrent_execution_rate_percentage(limits.concurrent_execution_rate_percentage)
            .error_percentage(limits.error_percentage);
        Some(sdk::ExecutionControls::builder().ssm_controls(limits.build()).build())
    }

    fn from_sdk(controls: sdk::ExecutionControls) -> Self {
        let limits = |found: sdk::SsmControls| SsmControls {
            concurrent_execution_rate_percentage: found.concurrent_execution_rate_percentage.unwrap_or(DEFAULT_RATE),
            error_percentage: found.error_percentage.unwrap_or(DEFAULT_ERRORS),
        };
        Self { ssm_controls: controls.ssm_controls.map(limits) }
    }
}

async fn find(cx: &Cx, rule: &str) -> Result<Option<sdk::RemediationConfiguration>> {
    let found = cx.call(&CONFIG, |c| c.describe_remediation_configurations().config_rule_names(rule).send());
    Ok(found.await.unless(NOT_FOUND)?.and_then(|found| found.remediation_configurations?.pop()))
}

impl RemediationConfiguration {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let parameters = non_empty(self.parameters.iter().map(Parameter::to_sdk).collect::<Result<Vec<_>>>()?);
        let configuration = sdk::RemediationConfiguration::builder()
            .config_rule_name(&self.config_rule_name)
            .target_type(self.target_type.as_str().into())
            .target_id(&self.target_id)
            .set_target_version(sdk_value(&self.target_version))
            .set_resource_type(sdk_value(&self.resource_type))
            .set_parameters(parameters.map(FromIterator::from_iter))
            .automatic(self.automatic)
            .maximum_automatic_attempts(self.maximum_automatic_attempts)
            .retry_attempt_seconds(self.retry_attempt_seconds)
            .set_execution_controls(self.execution_controls.as_ref().and_then(ExecutionControls::to_sdk))
            .build()?;
        let put = cx.call(&CONFIG, |c| {
            c.put_remediation_configurations().remediation_configurations(configuration.clone()).send()
        });
        // The call succeeds even when its only item fails.
        match put.retry_on(&["InsufficientPermissionsException"], IAM_SETTLING).await?.failed_batches().first() {
            Some(batch) => {
                Err(Error::refused(format!("Config refused it: {}", batch.failure_message().unwrap_or_default())))
            }
            None => Ok(()),
        }
    }
}

impl Resource for RemediationConfiguration {
    const TOKEN: &str = "awsmux:cfg:RemediationConfiguration";
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let mut seen = BTreeSet::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let path = Path::of("parameters").index(index);
            let kinds = [
                parameter.resource_value.is_some(),
                parameter.static_value.is_some(),
                !parameter.static_values.is_empty(),
            ];
            if !seen.insert(&parameter.name) {
                problems.add(path.key("name"), "another parameter has this name");
            } else if kinds.into_iter().filter(|given| *given).count() > 1 {
                problems.add(path, "give only one of `resourceValue`, `staticValue` and `staticValues`");
            }
        }
    }

    fn normalize(&mut self) {
        for parameter in self.parameters.iter_mut().filter(|parameter| parameter.static_values.len() == 1) {
            parameter.static_value = parameter.static_values.pop();
        }
    }

    fn id(&self) -> Option<String> {
        Some(self.config_rule_name.clone())
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await?;
        Ok(self.config_rule_name.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let parameters: BTreeMap<_, _> = found.parameters.into_iter().flatten().collect();
        let mut configuration = Self {
            config_rule_name: found.config_rule_name,
            target_type: found.target_type.to_string(),
            target_id: found.target_id,
            target_version: found.target_version,
            resource_type: found.resource_type,
            parameters: parameters.into_iter().map(Parameter::from_sdk).collect(),
            automatic: found.automatic,
            maximum_automatic_attempts: found.maximum_automatic_attempts.unwrap_or(DEFAULT_ATTEMPTS),
            retry_attempt_seconds: found.retry_attempt_seconds.unwrap_or(DEFAULT_SECONDS),
            execution_controls: found.execution_controls.map(ExecutionControls::from_sdk),
        };
        configuration.normalize();
        Ok(Some((configuration, Outputs { arn: found.arn.unwrap_or_default() })))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        // The call names the resource type too, and a stale one would pass for "gone".
        let Some(found) = find(cx, id).await? else { return Ok(()) };
        let delete = cx.call(&CONFIG, |c| {
            c.delete_remediation_configuration()
                .config_rule_name(id)
                .set_resource_type(found.resource_type.clone())
                .send()
        });
        delete.retry_on(&["RemediationInProgressException"], Duration::MAX).await.unless(NOT_FOUND).map(drop)
    }
}

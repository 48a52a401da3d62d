//! `cfg.Rule`.

use std::collections::HashMap;
use std::sync::Mutex;

use aws_sdk_config::types::{ConfigRule, ConfigRuleState, EvaluationModeConfiguration};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::parse_json_text;
use awsmux_scheduler::locked;

use super::delivery_channel::FREQUENCIES;
use super::rule_source::{Scope, Source};
use super::{CONFIG, IAM_SETTLING, NO_RECORDER, SETTLING, needs_recorder, tags};

const NOT_FOUND: &[&str] = &["NoSuchConfigRuleException"];
const IN_USE: &[&str] = &["ResourceInUseException"];
const DETECTIVE: &str = "DETECTIVE";

/// A rule that Config evaluates resources against. The region needs a recorder first.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 128), extend("replaces" = true))]
    pub name: String,
    #[serde(flatten)]
    pub definition: Definition,
    /// Its tags.
    #[serde(default)]
    pub tags: Tags,
}

/// All but the name and the tags, which a Baseline gives in its own way.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// What evaluates the rule.
    source: Source,
    /// What the rule is for.
    #[schemars(length(max = 256))]
    description: Option<String>,
    /// The rule's parameters, as JSON text. They are compared by meaning.
    #[schemars(extend("format" = "json"))]
    input_parameters: Option<String>,
    /// How often a periodic rule runs.
    #[schemars(extend("enum" = FREQUENCIES))]
    maximum_execution_frequency: Option<String>,
    /// Which resources trigger the rule.
    scope: Option<Scope>,
    /// Whether it evaluates existing resources, planned ones, or both. Defaults to existing ones.
    #[serde(default)]
    #[schemars(extend("unordered" = true))]
    evaluation_modes: Vec<EvaluationMode>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RuleEvaluationMode")]
struct EvaluationMode {
    /// The mode.
    #[schemars(extend("default" = DETECTIVE, "enum" = [DETECTIVE, "PROACTIVE"]))]
    mode: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The rule's ARN.
    arn: String,
    /// The id that Config gave it.
    rule_id: String,
}

/// What a listing said of each rule. An entry answers one look-up, so later ones are fresh.
#[derive(Default)]
struct Survey(Mutex<HashMap<String, Option<ConfigRule>>>);

/// Lists the region's rules, 25 to a call, in place of a call for each of `names`.
pub async fn survey(cx: &Cx, names: &[&str]) -> Result<()> {
    let rules = all_pages(|token| async move {
        let page = cx.call(&CONFIG, |c| c.describe_config_rules().set_next_token(token.clone()).send()).await?;
        Ok((page.config_rules, page.next_token))
    });
    let mut rules: HashMap<_, _> =
        rules.await?.into_iter().filter_map(|rule| Some((rule.config_rule_name.clone()?, rule))).collect();
    *locked(&cx.scratch::<Survey>().0) = names.iter().map(|name| (name.to_string(), rules.remove(*name))).collect();
    Ok(())
}

async fn find(cx: &Cx, name: &str) -> Result<Option<ConfigRule>> {
    if let Some(surveyed) = locked(&cx.scratch::<Survey>().0).remove(name) {
        return Ok(surveyed);
    }
    let found =
        cx.call(&CONFIG, |c| c.describe_config_rules().config_rule_names(name).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.config_rules?.into_iter().next()))
}

fn is_deleting(rule: &ConfigRule) -> bool {
    rule.config_rule_state == Some(ConfigRuleState::Deleting)
}

/// The rule, once any deletion of it has ended.
async fn find_settled(cx: &Cx, name: &str) -> Result<Option<ConfigRule>> {
    let settled = || async { Ok(Some(find(cx, name).await?).filter(|rule| !rule.as_ref().is_some_and(is_deleting))) };
    cx.wait_for(&format!("the deletion of the rule {name:?}"), settled).await
}

impl Definition {
    pub fn validate(&self, path: &Path, problems: &mut Problems) {
        self.source.validate(&path.key("source"), problems);
        self.scope.iter().for_each(|scope| scope.validate(&path.key("scope"), problems));
        if self.parameters().is_some_and(|parameters| !parameters.starts_with('{')) {
            problems.add(path.key("inputParameters"), "must be a JSON object");
        }
    }

    /// Compact, since AWS counts white space against its limit of 1,024 characters.
    fn parameters(&self) -> Option<String> {
        let parameters = parse_json_text(self.input_parameters.as_deref()?).ok()?;
        Some(parameters.to_string()).filter(|text| text != "{}")
    }
}

impl Rule {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let definition = &self.definition;
        let modes = definition
            .evaluation_modes
            .iter()
            .map(|mode| EvaluationModeConfiguration::builder().mode(mode.mode.as_str().into()).build());
        let rule = ConfigRule::builder()
            .config_rule_name(&self.name)
            .source(definition.source.to_sdk()?)
            .set_description(sdk_value(&definition.description))
            .set_input_parameters(definition.parameters())
            .set_maximum_execution_frequency(sdk_value(&definition.maximum_execution_frequency))
            .set_scope(definition.scope.as_ref().filter(|scope| **scope != Scope::default()).map(Scope::to_sdk))
            .set_evaluation_modes(non_empty(modes))
            .build();
        let put = cx
            .call(&CONFIG, |c| c.put_config_rule().config_rule(rule.clone()).set_tags(tags::to_sdk(&self.tags)).send());
        let put = put.retry_on(NO_RECORDER, SETTLING).retry_on(&["InsufficientPermissionsException"], IAM_SETTLING);
        put.retry_on(IN_USE, IAM_SETTLING).await.map(drop).advise_on(NO_RECORDER, needs_recorder)
    }
}

impl Resource for Rule {
    const TOKEN: &str = "awsmux:cfg:Rule";
    const TRAITS: Traits = Traits::REGIONAL.autonamed(Autoname::name(128));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        self.definition.validate(&Path::default(), problems);
    }

    fn normalize(&mut self) {
        let definition = &mut self.definition;
        definition.source.normalize();
        definition.maximum_execution_frequency.take_if(|frequency| frequency == "TwentyFour_Hours");
        definition
            .input_parameters
            .take_if(|text| parse_json_text(text).is_ok_and(|parameters| parameters == serde_json::json!({})));
        if definition.evaluation_modes.iter().all(|mode| mode.mode == DETECTIVE) {
            definition.evaluation_modes.clear();
        }
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let owner = |rule: ConfigRule| rule.created_by.map(|_| "another AWS service");
        Ok(find_settled(cx, &self.name).await?.map(|rule| Occupant { id: self.name.clone(), owner: owner(rule) }))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await?.filter(|rule| !is_deleting(rule)) else { return Ok(None) };
        let mode = |mode: &EvaluationModeConfiguration| Some(EvaluationMode { mode: string(mode.mode())? });
        let definition = Definition {
            evaluation_modes: found.evaluation_modes().iter().filter_map(mode).collect(),
            source: Source::read(cx, id, found.source.ok_or_else(|| Error::missing("source"))?).await?,
            description: found.description,
            input_parameters: found.input_parameters,
            maximum_execution_frequency: string(found.maximum_execution_frequency),
            scope: found.scope.map(Scope::from_sdk),
        };
        let arn = found.config_rule_arn.ok_or_else(|| Error::missing("ARN"))?;
        let rule = Self { name: id.to_owned(), definition, tags: tags::read(cx, &arn).await? };
        Ok(Some((rule, Outputs { arn, rule_id: found.config_rule_id.unwrap_or_default() })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if self.definition != old.definition {
            self.put(cx).await?;
        }
        if self.tags != old.tags {
            let arn = find(cx, id).await?.and_then(|rule| rule.config_rule_arn);
            let arn = arn.ok_or_else(|| Error::refused("the rule is gone; run `pulumi up --refresh`"))?;
            tags::update(cx, &arn, &old.tags, &self.tags).await?;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let has_remediation = |message: &str| message.to_lowercase().contains("remediation");
        let deleted = cx.call(&CONFIG, |c| c.delete_config_rule().config_rule_name(id).send());
        let deleted =
            deleted.retry_if(|error| IN_USE.contains(&&*error.code) && !has_remediation(&error.message), Duration::MAX);
        match deleted.await.unless(NOT_FOUND) {
            Err(error) if error.aws().is_some_and(|error| has_remediation(&error.message)) => {
                Err(error.advise("Delete the rule's remediation configuration first."))
            }
            Err(error) => Err(error),
            Ok(None) => Ok(()),
            Ok(Some(_)) => find_settled(cx, id).await.map(drop),
        }
    }
}

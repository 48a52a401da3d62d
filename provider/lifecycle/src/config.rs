//! The provider's configuration. Doc comments on its fields are the descriptions that users see.

use std::sync::LazyLock;
use std::time::Duration;

use awsmux_protocol::{Json, Path, Properties, has_unknown, is_unknown};
use awsmux_sessions::{AwsSettings, parse_duration};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::concurrency::{ConcurrencyRule, Locks};
use crate::resource::decode;
use crate::secrets::mark_declared;
use crate::shape::{Record, Shape, parse_json_text};
use crate::tags::TagSettings;
use crate::work::Action;
use crate::{Problems, Registry, Result};

/// The engine's own entries among a provider's inputs.
const ENGINE_KEYS: [&str; 4] = ["version", "pluginDownloadURL", "pluginChecksums", "name"];
const DEFAULT_ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) static SHAPE: LazyLock<Record> = LazyLock::new(|| Record::of::<Config>().and(&Record::of::<AwsSettings>()));

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// Refuse resources and functions that have no `session`.
    pub require_session: bool,
    /// Deadlines for resources without `customTimeouts`.
    pub timeouts: Timeouts,
    /// Limits and rates for operations on whole types.
    pub concurrency_rules: Vec<ConcurrencyRule>,
    /// Where groups with `shared` keep their locks.
    pub locks: Locks,
    #[serde(flatten)]
    pub tags: TagSettings,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Timeouts {
    /// For a create, such as `"20m"`. Defaults to the type's own.
    #[schemars(extend("format" = "duration"))]
    create: Option<String>,
    /// For a refresh, an import or a function.
    #[schemars(extend("format" = "duration"))]
    read: Option<String>,
    /// For an update.
    #[schemars(extend("format" = "duration"))]
    update: Option<String>,
    /// For a delete.
    #[schemars(extend("format" = "duration"))]
    delete: Option<String>,
    /// For one attempt at one AWS call, after which it is tried again. Defaults to `"30s"`.
    #[schemars(extend("format" = "duration"))]
    attempt: Option<String>,
}

impl Timeouts {
    pub(crate) fn of(&self, action: Action) -> Option<Duration> {
        let text = match action {
            Action::Create => &self.create,
            Action::Read | Action::Invoke => &self.read,
            Action::Update => &self.update,
            Action::Delete => &self.delete,
        };
        parse_duration(text.as_deref()?).ok()
    }

    pub(crate) fn attempt(&self) -> Duration {
        self.attempt.as_deref().and_then(|text| parse_duration(text).ok()).unwrap_or(DEFAULT_ATTEMPT_TIMEOUT)
    }
}

pub(crate) fn is_engine_key(name: &str) -> bool {
    ENGINE_KEYS.contains(&name) || name.starts_with("__")
}

/// Configuration as the user meant it, and what is wrong with it.
pub(crate) struct Parsed {
    pub properties: Properties,
    pub problems: Problems,
}

impl Parsed {
    pub(crate) fn new(mut properties: Properties, registry: &Registry) -> Self {
        let mut problems = Problems::default();
        properties.values.retain(|name, _| !is_engine_key(name));
        for (name, value) in &mut properties.values {
            if let Some(Err(reason)) = SHAPE.field(name).map(|field| coerce(&field.shape, value)) {
                problems.add(Path::of(name), reason);
            }
        }
        if problems.is_empty() {
            SHAPE.validate(&properties.values, &Path::default(), &mut problems);
        }
        let has = |name| properties.values.contains_key(name);
        problems.add_if(has("accessKey") != has("secretKey"), "accessKey", "`accessKey` and `secretKey` go together");
        mark_declared(&SHAPE, &mut properties);
        properties.values.retain(|_, value| !has_unknown(value));
        if problems.is_empty()
            && let Ok(config) = decode::<Config>(&SHAPE, &properties.values)
        {
            config.locks.validate(&mut problems);
            for (at, rule) in config.concurrency_rules.iter().enumerate() {
                rule.validate(&Path::of("concurrencyRules").index(at), registry, &mut problems);
            }
        }
        Self { properties, problems }
    }

    pub(crate) fn decode(&self) -> Result<(Config, AwsSettings)> {
        Ok((decode(&SHAPE, &self.properties.values)?, decode(&SHAPE, &self.properties.values)?))
    }
}

/// Stack configuration and the SDKs send all but strings as JSON text, and YAML makes numbers of account ids.
fn coerce(shape: &Shape, value: &mut Json) -> Result<(), String> {
    match (shape, &*value) {
        (Shape::Text(_) | Shape::Session, Json::Number(_) | Json::Bool(_)) => *value = value.to_string().into(),
        (Shape::Text(_) | Shape::Session | Shape::Any, _) => {}
        (_, Json::String(text)) if !is_unknown(value) => {
            let is_flag = matches!(shape, Shape::Boolean);
            *value =
                parse_json_text(&if is_flag { text.to_lowercase() } else { text.clone() }).map_err(
                    |cause| match shape {
                        Shape::Boolean => "expected true or false".into(),
                        Shape::Integer(_) | Shape::Number(_) => "expected a number".into(),
                        _ => cause,
                    },
                )?;
        }
        _ => {}
    }
    match (shape, value) {
        (Shape::List { item, .. }, Json::Array(items)) => items.iter_mut().try_for_each(|value| coerce(item, value)),
        (Shape::Map(item), Json::Object(entries)) => entries.values_mut().try_for_each(|value| coerce(item, value)),
        (Shape::Record(record), Json::Object(fields)) => fields
            .iter_mut()
            .try_for_each(|(name, value)| record.field(name).map_or(Ok(()), |field| coerce(&field.shape, value))),
        _ => Ok(()),
    }
}

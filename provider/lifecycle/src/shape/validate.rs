//! Checks values against their shape. Unknown values pass, at any depth.

use awsmux_protocol::{Json, Object, Path, is_unknown};
use awsmux_sessions::{SessionRef, similar_region};

use super::{Bounds, Record, Shape, Text};
use crate::Problems;

impl Record {
    pub fn validate(&self, values: &Object, path: &Path, problems: &mut Problems) {
        for (name, value) in values.iter().filter(|(_, value)| !value.is_null()) {
            match self.field(name) {
                Some(field) => field.shape.validate(value, &path.key(name), problems),
                None => {
                    let names = self.fields.iter().map(|field| field.name.as_str());
                    problems.add(path.key(name), format!("unknown property; {}", suggest(name, names)));
                }
            }
        }
        for field in self.fields.iter().filter(|field| field.required) {
            if values.get(&field.name).is_none_or(Json::is_null) {
                problems.add(path.key(&field.name), format!("required, but missing. {}", field.description));
            }
        }
    }
}

impl Shape {
    fn validate(&self, value: &Json, path: &Path, problems: &mut Problems) {
        let outcome = match (self, value) {
            _ if is_unknown(value) => Ok(()),
            (Shape::Any | Shape::Recursive(_), _) | (Shape::Boolean, Json::Bool(_)) => Ok(()),
            (Shape::Integer(bounds), Json::Number(number)) if number.as_f64().is_some_and(|n| n.fract() == 0.0) => {
                bounds.check(number.as_f64().unwrap_or_default(), "")
            }
            (Shape::Number(bounds), Json::Number(number)) => bounds.check(number.as_f64().unwrap_or_default(), ""),
            (Shape::Text(rules), Json::String(text)) => rules.check(text, path, problems),
            (Shape::Policy, _) => super::policy::check(value),
            (Shape::Session, Json::String(text)) => {
                text.parse::<SessionRef>().map(drop).map_err(|cause| cause.to_string())
            }
            (Shape::List { item, length, .. }, Json::Array(items)) => {
                items.iter().enumerate().for_each(|(index, value)| item.validate(value, &path.index(index), problems));
                length.check(items.len() as f64, " item(s) long")
            }
            (Shape::Map(item), Json::Object(entries)) => {
                let given = entries.iter().filter(|(_, value)| !value.is_null());
                given.for_each(|(key, value)| item.validate(value, &path.key(key), problems));
                Ok(())
            }
            (Shape::Record(record), Json::Object(fields)) => return record.validate(fields, path, problems),
            _ => Err(self.mismatch(value)),
        };
        if let Err(reason) = outcome {
            problems.add(path.clone(), reason);
        }
    }

    fn mismatch(&self, value: &Json) -> String {
        let expected = match self {
            Shape::Boolean => "a boolean",
            Shape::Integer(_) => "an integer",
            Shape::Number(_) => "a number",
            Shape::Text(_) => "a string",
            Shape::Session => "a Session or a string",
            Shape::List { .. } => "a list",
            Shape::Any | Shape::Policy | Shape::Map(_) | Shape::Record(_) | Shape::Recursive(_) => "an object",
        };
        let found = match value {
            Json::Null => "null",
            Json::Bool(_) => "a boolean",
            Json::Number(_) => "a number",
            Json::String(_) => "a string",
            Json::Array(_) => "a list",
            Json::Object(_) => "an object",
        };
        let hint = match (self, value) {
            (_, Json::Null) => "; leave it out instead",
            (Shape::List { .. }, _) => "; put it in a list",
            (Shape::Record(_), Json::Array(_)) => "; give the object without the list around it",
            (Shape::Boolean | Shape::Integer(_) | Shape::Number(_), Json::String(_)) => "; write it without quotes",
            (Shape::Text(_) | Shape::Session, Json::Number(_) | Json::Bool(_)) => "; put it in quotes",
            (Shape::Text(_), Json::Object(_)) => "; if it is JSON, pass its text",
            _ => "",
        };
        format!("expected {expected}, got {found}{hint}")
    }
}

impl Text {
    fn check(&self, text: &str, path: &Path, problems: &mut Problems) -> Result<(), String> {
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| choice == text) {
            return Err(format!("not a valid value; {}", suggest(text, self.choices.iter().map(String::as_str))));
        }
        if let Some(format) = self.format {
            (format.check)(text)?;
            if let Some(known) = (format.name == "region").then(|| similar_region(text)).flatten() {
                problems.warn(
                    path.clone(),
                    format!("the region \"{text}\" is new to this release; did you mean \"{known}\"?"),
                );
            }
        }
        self.length.check(text.chars().count() as f64, " character(s) long")
    }
}

impl Bounds {
    fn check(self, value: f64, unit: &str) -> Result<(), String> {
        match (self.min, self.max) {
            (Some(min), _) if value < min => Err(format!("must be at least {min}{unit}")),
            (_, Some(max)) if value > max => Err(format!("must be at most {max}{unit}")),
            _ => Ok(()),
        }
    }
}

/// The name that `typed` was most likely meant to be, whatever its case and underscores.
pub fn closest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).take(100).collect::<String>().to_lowercase();
    let typed = fold(typed);
    let scored = names.map(|name| (strsim::jaro_winkler(&typed, &fold(name)), name));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > 0.8).map(|(_, name)| name)
}

fn suggest<'a>(typed: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    match closest(typed, names.clone()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected one of: {}", names.collect::<Vec<_>>().join(", ")),
    }
}

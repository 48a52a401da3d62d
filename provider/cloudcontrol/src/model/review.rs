//! The part of Check that shapes cannot do: warnings from the schema's limits, documents, and recursive types.

use awsmux_lifecycle::Problems;
use awsmux_lifecycle::shape::{Bounds, closest};
use awsmux_protocol::{Json, Object, Path, is_unknown};

use super::form::{Form, Layout, TextRules};
use super::shapes::Shapes;
use super::wire::document;

impl Layout {
    pub(crate) fn review(&self, values: &Object, path: &Path, problems: &mut Problems) {
        for (member, value) in self.given(values) {
            match member.read_only {
                true => problems.warn(path.key(&member.name), "only AWS sets this, so the value is not sent"),
                false => member.form.review(value, &path.key(&member.name), problems),
            }
        }
    }
}

impl Form {
    fn review(&self, value: &Json, path: &Path, problems: &mut Problems) {
        let doubt = match (self, value) {
            _ if is_unknown(value) => None,
            (Self::Object(layout), Json::Object(values)) => return layout.review(values, path, problems),
            (Self::Again(_), Json::Object(values)) => {
                let Some(layout) = self.layout() else { return };
                Shapes::default().record(layout).validate(values, path, problems);
                return layout.review(values, path, problems);
            }
            (Self::Again(_), _) => return problems.add(path.clone(), "expected an object"),
            (Self::Document { any_text: false }, _) if document(value).is_none() => {
                return problems.add(path.clone(), "expected a JSON object, or its text");
            }
            (Self::List { item, length, .. }, Json::Array(items)) => {
                items.iter().enumerate().for_each(|(at, value)| item.review(value, &path.index(at), problems));
                beyond(*length, items.len() as f64, " item(s)").filter(|_| !items.is_empty())
            }
            (Self::Map(item), Json::Object(entries)) => {
                let given = entries.iter().filter(|(_, value)| !value.is_null());
                return given.for_each(|(key, value)| item.review(value, &path.key(key), problems));
            }
            (Self::Integer(bounds) | Self::Number(bounds), _) => value.as_f64().and_then(|n| beyond(*bounds, n, "")),
            (Self::Text(rules), Json::String(text)) => rules.doubt(text),
            _ => None,
        };
        if let Some(doubt) = doubt {
            problems.warn(path.clone(), format!("AWS may refuse this value: {doubt}"));
        }
    }
}

impl TextRules {
    /// Never repeats the text, which may be secret.
    fn doubt(&self, text: &str) -> Option<String> {
        if !self.choices.is_empty() {
            let advice = || match closest(text, self.choices.iter().map(String::as_str)) {
                Some(choice) => format!("it is not a known one; did you mean `{choice}`?"),
                None => format!("the known ones are {}", self.choices.join(", ")),
            };
            return (!self.choices.iter().any(|choice| choice == text)).then(advice);
        }
        beyond(self.bounds, text.chars().count() as f64, " character(s)").or_else(|| {
            let pattern = self.pattern.as_ref()?;
            (!pattern.matches(text)?).then(|| format!("it does not match {}", pattern.text))
        })
    }
}

fn beyond(bounds: Bounds, value: f64, unit: &str) -> Option<String> {
    match (bounds.min, bounds.max) {
        (Some(min), _) if value < min => Some(format!("the schema asks for at least {min}{unit}")),
        (_, Some(max)) if value > max => Some(format!("the schema allows at most {max}{unit}")),
        _ => None,
    }
}

//! Keeps what came in secret from leaving in plain text, in outputs and in messages.

use std::collections::BTreeSet;

use awsmux_protocol::{Json, Object, Path, Properties, Segment, is_unknown};

use crate::place::TARGET;
use crate::shape::{Record, Shape};
use crate::tags::{TAGS, TAGS_ALL};

/// A shorter secret is matched only as a whole word: it would turn up inside almost any text.
const DISTINCTIVE: usize = 4;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    paths: BTreeSet<Path>,
    texts: BTreeSet<String>,
}

impl Secrets {
    pub(crate) fn of<'a>(sources: impl IntoIterator<Item = &'a Properties>) -> Self {
        let mut secrets = Self::default();
        for source in sources {
            for path in &source.secrets {
                path.get(&source.values).inspect(|value| secrets.collect(value, true));
                // AWS may reorder a list, so a secret item makes its whole list secret.
                let keys = || path.segments().iter().take_while(|segment| matches!(segment, Segment::Key(_))).cloned();
                secrets.paths.insert(keys().fold(Path::default(), |path, key| path.with(key)));
                match path.root() {
                    TAGS => secrets.paths.insert(keys().skip(1).fold(Path::of(TAGS_ALL), |path, key| path.with(key))),
                    "session" | "region" => secrets.paths.insert(Path::of(TARGET)),
                    _ => false,
                };
            }
        }
        secrets
    }

    /// Adds the texts of `other`, whose paths belong to other properties.
    pub(crate) fn with_texts(mut self, other: &Self) -> Self {
        self.texts.extend(other.texts.iter().cloned());
        self
    }

    fn collect(&mut self, value: &Json, look_inside: bool) {
        match value {
            Json::String(text) if !text.trim().is_empty() && !is_unknown(value) => {
                self.texts.insert(text.trim().to_owned());
                // AWS quotes single values of a JSON document in its errors.
                if let Some(document @ Json::Object(_)) = look_inside.then(|| serde_json::from_str(text).ok()).flatten()
                {
                    self.collect(&document, false);
                }
            }
            Json::Array(items) => items.iter().for_each(|item| self.collect(item, look_inside)),
            Json::Object(fields) => fields.values().for_each(|field| self.collect(field, look_inside)),
            _ => {}
        }
    }

    pub(crate) fn appear_in(&self, text: &str) -> bool {
        self.texts.iter().any(|secret| secret == text || (secret.len() >= DISTINCTIVE && text.contains(secret)))
    }

    pub(crate) fn redact(&self, message: &str) -> String {
        let mut hidden = vec![false; message.len()];
        for secret in &self.texts {
            for (start, _) in message.match_indices(secret.as_str()) {
                let end = start + secret.len();
                let inside_word = message[..start].ends_with(char::is_alphanumeric)
                    || message[end..].starts_with(char::is_alphanumeric);
                if secret.len() >= DISTINCTIVE || !inside_word {
                    hidden[start..end].fill(true);
                }
            }
        }
        let mut redacted = String::new();
        for (at, character) in message.char_indices() {
            match (hidden[at], at > 0 && hidden[at - 1]) {
                (false, _) => redacted.push(character),
                (true, false) => redacted.push_str("[secret]"),
                (true, true) => {}
            }
        }
        redacted
    }

    /// Marks as secret the same properties as in the sources, and any text that holds a secret.
    pub(crate) fn protect(&self, values: Object) -> Properties {
        let same = self.paths.iter().filter(|path| path.get(&values).is_some()).cloned().collect();
        self.mark_texts(Properties { secrets: same, ..Properties::plain(values) })
    }

    /// For values whose properties are not those of the sources.
    pub(crate) fn protect_texts(&self, values: Object) -> Properties {
        self.mark_texts(Properties::plain(values))
    }

    fn mark_texts(&self, mut properties: Properties) -> Properties {
        if !self.texts.is_empty() {
            for (name, value) in &properties.values {
                self.mark(value, Path::of(name), &mut properties.secrets);
            }
        }
        properties
    }

    fn mark(&self, value: &Json, path: Path, marks: &mut BTreeSet<Path>) {
        match value {
            _ if marks.contains(&path) => {}
            Json::String(text) if self.appear_in(text) => drop(marks.insert(path)),
            Json::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| self.mark(item, path.index(at), marks))
            }
            Json::Object(fields) => fields.iter().for_each(|(key, field)| self.mark(field, path.key(key), marks)),
            _ => {}
        }
    }
}

/// Marks the values that the type declares secret.
pub(crate) fn mark_declared(record: &Record, properties: &mut Properties) {
    fn walk(shape: &Shape, value: &Json, path: Path, marks: &mut BTreeSet<Path>) {
        match (shape, value) {
            (Shape::Record(record), Json::Object(values)) => fields(record, values, &path, marks),
            (Shape::Map(item), Json::Object(values)) => {
                values.iter().for_each(|(key, v)| walk(item, v, path.key(key), marks))
            }
            (Shape::List { item, .. }, Json::Array(items)) => {
                items.iter().enumerate().for_each(|(at, value)| walk(item, value, path.index(at), marks));
            }
            _ => {}
        }
    }
    fn fields(record: &Record, values: &Object, path: &Path, marks: &mut BTreeSet<Path>) {
        for (field, value) in record.fields.iter().filter_map(|field| Some((field, values.get(&field.name)?))) {
            match field.secret {
                true => drop(marks.insert(path.key(&field.name))),
                false => walk(&field.shape, value, path.key(&field.name), marks),
            }
        }
    }
    fields(record, &properties.values, &Path::default(), &mut properties.secrets);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(name: &str, value: Json) -> Secrets {
        let values = Object::from_iter([(name.to_owned(), value)]);
        Secrets::of([&Properties { secrets: [Path::of(name)].into(), ..Properties::plain(values) }])
    }

    #[test]
    fn an_output_that_holds_a_secret_is_secret() {
        let outputs = json!({"arn": "arn:aws:s3:::hunter2", "other": "plain"}).as_object().cloned().unwrap();
        assert_eq!(secret("name", "hunter2".into()).protect(outputs).secrets, [Path::of("arn")].into());
    }

    #[test]
    fn a_value_from_inside_a_secret_document_is_redacted() {
        let secrets = secret("parameters", r#"{"key": "hunter2", "pin": "42"}"#.into());
        assert_eq!(secrets.redact("'hunter2' and 42 are bad (4242)"), "'[secret]' and [secret] are bad (4242)");
    }
}

//! A resource's properties as plain JSON, with what the wire wraps around values kept beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::Path;

pub type Json = serde_json::Value;
pub type Object = serde_json::Map<String, Json>;

/// Stands for a value that a preview does not know yet. The wire uses the same string.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

pub fn unknown() -> Json {
    UNKNOWN.into()
}

pub fn is_unknown(value: &Json) -> bool {
    value.as_str() == Some(UNKNOWN)
}

/// Whether the value is unknown, or holds an unknown at any depth.
pub fn has_unknown(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.iter().any(has_unknown),
        Json::Object(fields) => fields.values().any(has_unknown),
        other => is_unknown(other),
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Properties {
    pub values: Object,
    /// Where `values` is secret. Everything below such a path is secret too.
    pub secrets: BTreeSet<Path>,
    /// The URNs that each value comes from. Only a component's inputs carry them.
    pub dependencies: BTreeMap<Path, Vec<String>>,
}

impl Properties {
    pub fn plain(values: Object) -> Self {
        Self { values, ..Self::default() }
    }

    /// Whether any part of the value at `path` is secret.
    pub fn has_secret(&self, path: &Path) -> bool {
        self.secrets.iter().any(|secret| secret.starts_with(path) || path.starts_with(secret))
    }
}

// By hand, so that no trace can print a secret.
impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}

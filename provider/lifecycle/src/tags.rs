//! Default and ignored tags. Handlers see one `tags` map: the tags that are ours to keep in AWS.

use std::collections::{BTreeMap, BTreeSet};

use awsmux_protocol::{Json, Object, is_unknown, unknown};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) const TAGS: &str = "tags";
/// A hidden input, so that a change of default tags alone is a diff, and a public output.
pub(crate) const TAGS_ALL: &str = "tagsAll";

pub type Tags = BTreeMap<String, String>;

/// What to send to AWS to get from one set of tags to another.
pub struct TagChanges {
    pub set: Tags,
    pub remove: Vec<String>,
}

impl TagChanges {
    pub fn between(old: &Tags, new: &Tags) -> Self {
        let set = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
        let remove = old.keys().filter(|key| !new.contains_key(*key));
        Self { set: set.map(|(key, value)| (key.clone(), value.clone())).collect(), remove: remove.cloned().collect() }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TagSettings {
    /// Tags for every resource that takes tags. A resource's own tag of the same key wins.
    default_tags: DefaultTags,
    /// Tags that are never read, written or removed.
    ignore_tags: IgnoreTags,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct DefaultTags {
    /// The tags.
    tags: Tags,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct IgnoreTags {
    /// Whole keys.
    keys: BTreeSet<String>,
    /// Beginnings of keys.
    key_prefixes: BTreeSet<String>,
}

impl TagSettings {
    pub(crate) fn ignores(&self, key: &str) -> bool {
        let IgnoreTags { keys, key_prefixes } = &self.ignore_tags;
        key.starts_with("aws:") || keys.contains(key) || key_prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// `tagsAll` for a resource's own `tags`.
    pub(crate) fn merged(&self, own: Option<&Json>) -> Json {
        if own.is_some_and(is_unknown) {
            return unknown();
        }
        let defaults = self.default_tags.tags.iter().map(|(key, value)| (key.clone(), Json::from(value.as_str())));
        let all: Object = defaults.chain(self.ours(own)).collect();
        self.ours(Some(&all.into())).into()
    }

    /// The given tags without the ignored ones.
    pub(crate) fn ours(&self, tags: Option<&Json>) -> Object {
        let tags = tags.and_then(Json::as_object).into_iter().flatten();
        tags.filter(|(key, value)| !value.is_null() && !self.ignores(key))
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect()
    }

    /// Writes the tags found in AWS to `values`, as `tagsAll` and as the resource's own `tags`.
    pub(crate) fn absorb(&self, values: &mut Object, found: Option<&Json>) {
        let all = self.ours(found);
        let written = values.get(TAGS).and_then(Json::as_object).cloned().unwrap_or_default();
        let was_default = |key: &String, value: &Json| {
            let stored = values.get(TAGS_ALL).and_then(|all| all.get(key));
            stored == Some(value) || self.default_tags.tags.get(key).is_some_and(|default| value == default)
        };
        let mut own = all.clone();
        own.retain(|key, value| written.contains_key(key) || !was_default(key, value));
        own.extend(written.into_iter().filter(|(key, _)| self.ignores(key)));
        if !own.is_empty() || values.contains_key(TAGS) {
            values.insert(TAGS.into(), own.into());
        }
        values.insert(TAGS_ALL.into(), all.into());
    }
}

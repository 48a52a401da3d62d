//! Finds what differs between what is and what is wanted, by meaning and not by spelling.

use std::collections::BTreeSet;

use awsmux_protocol::{Json, Object, Path, is_unknown};

use super::{Field, Record, Shape, is_blank};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Add,
    Update,
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: Path,
    pub kind: ChangeKind,
    pub replaces: bool,
    /// Only the state has to change.
    pub local: bool,
}

impl Change {
    pub fn update(path: Path) -> Self {
        Self { path, kind: ChangeKind::Update, replaces: false, local: false }
    }

    fn between(actual: &Json, wanted: &Json, path: &Path) -> Self {
        let kind = match (actual, wanted) {
            (Json::Null, _) => ChangeKind::Add,
            (_, Json::Null) => ChangeKind::Delete,
            _ => ChangeKind::Update,
        };
        Self { kind, ..Self::update(path.clone()) }
    }
}

impl Record {
    /// Not symmetric: a computed property that `wanted` leaves out may have any value in `actual`.
    pub fn changes(&self, actual: &Object, wanted: &Object) -> Vec<Change> {
        let value = |object: &'_ Object, field: &Field| object.get(&field.name).cloned().unwrap_or_default();
        self.fields.iter().flat_map(|f| f.changes(&value(actual, f), &value(wanted, f), &Path::of(&f.name))).collect()
    }
}

impl Field {
    pub(super) fn changes(&self, actual: &Json, wanted: &Json, path: &Path) -> Vec<Change> {
        if self.computed && wanted.is_null() {
            return Vec::new();
        }
        let compare = if self.counts_when_empty { Shape::entry_changes } else { Shape::changes };
        let mut changes = compare(&self.shape, self.or_default(actual), self.or_default(wanted), path);
        for change in &mut changes {
            change.replaces |= self.replaces;
            change.local |= self.local;
        }
        changes
    }

    fn or_default<'a>(&'a self, value: &'a Json) -> &'a Json {
        self.default.as_ref().filter(|_| value.is_null()).unwrap_or(value)
    }
}

impl Shape {
    pub(super) fn same(&self, actual: &Json, wanted: &Json) -> bool {
        self.changes(actual, wanted, &Path::default()).is_empty()
    }

    fn changes(&self, actual: &Json, wanted: &Json, path: &Path) -> Vec<Change> {
        let whole = |changes: &[Change]| {
            let replaces = changes.iter().any(|change| change.replaces);
            let local = !changes.is_empty() && changes.iter().all(|change| change.local);
            vec![Change { replaces, local, ..Change::between(actual, wanted, path) }]
        };
        if is_unknown(wanted) {
            return vec![Change { replaces: self.can_replace(), ..Change::between(actual, wanted, path) }];
        }
        if actual == wanted || (is_blank(actual) && is_blank(wanted)) {
            return Vec::new();
        }
        let inner: Vec<_> = match self {
            Shape::Record(record) => record
                .fields
                .iter()
                .flat_map(|f| f.changes(&actual[&f.name], &wanted[&f.name], &path.key(&f.name)))
                .collect(),
            Shape::Map(item) => {
                let keys: BTreeSet<_> =
                    [actual, wanted].into_iter().filter_map(Json::as_object).flat_map(Object::keys).collect();
                keys.into_iter()
                    .flat_map(|key| item.entry_changes(&actual[key], &wanted[key], &path.key(key)))
                    .collect()
            }
            Shape::List { item, ordered: true, .. } => {
                let length = items(actual).len().max(items(wanted).len());
                (0..length).flat_map(|at| item.entry_changes(&actual[at], &wanted[at], &path.index(at))).collect()
            }
            Shape::List { item, .. } if item.same_sets(items(actual), items(wanted)) => Vec::new(),
            Shape::List { item, .. } => {
                return vec![Change {
                    replaces: item.set_replaces(actual, wanted),
                    ..Change::between(actual, wanted, path)
                }];
            }
            Shape::Text(text) => {
                let meaning = |value: &Json| (text.format?.meaning)(value.as_str()?);
                return if meaning(wanted).is_some_and(|meant| Some(meant) == meaning(actual)) {
                    Vec::new()
                } else {
                    whole(&[])
                };
            }
            Shape::Policy if super::policy::same(actual, wanted) => Vec::new(),
            _ => return whole(&[]),
        };
        // The engine can show a path only if its parent is on both sides.
        if !inner.is_empty() && (actual.is_null() || wanted.is_null()) { whole(&inner) } else { inner }
    }

    /// In a map or a list, being there at all is a difference: a tag with an empty value is still a tag.
    fn entry_changes(&self, actual: &Json, wanted: &Json, path: &Path) -> Vec<Change> {
        let changes = self.changes(actual, wanted, path);
        if changes.is_empty() && actual.is_null() != wanted.is_null() {
            vec![Change::between(actual, wanted, path)]
        } else {
            changes
        }
    }

    fn same_sets(&self, actual: &[Json], wanted: &[Json]) -> bool {
        // Exact matches first: they are the rule, and far cheaper than comparing by meaning.
        wanted.iter().all(|w| actual.contains(w) || actual.iter().any(|a| self.same(a, w)))
            && actual.iter().all(|a| wanted.contains(a) || wanted.iter().any(|w| self.same(a, w)))
    }

    /// Whether two sets of this shape differ in a property that replaces.
    fn set_replaces(&self, actual: &Json, wanted: &Json) -> bool {
        let fits = |a, w| !self.changes(a, w, &Path::default()).iter().any(|change| change.replaces);
        let has_match = |w| fits(&Json::Null, w) || items(actual).iter().any(|a| fits(a, w));
        let is_matched = |a| fits(a, &Json::Null) || items(wanted).iter().any(|w| fits(a, w));
        self.can_replace() && !(items(wanted).iter().all(has_match) && items(actual).iter().all(is_matched))
    }

    fn can_replace(&self) -> bool {
        match self {
            Shape::Record(record) => record.fields.iter().any(|field| field.replaces || field.shape.can_replace()),
            Shape::List { item, .. } | Shape::Map(item) => item.can_replace(),
            _ => false,
        }
    }
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

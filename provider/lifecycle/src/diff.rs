//! The steps of Diff, and of building outputs, that all kinds of resource share.

use std::collections::HashMap;

use awsmux_protocol::rpc::diff_response::DiffChanges;
use awsmux_protocol::rpc::property_diff::Kind as WireKind;
use awsmux_protocol::rpc::{DiffResponse, PropertyDiff};
use awsmux_protocol::{Object, Path, Properties, is_unknown, unknown};

use crate::Descriptor;
use crate::kind::Diff;
use crate::place::{Place, REGION, SESSION, Target};
use crate::request::Request;
use crate::shape::{Change, ChangeKind, Field, Record, Shape, Text};
use crate::tags::{TAGS, TAGS_ALL};

pub(crate) fn local_change(property: &str) -> Change {
    Change { local: true, ..Change::update(Path::of(property)) }
}

fn replacing_change(property: &str) -> Change {
    Change { replaces: true, ..Change::update(Path::of(property)) }
}

/// Another account replaces. Another way into the same account changes only the state.
pub(crate) fn session_change(request: &Request, old: &Place, news: &Object) -> Option<Change> {
    if Target::pinned(news).is_some_and(|new| !new.same_account(&old.target())) {
        return Some(replacing_change(SESSION));
    }
    // Old engines refuse an import that shows any difference.
    let same = request.run.guard.is_importing(&request.urn)
        || Place::of_inputs(news).is_some_and(|new| new.handle == old.handle);
    (!same).then(|| local_change(SESSION))
}

pub(crate) fn region_change(old: &Place, news: &Object) -> Option<Change> {
    match Target::pinned(news) {
        _ if old.region.is_empty() => None,
        Some(new) if new.region != old.region => Some(replacing_change(REGION)),
        _ => news.get(REGION).is_some_and(is_unknown).then(|| local_change(REGION)),
    }
}

/// Handlers report changes of the merged tags under `tags`. Users see their own there, and the rest under `tagsAll`.
pub(crate) fn split_tag_changes(descriptor: &Descriptor, olds: &Object, news: &Object, changes: &mut Vec<Change>) {
    let Some(tags) = descriptor.inputs.field(TAGS).filter(|_| descriptor.is_tagged()) else { return };
    for change in changes.iter_mut().filter(|change| change.path.root() == TAGS) {
        change.path = change.path.segments()[1..].iter().fold(Path::of(TAGS_ALL), |path, key| path.with(key.clone()));
    }
    let own = Record { fields: vec![Field { local: true, ..tags.clone() }], ..Record::default() };
    changes.extend(own.changes(olds, news));
}

/// A value that has become secret must be stored again, or its output would stay in plain text.
pub(crate) fn secrecy_changes(olds: &Properties, news: &Properties) -> impl Iterator<Item = Change> {
    let exposed = |path: &&Path| path.get(&olds.values).is_some_and(|value| !value.is_null()) && !olds.has_secret(path);
    news.secrets.iter().filter(exposed).map(|path| local_change(path.root()))
}

/// Outputs start as the inputs, with `session` and `region` resolved.
pub(crate) fn echo(descriptor: &Descriptor, inputs: &Object) -> Object {
    let mut outputs = inputs.clone();
    outputs.retain(|name, _| !name.starts_with("__"));
    for field in descriptor.inputs.fields.iter().filter(|field| !inputs.contains_key(&field.name)) {
        outputs.extend(field.default.clone().map(|default| (field.name.clone(), default)));
    }
    match Place::of_inputs(inputs) {
        Some(place) => place.write_to(&mut outputs),
        None => drop(outputs.insert(SESSION.into(), unknown())),
    }
    if inputs.get(REGION).is_some_and(is_unknown) || (!descriptor.traits.global && outputs[SESSION] == unknown()) {
        outputs.insert(REGION.into(), inputs.get(REGION).cloned().unwrap_or_else(unknown));
    }
    outputs
}

/// The outputs that the schema shows for a type with these `inputs`.
pub(crate) fn all_outputs(descriptor: &Descriptor, inputs: &Record, has_region: bool) -> Record {
    let mut outputs = inputs.and(&descriptor.outputs);
    let autonamed = descriptor.traits.autoname.as_ref().map(|autoname| &*autoname.property);
    for field in &mut outputs.fields {
        field.required |=
            field.default.is_some() || Some(&*field.name) == autonamed || (field.name == REGION && has_region);
        if field.name == SESSION {
            let description = "The handle of the session that the resource is reached through.".into();
            *field = Field {
                name: SESSION.into(),
                description,
                shape: Shape::Text(Text::default()),
                required: true,
                ..Field::default()
            };
        }
    }
    if let Some(tags) = descriptor.inputs.field(TAGS).filter(|_| descriptor.is_tagged()) {
        let description = "Its own tags and the provider's `defaultTags`.".into();
        outputs.fields.push(Field { name: TAGS_ALL.into(), description, required: true, ..tags.clone() });
    }
    outputs
}

impl From<Diff> for DiffResponse {
    fn from(diff: Diff) -> Self {
        let roots = |changes: &mut dyn Iterator<Item = &Change>| {
            let roots: std::collections::BTreeSet<_> = changes.map(|change| change.path.root().to_owned()).collect();
            roots.into_iter().collect()
        };
        let mut detailed_diff = HashMap::new();
        for change in &diff.changes {
            let kind = match (change.kind, change.replaces) {
                (ChangeKind::Add, false) => WireKind::Add,
                (ChangeKind::Add, true) => WireKind::AddReplace,
                (ChangeKind::Update, false) => WireKind::Update,
                (ChangeKind::Update, true) => WireKind::UpdateReplace,
                (ChangeKind::Delete, false) => WireKind::Delete,
                (ChangeKind::Delete, true) => WireKind::DeleteReplace,
            };
            detailed_diff
                .entry(change.path.to_string())
                .or_insert(PropertyDiff { kind: kind.into(), input_diff: false });
        }
        Self {
            changes: if diff.changes.is_empty() { DiffChanges::DiffNone } else { DiffChanges::DiffSome }.into(),
            replaces: roots(&mut diff.changes.iter().filter(|change| change.replaces)),
            diffs: roots(&mut diff.changes.iter()),
            delete_before_replace: diff.delete_first && diff.replaces(),
            detailed_diff,
            has_detailed_diff: true,
            stables: Vec::new(),
        }
    }
}

//! All the work on one type's values: comparing, reading AWS's answers and patching. It makes no calls.

mod form;
mod infer;
mod parse;
mod patch;
mod respell;
mod review;
mod shapes;
mod tags;
mod wire;

use awsmux_lifecycle::shape::{Change, Record};
use awsmux_protocol::{Json, Object};
pub(crate) use form::{Form, Layout, Mark, Member, steps};
pub(crate) use infer::infer;

use self::respell::Source;
use self::tags::TAGS;
use crate::catalog::{Entry, texts};
use crate::names::TypeNames;

/// A hidden output: the properties whose values in the outputs are AWS's choice. Leaving one of them out is no
/// change, whereas leaving out one that the user wrote removes it.
pub(crate) const CHOSEN: &str = "__chosen";
/// In [`CHOSEN`] after an import, until the first update: we do not know what anyone wrote.
const EVERYTHING: &str = "*";

/// The value of [`CHOSEN`], or null.
#[derive(Clone, Copy)]
pub(crate) struct Chosen<'a>(pub &'a Json);

impl<'a> Chosen<'a> {
    pub(crate) fn of(values: &'a Object) -> Self {
        Self(values.get(CHOSEN).unwrap_or(&Json::Null))
    }

    pub(crate) fn is_imported(self) -> bool {
        texts(self.0).any(|name| name == EVERYTHING)
    }

    fn has(self, member: &Member) -> bool {
        !has_default_tags(member) && texts(self.0).any(|name| name == EVERYTHING || name == member.name)
    }
}

/// The lifecycle merges and compares these tags itself.
fn has_default_tags(member: &Member) -> bool {
    member.is_tags() && !member.create_only
}

/// An object as AWS has it, in our spelling.
pub(crate) struct Seen {
    pub inputs: Object,
    pub outputs: Object,
    pub chosen: Vec<String>,
}

pub(crate) struct Model {
    pub layout: Layout,
    /// Has the read-only properties too.
    pub record: Record,
}

impl Model {
    pub(crate) fn of(entry: Entry, schema: &Json) -> Self {
        let mut layout = parse::parse(schema, TypeNames::new(entry.name(), entry.siblings().map(Entry::name)));
        mark_from(schema, &mut layout);
        tags::adopt(&mut layout, &schema["tagging"]);
        Self::new(layout)
    }

    pub(crate) fn new(layout: Layout) -> Self {
        let mut record = shapes::Shapes::default().record(&layout);
        // At the top, an empty object is how handlers say "not set".
        record.fields.iter_mut().for_each(|field| field.counts_when_empty = false);
        Self { layout, record }
    }

    /// Leaves out nulls, what is read-only and what is not the type's own.
    pub(crate) fn inputs(&self, values: &Object) -> Object {
        self.layout.only(values, Member::is_input)
    }

    /// The model to create.
    pub(crate) fn desired_state(&self, inputs: &Object) -> Object {
        let mut inputs = self.inputs(inputs);
        // The lifecycle always passes tags, and some services refuse an empty set.
        if self.layout.member(TAGS).is_some_and(Member::is_tags) {
            inputs.retain(|name, value| name != TAGS || value.as_object().is_none_or(|tags| !tags.is_empty()));
        }
        self.layout.encode(&inputs)
    }

    /// What of `actual` is the user's, spelled as in `wanted`. What is `chosen` counts as coming `from` there.
    fn owned(&self, actual: &Object, chosen: Chosen, from: Source, wanted: &Object) -> Object {
        let actual = self.inputs(actual);
        let value = |member: &Member| {
            let source = if chosen.has(member) { from } else { Source::Program };
            member.respell(member.of(&actual), member.of(wanted), source)
        };
        self.layout.members.iter().filter_map(|member| Some((member.name.clone(), value(member)?))).collect()
    }

    pub(crate) fn changes(&self, actual: &Object, chosen: Chosen, wanted: &Object) -> Vec<Change> {
        let wanted = self.inputs(wanted);
        let compare = |from| self.record.changes(&self.owned(actual, chosen, from, &wanted), &wanted);
        let mut changes = compare(Source::Chosen);
        if chosen.is_imported() {
            // An import cannot see write-only values. Learning one is no reason to replace.
            let certain = compare(Source::Trusted);
            for change in changes.iter_mut().filter(|change| change.replaces) {
                change.replaces = certain.iter().any(|other| other.replaces && other.path.root() == change.path.root());
                let is_create_only = self.layout.member(change.path.root()).is_some_and(|member| member.create_only);
                change.local = !change.replaces && is_create_only;
            }
        }
        changes
    }

    /// Reads AWS's `model` of an object for which the state holds `stored`. An import has nothing stored.
    pub(crate) fn observe(&self, model: &Object, stored: Option<(&Object, Chosen)>) -> Seen {
        let mut found = self.layout.decode(model);
        if let Some(Json::Object(tags)) = found.get_mut(TAGS) {
            tags.retain(|key, _| !key.starts_with("aws:"));
        }
        let (mut inputs, mut outputs, mut chosen) = (Object::new(), Object::new(), Vec::new());
        for member in &self.layout.members {
            let (name, found) = (member.name.clone(), member.of(&found));
            let written = stored.filter(|(_, chosen)| !chosen.has(member)).and_then(|(stored, _)| member.of(stored));
            match (found, written) {
                (Some(found), _) if member.read_only => drop(outputs.insert(name, found.clone())),
                (_, Some(_)) => inputs.extend(member.respell(found, written, Source::Reported).map(|v| (name, v))),
                (Some(found), None) => {
                    chosen.extend((!has_default_tags(member)).then(|| name.clone()));
                    inputs.insert(name, found.clone());
                }
                (None, None) => {}
            }
        }
        if let Some((stored, _)) = stored {
            self.record.fill_unreported(&mut inputs, stored);
        }
        if stored.is_none_or(|(_, chosen)| chosen.is_imported()) {
            chosen = vec![EVERYTHING.into()];
        }
        Seen { inputs, outputs, chosen }
    }

    /// The operations that take AWS's `model` from `old` to `new`. Tags that are not ours stay.
    pub(crate) fn patch(
        &self,
        model: &Object,
        (old, chosen): (&Object, Chosen),
        new: &Object,
        ignores_tag: impl Fn(&str) -> bool,
    ) -> Vec<Json> {
        let (current, mut new) = (self.layout.decode(model), self.inputs(new));
        let mut old = self.owned(old, chosen, Source::Chosen, &new);
        if self.layout.member(TAGS).is_some_and(has_default_tags) {
            let tags = |values: &Object| values.get(TAGS).and_then(Json::as_object).cloned().unwrap_or_default();
            for values in [&mut old, &mut new] {
                let all: Object =
                    tags(&current).into_iter().filter(|(key, _)| ignores_tag(key)).chain(tags(values)).collect();
                values.insert(TAGS.into(), if all.is_empty() { Json::Null } else { all.into() });
            }
        }
        patch::patch(&self.layout, current, old, new)
    }

    /// The identifier made of the properties at these pointers, if `values` has them all.
    pub(crate) fn identifier(&self, pointers: &[String], values: &Object) -> Option<String> {
        let model = Json::from(self.layout.encode(values));
        let part = |pointer: &String| match steps(pointer).try_fold(&model, |value, step| value.get(step))? {
            Json::String(text) => Some(text.clone()),
            Json::Array(_) | Json::Object(_) => None,
            other => Some(other.to_string()),
        };
        let parts: Vec<_> = pointers.iter().map(part).collect::<Option<_>>()?;
        Some(parts.join("|")).filter(|identifier| !identifier.is_empty())
    }
}

/// A conditionally create-only property gets no mark. Only AWS knows the condition, so an update is tried.
pub(crate) fn mark_from(schema: &Json, layout: &mut Layout) {
    for (list, mark) in [
        ("readOnlyProperties", Mark::ReadOnly),
        ("createOnlyProperties", Mark::CreateOnly),
        ("primaryIdentifier", Mark::CreateOnly),
        ("writeOnlyProperties", Mark::WriteOnly),
    ] {
        texts(&schema[list]).for_each(|pointer| layout.mark(pointer, mark));
    }
    for (pointer, expression) in schema["propertyTransform"].as_object().into_iter().flatten() {
        layout.mark(pointer, Mark::Transform(expression.as_str().unwrap_or_default()));
    }
    if schema["handlers"].get("update").is_none() {
        layout.members.iter_mut().for_each(|member| member.create_only = true);
    }
}

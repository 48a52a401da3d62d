//! What a type's values look like, with both spellings of each name and the registry's marks.

use std::sync::{Arc, OnceLock};

use awsmux_lifecycle::shape::Bounds;
use awsmux_protocol::{Json, Object};

use super::tags::TagForm;
use crate::pattern::Pattern;

#[derive(Clone, Default)]
pub(crate) enum Form {
    #[default]
    Any,
    Boolean,
    Integer(Bounds),
    Number(Bounds),
    Text(Arc<TextRules>),
    /// Free-form JSON, given as an object or as its text. Some take other text too, such as YAML.
    Document {
        any_text: bool,
    },
    List {
        item: Box<Form>,
        order: Order,
        length: Bounds,
    },
    Map(Box<Form>),
    Object(Arc<Layout>),
    /// An object inside one of its own layout. The cycle is never freed; a run keeps its types anyway.
    Again(Arc<OnceLock<Arc<Layout>>>),
    /// A map for us, whatever it is for AWS.
    Tags(TagForm),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Matters,
    /// A change by the user counts. Another order in AWS's answer does not, since many schemas forget to say.
    Unstated,
    Free,
}

/// Grounds for warnings only: the catalog's limits are not all AWS's own, and they age.
#[derive(Default)]
pub(crate) struct TextRules {
    pub choices: Vec<String>,
    pub bounds: Bounds,
    pub pattern: Option<Pattern>,
}

#[derive(Clone, Default)]
pub(crate) struct Layout {
    pub name: String,
    pub description: String,
    pub members: Vec<Member>,
}

#[derive(Clone, Default)]
pub(crate) struct Member {
    pub aws: String,
    pub name: String,
    pub description: String,
    pub form: Form,
    pub required: bool,
    pub default: Option<Json>,
    pub read_only: bool,
    pub create_only: bool,
    pub write_only: bool,
    /// Something below it is read-only or create-only.
    pub holds_fixed: bool,
    pub holds_write_only: bool,
    /// The schema's expression for how AWS rewrites the value.
    pub transform: Option<Arc<str>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Mark<'a> {
    ReadOnly,
    CreateOnly,
    WriteOnly,
    Transform(&'a str),
}

impl Layout {
    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// Marks the member at a pointer such as `/properties/Rules/*/Id`. Other uses of the same layouts stay as they are.
    pub(crate) fn mark(&mut self, pointer: &str, mark: Mark) {
        let steps: Vec<_> = steps(pointer).collect();
        self.mark_at(&steps, mark);
    }

    fn mark_at(&mut self, steps: &[&str], mark: Mark) -> Option<()> {
        let (first, rest) = steps.split_first()?;
        let member = self.members.iter_mut().find(|member| member.aws == *first)?;
        if !rest.is_empty() {
            member.form.own_layout()?.mark_at(rest, mark)?;
        }
        match (mark, rest.is_empty()) {
            (Mark::ReadOnly, true) => member.read_only = true,
            (Mark::CreateOnly, true) => member.create_only = true,
            (Mark::WriteOnly, true) => member.write_only = true,
            (Mark::Transform(expression), true) => member.transform = Some(expression.into()),
            (Mark::ReadOnly | Mark::CreateOnly, false) => member.holds_fixed = true,
            (Mark::WriteOnly, false) => member.holds_write_only = true,
            (Mark::Transform(_), false) => {}
        }
        Some(())
    }

    /// The values of the members that `keep` accepts, at any depth, without nulls.
    pub(crate) fn only(&self, values: &Object, keep: fn(&Member) -> bool) -> Object {
        let kept = self.given(values).filter(|(member, _)| keep(member));
        kept.map(|(member, value)| (member.name.clone(), member.form.only(value, keep))).collect()
    }

    pub(crate) fn given<'a>(&'a self, values: &'a Object) -> impl Iterator<Item = (&'a Member, &'a Json)> {
        self.members.iter().filter_map(|member| Some((member, member.of(values)?)))
    }
}

/// The names in a pointer. Schemas often leave out the `*` of a list, so it is left out of all.
pub(crate) fn steps(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.trim_start_matches("/properties/").split('/').filter(|step| *step != "*")
}

impl Member {
    pub(crate) fn of<'a>(&self, values: &'a Object) -> Option<&'a Json> {
        values.get(&self.name).filter(|value| !value.is_null())
    }

    /// No patch may touch it.
    pub(crate) fn is_fixed(&self) -> bool {
        self.read_only || self.create_only
    }

    pub(crate) fn is_tags(&self) -> bool {
        matches!(self.form, Form::Tags(_))
    }

    pub(crate) fn is_input(&self) -> bool {
        !self.read_only
    }
}

impl Form {
    pub(crate) fn layout(&self) -> Option<&Layout> {
        match self {
            Self::Object(layout) => Some(layout),
            Self::Again(layout) => layout.get().map(|layout| &**layout),
            _ => None,
        }
    }

    /// The layout of this object or of these items, no longer shared.
    fn own_layout(&mut self) -> Option<&mut Layout> {
        if let Self::Again(layout) = self {
            *self = Self::Object(layout.get()?.clone());
        }
        match self {
            Self::Object(layout) => Some(Arc::make_mut(layout)),
            Self::List { item, .. } | Self::Map(item) => item.own_layout(),
            _ => None,
        }
    }

    pub(crate) fn only(&self, value: &Json, keep: fn(&Member) -> bool) -> Json {
        match (self, self.layout(), value) {
            (_, Some(layout), Json::Object(values)) => layout.only(values, keep).into(),
            _ => self.map_items(value, |item, value| item.only(value, keep)),
        }
    }

    /// Converts each item of a list or a map. Any other value is copied.
    pub(super) fn map_items(&self, value: &Json, convert: impl Fn(&Form, &Json) -> Json) -> Json {
        match (self, value) {
            (Self::List { item, .. }, Json::Array(items)) => items.iter().map(|value| convert(item, value)).collect(),
            (Self::Map(item), Json::Object(entries)) => {
                let given = entries.iter().filter(|(_, value)| !value.is_null());
                given.map(|(key, value)| (key.clone(), convert(item, value))).collect()
            }
            _ => value.clone(),
        }
    }

    /// The values of the outermost members that `wanted` accepts.
    pub(super) fn find<'a>(&'a self, value: &'a Json, wanted: fn(&Member) -> bool) -> Vec<&'a Json> {
        match (self, self.layout(), value) {
            (_, Some(layout), Json::Object(values)) => layout
                .given(values)
                .flat_map(|(member, value)| if wanted(member) { vec![value] } else { member.form.find(value, wanted) })
                .collect(),
            (Self::List { item, .. }, _, Json::Array(items)) => {
                items.iter().flat_map(|v| item.find(v, wanted)).collect()
            }
            (Self::Map(item), _, Json::Object(entries)) => {
                entries.values().flat_map(|v| item.find(v, wanted)).collect()
            }
            _ => Vec::new(),
        }
    }
}

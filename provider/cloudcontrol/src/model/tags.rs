//! The shapes that AWS gives tags. Users always see `tags`, a map.

use awsmux_protocol::{Json, Object};
use serde_json::json;

use super::form::{Form, Layout, steps};
use crate::names;

pub(crate) const TAGS: &str = "tags";

#[derive(Clone, Copy)]
pub(crate) enum TagForm {
    Map,
    /// A list of objects with these two names.
    Pairs(&'static str, &'static str),
}

const PAIRS: [(&str, &str); 3] = [("Key", "Value"), ("TagKey", "TagValue"), ("key", "value")];

/// Turns the type's tag property into `tags`. Tags that hold more than a key and a value stay as they are.
pub(super) fn adopt(layout: &mut Layout, tagging: &Json) {
    let path: Vec<_> = steps(tagging["tagProperty"].as_str().unwrap_or("Tags")).collect();
    let own = layout.members.iter().position(|member| path == [&member.aws] && !member.read_only);
    let own =
        own.filter(|_| tagging["taggable"] != false).and_then(|at| Some((at, TagForm::of(&layout.members[at].form)?)));
    for (at, member) in layout.members.iter_mut().enumerate() {
        match own {
            Some((own, form)) if own == at => {
                (member.name, member.form, member.required) = (TAGS.into(), Form::Tags(form), false);
                member.create_only |= member.holds_fixed;
                member.write_only |= member.holds_write_only;
                member.description = "Its tags, by key.".into();
            }
            // Any map of this name would be given the default tags.
            _ if member.name == TAGS && (own.is_some() || matches!(member.form, Form::Map(_))) => {
                member.name = names::prefixed(TAGS);
            }
            _ => {}
        }
    }
}

impl TagForm {
    fn of(form: &Form) -> Option<Self> {
        match form {
            Form::Document { .. } => Some(Self::Map),
            Form::Map(value) if matches!(**value, Form::Text(_) | Form::Any) => Some(Self::Map),
            Form::List { item, .. } => {
                let names: Vec<_> = item.layout()?.members.iter().map(|member| member.aws.as_str()).collect();
                PAIRS
                    .into_iter()
                    .find(|(key, value)| names == [*key, *value])
                    .map(|(key, value)| Self::Pairs(key, value))
            }
            _ => None,
        }
    }

    pub(super) fn encode(self, tags: &Object) -> Json {
        let tags = tags.iter().filter(|(_, text)| !text.is_null());
        match self {
            Self::Map => tags.map(|(name, text)| (name.clone(), text.clone())).collect(),
            Self::Pairs(key, value) => tags.map(|(name, text)| json!({key: name, value: text})).collect(),
        }
    }

    /// Takes either shape: where a schema says only "JSON", some services answer with a list.
    pub(super) fn decode(tags: &Json) -> Json {
        let pair = |tag: &Json| {
            PAIRS.iter().find_map(|(key, value)| {
                Some((tag[key].as_str()?.to_owned(), Json::from(tag[value].as_str().unwrap_or_default())))
            })
        };
        match tags {
            Json::Array(tags) => tags.iter().filter_map(pair).collect(),
            other => other.clone(),
        }
    }
}

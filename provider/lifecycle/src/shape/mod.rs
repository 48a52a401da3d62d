//! Describes a type's properties. One shape drives validation, diffs and the Pulumi schema.
//!
//! Shapes are derived from Rust types. Doc comments become descriptions, a `BTreeSet` is a list in
//! which order means nothing, and `#[schemars(extend("mark" = value))]` adds these marks:
//!
//! | Mark | Meaning |
//! |---|---|
//! | `replaces` | a change replaces the resource |
//! | `default` | what leaving it out means; it is filled in before a handler sees the inputs |
//! | `computed` | AWS chooses it when it is left out |
//! | `local` | only the provider uses it, so changing it calls nothing |
//! | `writeOnly` | AWS takes it and never gives it back |
//! | `volatile` | an output that any update may change |
//! | `secret` | always stored as a secret |
//! | `unordered` | a `Vec` in which order means nothing |
//! | `format`, `enum` | what its strings must be; see [`Format`] |

mod compare;
mod derive;
mod formats;
mod policy;
mod reconcile;
mod validate;

use std::sync::Arc;

use awsmux_protocol::Json;
pub use compare::{Change, ChangeKind};
pub use formats::{Format, canonical_cidr, parse_json_text};
pub use policy::Policy;
pub use validate::closest;

#[derive(Clone, Default)]
pub enum Shape {
    #[default]
    Any,
    Boolean,
    Integer(Bounds),
    Number(Bounds),
    Text(Text),
    /// A Session resource, or a string that stands for one.
    Session,
    /// See [`Policy`].
    Policy,
    List {
        item: Box<Shape>,
        ordered: bool,
        length: Bounds,
    },
    Map(Box<Shape>),
    Record(Arc<Record>),
    /// A record inside itself, by name. Only the schema follows it; here any value will do.
    Recursive(String),
}

#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Clone, Default)]
pub struct Text {
    pub format: Option<&'static Format>,
    /// Empty if any text will do.
    pub choices: Vec<String>,
    pub length: Bounds,
}

#[derive(Clone, Default)]
pub struct Record {
    pub name: String,
    pub description: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    pub description: String,
    pub shape: Shape,
    pub required: bool,
    pub default: Option<Json>,
    pub replaces: bool,
    pub computed: bool,
    pub local: bool,
    pub write_only: bool,
    pub volatile: bool,
    pub secret: bool,
    /// An empty value is not the same as none.
    pub counts_when_empty: bool,
}

impl Record {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// This record with the fields of `more` added.
    pub fn and(&self, more: &Record) -> Record {
        Record { fields: [&self.fields[..], &more.fields].concat(), ..self.clone() }
    }
}

/// Whether a value says nothing: AWS answers with these for what was left out.
fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests;

//! Derives from forms the shapes that the lifecycle validates, compares and publishes.

use std::collections::HashMap;
use std::sync::Arc;

use awsmux_lifecycle::shape::{Bounds, Field, Record, Shape, Text};

use super::form::{Form, Layout, Member, Order};

/// Endings of the names of strings that are always stored as secrets.
const SECRET: &[&str] = &["Password", "PrivateKey", "ClientSecret", "SecretAccessKey", "SecretKey", "SecretString"];
/// Longer lists are not spelled out in descriptions.
const FEW_CHOICES: usize = 20;

/// Keeps a layout that is used in many places one record, where some types would have thousands of copies.
#[derive(Default)]
pub(super) struct Shapes(HashMap<*const Layout, Arc<Record>>);

impl Shapes {
    pub(super) fn record(&mut self, layout: &Layout) -> Record {
        let fields = layout.members.iter().map(|member| self.field(member)).collect();
        Record { name: layout.name.clone(), description: layout.description.clone(), fields }
    }

    fn field(&mut self, member: &Member) -> Field {
        let mut description = member.description.clone();
        if let Form::Text(rules) = &member.form
            && (1..=FEW_CHOICES).contains(&rules.choices.len())
        {
            description = format!("{description} Known values: `{}`.", rules.choices.join("`, `")).trim().to_owned();
        }
        let is_policy = matches!(member.form, Form::Document { .. })
            && ["Policy", "PolicyDocument", "PolicyText"].iter().any(|ending| member.aws.ends_with(ending));
        Field {
            name: member.name.clone(),
            description,
            shape: if is_policy { Shape::Policy } else { self.shape(&member.form) },
            required: member.required && !member.read_only,
            replaces: member.create_only && !member.read_only,
            computed: member.read_only,
            write_only: member.write_only && !member.read_only,
            secret: matches!(member.form, Form::Text(_)) && SECRET.iter().any(|ending| member.aws.ends_with(ending)),
            // As in `{"allow": {}}`.
            counts_when_empty: matches!(member.form, Form::Object(_) | Form::Again(_) | Form::Document { .. }),
            ..Field::default()
        }
    }

    fn shape(&mut self, form: &Form) -> Shape {
        match form {
            Form::Any | Form::Document { .. } => Shape::Any,
            Form::Boolean => Shape::Boolean,
            Form::Integer(_) => Shape::Integer(Bounds::default()),
            Form::Number(_) => Shape::Number(Bounds::default()),
            Form::Text(_) => Shape::Text(Text::default()),
            Form::List { item, order, .. } => {
                let item = Box::new(self.shape(item));
                Shape::List { item, ordered: *order != Order::Free, length: Bounds::default() }
            }
            Form::Map(item) => Shape::Map(Box::new(self.shape(item))),
            Form::Tags(_) => Shape::Map(Box::new(Shape::Text(Text::default()))),
            Form::Again(_) => form.layout().map_or(Shape::Any, |layout| Shape::Recursive(layout.name.clone())),
            Form::Object(layout) => {
                let key = Arc::as_ptr(layout);
                let record = self.0.get(&key).cloned().unwrap_or_else(|| Arc::new(self.record(layout)));
                Shape::Record(self.0.entry(key).or_insert(record).clone())
            }
        }
    }
}

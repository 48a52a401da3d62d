//! Seeded values for any form.

use awsmux_protocol::{Json, Object};
use fastrand::Rng;
use serde_json::json;

use crate::model::{Form, Layout, Member};

/// Below this, only what is required is given.
const DEEPEST: usize = 5;

pub(super) struct Values(pub Rng);

impl Values {
    pub(super) fn object(&mut self, layout: &Layout, depth: usize) -> Object {
        // Marked members are what the sweep is about, so they are seldom left out.
        let odds = |m: &Member| {
            if m.create_only || m.write_only || m.holds_fixed || m.holds_write_only {
                0.9
            } else {
                0.6 / (1 + depth) as f32
            }
        };
        let mut values = Object::new();
        for member in layout.members.iter().filter(|member| member.is_input()) {
            if member.required || (depth < DEEPEST && self.0.f32() < odds(member)) {
                values.insert(member.name.clone(), self.value(&member.form, depth + 1));
            }
        }
        values
    }

    pub(super) fn value(&mut self, form: &Form, depth: usize) -> Json {
        let count = if depth > 2 * DEEPEST { 0 } else { self.0.usize(1..=2) };
        match form {
            Form::Boolean => self.0.bool().into(),
            Form::Integer(_) | Form::Number(_) => self.0.u32(1_000_000..).into(),
            Form::Any | Form::Text(_) => self.text().into(),
            Form::Document { .. } => json!({"Mixed_Case/~Key": {"innerKey": self.text()}}),
            Form::Tags(_) => (0..count).map(|_| (self.text(), self.text())).collect(),
            Form::Map(item) => (0..count).map(|_| (self.text(), self.value(item, depth))).collect(),
            Form::List { item, .. } => {
                let mut items: Vec<_> = (0..count).map(|_| self.value(item, depth)).collect();
                items.dedup();
                items.into()
            }
            Form::Object(_) | Form::Again(_) => self.object(form.layout().unwrap(), depth).into(),
        }
    }

    /// With the characters that a JSON pointer escapes.
    fn text(&mut self) -> String {
        format!("Text/~{}", self.0.u32(..))
    }

    /// Changes, adds and removes values, but none that is create-only.
    pub(super) fn vary(&mut self, layout: &Layout, values: &mut Object, depth: usize) {
        for member in layout.members.iter().filter(|member| !member.is_fixed()) {
            match (values.get_mut(&member.name), self.0.u8(..4)) {
                (Some(value), choice) if member.holds_fixed || choice == 0 => {
                    self.vary_inside(&member.form, value, depth + 1)
                }
                (Some(_), 1) if !member.required => drop(values.remove(&member.name)),
                (_, 2) if !member.holds_fixed && depth < 2 => {
                    values.insert(member.name.clone(), self.value(&member.form, depth + 1));
                }
                _ => {}
            }
        }
    }

    fn vary_inside(&mut self, form: &Form, value: &mut Json, depth: usize) {
        match (form, form.layout(), value) {
            (_, Some(layout), Json::Object(values)) => self.vary(layout, values, depth),
            (Form::List { item, .. }, _, Json::Array(items)) => {
                items.iter_mut().for_each(|value| self.vary_inside(item, value, depth));
            }
            (Form::Map(item), _, Json::Object(entries)) => {
                entries.values_mut().for_each(|value| self.vary_inside(item, value, depth));
            }
            (_, _, value) => *value = self.value(form, depth),
        }
    }

    /// Gives the member at AWS's `steps` another value. False if `values` has no such member.
    pub(super) fn change(&mut self, layout: &Layout, values: &mut Object, steps: &[&str]) -> bool {
        let Some(member) = layout.members.iter().find(|member| member.aws == steps[0]) else { return false };
        let Some(mut value) = values.get_mut(&member.name) else { return false };
        let mut form = &member.form;
        if steps.len() == 1 {
            let says_something = |new: &Json| new.as_object().is_none_or(|fields| !fields.is_empty());
            let new = (0..20).map(|_| self.value(form, 1)).find(|new| new != value && says_something(new));
            // Sets are equal whatever their order, and a default is the same as nothing.
            let is_clear = |new: &Json| new.to_string().contains("Text") || !(new.is_array() || new.is_object());
            return new.filter(is_clear).map(|new| *value = new).is_some();
        }
        while let Form::List { item, .. } | Form::Map(item) = form {
            value = match value {
                Json::Array(items) => &mut items[0],
                other => other.as_object_mut().unwrap().values_mut().next().unwrap(),
            };
            form = item;
        }
        form.layout().is_some_and(|layout| self.change(layout, value.as_object_mut().unwrap(), &steps[1..]))
    }
}

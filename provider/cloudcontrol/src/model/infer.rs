//! Makes forms from values alone, for a type whose schema we may lack. Names keep AWS's spelling.

use std::collections::BTreeMap;
use std::sync::Arc;

use awsmux_lifecycle::shape::Bounds;
use awsmux_protocol::{Json, Object, is_unknown};

use super::form::{Form, Layout, Member, Order};

/// A layout that all these objects fit.
pub(crate) fn infer<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Layout {
    let mut samples: BTreeMap<&String, Vec<&Json>> = BTreeMap::new();
    for (name, value) in objects.into_iter().flatten() {
        samples.entry(name).or_default().push(value);
    }
    let member = |(name, samples): (&String, _)| Member {
        aws: name.clone(),
        name: name.clone(),
        form: form(samples),
        ..Member::default()
    };
    Layout { members: samples.into_iter().map(member).collect(), ..Layout::default() }
}

fn form(mut samples: Vec<&Json>) -> Form {
    samples.retain(|value| !value.is_null() && !is_unknown(value));
    if samples.is_empty() || samples.iter().any(|value| value.get("Statement").is_some() && value.get("Name").is_none())
    {
        // A policy is compared as a whole, by its meaning. A named object with a statement is a firewall rule.
        Form::Any
    } else if samples.iter().all(|value| value.is_object()) {
        Form::Object(Arc::new(infer(samples.iter().filter_map(|value| value.as_object()))))
    } else if samples.iter().all(|value| value.is_array()) {
        let item = Box::new(form(samples.iter().filter_map(|value| value.as_array()).flatten().collect()));
        Form::List { item, order: Order::Unstated, length: Bounds::default() }
    } else {
        Form::Any
    }
}

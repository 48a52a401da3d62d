//! Writes the JSON Patch of an update.
//!
//! Cloud Control applies it to the model that it reads, so each operation is chosen to suit `current`. Only what
//! differs between `old` and `new` is touched, and write-only values, which that model lacks, are sent again.

use awsmux_protocol::{Json, Object};
use serde_json::json;

use super::form::{Form, Layout, Member, Order};
use super::respell::by_position;

/// One place in the three documents, all in our spelling.
#[derive(Clone, Copy)]
struct Versions<'a> {
    current: Option<&'a Json>,
    old: Option<&'a Json>,
    new: Option<&'a Json>,
}

impl<'a> Versions<'a> {
    fn at(self, key: &str) -> Self {
        let get = |value: Option<&'a Json>| value?.get(key).filter(|value| !value.is_null());
        Self { current: get(self.current), old: get(self.old), new: get(self.new) }
    }
}

pub(super) fn patch(layout: &Layout, current: Object, old: Object, new: Object) -> Vec<Json> {
    let (current, old, new) = (current.into(), old.into(), new.into());
    let mut patch = Patch(Vec::new());
    patch.members(layout, "", Versions { current: Some(&current), old: Some(&old), new: Some(&new) });
    patch.0
}

struct Patch(Vec<Json>);

fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

impl Patch {
    fn members(&mut self, layout: &Layout, pointer: &str, versions: Versions) {
        for member in layout.members.iter().filter(|member| !member.is_fixed()) {
            let mut versions = versions.at(&member.name);
            if member.write_only && versions.new.is_some() {
                versions.old = None;
            }
            self.value(&member.form, &below(pointer, &member.aws), versions);
        }
    }

    fn value(&mut self, form: &Form, pointer: &str, versions: Versions) {
        let holds = |value: Option<&Json>, mark| value.is_some_and(|value| !form.find(value, mark).is_empty());
        if versions.old == versions.new && !holds(versions.new, |member| member.write_only && !member.is_fixed()) {
            return;
        }
        let holds_fixed = holds(versions.current, Member::is_fixed);
        match (form, form.layout(), versions.current, versions.new) {
            (_, _, None, None) => {}
            // What is create-only here is as it was, though AWS does not show it.
            (_, _, None, Some(new)) => self.put("add", pointer, form, &form.only(new, |member| !member.create_only)),
            (_, Some(layout), Some(Json::Object(_)), Some(Json::Object(_))) => self.members(layout, pointer, versions),
            (_, Some(layout), Some(Json::Object(_)), None) if holds_fixed => self.members(layout, pointer, versions),
            (_, _, Some(_), None) => self.0.push(json!({"op": "remove", "path": pointer})),
            (Form::Map(item), _, Some(Json::Object(current)), Some(Json::Object(new))) => {
                for key in new.keys().chain(current.keys().filter(|key| !new.contains_key(*key))) {
                    self.value(item, &below(pointer, key), versions.at(key));
                }
            }
            // Any other list goes whole, since AWS may read it in another order than we did.
            (Form::List { item, order, .. }, _, Some(Json::Array(current)), Some(Json::Array(new))) if holds_fixed => {
                self.items(item, *order, pointer, (current, new), versions.old != versions.new);
            }
            (_, _, Some(_), Some(new)) => self.put("replace", pointer, form, new),
        }
    }

    fn items(&mut self, item: &Form, order: Order, pointer: &str, (current, new): (&[Json], &[Json]), changed: bool) {
        let fixed = |value| item.find(value, |member| member.create_only && !member.write_only && !member.read_only);
        let is_in_step = current.iter().zip(new).all(|(current, new)| fixed(current) == fixed(new));
        let partners = match order {
            Order::Matters => by_position(current, new),
            Order::Unstated if changed && is_in_step => by_position(current, new),
            _ => item.partners(current, new, |current, new| item.only(current, Member::is_input) == *new),
        };
        for (new, at) in new.iter().zip(&partners) {
            match at.map(|at| (at, &current[at])) {
                Some((at, current)) => {
                    let old = Some(if changed { current } else { new });
                    self.value(
                        item,
                        &format!("{pointer}/{at}"),
                        Versions { current: Some(current), old, new: Some(new) },
                    );
                }
                None if changed => self.put("add", &format!("{pointer}/-"), item, new),
                None => {}
            }
        }
        for at in (0..current.len()).rev().filter(|at| changed && !partners.contains(&Some(*at))) {
            self.0.push(json!({"op": "remove", "path": format!("{pointer}/{at}")}));
        }
    }

    fn put(&mut self, op: &str, pointer: &str, form: &Form, value: &Json) {
        self.0.push(json!({"op": op, "path": pointer, "value": form.encode(value)}));
    }
}

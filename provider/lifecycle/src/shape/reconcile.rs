//! Merges what the user wrote with what AWS reports, and fills in what was left out.

use awsmux_protocol::{Json, Object, Path, unknown};

use super::{Field, Record, Shape, is_blank};

impl Record {
    /// Fills in defaults and drops nulls, so that the values decode into the Rust type.
    pub fn fill_defaults(&self, values: &mut Object) {
        values.retain(|_, value| !value.is_null());
        for field in &self.fields {
            match (values.get_mut(&field.name), &field.default) {
                (Some(value), _) => field.shape.each_record(value, &|record, values| record.fill_defaults(values)),
                (None, Some(default)) => drop(values.insert(field.name.clone(), default.clone())),
                (None, None) => {}
            }
        }
    }

    /// Drops what says nothing, leaving what a user would have written.
    pub fn prune(&self, values: &mut Object) {
        for field in &self.fields {
            let Some(value) = values.get_mut(&field.name) else { continue };
            field.shape.each_record(value, &|record, values| record.prune(values));
            let is_default = field.default.as_ref().map_or(is_blank(value), |default| default == value);
            if value.is_null() || (is_default && !field.required && !field.counts_when_empty) {
                values.remove(&field.name);
            }
        }
    }

    /// Brings `values` up to date with `actual`, keeping the user's spelling of all that means the same.
    pub fn absorb(&self, values: &mut Object, actual: &Object) {
        self.fields.iter().for_each(|field| field.absorb(values, actual));
    }

    /// Adds AWS's choice for each computed property that `values` leaves out.
    pub fn fill_computed(&self, values: &mut Object, actual: &Object) {
        for field in &self.fields {
            match (values.get_mut(&field.name), actual.get(&field.name), &field.shape) {
                (None | Some(Json::Null), Some(value), _) if field.computed => {
                    drop(values.insert(field.name.clone(), value.clone()))
                }
                (Some(Json::Object(values)), Some(Json::Object(actual)), Shape::Record(record)) => {
                    record.fill_computed(values, actual)
                }
                _ => {}
            }
        }
    }

    /// Like [`Self::fill_computed`], before AWS has chosen.
    pub fn fill_unknown(&self, values: &mut Object) {
        for field in &self.fields {
            match (values.get_mut(&field.name), &field.shape) {
                (None | Some(Json::Null), _) if field.computed => drop(values.insert(field.name.clone(), unknown())),
                (Some(Json::Object(values)), Shape::Record(record)) => record.fill_unknown(values),
                _ => {}
            }
        }
    }

    /// Adds the properties that AWS never reports, from what was stored.
    pub fn fill_unreported(&self, actual: &mut Object, stored: &Object) {
        for field in &self.fields {
            let (name, kept) = (&field.name, stored.get(&field.name));
            match (actual.get_mut(name), kept) {
                (_, None) if field.local || field.write_only => drop(actual.remove(name)),
                (_, Some(kept)) if field.local || field.write_only => drop(actual.insert(name.clone(), kept.clone())),
                (Some(value), Some(kept)) => field.shape.fill_unreported(value, kept),
                (None, Some(Json::Object(kept))) => {
                    let Shape::Record(record) = &field.shape else { continue };
                    let mut unreported = Object::new();
                    record.fill_unreported(&mut unreported, kept);
                    actual.extend((!unreported.is_empty()).then(|| (name.clone(), unreported.into())));
                }
                _ => {}
            }
        }
    }
}

impl Field {
    pub(crate) fn absorb(&self, values: &mut Object, actual: &Object) {
        let found = actual.get(&self.name).unwrap_or(&Json::Null);
        if self.changes(found, values.get(&self.name).unwrap_or(&Json::Null), &Path::default()).is_empty() {
            return;
        }
        match (&self.shape, values.get_mut(&self.name), found) {
            (Shape::Record(record), Some(Json::Object(values)), Json::Object(found)) => record.absorb(values, found),
            (_, _, Json::Null) => drop(values.remove(&self.name)),
            _ => drop(values.insert(self.name.clone(), found.clone())),
        }
    }
}

impl Shape {
    fn each_record(&self, value: &mut Json, visit: &dyn Fn(&Record, &mut Object)) {
        match (self, value) {
            (Shape::Record(record), Json::Object(values)) => visit(record, values),
            (Shape::List { item, .. }, Json::Array(items)) => {
                items.iter_mut().for_each(|value| item.each_record(value, visit))
            }
            (Shape::Map(item), Json::Object(entries)) => {
                entries.retain(|_, value| !value.is_null() || matches!(**item, Shape::Any));
                entries.values_mut().for_each(|value| item.each_record(value, visit));
            }
            _ => {}
        }
    }

    fn fill_unreported(&self, actual: &mut Json, stored: &Json) {
        match (self, actual, stored) {
            (Shape::Record(record), Json::Object(actual), Json::Object(stored)) => {
                record.fill_unreported(actual, stored)
            }
            (Shape::Map(item), Json::Object(actual), _) => {
                actual.iter_mut().for_each(|(key, value)| item.fill_unreported(value, &stored[key]));
            }
            (Shape::List { item, ordered: true, .. }, Json::Array(actual), Json::Array(stored)) => {
                actual.iter_mut().zip(stored).for_each(|(value, kept)| item.fill_unreported(value, kept));
            }
            (Shape::List { item, .. }, Json::Array(actual), Json::Array(stored)) => {
                for value in actual {
                    let completed = stored.iter().find_map(|kept| {
                        let mut completed = value.clone();
                        item.fill_unreported(&mut completed, kept);
                        item.same(&completed, kept).then_some(completed)
                    });
                    *value = completed.unwrap_or_else(|| value.take());
                }
            }
            _ => {}
        }
    }
}

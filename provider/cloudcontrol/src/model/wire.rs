//! Converts values between our spelling and AWS's. Keys of maps and documents are never touched.

use awsmux_lifecycle::shape::parse_json_text;
use awsmux_protocol::{Json, Object};

use super::form::{Form, Layout};
use super::tags::TagForm;

impl Layout {
    /// Leaves out what is read-only.
    pub(crate) fn encode(&self, values: &Object) -> Object {
        let inputs = self.given(values).filter(|(member, _)| member.is_input());
        inputs.map(|(member, value)| (member.aws.clone(), member.form.encode(value))).collect()
    }

    /// Leaves out what is newer than the catalog.
    pub(crate) fn decode(&self, model: &Object) -> Object {
        let reported = self.members.iter().filter_map(|member| Some((member, model.get(&member.aws)?)));
        let reported = reported.filter(|(_, value)| !value.is_null());
        reported.map(|(member, value)| (member.name.clone(), member.form.decode(value))).collect()
    }
}

impl Form {
    pub(super) fn encode(&self, value: &Json) -> Json {
        match (self, self.layout(), value) {
            (_, Some(layout), Json::Object(values)) => layout.encode(values).into(),
            (Self::Tags(form), _, Json::Object(tags)) => form.encode(tags),
            (Self::Document { .. }, _, _) => document(value).unwrap_or_else(|| value.clone()),
            _ => self.map_items(value, Self::encode),
        }
    }

    /// Handlers often quote numbers and booleans, which a typed SDK would refuse.
    fn decode(&self, value: &Json) -> Json {
        let unquoted =
            |fits: fn(&Json) -> bool| value.as_str().and_then(|text| parse_json_text(text).ok()).filter(fits);
        match (self, self.layout(), value) {
            (_, Some(layout), Json::Object(model)) => layout.decode(model).into(),
            (Self::Tags(_), _, _) => TagForm::decode(value),
            (Self::Boolean, _, _) => unquoted(Json::is_boolean).unwrap_or_else(|| value.clone()),
            (Self::Integer(_) | Self::Number(_), _, _) => unquoted(Json::is_number).unwrap_or_else(|| value.clone()),
            (Self::Text(_), _, other) if !other.is_string() => other.to_string().into(),
            _ => self.map_items(value, Self::decode),
        }
    }
}

/// A JSON object, from itself or from its text.
pub(super) fn document(value: &Json) -> Option<Json> {
    match value {
        Json::String(text) if text.contains('{') => parse_json_text(text).ok().filter(Json::is_object),
        Json::Object(_) => Some(value.clone()),
        _ => None,
    }
}

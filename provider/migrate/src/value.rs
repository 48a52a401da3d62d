//! Property values as an export writes them. A secret is moved whole and never looked into.

use awsmux_protocol::{Json, Object};

const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

pub fn is_secret(value: &Json) -> bool {
    value[SIGNATURE] == SECRET
}

/// Whether the value stands for a resource, by its `urn` and `id`.
pub fn is_reference(value: &Json) -> bool {
    value[SIGNATURE] == REFERENCE
}

/// Whether `test` holds for the value or for any part of it.
pub fn any_part(value: &Json, test: &impl Fn(&Json) -> bool) -> bool {
    test(value)
        || match value {
            Json::Array(items) => items.iter().any(|item| any_part(item, test)),
            Json::Object(fields) => fields.values().any(|field| any_part(field, test)),
            _ => false,
        }
}

/// What Terraform's code stores for a property that is not set.
pub fn is_zero(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::Bool(flag) => !flag,
        Json::Number(number) => number.as_f64() == Some(0.0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.keys().all(|name| name.starts_with("__")),
    }
}

/// The value with `mask` in place of each secret.
pub fn masked(value: &Json, mask: &str) -> Json {
    match value {
        _ if is_secret(value) => mask.into(),
        Json::Array(items) => items.iter().map(|item| masked(item, mask)).collect(),
        Json::Object(fields) => masked_fields(fields, mask).into(),
        _ => value.clone(),
    }
}

pub fn masked_fields(fields: &Object, mask: &str) -> Object {
    fields.iter().map(|(name, value)| (name.clone(), masked(value, mask))).collect()
}

/// For messages.
pub fn shown(value: &Json) -> String {
    masked(value, "[secret]").to_string()
}

/// A provider's setting, if it is set. SDKs and stack configuration send all but strings as JSON text.
pub fn setting(inputs: &Json, name: &str) -> Option<Json> {
    let parsed = inputs[name].as_str().and_then(|text| serde_json::from_str::<Json>(text).ok());
    let mut value = parsed.filter(|value| !value.is_number()).unwrap_or_else(|| inputs[name].clone());
    if let Json::Object(fields) = &mut value {
        fields.retain(|name, field| !name.starts_with("__") && !field.is_null());
    }
    Some(value).filter(|value| !is_zero(value))
}

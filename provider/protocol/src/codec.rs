//! Converts between [`Properties`] and the protobuf `Struct` that carries them.

use std::collections::BTreeMap;

use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};

use crate::{Json, Object, Path, Properties, unknown};

const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const RESOURCE_REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
const OUTPUT_VALUE: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";

/// The engine has a sentinel for each type of unknown.
const UNKNOWN_SENTINELS: [&str; 7] = [
    crate::UNKNOWN,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
];

/// Up to here a double holds every integer.
const EXACT_INTEGERS: f64 = 9_007_199_254_740_992.0;

impl Properties {
    /// A null property counts as left out, as it does in every Pulumi language.
    pub fn decode(wire: Option<Struct>) -> Self {
        let mut properties = Self::default();
        properties.values = properties.decode_fields(wire.unwrap_or_default(), &Path::default());
        properties.values.retain(|_, value| !value.is_null());
        properties
    }

    pub fn encode(&self) -> Struct {
        self.encode_fields(&self.values, &Path::default())
    }

    fn decode_fields(&mut self, wire: Struct, path: &Path) -> Object {
        let decode = |(key, value): (String, Value)| {
            let value = self.decode_value(value, &path.key(&key));
            (key, value)
        };
        wire.fields.into_iter().map(decode).collect()
    }

    fn decode_value(&mut self, wire: Value, path: &Path) -> Json {
        match wire.kind {
            None | Some(Kind::NullValue(_)) => Json::Null,
            Some(Kind::BoolValue(flag)) => flag.into(),
            Some(Kind::NumberValue(number)) => decode_number(number),
            Some(Kind::StringValue(text)) if UNKNOWN_SENTINELS.contains(&text.as_str()) => unknown(),
            Some(Kind::StringValue(text)) => text.into(),
            Some(Kind::ListValue(list)) => {
                let items = list.values.into_iter().enumerate();
                items.map(|(index, item)| self.decode_value(item, &path.index(index))).collect()
            }
            Some(Kind::StructValue(fields)) => self.decode_struct(fields, path),
        }
    }

    fn decode_struct(&mut self, mut wire: Struct, path: &Path) -> Json {
        match wire.fields.get(SIGNATURE_KEY).and_then(as_text) {
            Some(SECRET) => {
                self.secrets.insert(path.clone());
                self.decode_value(wire.fields.remove("value").unwrap_or_default(), path)
            }
            // A resource stands for its id, which is empty while unknown. A component has only a URN.
            Some(RESOURCE_REFERENCE) => match wire.fields.remove("id").or_else(|| wire.fields.remove("urn")) {
                Some(id) if as_text(&id) != Some("") => self.decode_value(id, path),
                _ => unknown(),
            },
            Some(OUTPUT_VALUE) => {
                if wire.fields.get("secret").is_some_and(|flag| flag.kind == Some(Kind::BoolValue(true))) {
                    self.secrets.insert(path.clone());
                }
                if let Some(Kind::ListValue(urns)) = wire.fields.remove("dependencies").and_then(|urns| urns.kind) {
                    let urns = urns.values.iter().filter_map(as_text).map(str::to_owned);
                    self.dependencies.entry(path.clone()).or_default().extend(urns);
                }
                wire.fields.remove("value").map_or_else(unknown, |value| self.decode_value(value, path))
            }
            _ => self.decode_fields(wire, path).into(),
        }
    }

    fn encode_fields(&self, object: &Object, path: &Path) -> Struct {
        let encode = |(key, value): (&String, &Json)| (key.clone(), self.encode_value(value, &path.key(key)));
        Struct { fields: object.iter().map(encode).collect() }
    }

    fn encode_value(&self, value: &Json, path: &Path) -> Value {
        let plain = Value::from(match value {
            Json::Null => Kind::NullValue(0),
            Json::Bool(flag) => Kind::BoolValue(*flag),
            Json::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
            Json::String(text) => Kind::StringValue(text.clone()),
            Json::Array(items) => {
                let encode = |(index, item)| self.encode_value(item, &path.index(index));
                Kind::ListValue(ListValue { values: items.iter().enumerate().map(encode).collect() })
            }
            Json::Object(fields) => Kind::StructValue(self.encode_fields(fields, path)),
        });
        if !self.secrets.contains(path) {
            return plain;
        }
        BTreeMap::from([(SIGNATURE_KEY.to_owned(), SECRET.into()), ("value".to_owned(), plain)]).into()
    }
}

fn as_text(value: &Value) -> Option<&str> {
    match &value.kind {
        Some(Kind::StringValue(text)) => Some(text),
        _ => None,
    }
}

fn decode_number(number: f64) -> Json {
    if number.fract() == 0.0 && number.abs() <= EXACT_INTEGERS {
        (number as i64).into()
    } else if number.is_finite() {
        number.into()
    } else {
        // JSON would make it null, which reads as "left out". As text it fails validation.
        number.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn decode(wire: Json) -> Properties {
        let wire = Properties::plain(wire.as_object().cloned().unwrap_or_default()).encode();
        Properties::decode(Some(wire))
    }

    fn any_json() -> impl Strategy<Value = Json> {
        let leaf = prop_oneof![
            any::<bool>().prop_map(Json::from),
            any::<i32>().prop_map(Json::from),
            any::<i16>().prop_map(|n| Json::from(f64::from(n) + 0.5)),
            ".{0,8}".prop_map(Json::from),
            Just(unknown()),
        ];
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
                prop::collection::btree_map(".{0,4}", inner, 0..4).prop_map(Json::from_iter),
            ]
        })
    }

    fn paths(value: &Json, path: Path) -> Vec<Path> {
        let below: Vec<_> = match value {
            Json::Array(items) => items.iter().enumerate().flat_map(|(i, v)| paths(v, path.index(i))).collect(),
            Json::Object(fields) => fields.iter().flat_map(|(k, v)| paths(v, path.key(k))).collect(),
            _ => Vec::new(),
        };
        [vec![path], below].concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_and_secrets_survive_the_wire(value in any_json(), every in 1..5usize) {
            let secrets = paths(&value, Path::of("p")).into_iter().rev().step_by(every).collect();
            let sent = Properties { secrets, ..Properties::plain(Object::from_iter([("p".into(), value)])) };
            prop_assert_eq!(Properties::decode(Some(sent.encode())), sent);
        }
    }

    #[test]
    fn a_resource_reference_is_its_id() {
        let reference = |id| json!({"session": {SIGNATURE_KEY: RESOURCE_REFERENCE, "urn": "u", "id": id}});
        assert_eq!(decode(reference("handle")).values["session"], "handle");
        assert_eq!(decode(reference("")).values["session"], unknown());
    }

    #[test]
    fn an_output_value_keeps_its_secrecy_and_dependencies() {
        let decoded = decode(json!({"a": [{SIGNATURE_KEY: OUTPUT_VALUE, "secret": true, "dependencies": ["u"]}]}));
        let path = Path::of("a").index(0);
        assert_eq!(decoded.values["a"], json!([unknown()]));
        assert!(decoded.secrets.contains(&path));
        assert_eq!(decoded.dependencies[&path], ["u"]);
    }

    #[test]
    fn a_number_that_json_lacks_is_not_taken_for_null() {
        assert_eq!(decode_number(f64::NAN), "NaN");
    }
}

//! Builds shapes from the JSON Schema that `schemars` derives for a Rust type.
//!
//! A mistake in a type's marks panics here. Generating the Pulumi schema visits every type, so no
//! such mistake gets past the tests.

use std::sync::Arc;

use awsmux_protocol::{Json, Object};
use schemars::JsonSchema;

use super::{Bounds, Field, Format, Record, Shape, Text, is_blank};

const KEYWORDS: &str = "$ref additionalProperties anyOf computed default description enum format items local maxItems \
    maxLength maximum minItems minLength minimum oneOf properties replaces required secret type uniqueItems unordered \
    volatile writeOnly";

impl Record {
    pub fn of<T: JsonSchema>() -> Self {
        let schema = schemars::schema_for!(T).to_value();
        Definitions(&schema["$defs"]).record(&T::schema_name(), &schema)
    }
}

struct Definitions<'a>(&'a Json);

impl Definitions<'_> {
    fn record(&self, name: &str, schema: &Json) -> Record {
        let required =
            |name: &String| schema["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields = properties.map(|(name, schema)| self.field(name, schema, required(name))).collect();
        Record { name: name.to_owned(), description: description(schema), fields }
    }

    fn field(&self, name: &str, schema: &Json, required: bool) -> Field {
        for key in schema.as_object().into_iter().flat_map(Object::keys) {
            assert!(KEYWORDS.split(' ').any(|known| known == key), "`{name}` has the unknown mark `{key}`");
        }
        let marked = |mark: &str| schema[mark] == true;
        let default = schema.get("default").filter(|value| !is_blank(value) && !value.is_object()).cloned();
        Field {
            name: name.to_owned(),
            description: description(schema),
            shape: self.shape(schema, schema),
            required: required && default.is_none(),
            default,
            replaces: marked("replaces"),
            computed: marked("computed"),
            local: marked("local"),
            write_only: marked("writeOnly"),
            volatile: marked("volatile"),
            secret: marked("secret"),
            counts_when_empty: false,
        }
    }

    /// `marks` is the field's own schema: its format and choices apply to the strings at any depth.
    fn shape(&self, schema: &Json, marks: &Json) -> Shape {
        if let Some(name) = schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/$defs/")) {
            let definition = &self.0[name];
            return match definition.get("properties") {
                Some(_) => Shape::Record(Arc::new(self.record(name, definition))),
                None => self.shape(definition, definition),
            };
        }
        if let Some(optional) = schema["anyOf"].get(0) {
            return self.shape(optional, marks);
        }
        let bounds = |min: &str, max: &str| Bounds { min: schema[min].as_f64(), max: schema[max].as_f64() };
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("boolean") => Shape::Boolean,
            Some("integer") => Shape::Integer(integer_bounds(bounds("minimum", "maximum"), schema)),
            Some("number") => Shape::Number(bounds("minimum", "maximum")),
            Some("array") => Shape::List {
                item: Box::new(self.shape(&schema["items"], marks)),
                ordered: schema["uniqueItems"] != true && schema["unordered"] != true,
                length: bounds("minItems", "maxItems"),
            },
            Some("object") => Shape::Map(Box::new(self.shape(&schema["additionalProperties"], marks))),
            Some("string") if marks["format"] == "session" => Shape::Session,
            Some("string") if schema["format"] == "policy" => Shape::Policy,
            Some("string") => text(marks, bounds("minLength", "maxLength")),
            _ if schema.get("oneOf").is_some() => text(schema, Bounds::default()),
            _ => Shape::Any,
        }
    }
}

fn text(marks: &Json, length: Bounds) -> Shape {
    let format =
        marks["format"].as_str().map(|name| Format::named(name).unwrap_or_else(|| panic!("no format `{name}`")));
    let listed = marks["enum"].as_array().into_iter().flatten();
    let variants = marks["oneOf"].as_array().into_iter().flatten();
    let variants =
        variants.flat_map(|variant| variant["enum"].as_array().into_iter().flatten().chain([&variant["const"]]));
    let choices = listed.chain(variants).filter_map(Json::as_str).map(str::to_owned).collect();
    Shape::Text(Text { format, choices, length })
}

/// Adds the limits of the Rust type, so that a huge number fails in Check and not in decoding.
fn integer_bounds(bounds: Bounds, schema: &Json) -> Bounds {
    let limit = if schema["format"].as_str().is_some_and(|name| name.ends_with("32")) {
        i32::MAX.into()
    } else {
        2f64.powi(53)
    };
    Bounds { min: bounds.min.or(Some(-limit)), max: bounds.max.or(Some(limit)) }
}

/// Joins the lines of a doc comment, keeping its paragraphs.
fn description(schema: &Json) -> String {
    let paragraphs = schema["description"].as_str().unwrap_or_default().split("\n\n");
    paragraphs.map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n")
}

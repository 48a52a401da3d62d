//! Writes the Pulumi schema from the registry's shapes.

use awsmux_protocol::{Json, Object};
use serde_json::json;

use crate::concurrency::ConcurrencyInput;
use crate::kind::Kind;
use crate::place::PlaceInputs;
use crate::shape::{Field, Record, Shape};
use crate::{Descriptor, Registry, Result, VERSION, config, gate, session};

const INDEX: &str = "index";

impl Registry {
    /// The registered types, and the catalog's types of these `services`, or of `all`.
    pub fn schema(&self, services: &[&str]) -> Result<Json> {
        let mut types = Types::default();
        let config = types.object(INDEX, &config::SHAPE)["properties"].take();
        // Defined here first, so that every module refers to this one.
        types.object(INDEX, &Record::of::<ConcurrencyInput>());
        let mut resources: Object = self
            .kinds()
            .map(|kind| {
                (kind.descriptor().token.clone(), types.resource(kind.descriptor(), kind.inputs(), &kind.outputs()))
            })
            .collect();
        for descriptor in self.components() {
            let mut component = types.resource(&descriptor, &descriptor.inputs, &descriptor.outputs);
            component["isComponent"] = true.into();
            component.as_object_mut().map(|component| component.remove("stateInputs"));
            resources.insert(descriptor.token, component);
        }
        let functions: Object =
            self.functions().map(|f| (f.descriptor.token.clone(), types.function(&f.descriptor))).collect();
        types.cataloged = true;
        for kind in self.cataloged.of_services(services)? {
            let resource = types.resource(kind.descriptor(), kind.inputs(), &kind.outputs());
            resources.insert(kind.descriptor().token.clone(), resource);
        }
        let mut schema = json!({
            "name": "awsmux",
            "displayName": "awsmux",
            "version": VERSION,
            "description": "AWS for many accounts and regions, from one small provider process.",
            "keywords": ["pulumi", "aws", "category/cloud", "kind/native"],
            "license": "Apache-2.0",
            "config": {"variables": config},
            "provider": {
                "description": "One provider serves every account and region of a stack.",
                "inputProperties": config,
            },
            "functions": functions,
            "language": {
                "go": {"importBasePath": "awsmux/sdk/go/awsmux", "respectSchemaVersion": true, "generateResourceContainerTypes": true},
                "nodejs": {"packageName": "pulumi-awsmux", "respectSchemaVersion": true},
                "python": {
                    "packageName": "pulumi_awsmux",
                    "pyproject": {"enabled": true},
                    "respectSchemaVersion": true,
                    "inputTypes": "classes-and-dicts",
                },
            },
        });
        // Moved in, since `json!` would copy them.
        (schema["resources"], schema["types"]) = (resources.into(), types.defined.into());
        Ok(schema)
    }
}

/// The named object types, collected while properties are written.
#[derive(Default)]
struct Types {
    defined: Object,
    /// The resources are a catalog's. Their nested types have unique names, but marks that differ from use to use.
    cataloged: bool,
}

fn module_of(descriptor: &Descriptor) -> &str {
    descriptor.token.split(':').nth(1).unwrap_or(INDEX)
}

impl Types {
    fn resource(&mut self, descriptor: &Descriptor, inputs: &Record, outputs: &Record) -> Json {
        let module = module_of(descriptor);
        let mut inputs = self.object(module, inputs);
        let mut resource = self.object(module, outputs);
        resource["description"] = descriptor.inputs.description.as_str().into();
        resource["inputProperties"] = inputs["properties"].take();
        if let Some(required) = inputs.get_mut("required") {
            resource["requiredInputs"] = required.take();
        }
        // What the SDKs' `get` takes beside the id.
        if ![session::TOKEN, gate::TOKEN].contains(&descriptor.token.as_str()) {
            resource["stateInputs"] = self.object(module, &Record::of::<PlaceInputs>());
        }
        resource
    }

    fn function(&mut self, descriptor: &Descriptor) -> Json {
        let module = module_of(descriptor);
        json!({
            "description": descriptor.inputs.description,
            "inputs": self.object(module, &descriptor.inputs),
            "outputs": self.object(module, &descriptor.outputs),
        })
    }

    fn object(&mut self, module: &str, record: &Record) -> Json {
        let shown = record.fields.iter().filter(|field| !field.name.starts_with("__"));
        let mut object = json!({"type": "object"});
        object["properties"] = shown.map(|field| (field.name.clone(), self.property(module, field))).collect();
        let required: Vec<_> =
            record.fields.iter().filter(|field| field.required).map(|field| field.name.as_str()).collect();
        if !required.is_empty() {
            object["required"] = required.into();
        }
        object
    }

    /// Defaults are described, not declared: the SDKs would write them into programs' inputs.
    fn property(&mut self, module: &str, field: &Field) -> Json {
        let mut property = self.reference(module, &field.shape);
        let mut description = field.description.clone();
        if let Shape::Text(text) = &field.shape
            && !text.choices.is_empty()
        {
            description += &format!(" One of `{}`.", text.choices.join("`, `"));
        }
        match &field.default {
            Some(Json::String(default)) => description += &format!(" Defaults to `{default}`."),
            Some(default) => description += &format!(" Defaults to `{default}`."),
            None => {}
        }
        property["description"] = description.into();
        for (mark, applies) in [("secret", field.secret), ("willReplaceOnChanges", field.replaces)] {
            if applies {
                property[mark] = true.into();
            }
        }
        property
    }

    fn reference(&mut self, module: &str, shape: &Shape) -> Json {
        match shape {
            Shape::Any => json!({"$ref": "pulumi.json#/Any"}),
            Shape::Boolean => json!({"type": "boolean"}),
            Shape::Integer(_) => json!({"type": "integer"}),
            Shape::Number(_) => json!({"type": "number"}),
            Shape::Text(_) => json!({"type": "string"}),
            Shape::Session => {
                json!({"oneOf": [{"type": "string"}, {"$ref": format!("#/resources/{}", session::TOKEN)}]})
            }
            // As an output, a union of text and object makes the Python SDK refuse objects.
            Shape::Policy => self.reference(module, &Shape::Any),
            Shape::List { item, .. } => json!({"type": "array", "items": self.reference(module, item)}),
            Shape::Map(item) => json!({"type": "object", "additionalProperties": self.reference(module, item)}),
            Shape::Recursive(name) => json!({"$ref": format!("#/types/awsmux:{module}:{name}")}),
            Shape::Record(record) => json!({"$ref": format!("#/types/{}", self.define(module, record))}),
        }
    }

    fn define(&mut self, module: &str, record: &Record) -> String {
        let (shared, own) = (format!("awsmux:{INDEX}:{}", record.name), format!("awsmux:{module}:{}", record.name));
        if self.cataloged && self.defined.contains_key(&own) {
            return own;
        }
        let mut object = self.object(module, record);
        if !record.description.is_empty() {
            object["description"] = record.description.as_str().into();
        }
        // What the configuration or the root module has defined is shared by all modules.
        let token = if self.defined.get(&shared) == Some(&object) { shared } else { own };
        if self.cataloged && !self.defined.contains_key(&token) {
            for property in object["properties"].as_object_mut().into_iter().flat_map(Object::values_mut) {
                property.as_object_mut().map(|property| property.remove("willReplaceOnChanges"));
            }
        }
        let defined = self.defined.entry(&token).or_insert_with(|| object.clone());
        assert!(self.cataloged || *defined == object, "two different types are named {token}");
        token
    }
}

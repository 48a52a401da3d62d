//! Writes the Pulumi schema from the registry's shapes.

use awsmux_protocol::{Json, Object};
use serde_json::json;

use crate::concurrency::ConcurrencyInput;
use crate::place::PlaceInputs;
use crate::shape::{Field, Record, Shape};
use crate::{Descriptor, Registry, VERSION, config, gate, session};

const INDEX: &str = "index";

impl Registry {
    pub fn schema(&self) -> Json {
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
        json!({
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
            "resources": resources,
            "functions": functions,
            "types": types.0,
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
        })
    }
}

/// The named object types, collected while properties are written.
#[derive(Default)]
struct Types(Object);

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
        let properties: Object =
            record.fields.iter().map(|field| (field.name.clone(), self.property(module, field))).collect();
        let mut object = json!({"type": "object", "properties": properties});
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
            Shape::Record(record) => json!({"$ref": format!("#/types/{}", self.define(module, record))}),
        }
    }

    fn define(&mut self, module: &str, record: &Record) -> String {
        let mut object = self.object(module, record);
        if !record.description.is_empty() {
            object["description"] = record.description.as_str().into();
        }
        // What the configuration or the root module has defined is shared by all modules.
        let shared = format!("awsmux:{INDEX}:{}", record.name);
        let token =
            if self.0.get(&shared) == Some(&object) { shared } else { format!("awsmux:{module}:{}", record.name) };
        let defined = self.0.entry(&token).or_insert_with(|| object.clone());
        assert!(*defined == object, "two different types are named {token}");
        token
    }
}

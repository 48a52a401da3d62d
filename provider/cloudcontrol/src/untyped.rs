//! `awsmux:cc:Resource`: an object of any type, with its properties as AWS spells them.

use async_trait::async_trait;
use awsmux_lifecycle::shape::{Change, Field, Record};
use awsmux_lifecycle::{Cx, Descriptor, Error, Handler, ObjectName, Observed, Occupant, Problems, Result, Traits};
use awsmux_protocol::{Json, Object, Path, is_unknown};
use schemars::JsonSchema;

use crate::api::Api;
use crate::catalog::{Entry, texts};
use crate::model::{CHOSEN, Chosen, Mark, Model, infer, mark_from};
use crate::twins;
use crate::typed::USUAL_MINUTES;

pub(crate) const TOKEN: &str = "awsmux:cc:Resource";
const TYPE_NAME: &str = "typeName";
const PROPERTIES: &str = "properties";
const MARKS: [(&str, Mark); 2] = [("createOnlyProperties", Mark::CreateOnly), ("writeOnlyProperties", Mark::WriteOnly)];

/// An object of any type that Cloud Control manages, also one that is newer than this release or private. It gets no
/// generated name and no default tags. Its id is `<typeName>|<identifier>`.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the inputs")]
struct Inputs {
    /// The type's name in the CloudFormation registry, such as `AWS::SQS::Queue`.
    #[schemars(extend("replaces" = true))]
    type_name: String,
    /// The properties, spelled as in a CloudFormation template.
    properties: Object,
    /// Properties whose change replaces the object, as pointers such as `/properties/QueueName`. Those of a type in
    /// this release's catalog are known already.
    #[schemars(extend("local" = true))]
    create_only_properties: Option<Vec<String>>,
    /// Properties that AWS never gives back, as pointers. Those of a type in this release's catalog are known already.
    #[schemars(extend("local" = true))]
    write_only_properties: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the outputs")]
struct Outputs {
    /// Cloud Control's identifier of the object.
    identifier: String,
    /// All the properties that AWS reports, with the read-only ones.
    #[schemars(extend("volatile" = true))]
    attributes: Object,
}

pub(crate) struct Untyped(Descriptor);

impl Default for Untyped {
    fn default() -> Self {
        let mut outputs = Record::of::<Outputs>();
        outputs.fields.push(Field { name: CHOSEN.into(), ..Field::default() });
        let traits = Traits::REGIONAL.timing_out_after(USUAL_MINUTES);
        Self(Descriptor { token: TOKEN.into(), inputs: Record::of::<Inputs>(), outputs, traits })
    }
}

pub(crate) fn id(type_name: &str, identifier: &str) -> String {
    format!("{type_name}|{identifier}")
}

fn split<'a>(cx: &'a Cx, id: &'a str) -> Result<(Api<'a>, &'a str)> {
    let parts = id.split_once('|').filter(|(type_name, _)| is_type_name(type_name));
    let advice = || format!("the id {id:?} is not <typeName>|<identifier>, as AWS::Logs::LogGroup|audit is");
    parts.map(|(type_name, identifier)| (Api { cx, type_name }, identifier)).ok_or_else(|| Error::refused(advice()))
}

fn is_type_name(text: &str) -> bool {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric());
    text.split("::").count() == 3 && text.split("::").all(is_word)
}

fn type_name(values: &Object) -> &str {
    values.get(TYPE_NAME).and_then(Json::as_str).unwrap_or_default()
}

fn properties(values: &Object) -> Object {
    values.get(PROPERTIES).and_then(Json::as_object).cloned().unwrap_or_default()
}

/// A model that fits these `samples`, with the marks that the catalog and the `inputs` give.
fn model_of(type_name: &str, inputs: &Object, samples: &[&Object]) -> Model {
    let mut layout = infer(samples.iter().copied());
    if let Some(entry) = Entry::find(type_name) {
        mark_from(&entry.schema(), &mut layout);
    }
    for (list, mark) in MARKS {
        inputs.get(list).into_iter().flat_map(texts).for_each(|pointer| layout.mark(pointer, mark));
    }
    Model::new(layout)
}

fn identifier_of(inputs: &Object) -> Option<String> {
    let schema = Entry::find(type_name(inputs))?.schema();
    let (pointers, properties): (Vec<_>, _) =
        (texts(&schema["primaryIdentifier"]).map(str::to_owned).collect(), properties(inputs));
    model_of(type_name(inputs), inputs, &[&properties]).identifier(&pointers, &properties)
}

fn observe(type_name: &str, identifier: &str, found: Object, stored: Option<&Object>) -> Observed {
    let (nothing, written) = (Object::new(), stored.map(properties).unwrap_or_default());
    let model = model_of(type_name, stored.unwrap_or(&nothing), &[&found, &written]);
    let mut seen = model.observe(&found, stored.map(|stored| (&written, Chosen::of(stored))));
    let chosen = Json::from(seen.chosen);
    // AWS's choices are in `attributes`, so `properties` need not hold them.
    seen.inputs.retain(|name, _| !texts(&chosen).any(|chosen| chosen == name));
    let mut inputs = Object::from_iter([
        (TYPE_NAME.into(), type_name.into()),
        (PROPERTIES.into(), model.inputs(&seen.inputs).into()),
    ]);
    let mut outputs =
        Object::from_iter([("identifier".into(), identifier.into()), ("attributes".into(), found.into())]);
    if Chosen(&chosen).is_imported() {
        inputs.insert(CHOSEN.into(), chosen.clone());
        outputs.insert(CHOSEN.into(), chosen);
    }
    Observed { inputs, outputs }
}

#[async_trait]
impl Handler for Untyped {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn validate(&self, inputs: &Object, problems: &mut Problems) {
        let name = type_name(inputs);
        problems.add_if(!is_type_name(name), TYPE_NAME, "not a type's name, such as AWS::SQS::Queue");
        if let Some(entry) = Entry::find(name).filter(|entry| entry.type_name() != name) {
            problems.add(Path::of(TYPE_NAME), format!("AWS spells it {}", entry.type_name()));
        }
        for (list, _) in MARKS {
            let is_wrong = inputs.get(list).into_iter().flat_map(texts).any(|text| !text.starts_with("/properties/"));
            problems.add_if(is_wrong, list, "each must be a pointer such as /properties/QueueName");
        }
    }

    fn caveat(&self, inputs: &Object, region: &str) -> Option<String> {
        Entry::find(type_name(inputs))?.caveat(region)
    }

    fn normalize(&self, inputs: &Object) -> Object {
        let mut inputs = inputs.clone();
        inputs.remove(CHOSEN);
        inputs
    }

    fn changes(&self, actual: &Object, wanted: &Object) -> Vec<Change> {
        let mut changes = self.0.inputs.changes(actual, wanted);
        if type_name(actual) != type_name(wanted) || wanted.get(PROPERTIES).is_some_and(is_unknown) {
            return changes;
        }
        changes.retain(|change| change.path.root() != PROPERTIES);
        let (old, new) = (properties(actual), properties(wanted));
        for change in model_of(type_name(wanted), wanted, &[&old, &new]).changes(&old, Chosen::of(actual), &new) {
            let path = change.path.segments().iter().fold(Path::of(PROPERTIES), |path, step| path.with(step.clone()));
            changes.push(Change { path, ..change });
        }
        changes
    }

    fn id_of(&self, inputs: &Object) -> Option<String> {
        Some(id(type_name(inputs), &identifier_of(inputs)?))
    }

    fn object_name(&self, id: &str) -> ObjectName<'_> {
        let (type_name, identifier) = id.split_once('|').unwrap_or((id, ""));
        twins::object_name(type_name, identifier)
    }

    async fn occupant(&self, cx: &Cx, inputs: &Object) -> Result<Option<Occupant>> {
        let Some(id) = self.id_of(inputs) else { return Ok(None) };
        let (api, identifier) = split(cx, &id)?;
        Ok(api.is_there(identifier).await?.then(|| Occupant::new(&id)))
    }

    async fn create(&self, cx: &Cx, inputs: &Object) -> Result<String> {
        let (type_name, mut model) = (type_name(inputs), properties(inputs));
        model.retain(|_, value| !value.is_null());
        let identifier = Api { cx, type_name }.create(model, |identifier| id(type_name, identifier)).await?;
        Ok(id(type_name, &identifier))
    }

    async fn read(&self, cx: &Cx, id: &str, stored: Option<&Object>) -> Result<Option<Observed>> {
        let (api, identifier) = split(cx, id)?;
        Ok(api.get(identifier).await?.map(|found| observe(api.type_name, identifier, found, stored)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Object, new: &Object) -> Result<()> {
        let ((api, identifier), before, after) = (split(cx, id)?, properties(old), properties(new));
        let patch = |found: &Object| {
            let model = model_of(api.type_name, new, &[found, &before, &after]);
            model.patch(found, (&before, Chosen::of(old)), &after, |_| false)
        };
        let advice = "AWS cannot make this change in place. To replace the resource, name the property in \
                      `createOnlyProperties` or in `replaceOnChanges`.";
        api.update(identifier, patch, || advice.into()).await
    }

    async fn settle(&self, cx: &Cx, id: &str) -> Result<()> {
        let (api, identifier) = split(cx, id)?;
        api.settle(identifier).await
    }

    async fn delete(&self, cx: &Cx, id: &str, _: Option<&Object>) -> Result<()> {
        let (api, identifier) = split(cx, id)?;
        api.delete(identifier).await
    }
}

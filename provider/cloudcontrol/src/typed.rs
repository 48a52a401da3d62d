//! A type of the catalog as a resource, such as `awsmux:cc/sqs:Queue`.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use awsmux_lifecycle::shape::{Change, Field, Record};
use awsmux_lifecycle::{Cx, Descriptor, Handler, ObjectName, Observed, Occupant, Problems, Result, Traits};
use awsmux_protocol::{Json, Object, Path, is_unknown};

use crate::api::Api;
use crate::autoname::{autoname, name_member};
use crate::catalog::{Entry, is_global, texts};
use crate::model::{CHOSEN, Chosen, Model, Seen, steps};
use crate::{names, twins};

/// The registry's limit for a handler that states none.
pub(crate) const USUAL_MINUTES: u64 = 120;
/// Parts of the names of outputs that an update may change.
const VOLATILE: &[&str] = &["etag", "latest", "modified", "revision", "state", "status", "update", "version"];

pub(crate) struct Typed {
    entry: Entry,
    descriptor: Descriptor,
    pub model: Model,
    /// Pointers to the parts of the identifier.
    identifier: Vec<String>,
    /// The properties in which AWS allows only some changes.
    conditional: Vec<String>,
}

impl Typed {
    pub(crate) fn new(entry: Entry) -> Self {
        let schema = entry.schema();
        let model = Model::of(entry, &schema);
        let handlers = schema["handlers"].as_object().into_iter().flat_map(Object::values);
        let minutes = handlers.filter_map(|handler| handler["timeoutInMinutes"].as_u64()).fold(USUAL_MINUTES, u64::max);
        let traits = Traits {
            global: is_global(entry.type_name()),
            autoname: autoname(entry, &model.layout),
            delete_first: schema["replacementStrategy"] == "delete_then_create",
            timeout: Duration::from_secs(minutes * 60),
            ..Traits::REGIONAL
        };
        let identifier = texts(&schema["primaryIdentifier"]).map(str::to_owned).collect();
        let roots: Vec<_> = texts(&schema["conditionalCreateOnlyProperties"]).filter_map(|p| steps(p).next()).collect();
        let conditional = model.layout.members.iter().filter(|member| roots.contains(&member.aws.as_str()));
        let conditional = conditional.map(|member| member.name.clone()).collect();
        Self { entry, descriptor: describe(entry, &model, traits), model, identifier, conditional }
    }

    fn api<'a>(&self, cx: &'a Cx) -> Api<'a> {
        Api { cx, type_name: self.entry.type_name() }
    }

    fn how_to_replace(&self, old: &Object, new: &Object) -> String {
        let changed: BTreeSet<_> = self.changes(old, new).iter().map(|change| change.path.root().to_owned()).collect();
        let any_conditional = changed.iter().any(|name| self.conditional.contains(name));
        let suspects = changed.into_iter().filter(|name| !any_conditional || self.conditional.contains(name));
        let names = Vec::from_iter(suspects).join("` or `");
        format!("AWS cannot make this change in place. To replace the resource, name `{names}` in `replaceOnChanges`.")
    }

    pub(crate) fn observe(&self, model: &Object, stored: Option<&Object>) -> Observed {
        let Seen { mut inputs, mut outputs, chosen } = self.model.observe(model, stored.map(|s| (s, Chosen::of(s))));
        if !chosen.is_empty() {
            // The lifecycle compares these inputs in place of the outputs when it finishes a failed write.
            inputs.insert(CHOSEN.into(), chosen.clone().into());
            outputs.insert(CHOSEN.into(), chosen.into());
        }
        Observed { inputs, outputs }
    }
}

fn describe(entry: Entry, model: &Model, traits: Traits) -> Descriptor {
    let description = format!("{}\n\nManages `{}` through Cloud Control.", model.record.description, entry.type_name());
    let mut inputs = Record { description: description.trim().into(), ..Record::default() };
    let mut outputs = Record { fields: vec![Field { name: CHOSEN.into(), ..Field::default() }], ..Record::default() };
    for (member, mut field) in model.layout.members.iter().zip(model.record.fields.iter().cloned()) {
        if member.read_only {
            // Parts of the identifier are marked create-only.
            field.volatile =
                !member.create_only && VOLATILE.iter().any(|part| field.name.to_lowercase().contains(part));
            outputs.fields.push(Field { required: true, computed: false, ..field });
            continue;
        }
        let is_autonamed = traits.autoname.as_ref().is_some_and(|autoname| autoname.property == field.name);
        if is_autonamed {
            field.required = false;
            field.description += "\n\nIf it is left out, it is made from the resource's name.";
        }
        field.computed = !(field.required || field.write_only || is_autonamed || member.is_tags());
        inputs.fields.push(field);
    }
    Descriptor { token: names::token(entry.type_name()), inputs, outputs, traits }
}

#[async_trait]
impl Handler for Typed {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn validate(&self, inputs: &Object, problems: &mut Problems) {
        self.model.layout.review(inputs, &Path::default(), problems);
    }

    fn caveat(&self, _: &Object, region: &str) -> Option<String> {
        self.entry.caveat(region)
    }

    fn normalize(&self, inputs: &Object) -> Object {
        self.model.inputs(inputs)
    }

    fn changes(&self, actual: &Object, wanted: &Object) -> Vec<Change> {
        self.model.changes(actual, Chosen::of(actual), wanted)
    }

    fn id_of(&self, inputs: &Object) -> Option<String> {
        self.model.identifier(&self.identifier, inputs)
    }

    /// A name that cannot change is nearly always unique, also where the identifier is an ARN or a URL.
    fn collides_with(&self, new: &Object, old: &Object) -> bool {
        let name = name_member(self.entry, &self.model.layout).filter(|member| member.create_only);
        let is_kept = |name: &Json, old: Option<&Json>| is_unknown(name) || Some(name) == old;
        self.id_of(new).is_none() && name.is_some_and(|m| m.of(new).is_some_and(|name| is_kept(name, m.of(old))))
    }

    fn object_name(&self, id: &str) -> ObjectName<'_> {
        twins::object_name(self.entry.type_name(), id)
    }

    async fn occupant(&self, cx: &Cx, inputs: &Object) -> Result<Option<Occupant>> {
        let Some(id) = self.id_of(inputs) else { return Ok(None) };
        Ok(self.api(cx).is_there(&id).await?.then(|| Occupant::new(id)))
    }

    async fn create(&self, cx: &Cx, inputs: &Object) -> Result<String> {
        self.api(cx).create(self.model.desired_state(inputs), str::to_owned).await
    }

    async fn read(&self, cx: &Cx, id: &str, stored: Option<&Object>) -> Result<Option<Observed>> {
        Ok(self.api(cx).get(id).await?.map(|model| self.observe(&model, stored)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Object, new: &Object) -> Result<()> {
        let patch = |model: &Object| self.model.patch(model, (old, Chosen::of(old)), new, |key| cx.ignores_tag(key));
        self.api(cx).update(id, patch, || self.how_to_replace(old, new)).await
    }

    async fn settle(&self, cx: &Cx, id: &str) -> Result<()> {
        self.api(cx).settle(id).await
    }

    async fn delete(&self, cx: &Cx, id: &str, _: Option<&Object>) -> Result<()> {
        self.api(cx).delete(id).await
    }
}

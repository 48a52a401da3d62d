//! The trait that a resource's file implements.

use std::marker::PhantomData;

use async_trait::async_trait;
use awsmux_protocol::{Json, Object, Path};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::shape::{Change, Record};
use crate::{Cx, Descriptor, Error, Handler, ObjectName, Observed, Occupant, Problems, Result, Traits};

#[derive(Serialize, JsonSchema)]
pub struct NoOutputs {}

/// An object as AWS has it, or `None` if the service says that it does not exist.
pub type Found<R> = Option<(R, <R as Resource>::Outputs)>;

/// One type of AWS object. The implementing struct is its inputs; see [`crate::shape`] for their marks.
///
/// A `tags` input of type [`crate::Tags`] arrives with default tags merged in and ignored tags left out.
pub trait Resource: Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TOKEN: &'static str;
    const TRAITS: Traits = Traits::REGIONAL;
    /// The outputs that are not inputs too. They are read back after each create and update.
    type Outputs: Serialize + JsonSchema + Send;

    /// Checks rules that span properties. Each property has been checked against its own marks.
    fn validate(&self, _problems: &mut Problems) {}

    /// Rewrites the inputs so that those which mean the same to AWS compare equal.
    fn normalize(&mut self) {}

    /// Properties that are not marked `replaces` but cannot go from `old`'s value to this one in place.
    fn replaced_by(&self, _old: &Self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The id, if the inputs decide it. Two objects with one id collide, so the old one is deleted first.
    fn id(&self) -> Option<String> {
        None
    }

    /// As much of the id as tells one object from another. The delete guard matches it with Cloud Control's identifier.
    fn distinguishing_part(id: &str) -> &str {
        id
    }

    /// Whether this object and `old` cannot exist together though their ids differ, so that `old` is deleted first.
    fn collides_with(&self, _old: &Self) -> bool {
        false
    }

    /// What `create` would overwrite or collide with. By default, an object that has our [`Self::id`].
    fn occupant(&self, cx: &Cx) -> impl Future<Output = Result<Option<Occupant>>> + Send {
        async move {
            let Some(id) = self.id() else { return Ok(None) };
            Ok(Self::read(cx, &id, Some(self)).await?.map(|_| Occupant::new(id)))
        }
    }

    /// Creates the object and returns its id. If more calls follow the first, tell [`Cx::created`] at once.
    fn create(&self, cx: &Cx) -> impl Future<Output = Result<String>> + Send;

    /// Reads the object. `stored` is what the state holds; an import has none.
    fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> impl Future<Output = Result<Found<Self>>> + Send;

    /// Makes the object match these inputs. After a failure, `old` has been read anew from AWS.
    fn update(&self, cx: &Cx, id: &str, old: &Self) -> impl Future<Output = Result<()>> + Send;

    /// Deletes the object, and succeeds if it is gone already. In a fan-out, `self` is the default value.
    fn delete(&self, cx: &Cx, id: &str) -> impl Future<Output = Result<()>> + Send;
}

pub(crate) fn decode<T: DeserializeOwned>(record: &Record, values: &Object) -> Result<T> {
    let mut values = values.clone();
    record.fill_defaults(&mut values);
    // serde's own message would repeat the value, which may be secret.
    serde_path_to_error::deserialize(Json::Object(values))
        .map_err(|error| Error::refused(format!("`{}` is missing or has a value of the wrong type", error.path())))
}

pub(crate) fn encode(value: &impl Serialize) -> Object {
    match serde_json::to_value(value) {
        Ok(Json::Object(mut values)) => {
            values.retain(|_, value| !value.is_null());
            values
        }
        _ => Object::new(),
    }
}

pub(crate) struct Typed<R> {
    descriptor: Descriptor,
    resource: PhantomData<fn() -> R>,
}

impl<R: Resource> Typed<R> {
    pub(crate) fn new() -> Self {
        let (inputs, outputs) = (Record::of::<R>(), Record::of::<R::Outputs>());
        Self {
            descriptor: Descriptor { token: R::TOKEN.into(), inputs, outputs, traits: R::TRAITS },
            resource: PhantomData,
        }
    }

    /// Fails in a preview if something other than a string is unknown.
    fn decode(&self, values: &Object) -> Result<R> {
        decode(&self.descriptor.inputs, values)
    }

    /// What does not decode yet, such as an unknown list, has no part in an object's identity.
    fn decode_known(&self, inputs: &Object) -> Option<R> {
        let known = || {
            inputs.iter().filter(|(_, value)| !awsmux_protocol::has_unknown(value)).map(|(k, v)| (k.clone(), v.clone()))
        };
        let fallback = || self.decode(&encode(&R::default()).into_iter().chain(known()).collect());
        self.decode(inputs).or_else(|_| fallback()).ok()
    }
}

#[async_trait]
impl<R: Resource> Handler for Typed<R> {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn validate(&self, inputs: &Object, problems: &mut Problems) {
        if let Ok(resource) = self.decode(inputs) {
            resource.validate(problems);
        }
    }

    fn normalize(&self, inputs: &Object) -> Object {
        let Ok(mut resource) = self.decode(inputs) else { return inputs.clone() };
        resource.normalize();
        encode(&resource)
    }

    fn changes(&self, actual: &Object, wanted: &Object) -> Vec<Change> {
        let mut changes = self.descriptor.inputs.changes(&self.normalize(actual), &self.normalize(wanted));
        if let (Ok(old), Ok(new)) = (self.decode(actual), self.decode(wanted)) {
            for property in new.replaced_by(&old) {
                let affected = changes.iter_mut().filter(|change| change.path.starts_with(&Path::of(property)));
                affected.for_each(|change| change.replaces = true);
            }
        }
        changes
    }

    fn id_of(&self, inputs: &Object) -> Option<String> {
        self.decode_known(inputs)?.id()
    }

    fn object_name(&self, id: &str) -> ObjectName<'_> {
        ObjectName { token: R::TOKEN, id: R::distinguishing_part(id).to_owned(), global: self.descriptor.traits.global }
    }

    fn collides_with(&self, new: &Object, old: &Object) -> bool {
        self.decode_known(new).zip(self.decode_known(old)).is_some_and(|(new, old)| new.collides_with(&old))
    }

    async fn occupant(&self, cx: &Cx, inputs: &Object) -> Result<Option<Occupant>> {
        self.decode(inputs)?.occupant(cx).await
    }

    async fn create(&self, cx: &Cx, inputs: &Object) -> Result<String> {
        self.decode(inputs)?.create(cx).await
    }

    async fn read(&self, cx: &Cx, id: &str, stored: Option<&Object>) -> Result<Option<Observed>> {
        let stored = stored.and_then(|stored| self.decode(stored).ok());
        let found = R::read(cx, id, stored.as_ref()).await?;
        Ok(found.map(|(inputs, outputs)| Observed { inputs: encode(&inputs), outputs: encode(&outputs) }))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Object, new: &Object) -> Result<()> {
        self.decode(new)?.update(cx, id, &self.decode(old)?).await
    }

    async fn delete(&self, cx: &Cx, id: &str, stored: Option<&Object>) -> Result<()> {
        stored.map(|stored| self.decode(stored)).transpose()?.unwrap_or_default().delete(cx, id).await
    }
}

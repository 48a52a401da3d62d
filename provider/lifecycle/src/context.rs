//! What a handler is given: calls into one account and region, and a line to the user.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use awsmux_scheduler::{KeyedLock, locked};
use awsmux_sessions::Aws;
use sha2::{Digest, Sha256};

use crate::guard::ObjectKey;
use crate::place::{Place, Target};
use crate::request::Request;
use crate::{Error, Result};

/// Values by their type, each made on first use.
#[derive(Default)]
pub(crate) struct Shelf(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Shelf {
    fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let value = locked(&self.0).entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        value.downcast().expect("it is shelved under its own type")
    }
}

/// Dereferences to [`Aws`], which makes the calls.
pub struct Cx {
    aws: Aws,
    pub(crate) request: Arc<Request>,
    pub(crate) place: Place,
    created: Mutex<Option<String>>,
    occupant: Mutex<Option<String>>,
    replacing: Mutex<bool>,
    shelf: Shelf,
}

impl Deref for Cx {
    type Target = Aws;

    fn deref(&self) -> &Aws {
        &self.aws
    }
}

impl Cx {
    pub(crate) fn new(aws: Aws, request: Arc<Request>, place: Place) -> Self {
        let replacing = Mutex::new(request.run.guard.is_replacing(&request.urn));
        Self {
            aws,
            request,
            place,
            created: Mutex::default(),
            occupant: Mutex::default(),
            replacing,
            shelf: Shelf::default(),
        }
    }

    pub fn target(&self) -> Target {
        self.place.target()
    }

    /// The resource's name in the program.
    pub fn resource_name(&self) -> &str {
        self.request.urn.name()
    }

    /// Stands for this resource of this stack, and is the same in every run.
    pub fn resource_digest(&self) -> String {
        Sha256::digest(self.request.urn.as_str()).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }

    /// Says that the object exists. From here on, any failure keeps it in the state.
    pub fn created(&self, id: &str) {
        *locked(&self.created) = Some(id.to_owned());
    }

    pub(crate) fn take_created(&self) -> Option<String> {
        locked(&self.created).take()
    }

    /// In a `create` that is about to fail: AWS has refused it because this object is in the way.
    pub fn found_occupant(&self, id: &str) {
        *locked(&self.occupant) = Some(id.to_owned());
    }

    pub(crate) fn occupant(&self) -> Option<String> {
        locked(&self.occupant).clone()
    }

    /// In `delete`: whether a successor will be created in the same account and region.
    pub fn is_replacing(&self) -> bool {
        *locked(&self.replacing)
    }

    pub(crate) fn set_replacing(&self, replacing: bool) {
        *locked(&self.replacing) = replacing;
    }

    /// Keeps other operations of this run away from an object.
    pub(crate) async fn lock(&self, object: ObjectKey) -> Result<KeyedLock> {
        let reason = "another operation on the same object";
        let turn = self.operation().queue("object", || reason.into(), self.request.run.guard.locks.lock(object));
        turn.await.map_err(Error::stopped(format!("waiting for {reason}")))
    }

    /// Makes this run's operations on one subject in this account and region take turns.
    pub async fn exclusive(&self, subject: &str) -> Result<KeyedLock> {
        self.lock(ObjectKey::new("", &self.target(), subject)).await
    }

    pub fn warn(&self, message: &str) {
        self.request.warn(&format!("{}: {message}", self.target()));
    }

    /// Whether a tag is someone else's. An API that replaces all tags at once must send these back.
    pub fn ignores_tag(&self, key: &str) -> bool {
        self.request.run.config.tags.ignores(key)
    }

    /// The one `T` that all operations of this run share.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.request.run.shelf.get()
    }

    /// The one `T` of this operation in this region.
    pub fn scratch<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.shelf.get()
    }
}

//! The untyped face of a resource type. Hand-written types get it from [`crate::Resource`].

use std::time::Duration;

use async_trait::async_trait;
use awsmux_protocol::Object;

use crate::shape::{Change, Record};
use crate::{Autoname, Cx, Problems, Result};

/// How a type differs from the usual.
#[derive(Clone)]
pub struct Traits {
    /// It has no region, as in IAM.
    pub global: bool,
    pub autoname: Option<Autoname>,
    /// The old object must go before its replacement in the same account and region, whatever their ids.
    pub delete_first: bool,
    /// Once deleted it cannot be made again, so it is never deleted to make way for a replacement.
    pub irreplaceable: bool,
    /// The deadline of each operation, unless the user sets one.
    pub timeout: Duration,
    /// Types whose objects in the same region must be applied again once one of this type has been created.
    pub unsettles: &'static [&'static str],
    /// Properties that users may expect but that the type lacks, each with what to do instead.
    pub refused: &'static [(&'static str, &'static str)],
}

impl Traits {
    pub const REGIONAL: Self = Self {
        global: false,
        autoname: None,
        delete_first: false,
        irreplaceable: false,
        timeout: Duration::from_secs(10 * 60),
        unsettles: &[],
        refused: &[],
    };
    pub const GLOBAL: Self = Self::REGIONAL.global();

    const fn global(mut self) -> Self {
        self.global = true;
        self
    }

    pub const fn autonamed(mut self, autoname: Autoname) -> Self {
        // Constants cannot drop, and there is nothing here to drop.
        std::mem::forget(self.autoname.replace(autoname));
        self
    }

    pub const fn deleted_first(mut self) -> Self {
        self.delete_first = true;
        self
    }

    pub const fn irreplaceable(mut self) -> Self {
        self.irreplaceable = true;
        self
    }

    pub const fn timing_out_after(mut self, minutes: u64) -> Self {
        self.timeout = Duration::from_secs(minutes * 60);
        self
    }

    pub const fn unsettling(mut self, tokens: &'static [&'static str]) -> Self {
        self.unsettles = tokens;
        self
    }

    pub const fn refusing(mut self, properties: &'static [(&'static str, &'static str)]) -> Self {
        self.refused = properties;
        self
    }
}

pub struct Descriptor {
    pub token: String,
    /// The type's own inputs, without those that every resource has. Its description is the type's.
    pub inputs: Record,
    /// The outputs that are not inputs too.
    pub outputs: Record,
    pub traits: Traits,
}

impl Descriptor {
    /// `cfg:Recorder`, for messages.
    pub fn name(&self) -> &str {
        self.token.trim_start_matches("awsmux:").trim_start_matches("index:")
    }

    /// Whether it takes default tags. Not if its tags replace it: a new default must not replace everything.
    pub(crate) fn is_tagged(&self) -> bool {
        let tags = self.inputs.field(crate::tags::TAGS);
        tags.is_some_and(|tags| matches!(tags.shape, crate::shape::Shape::Map(_)) && !tags.replaces)
    }
}

/// An object as AWS has it.
pub struct Observed {
    pub inputs: Object,
    pub outputs: Object,
}

/// An object that stands where a new one would be created.
pub struct Occupant {
    pub id: String,
    /// The service that manages it, if it is not the user's to change.
    pub owner: Option<&'static str>,
}

impl Occupant {
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), owner: None }
    }
}

/// How the delete guard knows an object. Types that manage the same objects agree on it.
#[derive(Debug, PartialEq)]
pub struct ObjectName<'a> {
    pub token: &'a str,
    pub id: String,
    /// It is the same object through whichever region it is reached.
    pub global: bool,
}

/// See [`crate::Resource`] for what each method must do.
#[async_trait]
pub trait Handler: Send + Sync {
    fn descriptor(&self) -> &Descriptor;
    fn validate(&self, inputs: &Object, problems: &mut Problems);
    fn normalize(&self, inputs: &Object) -> Object;
    fn changes(&self, actual: &Object, wanted: &Object) -> Vec<Change>;
    fn id_of(&self, inputs: &Object) -> Option<String>;

    /// A warning about using the type in this region.
    fn caveat(&self, _inputs: &Object, _region: &str) -> Option<String> {
        None
    }

    /// Whether two objects would collide though their inputs do not decide their ids.
    fn collides_with(&self, _new: &Object, _old: &Object) -> bool {
        false
    }

    fn object_name(&self, id: &str) -> ObjectName<'_>;

    /// Waits for a write that an earlier run left running in AWS.
    async fn settle(&self, _cx: &Cx, _id: &str) -> Result<()> {
        Ok(())
    }

    async fn occupant(&self, cx: &Cx, inputs: &Object) -> Result<Option<Occupant>>;
    async fn create(&self, cx: &Cx, inputs: &Object) -> Result<String>;
    async fn read(&self, cx: &Cx, id: &str, stored: Option<&Object>) -> Result<Option<Observed>>;
    async fn update(&self, cx: &Cx, id: &str, old: &Object, new: &Object) -> Result<()>;
    async fn delete(&self, cx: &Cx, id: &str, stored: Option<&Object>) -> Result<()>;
}

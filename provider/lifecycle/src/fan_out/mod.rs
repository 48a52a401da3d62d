//! Fan-outs: one state entry for one account's objects in many regions.
//!
//! A fan-out type only plans: which parts each region has, in which order. Each part is an ordinary
//! [`crate::Resource`], and the machinery here creates, adopts, repairs and removes them.

mod kind;
mod ledger;
mod region;
mod spread;

use awsmux_protocol::Object;
pub(crate) use kind::FanOutKind;
pub use ledger::{Entry, Origin, Parts, Status};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use crate::place::Target;
use crate::resource::encode;
use crate::{Cx, Problems, Resource, Result, Traits};

/// What to do with an object that is already there.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Existing {
    #[default]
    Fail,
    Adopt,
    Skip,
}

/// Which objects to delete when they leave the fan-out.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnDelete {
    #[default]
    Created,
    All,
    Nothing,
}

/// One object that a region should have.
pub struct Part {
    inputs: Object,
    origin: Option<Origin>,
}

impl Part {
    pub fn new(resource: &impl Resource) -> Self {
        Self { inputs: encode(resource), origin: None }
    }

    /// Decides whose the part is, where that follows from an earlier part and not from looking.
    pub fn with_origin(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }
}

/// One fan-out type. The implementing struct is its inputs, apart from `regions`.
pub trait FanOut: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TOKEN: &'static str;
    const TRAITS: Traits = Traits::REGIONAL;
    /// The kinds of part and their types, in the order in which they are created. They are deleted in reverse.
    const PARTS: &'static [(&'static str, &'static str)];
    /// A region's entry in the `perRegion` output.
    type Summary: Serialize + JsonSchema;

    fn validate(&self, _regions: &[String], _problems: &mut Problems) {}

    fn existing(&self) -> Existing;

    fn on_delete(&self) -> OnDelete;

    /// The parts that a region should have. A key is a kind from [`Self::PARTS`], or `<kind>/<name>`.
    fn keys(&self, region: &str) -> Vec<String>;

    /// The part for one of [`Self::keys`], given the parts that the region has so far.
    fn part(&self, key: &str, target: &Target, parts: &Parts) -> Part;

    /// Runs before a region's parts are read. It may fetch in bulk what they would ask for one by one.
    fn survey(&self, _cx: &Cx, _keys: &[String]) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Runs before a part is created or updated.
    fn prepare(&self, _cx: &Cx, _key: &str) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Runs when a part is left to its owner.
    fn skipped(&self, _cx: &Cx, _key: &str, _id: &str) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// What users must know about a region whose change failed halfway.
    fn aftermath(_before: &Parts, _after: &Parts) -> Option<&'static str> {
        None
    }

    fn summary(status: Status, parts: &Parts) -> Self::Summary;
}

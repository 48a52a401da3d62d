//! A fan-out's record of what it has in each region. It is stored in the outputs.
//!
//! The invariant: a part that is `Ready` matches the plan for the inputs stored beside the ledger.
//! So inputs are stored once and not for each region, and a change needs no call to be found.

use std::collections::BTreeMap;

use awsmux_protocol::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub(super) const LEDGER: &str = "__ledger";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Created,
    Adopted,
    /// It was there, and is never changed or deleted.
    Skipped,
    /// A refresh found it missing. Whatever takes its name next is not ours.
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ready,
    Drifted,
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub origin: Origin,
    pub status: Status,
}

impl Entry {
    pub fn is_ours(&self) -> bool {
        matches!(self.origin, Origin::Created | Origin::Adopted)
    }
}

/// One region's parts, by key.
pub type Parts = BTreeMap<String, Entry>;

#[derive(Clone, Default)]
pub(super) struct Ledger(pub BTreeMap<String, Parts>);

/// Regions with the same parts are stored together, since the engine rewrites the state at every step.
#[derive(Serialize, Deserialize)]
struct Group {
    regions: Vec<String>,
    parts: Parts,
}

impl Ledger {
    pub(super) fn read(outputs: &Object) -> Result<Self> {
        let groups = Vec::<Group>::deserialize(outputs.get(LEDGER).unwrap_or(&Json::Null));
        let groups = groups.map_err(|_| Error::refused(format!("`{LEDGER}` in its state is missing or damaged")))?;
        let spread = |Group { regions, parts }| regions.into_iter().map(move |region| (region, Parts::clone(&parts)));
        Ok(Self(groups.into_iter().flat_map(spread).collect()))
    }

    pub(super) fn to_json(&self) -> Json {
        let mut groups = BTreeMap::<&Parts, Vec<String>>::new();
        for (region, parts) in self.0.iter().filter(|(_, parts)| !parts.is_empty()) {
            groups.entry(parts).or_default().push(region.clone());
        }
        groups.into_iter().map(|(parts, regions)| serde_json::json!(Group { regions, parts: parts.clone() })).collect()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values().flat_map(Parts::values)
    }
}

/// How a region stands, given the keys that it should have.
pub(super) fn status(keys: &[String], parts: &Parts) -> Status {
    let complete = keys.len() == parts.len() && keys.iter().all(|key| parts.contains_key(key));
    let worst = parts.values().map(|entry| entry.status).max().unwrap_or(Status::Ready);
    if complete { worst } else { Status::Unfinished }
}

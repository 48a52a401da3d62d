//! What the doctor found. Scripts read it through `--json`, so fields are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::problem::Problem;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Whether there is no problem, here or in any account.
    pub ok: bool,
    pub accounts: Vec<Account>,
    /// Those that belong to no one account.
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub id: String,
    /// As it was given, else the id.
    pub session: String,
    /// Known only from the organisation's list, as is `state`.
    pub name: Option<String>,
    pub state: Option<String>,
    pub entered: bool,
    /// `None` if they could not be listed.
    pub enabled_regions: Option<BTreeSet<String>>,
    /// By region. A region that could not be read is absent, and never taken for one without a recorder.
    pub recorders: BTreeMap<String, Option<Recorder>>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
pub struct Recorder {
    pub name: String,
    pub recording: bool,
    /// The service that manages it, if one does.
    pub owner: Option<&'static str>,
}

impl Account {
    /// The state of an account that rollouts leave out, and that is therefore not tried.
    pub fn inactive_state(&self) -> Option<&str> {
        self.state.as_deref().filter(|state| *state != "ACTIVE")
    }
}

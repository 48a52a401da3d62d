//! A stack's export, and its entries. What we do not know of either is carried along.

use std::collections::HashSet;

use awsmux_protocol::{Json, Object};

use crate::{Result, encoding};

const VERSIONS: [u64; 2] = [3, 4];
pub const AWS_PROVIDER: &str = "pulumi:providers:aws";

pub struct Export {
    /// All but the resources.
    document: Json,
    /// Each comes after its parent and its provider.
    pub resources: Vec<Entry>,
}

impl Export {
    pub fn parse(text: &str) -> Result<Self> {
        let mut document = encoding::parse(text)?;
        if document.get("checkpoint").is_some() {
            return Err("this is a backend's own state file; give the output of `pulumi stack export`".into());
        }
        // A stack that has never been deployed has a null.
        if !document.get("deployment").is_some_and(|deployment| deployment.is_object() || deployment.is_null()) {
            return Err("the input has no `deployment`; give the output of `pulumi stack export`".into());
        }
        let version = &document["version"];
        if !version.as_u64().is_some_and(|version| VERSIONS.contains(&version)) {
            return Err(format!("the export's `version` is {version}, and only 3 and 4 are understood"));
        }
        if let Some(pending) = document["deployment"]["pending_operations"].get(0) {
            return Err(format!(
                "an interrupted run left an operation pending on {}, so the state may be wrong. Run `pulumi refresh`, \
                 and export again",
                pending["resource"]["urn"]
            ));
        }
        let resources = match document["deployment"].get_mut("resources").map(Json::take) {
            Some(Json::Array(entries)) => entries.into_iter().map(Entry).collect(),
            None | Some(Json::Null) => Vec::new(),
            Some(_) => return Err("the export is damaged: `resources` is not a list".into()),
        };
        check(&resources)?;
        Ok(Self { document, resources })
    }

    pub fn text_with(&self, resources: Vec<Entry>) -> String {
        let mut document = self.document.clone();
        if !self.resources.is_empty() {
            document["deployment"]["resources"] = resources.into_iter().map(|entry| entry.0).collect();
        }
        encoding::print(&document)
    }
}

fn check(resources: &[Entry]) -> Result<()> {
    let (mut urns, mut providers) = (HashSet::new(), HashSet::new());
    for (index, entry) in resources.iter().enumerate() {
        let is_urn = entry.urn().starts_with("urn:pulumi:") && entry.urn().splitn(4, "::").count() == 4;
        let is_map = |name| entry.0[name].is_object() || entry.0[name].is_null();
        let fault = if !is_urn {
            "has no valid `urn`"
        } else if entry.qualified_type().rsplit('$').next() != Some(entry.token()) {
            "has a `type` that is not its URN's"
        } else if !is_map("inputs") || !is_map("outputs") {
            "has `inputs` or `outputs` that are not an object"
        } else if entry.text("parent").is_some_and(|parent| !urns.contains(parent)) {
            "has a parent that does not come before it"
        } else if entry.text("provider").is_some_and(|provider| !providers.contains(provider)) {
            "has a provider that does not come before it"
        } else {
            urns.insert(entry.urn());
            providers.extend(entry.token().starts_with("pulumi:providers:").then(|| entry.reference()));
            continue;
        };
        return Err(format!("the export is damaged: resource {} ({:?}) {fault}", index + 1, entry.urn()));
    }
    Ok(())
}

/// One resource in the state.
#[derive(Clone)]
pub struct Entry(pub Json);

impl Entry {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str().filter(|text| !text.is_empty())
    }

    pub fn is(&self, flag: &str) -> bool {
        self.0[flag] == true
    }

    pub fn urn(&self) -> &str {
        self.text("urn").unwrap_or_default()
    }

    pub fn token(&self) -> &str {
        self.text("type").unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.text("id").unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.urn_part(3)
    }

    /// Its own type after those of its parents.
    pub fn qualified_type(&self) -> &str {
        self.urn_part(2)
    }

    /// A URN in the same stack.
    pub fn sibling_urn(&self, qualified_type: &str, name: &str) -> String {
        [self.urn_part(0), self.urn_part(1), qualified_type, name].join("::")
    }

    fn urn_part(&self, index: usize) -> &str {
        self.urn().splitn(4, "::").nth(index).unwrap_or_default()
    }

    /// How other entries name this one as their provider.
    pub fn reference(&self) -> String {
        format!("{}::{}", self.urn(), self.id())
    }

    /// A copy of `inputs` or `outputs`.
    pub fn properties(&self, side: &str) -> Object {
        self.0[side].as_object().cloned().unwrap_or_default()
    }

    /// For messages.
    pub fn label(&self) -> String {
        format!("{} {:?}", self.token().escape_debug(), self.name())
    }
}

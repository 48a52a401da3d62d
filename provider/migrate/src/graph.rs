//! Applies a plan to the graph. A URN holds the types of all parents, so a change of type reaches every descendant.

use std::collections::{HashMap, HashSet};

use awsmux_protocol::Json;

use crate::export::Entry;
use crate::plan::{Fate, Move, Plan};
use crate::provider::Destination;
use crate::value::is_reference;
use crate::{Result, differences};

const STACK: &str = "pulumi:pulumi:Stack";

pub struct Rewritten {
    pub resources: Vec<Entry>,
    /// The references of the providers that were emptied and removed.
    pub removed: HashSet<String>,
    /// What the program must change, because of entries that are gone or had to stay.
    pub advice: Vec<String>,
}

pub fn rewrite(plan: &Plan, destination: &Destination) -> Result<Rewritten> {
    let mut advice = Vec::new();
    let removed = emptied_providers(plan, &mut advice);
    let (mut names, mut resources) = (Names::default(), Vec::new());
    let (mut unplaced, provider) = (destination.entry.clone(), destination.entry.as_ref().map(Entry::reference));
    for (old, fate) in &plan.fates {
        if matches!(fate, Fate::Forgotten(_)) || removed.contains(&old.reference()) {
            names.remove(old);
            continue;
        }
        // The provider goes before its first resource, even if the stack has it further down.
        let is_provider = provider == Some(old.reference());
        if is_provider || matches!(fate, Fate::Migrated(_)) {
            resources.extend(unplaced.take());
        }
        let mut entry = Entry::clone(old);
        if let Fate::Migrated(moved) = fate {
            become_ours(&mut entry, moved, provider.as_deref());
        }
        names.place(&mut entry, &mut advice)?;
        resources.extend((!is_provider).then_some(entry));
    }
    resources.iter_mut().for_each(|entry| names.relink(entry, &mut advice));
    Ok(Rewritten { resources, removed, advice })
}

fn emptied_providers(plan: &Plan, advice: &mut Vec<String>) -> HashSet<String> {
    let (mut serving, mut named) = (HashSet::new(), HashSet::new());
    for (entry, fate) in plan.fates.iter().filter(|(_, fate)| !matches!(fate, Fate::Forgotten(_))) {
        named.extend(entry.text("parent"));
        if !matches!(fate, Fate::Migrated(_)) {
            serving.extend(entry.text("provider"));
            collect_references(&entry.0, &mut named);
        }
    }
    let mut emptied = HashSet::new();
    for provider in plan.used_sources().iter().map(|source| source.entry) {
        if serving.contains(&*provider.reference()) {
            continue;
        }
        if named.contains(provider.urn()) {
            advice.push(format!("Keep the provider {:?}: it is another resource's parent or input.", provider.name()));
        } else {
            emptied.insert(provider.reference());
        }
    }
    emptied
}

fn collect_references<'a>(value: &'a Json, urns: &mut HashSet<&'a str>) {
    match value {
        _ if is_reference(value) => urns.extend(value["urn"].as_str()),
        Json::Array(items) => items.iter().for_each(|item| collect_references(item, urns)),
        Json::Object(fields) => fields.values().for_each(|field| collect_references(field, urns)),
        _ => {}
    }
}

fn become_ours(Entry(entry): &mut Entry, moved: &Move, provider: Option<&str>) {
    if let Some(Json::Object(by_property)) = entry.get_mut("propertyDependencies") {
        if let Some(name) = differences::region_means(&moved.token)
            && let Some(urns) = by_property.remove("region")
        {
            by_property.entry(name).or_insert(urns);
        }
        by_property.retain(|name, _| moved.state.inputs.contains_key(name));
    }
    entry["type"] = moved.token.as_str().into();
    entry["id"] = moved.state.id.as_str().into();
    entry["inputs"] = moved.state.inputs.clone().into();
    entry["outputs"] = moved.state.outputs.clone().into();
    entry["provider"] = provider.into();
    // The old provider asked for this, not the program.
    entry.as_object_mut().and_then(|fields| fields.remove("refreshBeforeUpdate"));
}

/// What became of each entry so far. The keys are old URNs.
#[derive(Default)]
struct Names {
    kept: HashMap<String, Kept>,
    /// With the nearest ancestor that is not gone.
    gone: HashMap<String, Option<String>>,
    /// New URN to old.
    taken: HashMap<String, String>,
}

struct Kept {
    urn: String,
    qualified_type: String,
    /// For a migrated resource.
    id: Option<String>,
}

impl Names {
    fn living_parent(&self, entry: &Entry) -> Option<String> {
        let parent = entry.text("parent")?;
        if self.is_gone(parent) { self.gone[parent].clone() } else { Some(parent.into()) }
    }

    /// A replaced provider shares its URN with its successor, and only one of them may be gone.
    fn is_gone(&self, urn: &str) -> bool {
        self.gone.contains_key(urn) && !self.kept.contains_key(urn)
    }

    fn remove(&mut self, entry: &Entry) {
        self.gone.insert(entry.urn().into(), self.living_parent(entry));
    }

    /// Gives the entry its new URN and parent.
    fn place(&mut self, entry: &mut Entry, advice: &mut Vec<String>) -> Result<()> {
        let old = entry.urn().to_owned();
        let parent = self.living_parent(entry).and_then(|parent| self.kept.get(&parent));
        let is_retyped = entry.qualified_type().rsplit('$').next() != Some(entry.token());
        let is_rehomed = parent.map(|parent| &*parent.urn) != entry.text("parent");
        if entry.text("parent").is_some_and(|parent| self.is_gone(parent)) {
            advice.push(format!("{}: its parent is forgotten; give it that resource's own parent.", entry.label()));
        }
        if is_retyped || is_rehomed {
            let above = parent.filter(|parent| parent.qualified_type != STACK);
            let above = above.map(|parent| format!("{}$", parent.qualified_type)).unwrap_or_default();
            entry.0["urn"] = entry.sibling_urn(&(above + entry.token()), entry.name()).into();
            set(&mut entry.0, "parent", parent.map(|parent| &*parent.urn));
        }
        if let Some(other) = self.taken.insert(entry.urn().into(), old.clone()).filter(|other| *other != old) {
            return Err(format!(
                "{other:?} and {old:?} would get the same URN. Rename one, in the program and with `pulumi state \
                 rename`, and export again"
            ));
        }
        let (urn, qualified_type) = (entry.urn().into(), entry.qualified_type().into());
        self.kept.insert(old, Kept { urn, qualified_type, id: is_retyped.then(|| entry.id().into()) });
        Ok(())
    }

    fn renamed<'a>(&'a self, urn: &'a str) -> Option<&'a str> {
        (!self.is_gone(urn)).then(|| self.kept.get(urn).map_or(urn, |kept| &kept.urn))
    }

    /// `aliases` stay as they are: they name what the resource once was.
    fn relink(&self, entry: &mut Entry, advice: &mut Vec<String>) {
        if let Some((urn, id)) = entry.text("provider").and_then(|reference| reference.rsplit_once("::")) {
            entry.0["provider"] = format!("{}::{id}", self.renamed(urn).unwrap_or(urn)).into();
        }
        for name in ["deletedWith", "viewOf"] {
            let Some(urn) = entry.text(name).map(str::to_owned) else { continue };
            if self.is_gone(&urn) {
                advice.push(format!("{}: its `{name}` is gone from the state; remove that option.", entry.label()));
            }
            set(&mut entry.0, name, self.renamed(&urn));
        }
        for (name, value) in entry.0.as_object_mut().into_iter().flatten() {
            match (name.as_str(), value) {
                ("dependencies" | "replaceWith", urns) => self.relink_list(urns),
                ("propertyDependencies", Json::Object(lists)) => {
                    lists.values_mut().for_each(|urns| self.relink_list(urns))
                }
                ("inputs" | "outputs", values) => self.relink_references(values),
                _ => {}
            }
        }
    }

    fn relink_list(&self, urns: &mut Json) {
        if let Json::Array(urns) = urns {
            *urns = urns.iter().filter_map(|urn| self.renamed(urn.as_str()?)).map(Json::from).collect();
        }
    }

    fn relink_references(&self, value: &mut Json) {
        if is_reference(value) {
            let Some(kept) = value["urn"].as_str().and_then(|urn| self.kept.get(urn)) else { return };
            value["urn"] = kept.urn.as_str().into();
            if let Some(id) = &kept.id {
                value["id"] = id.as_str().into();
                value["packageVersion"] = awsmux_lifecycle::VERSION.into();
            }
            return;
        }
        match value {
            Json::Array(items) => items.iter_mut().for_each(|item| self.relink_references(item)),
            Json::Object(fields) => fields.values_mut().for_each(|field| self.relink_references(field)),
            _ => {}
        }
    }
}

fn set(entry: &mut Json, name: &str, urn: Option<&str>) {
    match urn {
        Some(urn) => entry[name] = urn.into(),
        None => drop(entry.as_object_mut().and_then(|fields| fields.remove(name))),
    }
}

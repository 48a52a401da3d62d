//! Decides what becomes of each entry.

use std::collections::{BTreeMap, HashMap, HashSet};

use awsmux_lifecycle::{Handler, Registry};

use crate::export::{AWS_PROVIDER, Entry};
use crate::options::Options;
use crate::place::{Place, Source, evidence};
use crate::properties::{Converted, convert};
use crate::value::is_zero;
use crate::{Result, differences};

pub enum Fate {
    /// Not a resource of pulumi-aws.
    Foreign,
    NoSuchType,
    Left(String),
    Migrated(Move),
    Forgotten(Move),
}

pub struct Move {
    pub token: String,
    /// Its key in [`Plan::sources`].
    pub source: String,
    pub place: Place,
    pub state: Converted,
}

pub struct Plan<'a> {
    /// In the export's order.
    pub fates: Vec<(&'a Entry, Fate)>,
    /// By reference.
    pub sources: BTreeMap<String, Source<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(registry: &Registry, options: &'a Options, entries: &'a [Entry]) -> Result<Self> {
        let handler_of = |entry: &Entry| registry.registered_handler(&differences::our_token(entry.token())?);
        let mut sources = sources(options, entries)?;
        for entry in entries.iter().filter(|entry| !entry.is("external") && !entry.is("delete")) {
            let source = entry.text("provider").and_then(|reference| sources.get_mut(reference));
            let Some((source, handler)) = source.zip(handler_of(entry)) else { continue };
            source
                .seen
                .extend(evidence(&handler.descriptor().token, entry).map(|arn| (arn.account, arn.partition.name())));
        }
        let half_replaced: HashSet<_> = entries.iter().filter(|entry| entry.is("delete")).map(Entry::urn).collect();
        let fate = |entry: &Entry| {
            let Some(handler) = handler_of(entry) else {
                return if entry.token().starts_with("aws:") { Fate::NoSuchType } else { Fate::Foreign };
            };
            match check_settled(entry, &half_replaced).and_then(|()| move_of(&*handler, entry, &sources)) {
                Ok(moved) if options.forget && differences::IN_BASELINE.contains(&&*moved.token) => {
                    Fate::Forgotten(moved)
                }
                Ok(moved) => Fate::Migrated(moved),
                Err(reason) => Fate::Left(reason),
            }
        };
        let fates = entries.iter().map(|entry| (entry, fate(entry))).collect();
        Ok(Self { fates, sources })
    }

    /// Those that pulumi-aws no longer manages, whether migrated or forgotten.
    pub fn moves(&self) -> impl Iterator<Item = (&'a Entry, &Move)> {
        self.fates.iter().filter_map(|(entry, fate)| match fate {
            Fate::Migrated(moved) | Fate::Forgotten(moved) => Some((*entry, moved)),
            _ => None,
        })
    }

    /// The providers that lose a resource.
    pub fn used_sources(&self) -> Vec<&Source<'a>> {
        let used: HashSet<_> = self.moves().map(|(_, moved)| &moved.source).collect();
        self.sources.iter().filter(|(reference, _)| used.contains(reference)).map(|(_, source)| source).collect()
    }
}

fn sources<'a>(options: &'a Options, entries: &'a [Entry]) -> Result<BTreeMap<String, Source<'a>>> {
    let providers: Vec<_> = entries.iter().filter(|entry| entry.token() == AWS_PROVIDER).collect();
    options.check_against(&providers)?;
    // Providers under different parents can share a name, and must not share keys.
    let mut uses = HashMap::<&str, usize>::new();
    let source = |entry: &'a Entry| {
        let count = *uses.entry(entry.name()).and_modify(|count| *count += 1).or_insert(1);
        let name = if count == 1 { entry.name().to_owned() } else { format!("{}#{count}", entry.name()) };
        (entry.reference(), Source::new(entry, options, &name))
    };
    Ok(providers.into_iter().map(source).collect())
}

/// Refuses an entry that does not describe one whole object that the stack owns.
fn check_settled(entry: &Entry, half_replaced: &HashSet<&str>) -> Result<()> {
    let reason = if entry.is("external") {
        "it is only read with `get`, so the program can be ported without it"
    } else if half_replaced.contains(entry.urn()) || entry.is("pendingReplacement") {
        "its replacement is unfinished. Run `pulumi up` with the old program first"
    } else if !is_zero(&entry.0["initErrors"]) {
        "its last create or update failed. Run `pulumi up` with the old program first"
    } else {
        return Ok(());
    };
    Err(reason.into())
}

fn move_of(handler: &dyn Handler, entry: &Entry, sources: &BTreeMap<String, Source>) -> Result<Move> {
    let descriptor = handler.descriptor();
    let source = entry.text("provider").and_then(|reference| sources.get_key_value(reference));
    let (reference, source) = source.ok_or("its state names no pulumi-aws provider")?;
    let place = source.place_of(&descriptor.token, entry, descriptor.traits.global)?;
    let state = convert(handler, entry, &place)?;
    Ok(Move { token: descriptor.token.clone(), source: reference.clone(), place, state })
}

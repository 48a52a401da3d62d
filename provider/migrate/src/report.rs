//! Tells the user what was done, what was left, and what the program must change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use awsmux_protocol::Json;

use crate::graph::Rewritten;
use crate::plan::{Fate, Move, Plan};
use crate::provider::Destination;
use crate::value::{any_part, is_secret, shown};

const PORT: &str = "Import the migrated types from awsmux, under the same names and parents. Give them no `provider`: \
    an explicit awsmux provider would replace them.";
const ADOPT: &str = "Take the forgotten resources out of the program, and add these Baselines with \
    existing=\"adopt\". A Baseline writes its own settings wherever they differ from those listed.";
const PLAINTEXT: &str = "The export was made with --show-secrets, so the result holds secrets in plain text too.";
const NEXT: &str = "Next: keep the export, run `pulumi stack import --file <the result>`, change the program, and \
    check that `pulumi preview` deletes and replaces nothing.";

pub fn write(plan: &Plan, destination: &Destination, rewritten: &Rewritten) -> String {
    let (mut migrated, mut forgotten, mut lacking, mut left) = (Vec::new(), Vec::new(), Vec::new(), Groups::default());
    let (mut ported, mut adopted, mut changes) = (Vec::new(), Vec::new(), Groups::default());
    for (entry, fate) in &plan.fates {
        let token = entry.token().escape_debug();
        match fate {
            Fate::Foreign => {}
            Fate::NoSuchType => lacking.push(format!("{token}: awsmux has no such type to migrate to")),
            Fate::Left(reason) => left.add(reason, entry.label()),
            Fate::Migrated(moved) => {
                migrated.push(format!("{token} -> {}", moved.token));
                moved.state.advice.iter().for_each(|advice| changes.add(advice, entry.label()));
                ported.push(moved);
            }
            Fate::Forgotten(moved) => {
                forgotten.push(token.to_string());
                adopted.push(moved);
            }
        }
    }
    let left_count = lacking.len() + left.0.values().map(BTreeSet::len).sum::<usize>();
    let mut text = format!(
        "Resources: {} migrated, {} forgotten, {left_count} left. Emptied providers removed: {}.\n",
        migrated.len(),
        forgotten.len(),
        rewritten.removed.len()
    );
    let mut section = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            text += &format!("\n{title}\n");
            text.extend(lines.iter().map(|line| format!("  {line}\n")));
        }
    };
    section("Migrated:", counted(migrated));
    section("Forgotten, and still in AWS:", counted(forgotten));
    section(
        "Left with pulumi-aws. Keep these and their providers in the program, or they will be deleted:",
        [left.lines(), counted(lacking)].concat(),
    );
    section(PORT, places(plan, &ported, &rewritten.removed));
    section("Change these inputs:", changes.lines());
    section(ADOPT, baselines(&adopted));
    section("Also in the program:", rewritten.advice.clone());
    section("In the stack's configuration:", destination.advice.clone());
    let is_plain = |value: &Json| is_secret(value) && value.get("plaintext").is_some();
    if rewritten.resources.iter().any(|entry| any_part(&entry.0, &is_plain)) {
        text += &format!("\n{PLAINTEXT}\n");
    }
    text + &format!("\n{}\n", if plan.moves().next().is_some() { NEXT } else { "Nothing changed." })
}

/// Items under the heading that they share.
#[derive(Default)]
struct Groups(BTreeMap<String, BTreeSet<String>>);

impl Groups {
    fn add(&mut self, heading: &str, item: String) {
        self.0.entry(heading.into()).or_default().insert(item);
    }

    fn lines(&self) -> Vec<String> {
        let group = |(heading, items): (&String, &BTreeSet<String>)| {
            [format!("{heading}:")].into_iter().chain(items.iter().map(|item| format!("  {item}"))).collect::<Vec<_>>()
        };
        self.0.iter().flat_map(group).collect()
    }
}

fn counted(lines: Vec<String>) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    lines.into_iter().for_each(|line| *counts.entry(line).or_default() += 1);
    counts.into_iter().map(|(line, count)| format!("{count:>4} {line}")).collect()
}

fn session_of(moved: &Move) -> String {
    match moved.place.session() {
        Some(session) => format!("session={session:?}"),
        None => format!("no session (the environment's credentials, for account {})", moved.place.handle.account),
    }
}

/// What takes the place of each `provider` option.
fn places(plan: &Plan, moves: &[&Move], removed: &HashSet<String>) -> Vec<String> {
    let mut groups = Groups::default();
    for moved in moves {
        let region = match moved.place.region.as_str() {
            "" => "no region (global types)".to_owned(),
            region => format!("region={region:?}"),
        };
        let fate = if removed.contains(&moved.source) { "removed" } else { "kept" };
        let provider = plan.sources[&moved.source].entry.name();
        groups.add(&session_of(moved), format!("{region} in place of the provider {provider:?} ({fate})"));
    }
    groups.lines()
}

/// For each session: each set of settings, and the regions that have it.
fn baselines(moves: &[&Move]) -> Vec<String> {
    let mut found = BTreeMap::<(String, String), BTreeSet<&str>>::new();
    for moved in moves {
        let mut settings = moved.state.settings.clone();
        // A Baseline adopts all but rules under whichever name they have.
        settings.retain(|name, _| name != "name" || moved.token.ends_with(":Rule"));
        let name = moved.token.rsplit(':').next().unwrap_or_default();
        let line = format!("{name} {}", shown(&settings.into()));
        found.entry((session_of(moved), line)).or_default().insert(&moved.place.region);
    }
    let mut groups = Groups::default();
    for ((session, line), regions) in found {
        groups.add(&session, format!("{line} in {}", Vec::from_iter(regions).join(", ")));
    }
    groups.lines()
}

//! The report for people: a table, then the regions, recorders and problems behind its figures.

use std::collections::{BTreeMap, BTreeSet};

use super::problem::Problem;
use super::report::{Account, Recorder, Report};

const UNKNOWN: &str = "-";
const ADOPTING: &str =
    "A cfg.Baseline refuses a region that has a recorder, unless `existing` is \"adopt\" or \"skip\".";
const CONTROL_TOWER: &str = "Control Tower's recorders are never changed: \"adopt\" skips them.";

pub fn render(report: &Report) -> String {
    let accounts = &report.accounts;
    let sections = [
        table(accounts),
        section("Enabled regions", regions(accounts)),
        section("Recorders", recorders(accounts)),
        section("Problems", problems(report)),
        report.notes.iter().cloned().chain([summary(report)]).collect(),
    ];
    let paragraphs = sections.iter().filter(|lines| !lines.is_empty());
    let paragraphs = paragraphs.map(|lines| join(lines.iter().map(|line| printable(line.trim_end())), "\n"));
    join(paragraphs, "\n\n")
}

/// Names and messages are other people's text, which must not move a terminal's cursor.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

fn join(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn section(title: &str, lines: Vec<String>) -> Vec<String> {
    let title = (!lines.is_empty()).then(|| title.to_owned());
    title.into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

fn table(accounts: &[Account]) -> Vec<String> {
    if accounts.is_empty() {
        return Vec::new();
    }
    // It comes last because its width on a terminal cannot be told from its length.
    let label = if accounts.iter().any(|account| account.name.is_some()) { "NAME" } else { "SESSION" };
    let heading = ["ACCOUNT", "ENTERED", "REGIONS", "RECORDERS", "RECORDING", "PROBLEMS", label].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(accounts.iter().map(row)).collect();
    let widths: [usize; 6] = std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or_default());
    let line = |[cells @ .., label]: &[String; 7]| {
        format!("{}  {label}", join(cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")), "  "))
    };
    rows.iter().map(line).collect()
}

fn row(account: &Account) -> [String; 7] {
    let found = || account.recorders.values().flatten();
    let if_read = |text: String| if account.recorders.is_empty() { UNKNOWN.into() } else { text };
    [
        account.id.clone(),
        account.inactive_state().unwrap_or(if account.entered { "yes" } else { "no" }).to_lowercase(),
        account.enabled_regions.as_ref().map_or(UNKNOWN.into(), |regions| regions.len().to_string()),
        if_read(format!("{} of {}", found().count(), account.recorders.len())),
        if_read(found().filter(|recorder| recorder.recording).count().to_string()),
        account.problems.len().to_string(),
        account.name.as_ref().unwrap_or(&account.session).clone(),
    ]
}

/// Most accounts have the same regions, so those are listed once.
fn regions(accounts: &[Account]) -> Vec<String> {
    let listed = || accounts.iter().filter_map(|account| Some((&account.id, account.enabled_regions.as_ref()?)));
    let common = listed().map(|(_, regions)| regions.clone()).reduce(|a, b| &a & &b).unwrap_or_default();
    let shared = (!common.is_empty()).then(|| format!("all: {}", join(&common, " ")));
    let further = listed().map(|(id, regions)| (id, regions - &common)).filter(|(_, more)| !more.is_empty());
    shared.into_iter().chain(further.map(|(id, more)| format!("{id}: {}", join(&more, " ")))).collect()
}

fn recorders(accounts: &[Account]) -> Vec<String> {
    let (mut lines, mut advice) = (Vec::new(), BTreeSet::new());
    for account in accounts {
        let mut alike = BTreeMap::<&Recorder, Vec<&str>>::new();
        for (region, recorder) in &account.recorders {
            recorder.iter().for_each(|recorder| alike.entry(recorder).or_default().push(region));
        }
        for (Recorder { name, recording, owner }, regions) in alike {
            let state = if *recording { "recording" } else { "stopped" };
            let traits = join([state].into_iter().chain(*owner), ", ");
            lines.push(format!("{}: {name:?} ({traits}) in {}", account.id, regions.join(" ")));
            advice.extend([ADOPTING].into_iter().chain(owner.map(|_| CONTROL_TOWER)));
        }
    }
    lines.extend(advice.into_iter().map(String::from));
    lines
}

/// Each remedy once, after all that it cures. Accounts, or regions of one, that fail alike share a line.
fn problems(report: &Report) -> Vec<String> {
    let general = report.problems.iter().map(|problem| (None, problem));
    let local =
        report.accounts.iter().flat_map(|account| account.problems.iter().map(move |it| (Some(&account.id), it)));
    let mut lines = Vec::new();
    for cured in grouped(general.chain(local), |(_, problem)| &problem.remedy) {
        for alike in grouped(cured.iter().copied(), likeness) {
            let (_, first) = alike[0];
            let ids: BTreeSet<_> = alike.iter().filter_map(|(id, _)| *id).collect();
            let place = join(ids.into_iter().chain(alike.iter().filter_map(|(_, it)| it.region.as_ref())), " ");
            lines.push(if place.is_empty() { first.error.clone() } else { format!("{place}: {}", first.error) });
        }
        lines.push(format!("  Remedy: {}", cured[0].1.remedy));
    }
    lines
}

/// The messages of two regions differ in their request ids, so they are told apart by code.
fn likeness<'a>((id, problem): (Option<&'a String>, &'a Problem)) -> (Option<&'a String>, &'a String) {
    match problem.region {
        Some(_) => (id, problem.code.as_ref().unwrap_or(&problem.error)),
        None => (None, &problem.error),
    }
}

/// Groups in the order of their first members.
fn grouped<T: Copy, K: PartialEq>(items: impl Iterator<Item = T>, key: impl Fn(T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| key(group[0]) == key(item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn summary(report: &Report) -> String {
    let accounts = || report.accounts.iter();
    let problems = report.problems.len() + accounts().map(|account| account.problems.len()).sum::<usize>();
    let entered = match accounts().filter(|account| account.inactive_state().is_none()).count() {
        0 => counted(0, "account"),
        tried => format!("{} of {}", accounts().filter(|account| account.entered).count(), counted(tried, "account")),
    };
    format!("Entered {entered}, and found {}. Nothing was changed.", counted(problems, "problem"))
}

//! The doctor's command line.

use std::collections::BTreeSet;
use std::time::Duration;

use awsmux_sessions::{Arn, SessionRef, check_region, parse_duration};
use lexopt::prelude::*;

pub const USAGE: &str = "\
Shows which accounts can be entered, their enabled regions, and where Config has a recorder. It only reads.

Usage: pulumi-resource-awsmux doctor [options] [session...]

A session is an account id, a role's ARN or a Session's handle. With none, the whole organisation is examined.

Options:
  --profile <name>        start from this profile, and not from the standard AWS chain
  --account-role <name>   the role for accounts that are named by id (default: OrganizationAccountAccessRole)
  --regions <a,b,...>     look in these regions only, and report any that is not enabled
  --timeout <duration>    for each step in an account or region, with its retries (default: 30s)
  --json                  print the report as JSON
  -h, --help              print this text

The exit status is 0 if no problem was found, 1 if one was, and 2 for wrong usage.";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Command {
    Help,
    Examine(Options),
}

#[derive(Default)]
pub struct Options {
    /// Each as it was typed, and as it was understood. Empty means the organisation.
    pub sessions: Vec<(String, SessionRef)>,
    pub profile: Option<String>,
    pub account_role: Option<String>,
    /// Empty means all that an account has enabled.
    pub regions: BTreeSet<String>,
    pub timeout: Duration,
    pub json: bool,
}

impl Command {
    pub fn parse(arguments: &[String]) -> Result<Self, lexopt::Error> {
        let mut options = Options { timeout: DEFAULT_TIMEOUT, ..Options::default() };
        let mut parser = lexopt::Parser::from_args(arguments);
        while let Some(argument) = parser.next()? {
            match argument {
                Short('h') | Long("help") => return Ok(Self::Help),
                Long("json") => options.json = true,
                Long("profile") => options.profile = Some(value_of("--profile", &mut parser, profile)?),
                Long("account-role") => options.account_role = Some(value_of("--account-role", &mut parser, role)?),
                Long("regions" | "region") => options.regions.extend(value_of("--regions", &mut parser, regions)?),
                Long("timeout") => options.timeout = value_of("--timeout", &mut parser, parse_duration)?,
                Value(text) => options.add_sessions(&text.string()?)?,
                _ => return Err(argument.unexpected()),
            }
        }
        Ok(Self::Examine(options))
    }
}

impl Options {
    /// One argument may be a whole list, as `"$(cat accounts.txt)"` is.
    fn add_sessions(&mut self, list: &str) -> Result<(), String> {
        // Handles and role names can hold commas, and both have colons.
        let mut texts: Vec<_> = list
            .trim_start_matches('\u{feff}')
            .split_whitespace()
            .flat_map(|word| word.split(move |c| c == ',' && !word.contains(':')))
            .filter(|text| !text.is_empty())
            .collect();
        // An unset shell variable must not widen the run to the whole organisation.
        if texts.is_empty() {
            texts.push(list);
        }
        for text in texts {
            let session = text.parse().map_err(|cause| format!("{text:?}: {cause}"))?;
            if self.sessions.iter().all(|(_, known)| *known != session) {
                self.sessions.push((text.to_owned(), session));
            }
        }
        Ok(())
    }
}

fn value_of<T>(
    option: &str,
    parser: &mut lexopt::Parser,
    read: fn(&str) -> Result<T, String>,
) -> Result<T, lexopt::Error> {
    let text = parser.value()?.string()?;
    if text.starts_with("--") {
        return Err(lexopt::Error::MissingValue { option: Some(option.into()) });
    }
    Ok(read(&text).map_err(|cause| format!("{option} {text:?}: {cause}"))?)
}

fn profile(text: &str) -> Result<String, String> {
    if text.trim().is_empty() { Err("give a profile's name".into()) } else { Ok(text.into()) }
}

fn role(text: &str) -> Result<String, String> {
    let is_name = Arn::is_role_name(text) && !text.starts_with("arn:");
    if is_name { Ok(text.into()) } else { Err("give a role's name; an ARN can be given as a session".into()) }
}

fn regions(list: &str) -> Result<Vec<String>, String> {
    let names: Vec<_> = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        return Err("give at least one region".into());
    }
    let checked = |name: &str| check_region(name).map(|()| name.to_owned());
    names.into_iter().map(|name| checked(name).map_err(|hint| format!("{name:?} is not a region; {hint}"))).collect()
}

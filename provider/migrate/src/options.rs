//! The command line.

use awsmux_sessions::{HandleError, SessionRef, check_region, is_account_id};
use wildmatch::WildMatch;

use crate::Result;
use crate::export::Entry;

pub const HELP: &str = "\
Rewrites a `pulumi stack export`, so that pulumi-aws's resources become awsmux's. It works offline.

Usage:
  pulumi-resource-awsmux migrate [options] < export.json > migrated.json
  pulumi-resource-awsmux migrate [options] export.json --out migrated.json

Options:
  --forget                     drop Config's recorders, channels, statuses, retention and rules from
                               the state instead, for a cfg.Baseline to adopt
  --account PROVIDER=ID        the account of a provider, where the state does not show it
  --region PROVIDER=REGION     the region of a provider, where the state does not show it
  --session PROVIDER=SESSION   enter a provider's account with this handle, role ARN or account id
  --out FILE                   write to this new file

PROVIDER is the name or URN of a pulumi-aws provider, and may hold `*`. Those options can be repeated.

The report on standard error says what moved, what was left and why, and how to change the program.
Keep the export as a backup, and load the result with `pulumi stack import --file migrated.json`.";

#[derive(Default)]
pub struct Options {
    pub help: bool,
    pub forget: bool,
    pub file: Option<String>,
    pub out: Option<String>,
    pub accounts: PerProvider<String>,
    pub regions: PerProvider<String>,
    pub sessions: PerProvider<SessionRef>,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let (mut options, mut arguments) = (Self::default(), arguments.iter());
        while let Some(argument) = arguments.next() {
            let joined = argument.split_once('=').filter(|_| argument.starts_with("--"));
            let flag = joined.map_or(argument.as_str(), |(flag, _)| flag);
            let mut value = || {
                let value = joined.map(|(_, value)| value).or_else(|| arguments.next().map(String::as_str));
                value.filter(|value| !value.starts_with("--")).ok_or_else(|| format!("{flag} needs a value"))
            };
            match flag {
                "--help" | "-h" => options.help = true,
                "--forget" if joined.is_none() => options.forget = true,
                "--out" => options.out = Some(value()?.into()),
                "--account" => options.accounts.add(flag, value()?, account)?,
                "--region" => options.regions.add(flag, value()?, |text| check_region(text).map(|()| text.into()))?,
                "--session" => options.sessions.add(flag, value()?, session)?,
                "-" => {}
                _ if !flag.starts_with('-') && options.file.is_none() => options.file = Some(argument.clone()),
                _ => return Err(format!("unknown argument {argument:?}; see `migrate --help`")),
            }
        }
        Ok(options)
    }

    pub fn check_against(&self, providers: &[&Entry]) -> Result<()> {
        self.accounts.check_against(providers)?;
        self.regions.check_against(providers)?;
        self.sessions.check_against(providers)
    }
}

fn account(text: &str) -> Result<String> {
    Some(text.replace('-', "")).filter(|id| is_account_id(id)).ok_or_else(|| HandleError::AccountId.to_string())
}

fn session(text: &str) -> Result<SessionRef> {
    text.parse().map_err(|cause: HandleError| cause.to_string())
}

/// The uses of one `PROVIDER=VALUE` option.
pub struct PerProvider<T> {
    flag: String,
    values: Vec<(String, T)>,
}

impl<T> Default for PerProvider<T> {
    fn default() -> Self {
        Self { flag: String::new(), values: Vec::new() }
    }
}

impl<T: PartialEq> PerProvider<T> {
    fn add(&mut self, flag: &str, text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<()> {
        let (pattern, value) =
            text.split_once('=').ok_or_else(|| format!("{flag} takes PROVIDER=VALUE, not {text:?}"))?;
        self.values.push((pattern.into(), parse(value).map_err(|cause| format!("{flag} {pattern:?}: {cause}"))?));
        self.flag = flag.into();
        Ok(())
    }

    pub fn of(&self, provider: &Entry) -> Option<&T> {
        self.values.iter().find(|(pattern, _)| selects(pattern, provider)).map(|(_, value)| value)
    }

    fn check_against(&self, providers: &[&Entry]) -> Result<()> {
        let flag = &self.flag;
        for (pattern, value) in &self.values {
            let selected: Vec<_> = providers.iter().filter(|provider| selects(pattern, provider)).collect();
            let Some(first) = selected.first() else {
                return Err(format!("{flag}: the export has no pulumi-aws provider {pattern:?}"));
            };
            if !pattern.contains('*') && selected.iter().any(|other| other.urn() != first.urn()) {
                return Err(format!(
                    "{flag}: several providers are named {pattern:?}; give a URN, such as {:?}",
                    first.urn()
                ));
            }
            if let Some(provider) = selected.iter().find(|provider| self.of(provider) != Some(value)) {
                return Err(format!("{flag} gives the provider {:?} two different values", provider.name()));
            }
        }
        Ok(())
    }
}

fn selects(pattern: &str, provider: &Entry) -> bool {
    WildMatch::new(pattern).matches(if pattern.starts_with("urn:") { provider.urn() } else { provider.name() })
}

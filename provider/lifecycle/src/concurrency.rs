//! What users say about concurrency, on a resource and in the provider's configuration.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use awsmux_protocol::{Json, Object, Path, has_unknown};
use awsmux_scheduler::{FileLocks, GroupSpec, LockStore, Rule, Scope};
use awsmux_sessions::{LeaseTable, Leases, Sessions, parse_duration};
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::diff::local_change;
use crate::request::Request;
use crate::shape::{Change, Record, closest};
use crate::{Problems, Registry};

pub(crate) const CONCURRENCY: &str = "concurrency";
const DEFAULT_LEASE: Duration = Duration::from_secs(30);

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its shape is used")]
pub(crate) struct ConcurrencyInput {
    /// Limits how many resources of a group are created, updated or deleted at once.
    concurrency: Option<Concurrency>,
}

/// Membership of a concurrency group. All members must give the same settings.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Concurrency {
    /// The group's name.
    #[schemars(length(min = 1, max = 256))]
    group: String,
    /// How many members may work at once.
    #[schemars(range(min = 1), extend("default" = 1))]
    limit: Option<u32>,
    /// Once more members than this have failed, those that wait fail without starting. By default, none does.
    failure_tolerance: Option<u32>,
    /// Hold the limit between stacks too: on this machine, or wherever the provider's `locks` table reaches.
    #[serde(default)]
    shared: bool,
}

/// The group that inputs or outputs name. `None` while a preview does not know all of it.
pub(crate) fn group_of(values: &Object) -> Option<GroupSpec> {
    let mut given = values.get(CONCURRENCY).filter(|given| !has_unknown(given))?.as_object()?.clone();
    given.retain(|_, value| !value.is_null());
    let Concurrency { group, limit, failure_tolerance, shared } = Concurrency::deserialize(Json::Object(given)).ok()?;
    Some(GroupSpec { name: group.trim().to_owned(), limit: limit.unwrap_or(1), failure_tolerance, shared })
}

pub(crate) fn concurrency_change(olds: &Object, news: &Object) -> Option<Change> {
    let is_open = news.get(CONCURRENCY).is_some_and(has_unknown);
    (is_open || group_of(olds) != group_of(news)).then(|| local_change(CONCURRENCY))
}

pub(crate) fn with_concurrency(inputs: &Record) -> Record {
    inputs.and(&Record::of::<ConcurrencyInput>())
}

impl Request {
    pub(crate) fn declare_group(&self, inputs: &Object, problems: &mut Problems) {
        let Some(ours) = group_of(inputs) else { return };
        let Err((member, theirs)) = self.run.groups.declare(&ours, self.urn.name()) else { return };
        let settings = |spec: &GroupSpec| {
            let tolerance = spec.failure_tolerance.map_or_else(|| "none".into(), |tolerance| tolerance.to_string());
            [("limit", spec.limit.to_string()), ("failureTolerance", tolerance), ("shared", spec.shared.to_string())]
        };
        for ((name, here), (_, there)) in settings(&ours).into_iter().zip(settings(&theirs)).filter(|(a, b)| a != b) {
            let reason = format!(
                "is {here} here, but {there} on {member:?}; all members of the group {:?} must agree",
                ours.name
            );
            problems.add(Path::of(CONCURRENCY).key(name), reason);
        }
    }
}

/// A limit, a rate or both, for all operations on some types. A fan-out counts once for each region.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ConcurrencyRule {
    /// Types and functions, such as `awsmux:cfg:Rule` or `ec2:*`. Defaults to all.
    #[schemars(length(min = 1))]
    types: Option<Vec<String>>,
    /// Which operations count. Functions, refreshes and imports read.
    #[schemars(extend("default" = "all"))]
    operations: Operations,
    /// What shares one allowance.
    #[schemars(extend("default" = "stack"))]
    per: Per,
    /// How many may run at once.
    #[schemars(range(min = 1))]
    limit: Option<u32>,
    /// How many may start in a second. It can be a fraction.
    rate_per_second: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Operations {
    Read,
    Write,
    All,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Per {
    Stack,
    Account,
    Region,
    AccountRegion,
}

/// A pattern as people write types: `awsmux:cfg:Rule`, `cfg:Rule` or `cfg.Rule`.
struct TypePattern(WildMatch);

impl TypePattern {
    fn new(text: &str) -> Self {
        Self(WildMatch::new(&text.trim().replace('.', ":")))
    }

    fn matches(&self, token: &str) -> bool {
        let short = token.trim_start_matches("awsmux:");
        [token, short, short.trim_start_matches("index:")].iter().any(|name| self.0.matches(name))
    }
}

impl ConcurrencyRule {
    pub(crate) fn validate(&self, path: &Path, registry: &Registry, problems: &mut Problems) {
        if self.limit.is_none() && self.rate_per_second.is_none() {
            problems.add(path.clone(), "give `limit`, `ratePerSecond` or both");
        }
        if self.rate_per_second.is_some_and(|rate| rate <= 0.0) {
            problems.add(path.key("ratePerSecond"), "must be above 0");
        }
        for (at, text) in self.types.iter().flatten().enumerate() {
            let pattern = TypePattern::new(text);
            let is_cataloged = || registry.cataloged.tokens().any(|token| pattern.matches(&token));
            if !registry.tokens().any(|token| pattern.matches(token)) && !is_cataloged() {
                let names = registry.tokens().map(|token| token.trim_start_matches("awsmux:"));
                let similar =
                    closest(text.trim_start_matches("awsmux:").trim_start_matches("aws:"), names).unwrap_or("cfg:*");
                problems.add(
                    path.key("types").index(at),
                    format!("{text:?} matches no type; did you mean \"awsmux:{similar}\"?"),
                );
            }
        }
    }

    pub(crate) fn to_rule(&self, position: usize) -> Rule {
        let patterns: Option<Vec<_>> =
            self.types.as_ref().map(|types| types.iter().map(|text| TypePattern::new(text)).collect());
        let operations = self.operations;
        Rule {
            label: format!("concurrencyRules[{position}]"),
            applies: Box::new(move |ticket| {
                (operations == Operations::All || (operations == Operations::Write) == ticket.writes)
                    && patterns
                        .as_ref()
                        .is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(ticket.kind)))
            }),
            scope: match self.per {
                Per::Stack => Scope::Stack,
                Per::Account => Scope::Account,
                Per::Region => Scope::Region,
                Per::AccountRegion => Scope::AccountRegion,
            },
            limit: self.limit,
            per_second: self.rate_per_second,
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Locks {
    /// A DynamoDB table with the string partition key `LockID`. Without one, locks are files on this machine.
    #[schemars(length(min = 3))]
    table: Option<String>,
    /// The table's region. Defaults to the provider's.
    #[schemars(extend("format" = "region"))]
    region: Option<String>,
    /// How to reach the table: a handle, a role's ARN or an account id. Defaults to the provider's own credentials.
    #[schemars(extend("format" = "handle"))]
    session: Option<String>,
    /// How long a dead holder keeps its place in the table. Defaults to `"30s"`.
    #[schemars(extend("format" = "duration"))]
    lease_duration: Option<String>,
    /// The folder for lock files. Defaults to `awsmux-locks` in the system's temporary folder.
    directory: Option<String>,
}

impl Locks {
    fn lease(&self) -> Duration {
        self.lease_duration.as_deref().and_then(|text| parse_duration(text).ok()).unwrap_or(DEFAULT_LEASE)
    }

    pub(crate) fn validate(&self, problems: &mut Problems) {
        let for_table = self.region.is_some() || self.session.is_some() || self.lease_duration.is_some();
        problems.add_if(
            self.table.is_none() && for_table,
            "locks",
            "`region`, `session` and `leaseDuration` need `table`",
        );
        problems.add_if(
            self.table.is_some() && self.directory.is_some(),
            "locks",
            "give `table` or `directory`, not both",
        );
        problems.add_if(
            !(1..=3600).contains(&self.lease().as_secs()),
            "locks",
            "`leaseDuration` must be from \"1s\" to \"1h\"",
        );
    }

    pub(crate) fn store(&self, sessions: &Arc<Sessions>) -> Box<dyn LockStore> {
        let Some(name) = self.table.clone() else {
            let default = || std::env::temp_dir().join("awsmux-locks");
            return Box::new(FileLocks::new(self.directory.as_ref().map_or_else(default, PathBuf::from)));
        };
        let session = self.session.as_ref().and_then(|session| session.parse().ok());
        Box::new(Leases::new(LeaseTable {
            sessions: sessions.clone(),
            name,
            session,
            region: self.region.clone(),
            duration: self.lease(),
        }))
    }
}

//! The doctor's calls. They take the provider's own path to AWS, so what works here works in a stack.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use awsmux_resources::survey::{organization_accounts, recorder};
use awsmux_scheduler::{CancellationToken, Observer, Operation};
use awsmux_sessions::{Aws, AwsSettings, Error, Handle, Overrides, Result, SessionRef, Sessions};
use futures::future::join_all;
use futures::{StreamExt, stream};

use super::options::Options;
use super::problem::{Problem, Step};
use super::progress::Progress;
use super::report::{Account, Recorder, Report};
use super::text::counted;

/// With all their regions at once, these stay under macOS's default of 256 open files.
const CONCURRENT_ACCOUNTS: usize = 6;
/// So that a step whose first attempts hang has time for more.
const ATTEMPTS_PER_STEP: u32 = 3;
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(3);
/// Organizations lists 20 accounts a call, so a large one takes many steps' time.
const STEPS_FOR_LISTING: u32 = 10;

type Outcome<T> = std::result::Result<T, Box<Problem>>;

struct Survey<'a> {
    options: &'a Options,
    sessions: Arc<Sessions>,
    progress: Progress,
}

/// A way into one account.
struct Visit {
    handle: Handle,
    observer: Arc<dyn Observer>,
}

pub async fn run(options: &Options) -> Report {
    let mut report = Report::default();
    match sessions(options).await {
        Ok(sessions) => Survey { options, sessions, progress: Progress::default() }.fill(&mut report).await,
        Err(error) => report.problems.push(Problem::new(Step::Credentials, &error)),
    }
    report.ok = report.problems.is_empty() && report.accounts.iter().all(|account| account.problems.is_empty());
    report
}

async fn sessions(options: &Options) -> Result<Arc<Sessions>> {
    let settings = AwsSettings {
        profile: options.profile.clone(),
        account_role: options.account_role.clone(),
        ..AwsSettings::default()
    };
    Sessions::new(settings, Overrides::from_env()?, SHORTEST_ATTEMPT.max(options.timeout / ATTEMPTS_PER_STEP)).await
}

fn unexamined(text: &str, session: SessionRef) -> (Account, SessionRef) {
    let (SessionRef::Account(id) | SessionRef::Handle(Handle { account: id, .. })) = &session;
    (Account { id: id.clone(), session: text.into(), ..Account::default() }, session)
}

impl Survey<'_> {
    async fn fill(&self, report: &mut Report) {
        let subjects = match &self.options.sessions[..] {
            [] => self.organization(report).await,
            named => named.iter().map(|(text, session)| unexamined(text, session.clone())).collect(),
        };
        let total = counted(subjects.len(), "account");
        if !subjects.is_empty() {
            self.progress.show(&format!("Examined 0 of {total}"));
        }
        let mut examined = stream::iter(subjects.into_iter().enumerate())
            .map(|(at, (account, session))| async move { (at, self.examine(account, session).await) })
            .buffer_unordered(CONCURRENT_ACCOUNTS);
        let mut done = Vec::new();
        while let Some(one) = examined.next().await {
            done.push(one);
            self.progress.show(&format!("Examined {} of {total}", done.len()));
        }
        self.progress.clear();
        done.sort_by_key(|(at, _)| *at);
        report.accounts = done.into_iter().map(|(_, account)| account).collect();
    }

    /// The organisation's accounts or, failing that, the caller's own.
    async fn organization(&self, report: &mut Report) -> Vec<(Account, SessionRef)> {
        self.progress.show("Listing the organisation's accounts");
        let own = match self.enter(Step::Credentials, None, "your credentials").await {
            Ok(own) => own,
            Err(problem) => {
                report.problems.push(*problem);
                return Vec::new();
            }
        };
        let by_id = |id: &str| unexamined(id, SessionRef::Account(id.into()));
        let budget = self.options.timeout.saturating_mul(STEPS_FOR_LISTING);
        match self.step(Step::Organization, &own, None, budget, organization_accounts).await {
            Ok(Some(members)) => {
                let subjects = members.into_iter().map(|member| {
                    let (account, session) = by_id(&member.id);
                    (Account { name: member.name, state: Some(member.state), ..account }, session)
                });
                return subjects.collect();
            }
            Ok(None) => report.notes.push("The account is in no organisation, so it alone was examined.".into()),
            Err(problem) => report.problems.push(*problem),
        }
        vec![by_id(&own.handle.account)]
    }

    async fn examine(&self, mut account: Account, session: SessionRef) -> Account {
        if account.inactive_state().is_some() {
            return account;
        }
        match self.enter(Step::Enter, Some(session), &account.id).await {
            Ok(visit) => {
                account.entered = true;
                let regions = self.choose_regions(&visit, &mut account).await;
                self.find_recorders(&visit, regions, &mut account).await;
            }
            Err(problem) => account.problems.push(*problem),
        }
        account
    }

    async fn enter(&self, step: Step, session: Option<SessionRef>, subject: &str) -> Outcome<Visit> {
        let handle = self.sessions.resolve(session, self.options.regions.first().map(String::as_str)).await;
        let handle = handle.map_err(|error| Problem::new(Step::Credentials, &error))?;
        let visit = Visit { handle, observer: self.progress.observer(subject) };
        self.step(step, &visit, None, self.options.timeout, Aws::authenticate).await?;
        Ok(visit)
    }

    async fn choose_regions(&self, visit: &Visit, account: &mut Account) -> BTreeSet<String> {
        let wanted = &self.options.regions;
        match self.step(Step::Regions, visit, None, self.options.timeout, enabled_regions).await {
            Ok(enabled) => {
                account.problems.extend(wanted.difference(&enabled).map(|region| Problem::region_not_enabled(region)));
                let chosen = if wanted.is_empty() { enabled.clone() } else { wanted & &enabled };
                account.enabled_regions = Some(enabled);
                chosen
            }
            // A rollout names its regions, and then needs no list of them.
            Err(problem) => {
                account.problems.extend(wanted.is_empty().then_some(*problem));
                wanted.clone()
            }
        }
    }

    async fn find_recorders(&self, visit: &Visit, regions: BTreeSet<String>, account: &mut Account) {
        let look = |region| self.step(Step::Recorder, visit, Some(region), self.options.timeout, recorder);
        let outcomes = join_all(regions.iter().map(String::as_str).map(look)).await;
        for (region, outcome) in regions.iter().cloned().zip(outcomes) {
            match outcome {
                Ok(found) => {
                    let found = found.map(|it| Recorder { name: it.name, recording: it.recording, owner: it.owner });
                    account.recorders.insert(region, found);
                }
                Err(problem) => account.problems.push(Problem { region: Some(region), ..*problem }),
            }
        }
    }

    /// Does `work` under a deadline of its own, by default in a region that every account has.
    async fn step<T>(
        &self,
        step: Step,
        visit: &Visit,
        region: Option<&str>,
        budget: Duration,
        work: impl AsyncFnOnce(&Aws) -> Result<T>,
    ) -> Outcome<T> {
        let region = region.unwrap_or(self.sessions.sts_region(visit.handle.partition));
        let operation = Operation::new(budget, &CancellationToken::new(), visit.observer.clone());
        let attempt = async { work(&self.sessions.enter(&visit.handle, region, operation.clone())?).await };
        let outcome = operation.run(attempt).await.unwrap_or_else(|why| Err(Error::stopped("waiting for AWS")(why)));
        outcome.map_err(|error| match operation.check() {
            Ok(()) => Problem::new(step, &error).into(),
            Err(_) => Problem::timed_out(step, &error).into(),
        })
    }
}

#[cfg(feature = "ec2")]
use awsmux_ec2::enabled_regions;

#[cfg(not(feature = "ec2"))]
async fn enabled_regions(_: &Aws) -> Result<BTreeSet<String>> {
    Err(Error::refused("this build has no EC2, which lists an account's regions").advise("Name them with --regions."))
}

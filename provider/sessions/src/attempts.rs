//! The retry loop behind every call.

use std::sync::Arc;
use std::time::Duration;

use awsmux_scheduler::metrics::METRICS;
use awsmux_scheduler::{Backoff, Pace, Stop};
use futures::future::BoxFuture;
use tokio::time::{Instant, timeout};

use crate::credentials::Generation;
use crate::error::Reach;
use crate::retry::{Fault, advice, classify};
use crate::service::only_reads;
use crate::transport::ApiKey;
use crate::{Aws, AwsError, Error, Result, ServiceInfo};

/// New accounts and roles take up to two minutes to be usable.
const NEW_ACCOUNT_WINDOW: Duration = Duration::from_secs(120);
const DOUBTFUL_WINDOW: Duration = Duration::from_secs(20);
const MAX_RENEWALS: u32 = 2;

type Applies<'a> = Box<dyn Fn(&AwsError) -> bool + Send + Sync + 'a>;
type Attempt<'a, 'f> = &'a (dyn Fn(&Generation) -> BoxFuture<'f, Result<(), AwsError>> + Sync);

#[derive(Default)]
pub(crate) struct Policy<'a> {
    /// Failures that pass once AWS has settled, and how long each may last.
    pub settling: Vec<(Applies<'a>, Duration)>,
    pub at_most_once: bool,
    /// How to find what an unanswered attempt may have made.
    pub clue: Option<String>,
}

pub(crate) struct Attempts<'a> {
    pub policy: Policy<'a>,
    aws: &'a Aws,
    service: &'static ServiceInfo,
    api: &'static str,
    backoff: Backoff,
    /// When the first failure came, and the latest one.
    failing: Option<(Instant, Error)>,
    renewals: u32,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(aws: &'a Aws, service: &'static ServiceInfo, api: &'static str, policy: Policy<'a>) -> Self {
        let backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(8));
        Self { policy, aws, service, api, backoff, failing: None, renewals: 0 }
    }

    pub(crate) async fn run(&mut self, attempt: Attempt<'_, '_>) -> Result<()> {
        let doubts = self.aws.operation().writes_in_doubt();
        let outcome = self.repeat(attempt).await;
        match self.policy.clue.as_ref().filter(|_| self.aws.operation().writes_in_doubt() > doubts) {
            Some(clue) => outcome.map_err(|error| error.may_exist(clue)),
            None => outcome,
        }
    }

    async fn repeat(&mut self, attempt: Attempt<'_, '_>) -> Result<()> {
        loop {
            // Pacing comes first: credentials that were fetched before a long wait could expire in it.
            let pace = self.wait_for_turn().await.map_err(|why| self.stopped(why))?;
            let generation = self.credentials().await?;
            let outcome = self.send(attempt, &generation).await.map_err(|why| self.stopped(why))?;
            let Err(error) = outcome else {
                pace.inspect(|pace| pace.succeeded());
                return Ok(());
            };
            let again = self.may_repeat(&error, &generation);
            drop(generation);
            let error = match advice(&error) {
                Some(advice) => Error::from(error).advise(advice),
                None => error.into(),
            };
            self.pause_or_fail(again, error).await?;
        }
    }

    pub(crate) async fn credentials(&mut self) -> Result<Arc<Generation>> {
        loop {
            let fetched = self.aws.operation().interruptible(self.aws.signer.generation()).await;
            let error = match fetched.map_err(|why| self.stopped_while(why, "getting credentials"))? {
                Ok(generation) => return Ok(generation),
                Err(error) => error,
            };
            let again = match error.root() {
                Error::Credentials { cause, .. } => match cause.aws().map(classify) {
                    Some(Fault::Throttled | Fault::Passing) => true,
                    Some(Fault::NotYetAllowed) => self.may_be_new(),
                    _ => matches!(cause.root(), Error::Stopped { .. }),
                },
                _ => false,
            };
            self.pause_or_fail(again, error).await?;
        }
    }

    fn key(&self) -> ApiKey {
        let region = if self.service.global { "" } else { self.aws.region() };
        (self.aws.account().to_owned(), region.to_owned(), self.service.name(), self.api)
    }

    async fn wait_for_turn(&self) -> Result<Option<Arc<Pace>>, Stop> {
        let Some(pace) = self.aws.transport.pacer.pace(&self.key(), (self.service.rate)(self.api)) else {
            return Ok(None);
        };
        let operation = self.aws.operation();
        match self.failing {
            // A retry's wait counts against the deadline, or endless throttling would never reach it.
            Some(_) => operation.interruptible(pace.take()).await?,
            None => operation.queue("rate", || format!("AWS's rate limit for {}", self.api), pace.take()).await?,
        }
        Ok(Some(pace))
    }

    async fn send(&self, attempt: Attempt<'_, '_>, generation: &Generation) -> Result<Result<(), AwsError>, Stop> {
        let (transport, operation, api) = (&self.aws.transport, self.aws.operation(), self.api);
        let slot = transport.traffic.slot(self.aws.account());
        let slot = operation.queue("connection", || "a free connection".into(), slot).await?;
        operation.check()?;
        generation.count_call();
        let started = Instant::now();
        let call = slot.carry(async {
            timeout(transport.attempt_timeout, attempt(generation)).await.unwrap_or_else(|_| {
                let message = format!("the attempt timed out after {:?}", transport.attempt_timeout);
                Err(AwsError { api, code: String::new(), message, request_id: None, reach: Reach::Unanswered })
            })
        });
        let outcome =
            if only_reads(api) { operation.interruptible(call).await } else { operation.finishing(call).await };
        let error = outcome.as_ref().ok().and_then(|outcome| outcome.as_ref().err());
        if !only_reads(api) && (outcome.is_err() || error.is_some_and(AwsError::leaves_doubt)) {
            operation.doubt_write();
        }
        let (service, result) = (self.service.name(), if matches!(outcome, Ok(Ok(()))) { "ok" } else { "error" });
        METRICS.calls.get_or_create(&[("service", service), ("api", api), ("outcome", result)]).inc();
        // Codes only: AWS's messages can repeat a secret input.
        tracing::debug!(
            service,
            api,
            account = self.aws.account(),
            region = self.aws.region(),
            generation = generation.number,
            millis = started.elapsed().as_millis() as u64,
            outcome = result,
            code = error.map(|error| error.code.as_str()),
            request_id = error.and_then(|error| error.request_id.as_deref()),
            "call"
        );
        outcome
    }

    fn may_repeat(&mut self, error: &AwsError, generation: &Generation) -> bool {
        let failing_for = self.failing.as_ref().map(|(since, _)| since.elapsed()).unwrap_or_default();
        if self.policy.at_most_once && error.leaves_doubt() {
            return false;
        }
        if self.policy.settling.iter().any(|(applies, window)| failing_for < *window && applies(error)) {
            return true;
        }
        match classify(error) {
            Fault::Throttled => {
                METRICS.throttles.get_or_create(&[("service", self.service.name())]).inc();
                self.aws.transport.pacer.throttled(&self.key());
                true
            }
            Fault::Passing => true,
            Fault::Doubtful => failing_for < DOUBTFUL_WINDOW,
            Fault::Expired => {
                self.renewals += 1;
                self.renewals <= MAX_RENEWALS && self.aws.signer.discard(generation)
            }
            Fault::NotYetAllowed => self.may_be_new(),
            Fault::Final => false,
        }
    }

    fn may_be_new(&self) -> bool {
        self.aws.patient && self.aws.transport.denied_for(self.aws.account()) < NEW_ACCOUNT_WINDOW
    }

    async fn pause_or_fail(&mut self, again: bool, error: Error) -> Result<()> {
        if !again {
            return Err(error);
        }
        METRICS.retries.get_or_create(&[("service", self.service.name())]).inc();
        let since = self.failing.take().map_or_else(Instant::now, |(since, _)| since);
        self.aws.operation().progress(&format!("retrying: {}", error.to_string().lines().next().unwrap_or_default()));
        self.failing = Some((since, error));
        self.aws.operation().sleep(self.backoff.pause()).await.map_err(|why| self.stopped(why))
    }

    fn stopped(&self, why: Stop) -> Error {
        self.stopped_while(why, &format!("calling {}", self.api))
    }

    /// The last failure says more than the stop does, and keeps its code for the caller's advice.
    fn stopped_while(&self, why: Stop, doing: &str) -> Error {
        match &self.failing {
            Some((_, last)) => last.clone().advise(format!("The operation {} while retrying.", past_tense(&why))),
            None => Error::stopped(doing)(why),
        }
    }
}

fn past_tense(why: &Stop) -> String {
    if *why == Stop::Cancelled { format!("was {why}") } else { why.to_string() }
}

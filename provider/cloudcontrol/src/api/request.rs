//! A write that runs on in AWS. Its handler's failure arrives in its progress, where the retry loop of calls cannot see it.

use std::time::{Duration, SystemTime};

use aws_sdk_cloudcontrol::Client;
use aws_sdk_cloudcontrol::types::{OperationStatus, ProgressEvent};
use awsmux_lifecycle::{Cx, Error, Result};
use awsmux_scheduler::Backoff;
use awsmux_sessions::Aws;

use super::CLOUD_CONTROL;

pub(super) const RECREATE: &str = "Run `pulumi up --refresh` to create it again.";
/// `RetryAfter` is a time on AWS's clock, and ours may be wrong.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Request {
    verb: &'static str,
    latest: ProgressEvent,
    /// From any event so far.
    pub identifier: Option<String>,
}

impl Request {
    pub(super) fn new(verb: &'static str, event: Option<ProgressEvent>) -> Result<Self> {
        let latest = event.ok_or_else(|| Error::missing("ProgressEvent"))?;
        Ok(Self { verb, identifier: latest.identifier.clone().filter(|identifier| !identifier.is_empty()), latest })
    }

    /// Waits until the request has succeeded or failed.
    pub(super) async fn follow(&mut self, cx: &Cx) -> Result<()> {
        use OperationStatus::{CancelComplete, Failed, Success};
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(10));
        let doing = format!("waiting for AWS to {} it", self.verb);
        while !matches!(self.latest.operation_status, Some(Success | Failed | CancelComplete)) {
            let asked = self.latest.retry_after.and_then(|time| SystemTime::try_from(time).ok());
            let asked = asked.and_then(|time| time.duration_since(SystemTime::now()).ok()).unwrap_or_default();
            let pause = backoff.pause().max(asked.min(LONGEST_PAUSE));
            if pause > Duration::from_secs(1) {
                cx.operation().progress(&doing);
            }
            cx.operation().sleep(pause).await.map_err(Error::stopped(&doing))?;
            self.poll(cx).await?;
        }
        Ok(())
    }

    pub(super) async fn poll(&mut self, aws: &Aws) -> Result<()> {
        let status = |client: &Client| client.get_resource_request_status().request_token(self.token()).send();
        let next = Self::new(self.verb, aws.call(&CLOUD_CONTROL, status).await?.progress_event)?;
        *self = Self { identifier: next.identifier.or(self.identifier.take()), ..next };
        Ok(())
    }

    pub(super) fn token(&self) -> &str {
        self.latest.request_token().unwrap_or_default()
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.latest.operation_status == Some(OperationStatus::Success)
    }

    pub(super) fn code(&self) -> &str {
        self.latest.error_code().map_or("", |code| code.as_str())
    }

    fn message(&self) -> &str {
        self.latest.status_message().unwrap_or("AWS gave no reason")
    }

    /// Some handlers say so only in words.
    pub(super) fn found_occupant(&self) -> bool {
        self.code() == "AlreadyExists" || self.message().to_lowercase().contains("already exist")
    }

    pub(super) fn error(&self) -> Error {
        let outcome = match (&self.latest.operation_status, self.code()) {
            (Some(OperationStatus::CancelComplete), _) => "was cancelled".into(),
            (_, "") => "failed".into(),
            (_, code) => format!("failed with {code}"),
        };
        let (verb, message, token) = (self.verb, self.message(), self.token());
        let error = Error::refused(format!("Cloud Control's {verb} {outcome}: {message} (request token {token})"));
        let advice = match self.code() {
            "NotFound" if verb == "update" => RECREATE,
            "AccessDenied" | "UnauthorizedTaggingOperation" => {
                "The session's role needs the service's own actions as well as Cloud Control's."
            }
            "ServiceLimitExceeded" => "This is a quota: free some of it, or ask AWS to raise it.",
            "Throttling" => "AWS kept throttling. Run again, or slow down with `concurrencyRules`.",
            "NotStabilized" | "ServiceTimeout" => "It did not become ready in time. Look at it in AWS, then run again.",
            _ => return error,
        };
        error.advise(advice)
    }
}

pub(super) struct Retries {
    failures: u32,
    backoff: Backoff,
}

impl Default for Retries {
    fn default() -> Self {
        Self { failures: 0, backoff: Backoff::new(Duration::from_millis(500), Duration::from_secs(20)) }
    }
}

impl Retries {
    /// Pauses if the failure of `request` may pass, and else returns it.
    pub(super) async fn pause_or_fail(&mut self, cx: &Cx, request: &Request) -> Result<()> {
        let attempts = match request.code() {
            "Throttling" => u32::MAX,
            "ResourceConflict" => 10,
            "NetworkFailure" | "ServiceInternalError" => 5,
            _ => 1,
        };
        self.failures += u32::from(request.code() != "Throttling");
        if self.failures >= attempts {
            return Err(request.error());
        }
        cx.operation().progress(&format!("retrying: the {} failed with {}", request.verb, request.code()));
        let slept = cx.operation().sleep(self.backoff.pause()).await;
        slept.map_err(|why| request.error().advise(format!("Retrying ended: {why}.")))
    }
}

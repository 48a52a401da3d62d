//! One request of the engine: whom it is for, and what it must not reveal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use awsmux_protocol::{Properties, Urn};
use awsmux_scheduler::Observer;

use crate::place::Place;
use crate::run::Run;
use crate::secrets::Secrets;

pub(crate) struct Request {
    pub run: Arc<Run>,
    pub urn: Arc<Urn>,
    /// The secrets in everything that the request carries.
    pub secrets: Secrets,
    /// From `customTimeouts`.
    pub timeout: Option<Duration>,
    warned: AtomicBool,
}

impl Request {
    pub(crate) fn new<'a>(
        run: Arc<Run>,
        urn: String,
        seconds: f64,
        carried: impl IntoIterator<Item = &'a Properties>,
    ) -> Arc<Self> {
        run.arrivals.fetch_add(1, Ordering::Relaxed);
        let secrets = Secrets::of(carried).with_texts(&run.tag_secrets);
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero());
        Arc::new(Self { run, urn: Arc::new(Urn::new(urn)), secrets, timeout, warned: AtomicBool::new(false) })
    }

    pub(crate) fn redact(&self, message: &str) -> String {
        self.run.config_secrets.redact(&self.secrets.redact(message))
    }

    pub(crate) fn warn(&self, message: &str) {
        self.warned.store(true, Ordering::Relaxed);
        self.run.engine.warn(self.urn.as_str(), self.redact(message));
    }

    /// Lets warnings reach the engine before the answer does.
    pub(crate) async fn flush(&self) {
        if self.warned.load(Ordering::Relaxed) {
            self.run.engine.flush().await;
        }
    }

    /// Whether the account is closed and the user has asked to make no call in it.
    pub(crate) fn skips_forgotten(&self, place: &Place, outcome: &str) -> bool {
        let account = &place.handle.account;
        let forgotten = self.run.sessions.is_forgotten(account);
        if forgotten {
            self.warn(&format!(
                "account {account} is closed, or in AWSMUX_FORGET_ACCOUNTS: {outcome} without calling AWS"
            ));
        }
        forgotten
    }
}

impl Observer for Request {
    fn progress(&self, message: &str) {
        self.run.engine.progress(self.urn.as_str(), self.redact(message));
    }
}

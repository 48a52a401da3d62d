//! What a HealthGate checks, and how patiently.

use std::time::Duration;

use awsmux_protocol::{Json, Path};
use awsmux_sessions::parse_duration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::http::HealthGateHttp;
use crate::Problems;

/// Completes only when its checks pass, so that what depends on it waits for a healthy service. It checks when it is
/// created, and again when a check or `triggers` changes; never in a preview, a refresh or a destroy.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct HealthGate {
    /// Passes when an instance is running and its status checks are `ok`. Only this check uses `session` and `region`.
    pub ec2: Option<HealthGateEc2>,
    /// Passes when a TCP connection is accepted.
    pub tcp: Option<HealthGateTcp>,
    /// Passes when a GET request gets the expected answer.
    pub http: Option<HealthGateHttp>,
    /// A program and its arguments, run on this machine without a shell. Passes when it exits with 0.
    #[schemars(length(min = 1))]
    pub command: Option<Vec<String>>,
    /// Values whose change runs the checks again, such as an instance's id.
    #[expect(dead_code, reason = "only compared, by its shape")]
    triggers: Option<Vec<Json>>,
    /// The pause between two rounds of checks.
    #[schemars(extend("format" = "duration", "default" = "5s", "local" = true))]
    interval: String,
    /// How many rounds in a row must pass.
    #[schemars(range(min = 1), extend("default" = 1, "local" = true))]
    pub consecutive_successes: u32,
    /// How long the gate waits before it fails. Defaults to the resource's `customTimeouts`, then to `10m`.
    #[schemars(extend("format" = "duration", "local" = true))]
    timeout: Option<String>,
    /// How long one `tcp`, `http` or `command` check may take before it counts as failed.
    #[schemars(extend("format" = "duration", "default" = "10s", "local" = true))]
    attempt_timeout: String,
}

/// A check of EC2's own status checks.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct HealthGateEc2 {
    /// The instance's id.
    pub instance_id: String,
}

/// A check that a port is open.
#[derive(Deserialize, JsonSchema)]
pub(super) struct HealthGateTcp {
    /// A host name or an IP address.
    #[schemars(length(min = 1))]
    pub host: String,
    /// The port.
    #[schemars(range(min = 1))]
    pub port: u16,
}

impl HealthGate {
    pub(super) fn interval(&self) -> Duration {
        parse_duration(&self.interval).unwrap_or_default()
    }

    pub(super) fn attempt_timeout(&self) -> Duration {
        parse_duration(&self.attempt_timeout).unwrap_or_default()
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        parse_duration(self.timeout.as_deref()?).ok()
    }

    pub(super) fn validate(&self, problems: &mut Problems) {
        if self.ec2.is_none() && self.tcp.is_none() && self.http.is_none() && self.command.is_none() {
            problems.add(Path::of("http"), "a HealthGate needs at least one of `ec2`, `tcp`, `http` and `command`");
        }
        if self.ec2.as_ref().is_some_and(|ec2| !ec2.instance_id.starts_with("i-")) {
            problems.add(Path::of("ec2").key("instanceId"), "not an instance's id, which starts with i-");
        }
        if self.tcp.as_ref().is_some_and(|tcp| !is_host(&tcp.host)) {
            problems.add(Path::of("tcp").key("host"), "give only a name or an address: no scheme, port or brackets");
        }
        if let Some(http) = &self.http {
            http.validate(problems);
        }
        if let Some(command) = &self.command {
            problems.add_if(command.first().is_some_and(String::is_empty), "command", "the program's name is empty");
        }
        let shortest = self.interval().saturating_mul(self.consecutive_successes.saturating_sub(1));
        problems.add_if(
            self.timeout().is_some_and(|timeout| timeout <= shortest),
            "timeout",
            "too short ever to see `consecutiveSuccesses` rounds, with `interval` between them",
        );
    }
}

fn is_host(text: &str) -> bool {
    text.parse::<std::net::IpAddr>().is_ok() || text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

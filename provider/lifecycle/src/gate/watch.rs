//! Runs a HealthGate's checks in rounds, until enough in a row have passed.

use std::sync::Arc;
use std::time::Duration;

use aws_smithy_http_client::Connector;
use awsmux_protocol::Object;
use awsmux_scheduler::{Operation, Stop};
use awsmux_sessions::Aws;
use tokio::net::TcpStream;

use super::inputs::{HealthGate, HealthGateTcp};
use super::{Health, InstanceCheck, NO_EC2, command};
use crate::place::Place;
use crate::request::Request;
use crate::{Error, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How many characters of a body or of a program's output an error shows.
const EXCERPT: usize = 400;

pub(super) struct Watch<'a> {
    gate: &'a HealthGate,
    request: &'a Request,
    operation: Operation,
    ec2: Option<(InstanceCheck, Aws)>,
    connector: Option<Connector>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(request: &'a Arc<Request>, gate: &'a HealthGate, inputs: &Object) -> Result<Self> {
        let (run, budget) = (&request.run, gate.timeout().or(request.timeout).unwrap_or(DEFAULT_TIMEOUT));
        let operation = Operation::new(budget, &run.cancel, request.clone());
        let mut ec2 = None;
        if gate.ec2.is_some() {
            let check = run.registry.instance_check.ok_or_else(|| Error::refused(NO_EC2))?;
            let place = Place::of_known_inputs(inputs)?;
            ec2 = Some((check, run.sessions.enter(&place.handle, &place.region, operation.clone())?));
        }
        let connector = gate.http.as_ref().map(|http| http.connector()).transpose()?;
        Ok(Self { gate, request, operation, ec2, connector })
    }

    pub(super) async fn until_healthy(&self) -> Result<()> {
        let mut standing = "the first round of checks had not ended".to_owned();
        let rounds = self.operation.interruptible(self.rounds(&mut standing));
        match self.operation.run(rounds).await.flatten() {
            Ok(outcome) => outcome,
            Err(Stop::Deadline(budget)) => Err(Error::refused(format!("not healthy after {budget:?}: {standing}"))),
            Err(why) => Err(Error::stopped("waiting for its checks to pass")(why)),
        }
    }

    /// Keeps in `standing` why the gate is still shut.
    async fn rounds(&self, standing: &mut String) -> Result<()> {
        let (needed, mut passed, mut last_failure) = (self.gate.consecutive_successes, 0, String::new());
        loop {
            let now = match self.round().await? {
                Health::Passing if passed + 1 >= needed => return Ok(()),
                Health::Passing => {
                    passed += 1;
                    format!("{passed} of {needed} rounds in a row passed{last_failure}")
                }
                Health::Failing { reason, output } => {
                    let failure = format!("{reason}{}", self.excerpt(&output));
                    (passed, last_failure) = (0, format!(", after {failure}"));
                    failure
                }
            };
            if now != *standing {
                self.operation.progress(&format!("waiting: {now}"));
                *standing = now;
            }
            tokio::time::sleep(self.gate.interval()).await;
        }
    }

    /// Stops at the first check that fails, since the later ones build on the earlier.
    async fn round(&self) -> Result<Health> {
        let (gate, mut health) = (self.gate, Health::Passing);
        if let (Some(ec2), Some((check, aws))) = (&gate.ec2, &self.ec2) {
            let place = format!("account {}, region {}", aws.account(), aws.region());
            let unable = |cause| Error::refused(format!("cannot check {} in {place}: {cause}", ec2.instance_id));
            health = check(aws, &ec2.instance_id).await.map_err(unable)?;
        }
        if let (Health::Passing, Some(tcp)) = (&health, &gate.tcp) {
            health = self.attempt("tcp", connect(tcp)).await?;
        }
        if let (Health::Passing, Some(http), Some(connector)) = (&health, &gate.http, &self.connector) {
            health = self.attempt("http", http.check(connector)).await?;
        }
        if let (Health::Passing, Some(command)) = (&health, &gate.command) {
            health = self.attempt("command", command::check(command)).await?;
        }
        Ok(health)
    }

    async fn attempt(&self, name: &str, check: impl Future<Output = Result<Health>>) -> Result<Health> {
        let limit = self.gate.attempt_timeout();
        let overdue =
            |_| Ok(Health::failing(format!("the `{name}` check outlasted its `attemptTimeout` of {limit:?}")));
        tokio::time::timeout(limit, check).await.unwrap_or_else(overdue)
    }

    /// The end of `output` on one line. Secrets go first: cut or respaced, they would not be found.
    fn excerpt(&self, output: &str) -> String {
        let redacted = self.request.redact(output);
        let words: Vec<_> =
            redacted.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
        let line = words.join(" ");
        match line.char_indices().nth_back(EXCERPT) {
            _ if line.is_empty() => line,
            Some((start, _)) => format!(": ...{}", &line[start..]),
            None => format!(": {line}"),
        }
    }
}

async fn connect(HealthGateTcp { host, port }: &HealthGateTcp) -> Result<Health> {
    Ok(match TcpStream::connect((host.as_str(), *port)).await {
        Ok(_) => Health::Passing,
        Err(cause) => Health::failing(format!("cannot connect to port {port} of {host}: {cause}")),
    })
}

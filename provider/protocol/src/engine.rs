//! The connection back to the engine, which is the only way to reach the user.

use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tonic::transport::Endpoint;

use crate::rpc::engine_client::EngineClient;
use crate::rpc::{LogRequest, LogSeverity};

const LOG_BACKLOG: usize = 4096;
const LOG_TIMEOUT: Duration = Duration::from_secs(2);
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Windows retries a refused connection for about two seconds before it reports it.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

enum Queued {
    Message(LogRequest),
    Flush(oneshot::Sender<()>),
}

/// Sends messages in order, and never makes the sender wait. The default discards them.
#[derive(Clone, Default)]
pub struct Engine(Option<mpsc::Sender<Queued>>);

impl Engine {
    pub fn connect(address: &str) -> Self {
        let Ok(endpoint) = Endpoint::from_shared(format!("http://{address}")) else {
            return Self::default();
        };
        let (sender, mut queue) = mpsc::channel(LOG_BACKLOG);
        tokio::spawn(async move {
            let mut client = EngineClient::new(endpoint.timeout(LOG_TIMEOUT).connect_lazy());
            while let Some(queued) = queue.recv().await {
                match queued {
                    Queued::Message(message) => drop(client.log(message).await),
                    Queued::Flush(done) => drop(done),
                }
            }
        });
        Self(Some(sender))
    }

    /// Shows beside the resource until the next message replaces it.
    pub fn progress(&self, urn: &str, message: String) {
        self.log(LogSeverity::Info, urn, message, true);
    }

    pub fn warn(&self, urn: &str, message: String) {
        self.log(LogSeverity::Warning, urn, message, false);
    }

    /// Waits briefly for earlier messages to arrive: the engine drops those that come after its last step.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        self.send(Queued::Flush(done));
        drop(timeout(LOG_TIMEOUT, flushed).await);
    }

    /// Resolves once nothing listens at the engine's address any more.
    pub async fn gone(address: &str) {
        loop {
            sleep(PROBE_INTERVAL).await;
            let probe = timeout(PROBE_TIMEOUT, TcpStream::connect(address)).await;
            if matches!(probe, Ok(Err(error)) if error.kind() == std::io::ErrorKind::ConnectionRefused) {
                return;
            }
        }
    }

    fn log(&self, severity: LogSeverity, urn: &str, message: String, ephemeral: bool) {
        let urn = urn.to_owned();
        self.send(Queued::Message(LogRequest { severity: severity.into(), message, urn, stream_id: 0, ephemeral }));
    }

    fn send(&self, queued: Queued) {
        if self.0.as_ref().is_some_and(|sender| sender.try_send(queued).is_err()) {
            tracing::warn!("the engine is not taking messages; one was dropped");
        }
    }
}

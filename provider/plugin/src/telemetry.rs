//! Metrics and traces, which environment variables turn on. Trouble with them never fails a run.

use std::fs::File;
use std::sync::Mutex;

use awsmux_scheduler::metrics;
use axum::http::header::CONTENT_TYPE;
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

const METRICS_ADDR: &str = "AWSMUX_METRICS_ADDR";
const METRICS_FILE: &str = "AWSMUX_METRICS_FILE";
const LOG: &str = "AWSMUX_LOG";
const LOG_FILE: &str = "AWSMUX_LOG_FILE";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Returns what the user should be warned of.
pub async fn start() -> Vec<String> {
    let mut trouble = Vec::new();
    let mut note = |name: &str, outcome: Result<(), String>| {
        trouble.extend(outcome.err().map(|cause| format!("{name} is ignored: {cause}")))
    };
    if let Some(level) = variable(LOG) {
        note(LOG, start_log(&level));
    }
    if let Some(address) = variable(METRICS_ADDR) {
        note(METRICS_ADDR, serve_metrics(&address).await);
    }
    if let Some(path) = variable(METRICS_FILE) {
        note(METRICS_FILE, append_to(&path).map(drop));
    }
    trouble
}

pub fn write_metrics_file() {
    // The engine also starts the plugin just to ask for its schema, and that must not erase a run's figures.
    if let Some(path) = variable(METRICS_FILE).filter(|_| metrics::METRICS.generations.get() > 0) {
        std::fs::write(&path, metrics::render()).unwrap_or_else(|error| eprintln!("cannot write {path}: {error}"));
    }
}

fn append_to(path: &str) -> Result<File, String> {
    File::options().create(true).append(true).open(path).map_err(|error| format!("cannot write {path}: {error}"))
}

fn start_log(level: &str) -> Result<(), String> {
    let level: LevelFilter = level.parse().map_err(|_| "it must be error, warn, info, debug or trace")?;
    let writer = match variable(LOG_FILE) {
        Some(path) => BoxMakeWriter::new(Mutex::new(append_to(&path)?)),
        None => BoxMakeWriter::new(std::io::stderr),
    };
    // Only our own crates: the SDK's traces hold whole requests and responses.
    let layer = tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(writer);
    let ours = layer.with_filter(Targets::new().with_target("awsmux", level));
    tracing_subscriber::registry().with(ours).try_init().map_err(|error| error.to_string())
}

/// A port alone means loopback.
async fn serve_metrics(address: &str) -> Result<(), String> {
    let port_alone = address.trim_start_matches(':').parse::<u16>();
    let address = port_alone.map_or_else(|_| address.to_owned(), |port| format!("127.0.0.1:{port}"));
    let listener = TcpListener::bind(&address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let page = axum::routing::get(|| async { ([(CONTENT_TYPE, OPEN_METRICS)], metrics::render()) });
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/metrics", page)).into_future());
    Ok(())
}

//! The process's Prometheus metrics. Labels never hold an account or a resource's name.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::time::Instant;

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Histograms<const N: usize> = Family<Labels<N>, Histogram, fn() -> Histogram>;

pub struct Metrics {
    pub operation_seconds: Histograms<2>,
    pub active_operations: Gauge,
    pub queue_wait_seconds: Histograms<1>,
    pub queued: Family<Labels<1>, Gauge>,
    pub calls: Family<Labels<3>, Counter>,
    pub throttles: Family<Labels<1>, Counter>,
    pub retries: Family<Labels<1>, Counter>,
    pub generations: Counter,
    pub live_generations: Gauge,
    pub cache_lookups: Family<Labels<2>, Counter>,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let seconds: fn() -> Histogram = || Histogram::new(exponential_buckets(0.004, 4.0, 11));
    Metrics {
        operation_seconds: Family::new_with_constructor(seconds),
        active_operations: Gauge::default(),
        queue_wait_seconds: Family::new_with_constructor(seconds),
        queued: Family::default(),
        calls: Family::default(),
        throttles: Family::default(),
        retries: Family::default(),
        generations: Counter::default(),
        live_generations: Gauge::default(),
        cache_lookups: Family::default(),
    }
});

/// All metrics in the OpenMetrics text format.
pub fn render() -> String {
    let m = &*METRICS;
    let mut registry = Registry::with_prefix("awsmux");
    registry.register("operation_duration_seconds", "From admission to the end", m.operation_seconds.clone());
    registry.register("active_operations", "Operations admitted and not ended", m.active_operations.clone());
    registry.register("queue_wait_seconds", "Time spent in each kind of queue", m.queue_wait_seconds.clone());
    registry.register("queued", "Waiters in each kind of queue", m.queued.clone());
    registry.register("aws_calls", "Attempts at AWS calls", m.calls.clone());
    registry.register("throttles", "Attempts that AWS throttled", m.throttles.clone());
    registry.register("retries", "Attempts that were repeated", m.retries.clone());
    registry.register("generations", "Generations of credentials and clients made", m.generations.clone());
    registry.register("live_generations", "Generations that are current or still in use", m.live_generations.clone());
    registry.register("cache_lookups", "Hits and misses of credentials and clients", m.cache_lookups.clone());
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("a String takes every write");
    text
}

/// How many wait in any of these kinds of queue.
pub fn queued(kinds: &[&'static str]) -> i64 {
    kinds.iter().filter_map(|kind| METRICS.queued.get(&[("queue", *kind)]).map(|gauge| gauge.get())).sum()
}

pub fn cache_lookup(cache: &'static str, hit: bool) {
    METRICS.cache_lookups.get_or_create(&[("cache", cache), ("result", if hit { "hit" } else { "miss" })]).inc();
}

/// Counts as a waiter in a queue until dropped.
pub(crate) struct Queued {
    labels: Labels<1>,
    since: Instant,
}

impl Queued {
    pub(crate) fn new(kind: &'static str) -> Self {
        let labels = [("queue", kind)];
        METRICS.queued.get_or_create(&labels).inc();
        Self { labels, since: Instant::now() }
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        METRICS.queued.get_or_create(&self.labels).dec();
        METRICS.queue_wait_seconds.get_or_create(&self.labels).observe(self.since.elapsed().as_secs_f64());
    }
}

/// Counts as an active operation until dropped. It has failed unless it is told otherwise.
pub struct Active {
    operation: &'static str,
    since: Instant,
    pub succeeded: bool,
}

impl Active {
    pub fn new(operation: &'static str) -> Self {
        METRICS.active_operations.inc();
        Self { operation, since: Instant::now(), succeeded: false }
    }
}

impl Drop for Active {
    fn drop(&mut self) {
        METRICS.active_operations.dec();
        let labels = [("operation", self.operation), ("outcome", if self.succeeded { "ok" } else { "error" })];
        METRICS.operation_seconds.get_or_create(&labels).observe(self.since.elapsed().as_secs_f64());
    }
}

//! Token buckets that hold a published rate, and slow down further when the other side throttles.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::locked;

/// Where an unpublished rate starts once it has been throttled, and how far it may recover.
const FIRST_GUESS: f64 = 10.0;
const UNPUBLISHED: Rate = Rate::new(1000.0, 1000);
const SLOWEST: f64 = 0.5;
/// Calls that were in flight together are throttled together, and count as one signal.
const SIGNAL_WINDOW: Duration = Duration::from_secs(1);
const LONGEST_NAP: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub per_second: f64,
    pub burst: u32,
}

impl Rate {
    pub const fn new(per_second: f64, burst: u32) -> Self {
        Self { per_second, burst }
    }
}

/// One bucket. Callers get their tokens in the order in which they asked.
pub struct Pace {
    ceiling: Rate,
    line: tokio::sync::Mutex<()>,
    bucket: Mutex<Bucket>,
}

struct Bucket {
    per_second: f64,
    tokens: f64,
    filled: Instant,
    slowed: Option<Instant>,
}

impl Pace {
    pub fn new(ceiling: Rate) -> Self {
        let bucket = Bucket {
            per_second: ceiling.per_second,
            tokens: ceiling.burst.into(),
            filled: Instant::now(),
            slowed: None,
        };
        Self { ceiling, line: tokio::sync::Mutex::default(), bucket: Mutex::new(bucket) }
    }

    pub async fn take(&self) {
        let _first_in_line = self.line.lock().await;
        while let Some(wait) = self.take_or_wait() {
            sleep(wait).await;
        }
    }

    /// Speeds up by about a tenth a second while calls go through.
    pub fn succeeded(&self) {
        let mut bucket = locked(&self.bucket);
        bucket.per_second = (bucket.per_second + 0.1).min(self.ceiling.per_second);
    }

    fn throttled(&self) {
        let mut bucket = locked(&self.bucket);
        let slower = match bucket.slowed {
            Some(slowed) if slowed.elapsed() < SIGNAL_WINDOW => return,
            None if self.ceiling == UNPUBLISHED => FIRST_GUESS,
            _ => bucket.per_second * 0.7,
        };
        let per_second = slower.max(SLOWEST).min(self.ceiling.per_second);
        *bucket = Bucket { per_second, tokens: 0.0, filled: Instant::now(), slowed: Some(Instant::now()) };
    }

    fn take_or_wait(&self) -> Option<Duration> {
        let mut bucket = locked(&self.bucket);
        let slowed = bucket.per_second < self.ceiling.per_second;
        let capacity = if slowed { bucket.per_second } else { self.ceiling.burst.into() };
        let refill = bucket.filled.elapsed().as_secs_f64() * bucket.per_second;
        bucket.tokens = (bucket.tokens + refill).min(capacity.max(1.0));
        bucket.filled = Instant::now();
        if bucket.tokens >= 1.0 {
            bucket.tokens -= 1.0;
            return None;
        }
        let wait = ((1.0 - bucket.tokens) / bucket.per_second).min(LONGEST_NAP);
        Some(Duration::from_secs_f64(wait).max(Duration::from_millis(1)))
    }
}

/// Buckets by key. They are never evicted: a new bucket is full, which would double the burst.
pub struct Pacer<K>(Mutex<HashMap<K, Arc<Pace>>>);

impl<K> Default for Pacer<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash + Clone> Pacer<K> {
    /// The bucket that a call must take from. A key with no published rate has none until it is throttled.
    pub fn pace(&self, key: &K, published: Option<Rate>) -> Option<Arc<Pace>> {
        let mut paces = locked(&self.0);
        if let Some(pace) = paces.get(key) {
            return Some(pace.clone());
        }
        let pace = Arc::new(Pace::new(published?));
        paces.insert(key.clone(), pace.clone());
        Some(pace)
    }

    pub fn throttled(&self, key: &K) {
        if let Some(pace) = self.pace(key, Some(UNPUBLISHED)) {
            pace.throttled();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn seconds_for(calls: usize, pacer: &Pacer<&'static str>, key: &'static str, rate: Option<Rate>) -> f64 {
        let start = Instant::now();
        for _ in 0..calls {
            if let Some(pace) = pacer.pace(&key, rate) {
                pace.take().await;
                pace.succeeded();
            }
        }
        start.elapsed().as_secs_f64()
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_free_and_the_rest_goes_at_the_published_rate() {
        let (pacer, rate) = (Pacer::default(), Some(Rate::new(2.0, 5)));
        assert_eq!(seconds_for(5, &pacer, "a", rate).await, 0.0);
        assert_eq!(seconds_for(10, &pacer, "a", rate).await.round(), 5.0);
    }

    #[tokio::test(start_paused = true)]
    async fn throttling_slows_only_its_own_key_and_wears_off() {
        let pacer = Pacer::default();
        pacer.throttled(&"a");
        assert_eq!(seconds_for(100, &pacer, "b", None).await, 0.0);
        let slowed = seconds_for(100, &pacer, "a", None).await;
        assert!(slowed > 5.0, "{slowed}");
        assert!(seconds_for(100, &pacer, "a", None).await < slowed * 0.7);
    }

    #[tokio::test(start_paused = true)]
    async fn throttles_that_arrive_together_slow_down_once() {
        let pacer = Pacer::default();
        (0..50).for_each(|_| pacer.throttled(&"a"));
        assert_eq!(seconds_for(10, &pacer, "a", None).await.round(), 1.0);
    }
}

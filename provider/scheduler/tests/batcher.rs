//! The batcher merges requests, and one caller's fate is not the others'.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use awsmux_scheduler::{BatchLimits, Batcher, Operation, Stop, locked};
use futures::future::join_all;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::time::{Instant, sleep, timeout};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const LIMITS: BatchLimits = BatchLimits { most: 10, quiet: Duration::from_millis(100), longest_wait: SECOND };

#[derive(Default)]
struct Doubler {
    batcher: Batcher<(), u64, Result<u64, Stop>>,
    sizes: Mutex<Vec<usize>>,
    /// Held while a batch is served.
    serving: tokio::sync::Mutex<()>,
}

impl Doubler {
    async fn double(&self, number: u64, budget: Duration, takes: Duration) -> Result<u64, Stop> {
        let operation = &Operation::background(budget);
        let serve = |requests: Vec<Arc<u64>>| async move {
            let _alone = self.serving.try_lock().expect("two batches for one key overlap");
            locked(&self.sizes).push(requests.len());
            let slept = operation.sleep(takes).await;
            requests.iter().map(|number| slept.clone().map(|()| **number * 2)).collect()
        };
        operation.run(self.batcher.submit((), Arc::new(number), LIMITS, operation, serve)).await??
    }
}

#[tokio::test(start_paused = true)]
async fn requests_are_merged_up_to_the_limit() {
    let doubler = Doubler::default();
    let answers = join_all((0..25).map(|number| doubler.double(number, 2 * SECOND, SECOND))).await;
    assert_eq!(answers, (0..25).map(|number| Ok(number * 2)).collect::<Vec<_>>());
    assert_eq!(*locked(&doubler.sizes), [10, 10, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_leaders_deadline_does_not_fail_the_others() {
    let doubler = Doubler::default();
    let answers = tokio::join!(doubler.double(1, SECOND, 2 * SECOND), doubler.double(2, HOUR, 2 * SECOND));
    assert_eq!(answers, (Err(Stop::Deadline(SECOND)), Ok(4)));
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_hangs_costs_one_deadline_and_not_one_for_each_request() {
    let (doubler, start) = (Doubler::default(), Instant::now());
    let answers = join_all((0..10).map(|number| doubler.double(number, 5 * SECOND, HOUR))).await;
    assert_eq!(answers, vec![Err(Stop::Deadline(5 * SECOND)); 10]);
    assert!(start.elapsed() < 6 * SECOND);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn everyone_who_stays_gets_their_own_answer(callers in prop::collection::vec((0..3000u64, prop::option::of(0..3000u64)), 1..40)) {
        let doubler = &Doubler::default();
        let call = |(number, (arrives, leaves)): (u64, (u64, Option<u64>))| async move {
            sleep(Duration::from_millis(arrives)).await;
            match timeout(leaves.map_or(HOUR, Duration::from_millis), doubler.double(number, HOUR, SECOND)).await {
                Ok(answer) => assert_eq!(answer, Ok(number * 2)),
                Err(_) => assert!(leaves.is_some(), "starved"),
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
        runtime.block_on(join_all((0..).zip(callers).map(call)));
    }
}

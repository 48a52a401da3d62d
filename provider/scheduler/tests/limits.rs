//! Seeded workloads on paused time: no limit is exceeded, all work ends, and no permit is lost.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use awsmux_scheduler::{GroupSpec, Groups, JoinError, Operation, Rule, Rules, Scope, Ticket, Traffic, locked};
use futures::future::{join_all, poll_fn};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{collection, option};
use tokio::time::{Instant, sleep, timeout};

const SCOPES: [Scope; 4] = [Scope::AccountRegion, Scope::Account, Scope::Region, Scope::Stack];
const NAMES: [&str; 3] = ["a", "b", "c"];
const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
struct RuleSpec {
    kind: usize,
    scope: Scope,
    limit: u32,
    paced: bool,
}

#[derive(Clone, Debug)]
struct Task {
    group: Option<usize>,
    kind: usize,
    account: usize,
    region: usize,
    arrives: u64,
    takes: u64,
    /// It is dropped at this await point, whichever that is.
    dropped_after_polls: Option<usize>,
}

/// Group 0 runs one at a time, group 1 two, and so on.
fn group(index: usize) -> GroupSpec {
    GroupSpec { name: NAMES[index].into(), limit: index as u32 + 1, failure_tolerance: None, shared: false }
}

struct World {
    groups: Groups,
    rules: Rules,
    traffic: Traffic,
    specs: Vec<RuleSpec>,
    running: Mutex<HashMap<String, u32>>,
    /// The group and arrival time of each member, in the order in which they got their places.
    admitted: Mutex<Vec<(usize, u64)>>,
}

struct Running<'a>(&'a World, Vec<(String, u32)>);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|(key, _)| *locked(&self.0.running).entry(key.clone()).or_default() -= 1);
    }
}

impl World {
    fn new(specs: Vec<RuleSpec>) -> Self {
        let rule = |&RuleSpec { kind, scope, limit, paced }: &RuleSpec| Rule {
            label: String::new(),
            applies: Box::new(move |ticket| ticket.kind != NAMES[kind]),
            scope,
            limit: Some(limit),
            per_second: paced.then_some(5.0),
        };
        let (groups, traffic, running, admitted) = Default::default();
        Self { groups, rules: Rules::new(specs.iter().map(rule).collect()), traffic, specs, running, admitted }
    }

    /// Each allowance that the task counts against, with its limit. Worked out apart from the scheduler.
    fn allowances(&self, task: &Task) -> Vec<(String, u32)> {
        let rules = self.specs.iter().enumerate().filter(|(_, rule)| rule.kind != task.kind).map(|(at, rule)| {
            let account = matches!(rule.scope, Scope::Account | Scope::AccountRegion).then_some(task.account);
            let region = matches!(rule.scope, Scope::Region | Scope::AccountRegion).then_some(task.region);
            (format!("rule {at} {account:?} {region:?}"), rule.limit)
        });
        rules.chain(task.group.map(|index| (format!("group {index}"), group(index).limit))).collect()
    }

    async fn work(&self, task: &Task) {
        sleep(Duration::from_millis(task.arrives)).await;
        let operation = Operation::background(HOUR);
        let mut _membership = None;
        if let Some(index) = task.group {
            _membership = self.groups.join(&group(index), &operation).await.ok();
            locked(&self.admitted).push((index, task.arrives));
        }
        let ticket =
            Ticket { kind: NAMES[task.kind], writes: true, account: NAMES[task.account], region: NAMES[task.region] };
        let _permits = self.rules.admit(&ticket, &operation).await;
        let running = Running(self, self.allowances(task));
        for (key, limit) in &running.1 {
            let mut counts = locked(&self.running);
            let count = counts.entry(key.clone()).or_default();
            *count += 1;
            assert!(*count <= *limit, "{count} run under {key}");
        }
        self.traffic.slot(ticket.account).await.carry(sleep(Duration::from_millis(task.takes))).await;
    }

    async fn run(self: &Arc<Self>, tasks: Vec<Task>) {
        let spawned = tasks.into_iter().map(|task| {
            let world = self.clone();
            tokio::spawn(async move {
                let (mut work, mut polls) = (pin!(world.work(&task)), 0);
                poll_fn(|context| {
                    polls += 1;
                    if task.dropped_after_polls.is_some_and(|most| polls > most) {
                        Poll::Ready(())
                    } else {
                        work.as_mut().poll(context)
                    }
                })
                .await
            })
        });
        for outcome in timeout(HOUR, join_all(spawned)).await.expect("a deadlock") {
            outcome.expect("a limit was exceeded");
        }
    }
}

fn any_rules() -> impl Strategy<Value = Vec<RuleSpec>> {
    let rule = (0..3usize, 0..4usize, 1..4u32, any::<bool>());
    collection::vec(
        rule.prop_map(|(kind, scope, limit, paced)| RuleSpec { kind, scope: SCOPES[scope], limit, paced }),
        0..5,
    )
}

fn any_tasks() -> impl Strategy<Value = Vec<Task>> {
    let task = (option::of(0..3usize), 0..3usize, 0..3usize, 0..2usize, 0..3000u64, 0..2500u64, option::of(1..7usize));
    let task = task.prop_map(|(group, kind, account, region, arrives, takes, dropped_after_polls)| Task {
        group,
        kind,
        account,
        region,
        arrives,
        takes,
        dropped_after_polls,
    });
    collection::vec(task, 1..40)
}

fn on_paused_time<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .expect("a runtime")
        .block_on(test)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn limits_hold_and_all_work_ends_whatever_is_cancelled(rules in any_rules(), tasks in any_tasks()) {
        on_paused_time(Arc::new(World::new(rules)).run(tasks));
    }

    #[test]
    fn nobody_is_overtaken_in_a_group(rules in any_rules(), tasks in any_tasks()) {
        let world = Arc::new(World::new(rules));
        on_paused_time(world.run(tasks.into_iter().filter(|task| task.group == Some(0)).collect()));
        prop_assert!(locked(&world.admitted).is_sorted());
    }

    #[test]
    fn a_cancel_at_any_await_point_leaks_no_permit(rules in any_rules(), tasks in any_tasks()) {
        // Work that fills every allowance takes as long after the cancels as in a fresh world.
        let probes: Vec<_> = (0..24).map(|n| Task {
            group: Some(n % 4).filter(|index| *index < 3),
            kind: n % 3,
            account: n / 3 % 3,
            region: n % 2,
            arrives: n as u64 * 7,
            takes: 1000 + n as u64 * 13,
            dropped_after_polls: None,
        }).collect();
        let [fresh, used] = [Vec::new(), tasks].map(|before| on_paused_time(async {
            let world = Arc::new(World::new(rules.clone()));
            world.run(before).await;
            sleep(HOUR).await;
            let start = Instant::now();
            world.run(probes.clone()).await;
            start.elapsed()
        }));
        prop_assert_eq!(fresh, used);
    }
}

#[tokio::test(start_paused = true)]
async fn members_are_turned_away_once_failures_pass_the_tolerance() {
    let (groups, operation) = (Groups::default(), Operation::background(HOUR));
    let spec = GroupSpec { failure_tolerance: Some(1), ..group(0) };
    for _ in 0..2 {
        groups.join(&spec, &operation).await.expect("tolerated").counts_as_failed = true;
    }
    assert!(matches!(groups.join(&spec, &operation).await, Err(JoinError::TooManyFailures { failures: 2, .. })));
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_shrinks_holds_once_earlier_members_have_left() {
    let (groups, operation) = (Groups::default(), Operation::background(HOUR));
    let (stored, declared) = (GroupSpec { limit: 3, ..group(0) }, group(0));
    let (first, second) = (groups.join(&stored, &operation).await, groups.join(&stored, &operation).await);
    assert_eq!(groups.declare(&declared, "member"), Ok(()));
    drop(first);
    assert!(timeout(HOUR, groups.join(&declared, &operation)).await.is_err());
    drop(second);
    assert!(timeout(HOUR, groups.join(&declared, &operation)).await.is_ok());
    assert_eq!(groups.declare(&stored, "other"), Err(("member".into(), declared)));
}

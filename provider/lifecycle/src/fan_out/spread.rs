//! Runs a fan-out's regions concurrently, shows progress, and gathers their failures.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use awsmux_scheduler::Observer;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::Instant;

use super::ledger::Ledger;
use super::region::Region;
use super::{FanOut, Parts};
use crate::place::Place;
use crate::request::Request;
use crate::work::{Action, Job};
use crate::{Descriptor, Json, Object, Result};

pub(super) const REGION_ORDER: &str = "regionOrder";
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

pub(super) fn region_order(values: &Object) -> impl Iterator<Item = &str> {
    values.get(REGION_ORDER).and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str)
}

struct RegionProgress(Arc<Request>, String);

impl Observer for RegionProgress {
    fn progress(&self, message: &str) {
        self.0.progress(&format!("{}: {message}", self.1));
    }
}

pub(super) struct Spread<'a, F> {
    pub request: &'a Arc<Request>,
    pub descriptor: &'a Descriptor,
    pub action: Action,
    pub place: &'a Place,
    /// The inputs, or the outputs where there are no new inputs.
    pub values: &'a Object,
    pub plan: &'a F,
    /// The regions that the plan covers. Any other region in the ledger is dropped.
    pub wanted: &'a [String],
}

impl<F: FanOut> Spread<'_, F> {
    /// Works on the `regions` of the ledger. A region that fails does not stop the others.
    pub(super) async fn run(&self, ledger: &mut Ledger, regions: &[String]) -> Result<()> {
        if regions.is_empty() {
            return Ok(());
        }
        let mut job = self.request.job(self.action, self.descriptor).in_group_of(self.values);
        job.join_group().await.map_err(|error| job.failure(&self.place.in_region(""), &error))?;
        let (mut failures, mut shown, mut done) = (BTreeMap::<String, Vec<String>>::new(), Instant::now(), 0);
        self.request.progress(&format!("0 of {} regions done", regions.len()));
        for stage in self.stages(regions) {
            if !failures.is_empty() {
                failures
                    .entry(format!("not started, because an earlier region of `{REGION_ORDER}` failed"))
                    .or_default()
                    .extend(stage);
                continue;
            }
            for region in &stage {
                ledger.0.entry(region.clone()).or_default();
            }
            let mut running = FuturesUnordered::new();
            for (region, parts) in ledger.0.iter_mut().filter(|(region, _)| stage.contains(region)) {
                running.push(self.run_region(&job, region, parts).map(move |outcome| (region, outcome)));
            }
            while let Some((region, outcome)) = running.next().await {
                done += 1;
                if let Err(cause) = outcome {
                    failures.entry(cause).or_default().push(region.clone());
                }
                if shown.elapsed() >= PROGRESS_INTERVAL || done == regions.len() {
                    shown = Instant::now();
                    self.request.progress(&format!("{done} of {} regions done", regions.len()));
                }
            }
        }
        let outcome = match failures.is_empty() {
            true => Ok(()),
            false => Err(job.failure(&self.place.in_region(""), &report(failures, regions.len()))),
        };
        job.finish(outcome.is_ok()).await;
        outcome
    }

    /// The regions of `regionOrder` one by one, then the rest together. Reads and deletes need no order.
    fn stages(&self, regions: &[String]) -> Vec<Vec<String>> {
        let (mut stages, mut rest) = (Vec::new(), regions.to_vec());
        for first in region_order(self.values).filter(|_| matches!(self.action, Action::Create | Action::Update)) {
            stages.push(rest.extract_if(.., |region| region == first).collect());
        }
        stages.push(rest);
        stages.retain(|stage: &Vec<String>| !stage.is_empty());
        stages
    }

    async fn run_region(&self, job: &Job<'_>, region: &String, parts: &mut Parts) -> Result<(), String> {
        let before = parts.clone();
        let keys = if self.wanted.contains(region) { self.plan.keys(region) } else { Vec::new() };
        let (stays, working_parts) = (!keys.is_empty(), &mut *parts);
        let observer = Arc::new(RegionProgress(self.request.clone(), region.clone()));
        let place = self.place.in_region(region);
        let outcome = job.work_in(&place, observer, |cx| {
            async move {
                let mut region = Region { plan: self.plan, cx: &cx, keys, parts: working_parts };
                if self.action != Action::Read {
                    return region.apply().await;
                }
                let drift = region.refresh().await?;
                if !drift.is_empty() {
                    cx.warn(&format!("drift: {}", drift.join("; ")));
                }
                Ok(())
            }
            .boxed()
        });
        let outcome = outcome.await;
        outcome.map_err(|setback| match F::aftermath(&before, parts).filter(|_| stays) {
            Some(aftermath) => setback.error.advise(aftermath).to_string(),
            None => setback.error.to_string(),
        })
    }
}

/// Regions that failed alike, as all do in an account that cannot be entered, share a paragraph.
fn report(failures: BTreeMap<String, Vec<String>>, total: usize) -> String {
    let failed: usize = failures.values().map(Vec::len).sum();
    let mut paragraphs: Vec<_> = failures
        .into_iter()
        .map(|(cause, mut regions)| {
            regions.sort();
            format!("\n- {}: {}", regions.join(", "), cause.replace('\n', "\n  "))
        })
        .collect();
    paragraphs.sort();
    format!("{failed} of {total} regions failed{}", paragraphs.concat())
}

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
use crate::{Descriptor, Object, Result};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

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
        for region in regions {
            ledger.0.entry(region.clone()).or_default();
        }
        let mut running = FuturesUnordered::new();
        for (region, parts) in ledger.0.iter_mut().filter(|(region, _)| regions.contains(region)) {
            running.push(self.run_region(&job, region, parts).map(move |outcome| (region, outcome)));
        }
        let (mut failures, mut shown) = (BTreeMap::<String, Vec<&String>>::new(), Instant::now());
        let progress =
            |left: usize| self.request.progress(&format!("{} of {} regions done", regions.len() - left, regions.len()));
        progress(regions.len());
        while let Some((region, outcome)) = running.next().await {
            if let Err(cause) = outcome {
                failures.entry(cause).or_default().push(region);
            }
            if shown.elapsed() >= PROGRESS_INTERVAL || running.is_empty() {
                shown = Instant::now();
                progress(running.len());
            }
        }
        drop(running);
        let outcome = match failures.is_empty() {
            true => Ok(()),
            false => Err(job.failure(&self.place.in_region(""), &report(failures, regions.len()))),
        };
        job.finish(outcome.is_ok()).await;
        outcome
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
fn report(failures: BTreeMap<String, Vec<&String>>, total: usize) -> String {
    let failed: usize = failures.values().map(Vec::len).sum();
    let mut paragraphs: Vec<_> = failures
        .into_iter()
        .map(|(cause, mut regions)| {
            regions.sort();
            format!(
                "\n- {}: {}",
                regions.into_iter().cloned().collect::<Vec<_>>().join(", "),
                cause.replace('\n', "\n  ")
            )
        })
        .collect();
    paragraphs.sort();
    format!("{failed} of {total} regions failed{}", paragraphs.concat())
}

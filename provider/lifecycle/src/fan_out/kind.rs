//! The lifecycle of a fan-out resource.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Json, Object, Path, Properties, has_unknown, is_unknown, unknown};
use schemars::JsonSchema;

use super::ledger::{LEDGER, Ledger, status};
use super::region::{handler, is_renamed, object};
use super::spread::{REGION_ORDER, Spread, region_order};
use super::{Entry, FanOut, Origin, Parts, Status};
use crate::autoname::Naming;
use crate::check::{all_inputs, check_shape};
use crate::diff::{all_outputs, echo, region_change, session_change, split_tag_changes};
use crate::guard::Claim;
use crate::kind::{Diff, Failure, Kind, Stored};
use crate::place::{Place, REGION, Target, check_partition, text};
use crate::request::Request;
use crate::resource::{decode, encode};
use crate::shape::{Change, Record};
use crate::work::Action;
use crate::{Descriptor, Error, Problems, Result};

const REGIONS: &str = "regions";
const PER_REGION: &str = "perRegion";

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is used")]
struct Inputs {
    /// The regions to cover, instead of `region`. Adding or removing one touches only that region.
    #[schemars(length(min = 1), extend("format" = "region"))]
    regions: Option<BTreeSet<String>>,
    /// Regions to create and update first, one after another. A failure among them leaves the rest untouched.
    #[schemars(extend("format" = "region", "local" = true))]
    region_order: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is used")]
struct Outputs<Summary> {
    /// How each region stands.
    per_region: BTreeMap<String, Summary>,
}

pub(crate) struct FanOutKind<F> {
    descriptor: Descriptor,
    inputs: Record,
    plan: PhantomData<fn() -> F>,
}

/// Decoded inputs or outputs.
struct Planned<F> {
    plan: F,
    regions: Vec<String>,
}

impl<F: FanOut> Planned<F> {
    fn keys(&self, region: &String) -> Vec<String> {
        if self.regions.contains(region) { self.plan.keys(region) } else { Vec::new() }
    }

    fn status(&self, region: &String, ledger: &Ledger) -> Status {
        status(&self.keys(region), ledger.0.get(region).unwrap_or(&Parts::new()))
    }

    /// The regions that need work, to be completed or to be dropped.
    fn open_regions(&self, ledger: &Ledger) -> Vec<String> {
        let all: BTreeSet<_> = self.regions.iter().chain(ledger.0.keys()).collect();
        all.into_iter().filter(|region| self.status(region, ledger) != Status::Ready).cloned().collect()
    }
}

/// From inputs or outputs. While a preview does not know them, they are empty or hold an unknown.
fn regions_of(values: &Object) -> Vec<String> {
    let listed = values
        .get(REGIONS)
        .map(|list| list.as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned));
    let single = || Target::pinned(values).map(|target| target.region).or(text(values, REGION).map(str::to_owned));
    listed
        .map_or_else(|| single().into_iter().collect(), |listed| listed.collect::<BTreeSet<_>>().into_iter().collect())
}

impl<F: FanOut> FanOutKind<F> {
    pub(crate) fn new() -> Self {
        let (inputs, outputs) = (Record::of::<F>().and(&Record::of::<Inputs>()), Record::of::<Outputs<F::Summary>>());
        let descriptor = Descriptor { token: F::TOKEN.into(), inputs, outputs, traits: F::TRAITS };
        Self { inputs: all_inputs(&descriptor), descriptor, plan: PhantomData }
    }

    fn planned(&self, request: &Request, values: &Object) -> Result<Planned<F>> {
        let plan = decode(&self.descriptor.inputs, &request.run.handler_view(&self.descriptor, values))?;
        Ok(Planned { plan, regions: regions_of(values) })
    }

    fn write_ledger(&self, outputs: &mut Object, planned: &Planned<F>, ledger: &Ledger) {
        let held = ledger.0.iter().filter(|(_, parts)| !parts.is_empty()).map(|(region, _)| region);
        let summaries = planned.regions.iter().chain(held).map(|region| {
            let summary = F::summary(planned.status(region, ledger), ledger.0.get(region).unwrap_or(&Parts::new()));
            (region.clone(), Json::from(encode(&summary)))
        });
        outputs.insert(PER_REGION.into(), summaries.collect());
        outputs.insert(LEDGER.into(), ledger.to_json());
    }

    /// Restores the ledger's invariant for new inputs, before any region is touched.
    fn mark_changed(
        request: &Request,
        place: &Place,
        old: &Planned<F>,
        new: &Planned<F>,
        ledger: &mut Ledger,
    ) -> Result<()> {
        for (region, parts) in &mut ledger.0 {
            let (target, old_keys) = (place.in_region(region).target(), old.keys(region));
            for key in new.keys(region) {
                let changed = match parts.get(&key) {
                    None => continue,
                    Some(entry) if entry.origin == Origin::Skipped => old.plan.existing() != new.plan.existing(),
                    Some(_) if !old_keys.contains(&key) => true,
                    Some(_) => {
                        let [old, new] = [old, new].map(|planned| planned.plan.part(&key, &target, parts).inputs);
                        old != new && !handler::<F>(&request.run, &key)?.changes(&old, &new).is_empty()
                    }
                };
                parts
                    .entry(key)
                    .and_modify(|entry| entry.status = if changed { Status::Unfinished } else { entry.status });
            }
        }
        Ok(())
    }

    /// Claims the parts that stay, so that another resource that also lists them cannot delete them.
    fn claim_kept(request: &Request, place: &Place, planned: &Planned<F>, ledger: &Ledger, ours: Claim) -> Result<()> {
        for (region, parts) in &ledger.0 {
            let target = place.in_region(region).target();
            for key in planned.keys(region) {
                let Some(entry) = parts.get(&key).filter(|entry| entry.origin != Origin::Gone) else { continue };
                if !is_renamed(&planned.plan, &request.run, &key, &target, parts)? {
                    let claim = if entry.is_ours() { ours } else { Claim::ReliedOn };
                    request.run.guard.claim(object::<F>(&request.run, &key, &target, entry)?, claim, &request.urn);
                }
            }
        }
        Ok(())
    }

    async fn converge(
        &self,
        request: &Arc<Request>,
        action: Action,
        inputs: &Object,
        mut ledger: Ledger,
    ) -> Result<(String, Object), Failure> {
        let (place, planned) = (Place::of_known_inputs(inputs)?, self.planned(request, inputs)?);
        let spread = Spread {
            request,
            descriptor: &self.descriptor,
            action,
            place: &place,
            values: inputs,
            plan: &planned.plan,
            wanted: &planned.regions,
        };
        let open = planned.open_regions(&ledger);
        let outcome = spread.run(&mut ledger, &open).await;
        let mut outputs = echo(&self.descriptor, inputs);
        self.write_ledger(&mut outputs, &planned, &ledger);
        let state = (place.handle.account.clone(), outputs);
        match outcome {
            Ok(()) => Ok(state),
            Err(error) => Err(Failure {
                error,
                partial: (action != Action::Create || ledger.entries().any(Entry::is_ours)).then_some(state),
            }),
        }
    }
}

#[async_trait]
impl<F: FanOut> Kind for FanOutKind<F> {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn inputs(&self) -> &Record {
        &self.inputs
    }

    fn outputs(&self) -> Record {
        all_outputs(&self.descriptor, &self.inputs, false)
    }

    async fn check(&self, request: &Request, naming: &Naming<'_>, olds: &Object, news: &mut Properties) -> Problems {
        let news = &mut news.values;
        let mut problems = check_shape(&self.descriptor, &self.inputs, news);
        let lists_regions = news.contains_key(REGIONS);
        problems.add_if(lists_regions && news.contains_key(REGION), REGIONS, "give `regions` or `region`, not both");
        if !problems.is_empty() {
            return problems;
        }
        request.run.complete(&self.descriptor, naming, olds, news, &mut problems);
        request.run.pin(olds, news, !lists_regions, &mut problems).await;
        if let (Some(target), Some(Json::Array(regions))) = (Target::pinned(news), news.get(REGIONS)) {
            for (at, region) in regions.iter().enumerate().filter(|(_, region)| !is_unknown(region)) {
                let fits = check_partition(region.as_str().unwrap_or_default(), target.partition);
                fits.unwrap_or_else(|reason| problems.add(Path::of(REGIONS).index(at), reason));
            }
        }
        if let Some(planned) = self.planned(request, news).ok().filter(|planned| !planned.regions.is_empty()) {
            let mut found = Problems::default();
            planned.plan.validate(&planned.regions, &mut found);
            for region in region_order(news).filter(|region| !planned.regions.iter().any(|known| known == region)) {
                found.add(Path::of(REGION_ORDER), format!("{region} is not among the `regions`"));
            }
            problems.extend_known(found, news);
        }
        problems
    }

    fn diff(&self, request: &Request, old: &Stored, news: &Object, follows_check: bool) -> Result<Diff> {
        let (run, place, ledger) = (&request.run, Place::of_state(&old.outputs)?, Ledger::read(&old.outputs)?);
        let [stored, wanted] = [&old.outputs, news].map(|values| run.handler_view(&self.descriptor, values));
        let mut changes = self.descriptor.inputs.changes(&stored, &wanted);
        split_tag_changes(&self.descriptor, &old.outputs, news, &mut changes);
        changes.extend(session_change(request, &place, news));
        changes.extend(region_change(&place, news).map(|change| Change { replaces: false, ..change }));
        let open = self.planned(request, &old.outputs)?.open_regions(&ledger);
        changes.extend(open.iter().map(|region| Change::update(Path::of(PER_REGION).key(region))));
        let diff = Diff { changes, delete_first: false };
        if follows_check && !diff.replaces() && !news.values().any(has_unknown) {
            Self::claim_kept(request, &place, &self.planned(request, news)?, &ledger, Claim::Kept)?;
        }
        Ok(diff)
    }

    fn preview(&self, _: Option<&Stored>, news: &Object) -> (String, Object) {
        let mut outputs = echo(&self.descriptor, news);
        outputs.insert(PER_REGION.into(), unknown());
        (String::new(), outputs)
    }

    async fn create(&self, request: &Arc<Request>, inputs: &Object) -> Result<(String, Object), Failure> {
        self.converge(request, Action::Create, inputs, Ledger::default()).await
    }

    async fn read(&self, request: &Arc<Request>, mut stored: Stored) -> Result<Option<Stored>> {
        if !stored.outputs.contains_key(LEDGER) {
            return Err(Error::refused(format!(
                "{} cannot be imported; create it with `existing: adopt` instead",
                self.descriptor.name()
            )));
        }
        let (place, mut ledger) = (Place::of_state(&stored.outputs)?, Ledger::read(&stored.outputs)?);
        if request.skips_forgotten(&place, "kept as it is") {
            return Ok(Some(stored));
        }
        let planned = self.planned(request, &stored.outputs)?;
        let spread = Spread {
            request,
            descriptor: &self.descriptor,
            action: Action::Read,
            place: &place,
            values: &stored.outputs,
            plan: &planned.plan,
            wanted: &planned.regions,
        };
        let held: Vec<_> = ledger.0.keys().cloned().collect();
        spread.run(&mut ledger, &held).await?;
        self.write_ledger(&mut stored.outputs, &planned, &ledger);
        Ok((held.is_empty() || ledger.entries().any(|entry| entry.origin != Origin::Gone)).then_some(stored))
    }

    async fn update(&self, request: &Arc<Request>, old: &Stored, news: &Object) -> Result<Object, Failure> {
        let (place, mut ledger) = (Place::of_state(&old.outputs)?, Ledger::read(&old.outputs)?);
        if !Place::of_known_inputs(news)?.target().same_account(&place.target()) {
            return Err(Error::refused(format!(
                "it is in account {}, and no update can move it",
                place.handle.account
            ))
            .into());
        }
        let (before, after) = (self.planned(request, &old.outputs)?, self.planned(request, news)?);
        Self::mark_changed(request, &place, &before, &after, &mut ledger)?;
        Self::claim_kept(request, &place, &after, &ledger, Claim::Written)?;
        Ok(self.converge(request, Action::Update, news, ledger).await?.1)
    }

    async fn delete(&self, request: &Arc<Request>, stored: &Stored) -> Result<()> {
        let (place, mut ledger) = (Place::of_state(&stored.outputs)?, Ledger::read(&stored.outputs)?);
        if request.skips_forgotten(&place, "removed from the state") {
            return Ok(());
        }
        let plan = &self.planned(request, &stored.outputs)?.plan;
        let held: Vec<_> = ledger.0.keys().cloned().collect();
        Spread {
            request,
            descriptor: &self.descriptor,
            action: Action::Delete,
            place: &place,
            values: &stored.outputs,
            plan,
            wanted: &[],
        }
        .run(&mut ledger, &held)
        .await
    }
}

//! `cfg.OrganizationRollout`: the foundation, then the accounts, a wave at a time.

mod foundation;
mod inputs;
mod members;

use awsmux_lifecycle::component::{Child, Component, Scope};
use awsmux_lifecycle::fan_out::FanOut;
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::Record;
use awsmux_lifecycle::{Json, Object, Registry, UNKNOWN};
use awsmux_sessions::Arn;
use foundation::Delivery;
use futures::future::{join, join_all};
pub use inputs::OrganizationRollout;
use members::Member;
use serde_json::json;

use super::baseline::Baseline;

const SESSION: &str = "awsmux:index:Session";
/// A group needs a limit, and no organisation reaches this one.
const ALL_AT_ONCE: u32 = 100_000;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// Each account, by its name.
    accounts: BTreeMap<String, OrganizationRolloutAccount>,
    /// The bucket that Config delivers to.
    bucket_name: String,
    /// The aggregator's ARN.
    aggregator_arn: String,
}

/// One account of a rollout.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OrganizationRolloutAccount {
    /// Its id.
    account_id: String,
    /// The handle of its Session, for further resources in it.
    session: String,
    /// The regions that its Baseline covers.
    #[schemars(with = "Vec<String>")]
    regions: Json,
    /// Its wave, counted from 1.
    wave: u32,
}

/// Any of it can be unknown in a preview.
struct Organization {
    id: String,
    partition: String,
    own_account: String,
}

fn is_known(text: &str) -> bool {
    text != UNKNOWN
}

impl OrganizationRollout {
    async fn organization(&self, scope: &Scope) -> Result<Organization> {
        let text = |value: &Json| value.as_str().unwrap_or(UNKNOWN).to_owned();
        let caller = scope.invoke("awsmux:index:getCallerIdentity", json!({"session": self.session})).await?;
        let partition = Arn::parse(&text(&caller["arn"])).map_or(UNKNOWN, |arn| arn.partition.name()).to_owned();
        let id = match scope.invoke("awsmux:organizations:getOrganization", json!({"session": self.session})).await {
            // The same run may be about to create it.
            Err(error)
                if scope.is_preview()
                    && self.accounts.is_some()
                    && error.to_string().contains("AWSOrganizationsNotInUse") =>
            {
                Json::Null
            }
            found => found?["id"].take(),
        };
        Ok(Organization { id: text(&id), partition, own_account: text(&caller["accountId"]) })
    }

    /// The inner error is why this account failed. The outer one ends the rollout.
    async fn roll_out(
        &self,
        scope: &Scope,
        member: &Member,
        own_account: &str,
        delivery: &Delivery,
    ) -> Result<Result<OrganizationRolloutAccount, String>> {
        let (name, wave) = (format!("{}-{}", scope.name(), member.name), self.wave_of(member) as u32 + 1);
        let group = json!({
            "group": format!("{}/wave-{wave}", scope.name()),
            "limit": self.max_concurrent_accounts.unwrap_or(ALL_AT_ONCE),
            "failureTolerance": self.failure_tolerance,
        });
        let session = self.session_child(scope, name.clone(), member, own_account, group.clone())?;
        let Some(session) = scope.register(session).await? else { return Ok(Err("its Session failed".into())) };
        let (handle, overrides) = (session.text("handle"), member.entry(&self.account_overrides));

        let mut inputs =
            json!({"session": handle, "concurrency": group, "regions": self.regions, "s3BucketName": delivery.bucket});
        inputs["s3KmsKeyArn"] = json!(self.bucket.as_ref().and_then(|bucket| bucket.kms_key_arn.as_ref()));
        inputs["regionOrder"] = json!(non_empty(&self.region_order));
        let own = overrides.into_iter().flat_map(|(_, own)| own);
        self.baseline.iter().chain(own).for_each(|(name, value)| inputs[name] = value.clone());
        if inputs["regions"].is_null() {
            inputs["regions"] = match scope.invoke("awsmux:index:getRegions", json!({"session": handle})).await {
                Ok(found) => found.get("names").cloned().unwrap_or_else(|| UNKNOWN.into()),
                Err(error) if scope.is_preview() => {
                    scope.warn(&format!("the regions of {} are unknown: {error}", member.name));
                    UNKNOWN.into()
                }
                Err(error) => {
                    scope.count_failure(&inputs);
                    return Ok(Err(error.to_string()));
                }
            };
        }
        let regions = inputs["regions"].clone();
        // Against the rollout's own list, a region that is not in it is a mistake for the Baseline to report.
        if let Some(covered) = regions.as_array().filter(|_| regions != self.regions) {
            narrow_to(&mut inputs, covered);
        }
        let sources = ["baseline", "regions"]
            .map(Path::of)
            .into_iter()
            .chain(overrides.map(|(key, _)| Path::of("accountOverrides").key(key)));
        let sources: Vec<_> = sources.flat_map(|path| scope.sources(&path)).collect();
        let baseline =
            Child::new(Baseline::TOKEN, name, inputs).after([&session.urn]).after(&delivery.ready).after(&sources);
        let done = scope.register(baseline).await?.ok_or_else(|| "its Baseline failed".to_owned());
        Ok(done.map(|_| OrganizationRolloutAccount { account_id: member.id.clone(), session: handle, regions, wave }))
    }
}

/// Drops what a Baseline's inputs say of regions that this account does not have.
fn narrow_to(inputs: &mut Json, covered: &[Json]) {
    let narrow = |list: &mut Vec<Json>| list.retain(|region| covered.contains(region));
    if let Some(Json::Array(order)) = inputs.get_mut("regionOrder") {
        narrow(order);
    }
    if let Some(Json::Object(overrides)) = inputs.get_mut("regionOverrides") {
        // A malformed key stays, for the Baseline to report.
        overrides.retain(|region, _| {
            covered.contains(&region.as_str().into()) || awsmux_sessions::check_region(region).is_err()
        });
    }
    if let Some(rules) = inputs.get_mut("rules").and_then(Json::as_object_mut) {
        Object::retain(rules, |_, rule| match rule.get_mut("regions") {
            Some(Json::Array(regions)) => {
                narrow(regions);
                !regions.is_empty()
            }
            _ => true,
        });
    }
}

impl Component for OrganizationRollout {
    const TOKEN: &str = "awsmux:cfg:OrganizationRollout";
    type Outputs = Outputs;

    fn refine(inputs: &mut Record, registry: &Registry) {
        inputs::refine(inputs, registry);
    }

    fn validate(&self, problems: &mut Problems) {
        self.check(problems);
    }

    async fn construct(&self, scope: &Scope) -> Result<Option<Outputs>> {
        let organization = self.organization(scope).await?;
        let Some(members) = self.members(scope).await? else { return Ok(None) };
        let closed = if is_known(&organization.id) { self.closed_accounts(scope).await? } else { BTreeSet::new() };
        closed.iter().filter(|id| !members.iter().any(|member| member.is(id))).for_each(|id| scope.forget_account(id));
        self.check_references(&members, &closed)?;

        let (delivery, aggregator) =
            join(self.delivery(scope, &organization), self.aggregation(scope, &organization)).await;
        let (delivery, aggregator) = (delivery?, aggregator?);
        let mut accounts = BTreeMap::new();
        for wave in 0..=self.waves.len() {
            let current: Vec<_> = members.iter().filter(|member| self.wave_of(member) == wave).collect();
            let outcomes = join_all(
                current.iter().map(|member| self.roll_out(scope, member, &organization.own_account, &delivery)),
            )
            .await;
            let mut failures = Vec::new();
            for (member, outcome) in current.iter().zip(outcomes) {
                match outcome? {
                    Ok(account) => drop(accounts.insert(member.name.clone(), account)),
                    Err(cause) => failures.push(format!("\n- {}: {}", member.name, cause.replace('\n', "\n  "))),
                }
            }
            if !failures.is_empty() {
                let (failed, later) =
                    (failures.len(), members.iter().filter(|member| self.wave_of(member) > wave).count());
                let summary = format!(
                    "{failed} of {} accounts in wave {} failed; {later} in later waves were left as they are",
                    current.len(),
                    wave + 1
                );
                return Err(Error::refused(summary + &failures.concat()));
            }
        }
        Ok(Some(Outputs { accounts, bucket_name: delivery.bucket, aggregator_arn: aggregator.text("arn") }))
    }
}

//! Locks between machines: leases in a DynamoDB table, kept alive by heartbeats.
//!
//! No clocks are compared. A lease is over when a waiter has seen its heartbeat stand still for the
//! lease's duration, and its holder stops counting on it well before that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use awsmux_scheduler::{CancellationToken, Lease, LockStore, Operation, locked};
use tokio::time::{Instant, sleep};

use crate::{Aws, Error, Result, ResultExt, Service, ServiceInfo, SessionRef, Sessions};

static DYNAMODB: Service<aws_sdk_dynamodb::Client> =
    Service { info: ServiceInfo::regional(&["dynamodb"]), build: aws_sdk_dynamodb::Client::new };

/// The same key as in a Terraform lock table, so that one of those can serve.
const KEY: &str = "LockID";
const TAKEN: &[&str] = &["ConditionalCheckFailedException"];
const CALL_BUDGET: Duration = Duration::from_secs(60);
const RELEASE_BUDGET: Duration = Duration::from_secs(2);

pub struct LeaseTable {
    pub sessions: Arc<Sessions>,
    pub name: String,
    pub session: Option<SessionRef>,
    pub region: Option<String>,
    pub duration: Duration,
}

pub struct Leases {
    table: Arc<LeaseTable>,
    /// For each lock that someone else holds: its last heartbeat, and when we first saw that.
    sightings: Mutex<HashMap<String, (String, Instant)>>,
}

struct HeldLease {
    /// When the last heartbeat that arrived was sent, by both clocks: the monotonic one stops in a suspend.
    renewed: Arc<Mutex<Option<(Instant, SystemTime)>>>,
    trusted_for: Duration,
    stop: CancellationToken,
    released: CancellationToken,
}

impl Leases {
    pub fn new(table: LeaseTable) -> Self {
        Self { table: Arc::new(table), sightings: Mutex::default() }
    }

    async fn take(&self, aws: &Aws, id: &str) -> Result<Option<Arc<dyn Lease>>> {
        let table = &self.table;
        let read = aws.call(&DYNAMODB, |db| {
            db.get_item().table_name(&table.name).key(KEY, S(id.into())).consistent_read(true).send()
        });
        let mut dead_heartbeat = String::from("none");
        if let Some(item) = read.await?.item {
            let heartbeat = item.get("Heartbeat").and_then(|value| value.as_s().ok()).cloned().unwrap_or_default();
            let millis = item.get("LeaseMillis").and_then(|value| value.as_n().ok()?.parse().ok());
            if self.unchanged_for(id, &heartbeat) < millis.map_or(table.duration, Duration::from_millis) {
                return Ok(None);
            }
            dead_heartbeat = heartbeat;
        }
        let (holder, sent) = (token(), now());
        // Our own name is accepted, so that a retry after a lost reply succeeds.
        let condition = "attribute_not_exists(LockID) OR Holder = :holder OR Heartbeat = :dead";
        let won = table.write(aws, id, &holder, condition, Some(&dead_heartbeat)).await?;
        Ok(won.then(|| table.clone().keep_alive(id.to_owned(), holder, sent)))
    }

    fn unchanged_for(&self, id: &str, heartbeat: &str) -> Duration {
        let mut sightings = locked(&self.sightings);
        let sighting = sightings.entry(id.to_owned()).or_insert_with(|| (heartbeat.to_owned(), Instant::now()));
        if sighting.0 != heartbeat {
            *sighting = (heartbeat.to_owned(), Instant::now());
        }
        sighting.1.elapsed()
    }
}

impl LeaseTable {
    async fn with_aws<T, F: Future<Output = Result<T>>>(
        &self,
        budget: Duration,
        work: impl FnOnce(Aws) -> F,
    ) -> Result<T> {
        let handle = self.sessions.resolve(self.session.clone(), self.region.as_deref()).await?;
        let region = self.region.as_deref().or(handle.region.as_deref()).or(self.sessions.default_region());
        let region = region.ok_or_else(|| Error::refused("no region is set; set `locks.region`"))?;
        let operation = Operation::background(budget);
        let aws = self.sessions.enter(&handle, region, operation.clone())?;
        operation.run(work(aws)).await.map_err(Error::stopped("calling DynamoDB"))?
    }

    /// Writes the lease with a new heartbeat. Returns false if the condition does not hold.
    async fn write(&self, aws: &Aws, id: &str, holder: &str, condition: &str, dead: Option<&str>) -> Result<bool> {
        let put = aws.call(&DYNAMODB, |db| {
            let put = db
                .put_item()
                .table_name(&self.name)
                .item(KEY, S(id.into()))
                .item("Holder", S(holder.into()))
                .item("Heartbeat", S(token()))
                .item("LeaseMillis", N(self.duration.as_millis().to_string()))
                .condition_expression(condition)
                .expression_attribute_values(":holder", S(holder.into()));
            dead.into_iter().fold(put, |put, dead| put.expression_attribute_values(":dead", S(dead.into()))).send()
        });
        Ok(put.await.unless(TAKEN)?.is_some())
    }

    async fn remove(&self, aws: &Aws, id: &str, holder: &str) -> Result<()> {
        let removed = aws.call(&DYNAMODB, |db| {
            let item = db.delete_item().table_name(&self.name).key(KEY, S(id.into()));
            item.condition_expression("Holder = :holder")
                .expression_attribute_values(":holder", S(holder.into()))
                .send()
        });
        removed.await.unless(TAKEN).map(drop)
    }

    fn keep_alive(self: Arc<Self>, id: String, holder: String, sent: (Instant, SystemTime)) -> Arc<dyn Lease> {
        // The last third is the margin for a write that is already on its way.
        let (stop, released, trusted_for) = (CancellationToken::new(), CancellationToken::new(), self.duration * 2 / 3);
        let renewed = Arc::new(Mutex::new(Some(sent)));
        let lease = HeldLease { renewed: renewed.clone(), trusted_for, stop: stop.clone(), released: released.clone() };
        tokio::spawn(async move {
            let (_released, table, id, holder) = (released.drop_guard(), &*self, &id, &holder);
            let heartbeats = async {
                while locked(&renewed).is_some() {
                    sleep(table.duration / 6).await;
                    let sent = now();
                    let beat = |aws| async move { table.write(&aws, id, holder, "Holder = :holder", None).await };
                    if let Ok(still_ours) = table.with_aws(table.duration / 6, beat).await {
                        *locked(&renewed) = still_ours.then_some(sent);
                    }
                }
            };
            stop.run_until_cancelled(heartbeats).await;
            // If this fails, the lease runs out by itself.
            drop(table.with_aws(RELEASE_BUDGET, |aws| async move { table.remove(&aws, id, holder).await }).await);
        });
        Arc::new(lease)
    }
}

#[async_trait]
impl LockStore for Leases {
    async fn try_lock(&self, name: &str) -> Result<Option<Arc<dyn Lease>>, String> {
        let id = &format!("awsmux/{name}");
        let taken = self.table.with_aws(CALL_BUDGET, |aws| async move { self.take(&aws, id).await }).await;
        let advice = || format!("Create the table with the string partition key {KEY} and no sort key.");
        let taken = taken.advise_on(&["ResourceNotFoundException", "ValidationException"], advice);
        taken.map_err(|error| format!("cannot use the lock table {:?}: {error}", self.table.name))
    }

    fn poll_interval(&self) -> Duration {
        (self.table.duration / 10).min(Duration::from_secs(1))
    }
}

#[async_trait]
impl Lease for HeldLease {
    fn is_held(&self) -> bool {
        let age = |(steady, wall): (Instant, SystemTime)| steady.elapsed().max(wall.elapsed().unwrap_or_default());
        locked(&self.renewed).map(age).is_some_and(|age| age < self.trusted_for)
    }

    async fn release(&self) {
        self.stop.cancel();
        self.released.cancelled().await;
    }
}

impl Drop for HeldLease {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

fn now() -> (Instant, SystemTime) {
    (Instant::now(), SystemTime::now())
}

/// From the system's generator: two machines must never choose the same.
fn token() -> String {
    format!("{:016x}", getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)))
}

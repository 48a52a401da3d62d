//! Bounds the calls in flight, and so memory and sockets, without letting one tenant block the rest.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::locked;

/// Calls of one tenant, however slow.
const PER_TENANT: usize = 96;
/// Calls that are younger than `SLOW`. Hanging calls leave this count, so they hold nobody up.
const FRESH: usize = 128;
const SLOW: Duration = Duration::from_secs(1);
/// All calls. It keeps sockets under the usual limit of 1,024 file descriptors.
const TOTAL: usize = 640;

pub struct Traffic {
    tenants: Mutex<HashMap<String, Arc<Semaphore>>>,
    fresh: Arc<Semaphore>,
    total: Arc<Semaphore>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { tenants: Mutex::default(), fresh: Semaphore::new(FRESH).into(), total: Semaphore::new(TOTAL).into() }
    }
}

pub struct Slot {
    fresh: Option<OwnedSemaphorePermit>,
    _held: [Option<OwnedSemaphorePermit>; 2],
}

impl Traffic {
    pub async fn slot(&self, tenant: &str) -> Slot {
        let own =
            locked(&self.tenants).entry(tenant.into()).or_insert_with(|| Semaphore::new(PER_TENANT).into()).clone();
        // The tenant's own permit comes first, so that its backlog holds nothing that others need.
        let _held = [own.acquire_owned().await.ok(), self.total.clone().acquire_owned().await.ok()];
        Slot { fresh: self.fresh.clone().acquire_owned().await.ok(), _held }
    }
}

impl Slot {
    pub async fn carry<T>(mut self, call: impl Future<Output = T>) -> T {
        let mut call = pin!(call);
        if let Ok(value) = timeout(SLOW, &mut call).await {
            return value;
        }
        self.fresh.take();
        call.await
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn hanging_tenants_do_not_hold_up_another() {
        let traffic = Arc::new(Traffic::default());
        for tenant in ["a", "b", "c"].repeat(500) {
            let traffic = traffic.clone();
            tokio::spawn(async move { traffic.slot(tenant).await.carry(std::future::pending::<()>()).await });
        }
        sleep(5 * SLOW).await;
        let start = Instant::now();
        traffic.slot("d").await;
        assert_eq!(start.elapsed(), Duration::ZERO);
        assert_eq!(traffic.total.available_permits(), TOTAL - 3 * PER_TENANT);
    }
}

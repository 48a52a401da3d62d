//! Holds a group's limit between processes, on top of any store of named locks.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::{Backoff, GroupSpec, KeyedLocks, Lease};

/// Locks that other processes see. A lock is given up when its lease is dropped, or its holder dies.
#[async_trait]
pub trait LockStore: Send + Sync {
    /// `None` if someone else holds the lock.
    async fn try_lock(&self, name: &str) -> Result<Option<Arc<dyn Lease>>, String>;

    /// The longest pause between tries.
    fn poll_interval(&self) -> Duration;
}

pub struct SharedGroups {
    store: Box<dyn LockStore>,
    pollers: KeyedLocks<String>,
}

impl SharedGroups {
    pub fn new(store: Box<dyn LockStore>) -> Self {
        Self { store, pollers: KeyedLocks::default() }
    }

    /// Waits for one of the group's places.
    pub async fn acquire(&self, group: &GroupSpec) -> Result<Arc<dyn Lease>, String> {
        let _only_poller_here = self.pollers.lock(group.name.clone()).await;
        // Only the holder of the gate may take a place. Without it, a process that gives one up would
        // take it again for its next member, and a process that polls would starve.
        let gate = self.first_free(|| [format!("{}/gate", group.name)]).await?;
        let place = self.first_free(|| (0..group.limit).map(|place| format!("{}/{place}", group.name))).await;
        gate.release().await;
        place
    }

    async fn first_free<I: IntoIterator<Item = String>>(
        &self,
        names: impl Fn() -> I,
    ) -> Result<Arc<dyn Lease>, String> {
        let mut backoff = Backoff::new(self.store.poll_interval() / 8, self.store.poll_interval());
        loop {
            for name in names() {
                if let Some(lease) = self.store.try_lock(&name).await? {
                    return Ok(lease);
                }
            }
            tokio::time::sleep(backoff.pause()).await;
        }
    }
}

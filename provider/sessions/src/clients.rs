//! SDK clients, built on first use and kept in a bounded cache.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use aws_credential_types::provider::SharedCredentialsProvider;
use aws_types::SdkConfig;
use aws_types::origin::Origin;
use aws_types::region::Region;
use awsmux_scheduler::metrics;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::Service;
use crate::credentials::Generation;

/// A client takes about 20 KB and is quick to build, so the cache need only hold those in use.
const CAPACITY: u64 = 160;

/// The generation's number, the region and the service.
type Key = (u64, String, &'static str);

pub(crate) struct Clients {
    template: SdkConfig,
    endpoints: BTreeMap<String, String>,
    cache: Cache<Key, Arc<dyn Any + Send + Sync>>,
}

impl Clients {
    pub(crate) fn new(template: SdkConfig, endpoints: BTreeMap<String, String>) -> Self {
        let cache = Cache::builder().max_capacity(CAPACITY).eviction_policy(EvictionPolicy::lru()).build();
        Self { template, endpoints, cache }
    }

    pub(crate) fn get<C>(&self, service: &Service<C>, generation: &Generation, region: &str) -> Arc<C>
    where
        C: Send + Sync + 'static,
    {
        let key = (generation.number, region.to_owned(), service.info.name());
        let entry = self.cache.entry(key).or_insert_with(|| Arc::new(self.build(service, generation, region)));
        metrics::cache_lookup("clients", !entry.is_fresh());
        if entry.is_fresh() {
            // Otherwise moka evicts in batches, and a burst of new clients overshoots the bound.
            self.cache.run_pending_tasks();
        }
        entry.into_value().downcast().expect("a service's name stands for one client type")
    }

    /// Drops a replaced generation's clients. Calls in flight keep theirs until they end.
    pub(crate) fn retire(&self, generation: u64) {
        for (key, _) in self.cache.iter().filter(|(key, _)| key.0 == generation) {
            self.cache.invalidate(&*key);
        }
    }

    fn build<C>(&self, service: &Service<C>, generation: &Generation, region: &str) -> C {
        let mut config = self.template.to_builder().region(Region::new(region.to_owned()));
        config.set_credentials_provider(generation.credentials.clone().map(SharedCredentialsProvider::new));
        if let Some(url) = service.info.names.iter().find_map(|name| self.endpoints.get(*name)) {
            config.set_endpoint_url(Some(url.replace("{region}", region)));
            // Without this, an endpoint from the environment would win.
            config.insert_origin("endpoint_url", Origin::shared_config());
        }
        (service.build)(&config.build())
    }
}

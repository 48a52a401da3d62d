//! What all calls of the process share: settings, clients, rates and room for calls in flight.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::identity::IdentityCache;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{AppName, BehaviorVersion, ConfigLoader, Region};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use awsmux_scheduler::{Pacer, Traffic, locked};
use tokio::time::Instant;

use crate::clients::Clients;
use crate::{AwsSettings, Error, Partition, Result, base, check_region, http};

/// Account, region, service and API. The SDK's own limiter leaves out the account.
pub(crate) type ApiKey = (String, String, &'static str, &'static str);

pub(crate) struct Transport {
    pub settings: AwsSettings,
    /// The provider's region, else the environment's.
    pub region: Option<String>,
    pub http: SharedHttpClient,
    pub clients: Clients,
    pub pacer: Pacer<ApiKey>,
    pub traffic: Traffic,
    pub attempt_timeout: Duration,
    first_denials: Mutex<HashMap<String, Instant>>,
}

/// Pinned, so that updating the SDK changes no default.
pub(crate) fn behavior_version() -> BehaviorVersion {
    BehaviorVersion::v2026_12_14()
}

/// The SDK's loader, with what the provider's configuration says about files and endpoints.
pub(crate) fn loader(settings: &AwsSettings, http: &SharedHttpClient) -> ConfigLoader {
    let mut loader = aws_config::defaults(behavior_version())
        .http_client(http.clone())
        .profile_files(base::profile_files(settings))
        .identity_cache(IdentityCache::no_cache());
    if let Some(profile) = &settings.profile {
        loader = loader.profile_name(profile);
    }
    if let Some(fips) = settings.use_fips_endpoint {
        loader = loader.use_fips(fips);
    }
    if let Some(dual_stack) = settings.use_dualstack_endpoint {
        loader = loader.use_dual_stack(dual_stack);
    }
    loader
}

impl Transport {
    pub(crate) async fn new(settings: AwsSettings, attempt_timeout: Duration) -> Result<Self> {
        let http = http::client(&settings)?;
        let region = default_region(&settings).await?;
        // Retries, timeouts and the credential cache are ours, because they must know the account.
        let template = loader(&settings, &http)
            .region(Region::from_static("us-east-1"))
            .no_credentials()
            .app_name(AppName::new(concat!("awsmux-", env!("CARGO_PKG_VERSION"))).expect("a valid name"))
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .load()
            .await;
        let clients =
            Clients::new(template, settings.endpoints.iter().flatten().map(|(k, v)| (k.clone(), v.clone())).collect());
        let (pacer, traffic, first_denials) = Default::default();
        Ok(Self { settings, region, http, clients, pacer, traffic, attempt_timeout, first_denials })
    }

    /// Never a resource's region: the account that assumes a role may not have enabled it.
    pub(crate) fn sts_region(&self, partition: Partition) -> &str {
        let chosen = self.settings.sts_region.as_deref().filter(|region| Partition::of_region(region) == partition);
        chosen.unwrap_or_else(|| partition.common_region(self.region.as_deref()))
    }

    /// How long ago the account first denied us. Its resources share one period of patience.
    pub(crate) fn denied_for(&self, account: &str) -> Duration {
        locked(&self.first_denials).entry(account.to_owned()).or_insert_with(Instant::now).elapsed()
    }
}

/// Unlike the SDK's chain, this never asks the instance metadata service: Check must not wait.
async fn default_region(settings: &AwsSettings) -> Result<Option<String>> {
    let mut from_profile = ProfileFileRegionProvider::builder().profile_files(base::profile_files(settings));
    if let Some(profile) = &settings.profile {
        from_profile = from_profile.profile_name(profile);
    }
    let chain = RegionProviderChain::first_try(settings.region.clone().map(Region::new))
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(from_profile.build());
    let region = chain.region().await.map(|region| region.to_string()).filter(|region| !region.is_empty());
    if let Some(region) = &region {
        let malformed =
            |hint| Error::refused(format!("the region {region:?} from AWS_REGION or the profile is malformed; {hint}"));
        check_region(region).map_err(malformed)?;
    }
    Ok(region)
}

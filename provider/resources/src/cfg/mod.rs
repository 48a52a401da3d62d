//! AWS Config.

mod aggregate_authorization;
mod baseline;
mod configuration_aggregator;
mod conformance_pack;
mod delivery_channel;
mod deployment;
mod organization_managed_rule;
pub(crate) mod recorder;
pub(crate) mod recorder_status;
mod recording;
mod remediation_configuration;
mod retention_configuration;
mod rollout;
mod rule;
mod rule_source;
mod tags;

use std::time::Duration;

use awsmux_lifecycle::Registry;
use awsmux_sessions::{Service, ServiceInfo};

static CONFIG: Service<aws_sdk_config::Client> =
    Service { info: ServiceInfo::regional(&["config", "configservice"]), build: aws_sdk_config::Client::new };

/// How long Config may take to notice its own recorder or channel.
const SETTLING: Duration = Duration::from_secs(30);
/// How long it may take to notice a new role or policy.
const IAM_SETTLING: Duration = Duration::from_secs(120);

const NO_RECORDER: &[&str] = &["NoAvailableConfigurationRecorderException"];

fn needs_recorder() -> String {
    "The region has no configuration recorder. Create a cfg.Recorder, and name it in this resource's `dependsOn`."
        .into()
}

pub fn register(registry: &mut Registry) {
    registry
        .resource::<aggregate_authorization::AggregateAuthorization>()
        .resource::<configuration_aggregator::ConfigurationAggregator>()
        .resource::<conformance_pack::ConformancePack>()
        .resource::<delivery_channel::DeliveryChannel>()
        .resource::<organization_managed_rule::OrganizationManagedRule>()
        .resource::<recorder::Recorder>()
        .resource::<recorder_status::RecorderStatus>()
        .resource::<remediation_configuration::RemediationConfiguration>()
        .resource::<retention_configuration::RetentionConfiguration>()
        .resource::<rule::Rule>()
        .fan_out::<baseline::Baseline>()
        .component::<rollout::OrganizationRollout>();
}

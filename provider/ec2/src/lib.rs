//! Everything on the EC2 API. It is a crate of its own because that SDK is most of a cold build.

mod compute;
mod filter;
mod get_regions;
mod instance_health;
mod network;
mod once;
mod prefix_list;
mod tags;

use std::time::Duration;

use awsmux_lifecycle::Registry;
use awsmux_scheduler::Rate;
use awsmux_sessions::{Service, ServiceInfo};
pub use get_regions::enabled_regions;

static EC2: Service<aws_sdk_ec2::Client> =
    Service { info: ServiceInfo { rate, ..ServiceInfo::regional(&["ec2"]) }, build: aws_sdk_ec2::Client::new };

/// How long EC2 may deny that an object exists after it has made it.
const VISIBLE_WITHIN: Duration = Duration::from_secs(120);

/// Made once for all attempts of a create, so that a lost reply makes no second object.
fn client_token() -> String {
    format!("awsmux-{:032x}", fastrand::u128(..))
}

/// The token buckets that AWS publishes for each account, region and API.
fn rate(api: &str) -> Option<Rate> {
    Some(match api {
        "RunInstances" => Rate::new(2.0, 5),
        "CreateTags" | "DeleteTags" => Rate::new(10.0, 100),
        "AttachVolume" | "CreateVolume" | "DeleteVolume" | "DetachVolume" | "TerminateInstances" => Rate::new(5.0, 100),
        _ if api.starts_with("Describe") || api.starts_with("Get") => Rate::new(20.0, 100),
        _ => Rate::new(5.0, 50),
    })
}

pub fn register(registry: &mut Registry) {
    compute::register(registry);
    registry.instance_check(instance_health::check);
    registry
        .function::<get_regions::GetRegions>()
        .resource::<prefix_list::list::ManagedPrefixList>()
        .resource::<prefix_list::entry::ManagedPrefixListEntry>();
    network::register(registry);
}

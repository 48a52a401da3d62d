//! VPCs and what is in them: subnets, gateways, routes, security groups and peering.

mod get_availability_zones;
mod get_vpc;
mod internet_gateway;
mod peering;
mod routing;
mod security;
mod subnet;
mod vpc;

use std::ops::RangeInclusive;

use aws_sdk_ec2::types::AttributeBooleanValue;
use awsmux_lifecycle::Registry;
use awsmux_lifecycle::prelude::*;
use ipnet::IpNet;

/// Something still uses the object. Deleted instances and load balancers let go slowly, so a delete keeps trying.
const IN_USE: &[&str] = &["DependencyViolation"];
const NO_IPAM: &str = "IPAM pools are not covered; give the CIDR block itself";

pub fn register(registry: &mut Registry) {
    registry
        .function::<get_availability_zones::GetAvailabilityZones>()
        .function::<get_vpc::GetVpc>()
        .resource::<vpc::Vpc>()
        .resource::<subnet::Subnet>()
        .resource::<internet_gateway::InternetGateway>()
        .resource::<routing::table::RouteTable>()
        .resource::<routing::route::Route>()
        .resource::<routing::association::RouteTableAssociation>()
        .resource::<security::group::SecurityGroup>()
        .resource::<security::rule::SecurityGroupRule<security::Ingress>>()
        .resource::<security::rule::SecurityGroupRule<security::Egress>>()
        .resource::<peering::connection::VpcPeeringConnection>()
        .resource::<peering::accepter::VpcPeeringConnectionAccepter>();
}

fn arn(cx: &Cx, owner: &str, kind: &str, id: &str) -> String {
    format!("arn:{}:ec2:{}:{owner}:{kind}/{id}", cx.partition().name(), cx.region())
}

fn flag(value: bool) -> AttributeBooleanValue {
    AttributeBooleanValue::builder().value(value).build()
}

/// An empty string counts as left out, as it does in a diff.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn gone(id: &str) -> Error {
    Error::refused(format!("{id} does not exist")).advise("If it was deleted, run `pulumi up --refresh`.")
}

fn block(cidr: &str) -> Option<IpNet> {
    cidr.trim().parse().ok()
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    V4,
    V6,
}

impl Family {
    fn check(self, path: Path, cidr: &str, problems: &mut Problems) {
        match (self, block(cidr)) {
            (Self::V4, Some(IpNet::V6(_))) => problems.add(path, "must be an IPv4 block, but is an IPv6 one"),
            (Self::V6, Some(IpNet::V4(_))) => problems.add(path, "must be an IPv6 block, but is an IPv4 one"),
            _ => {}
        }
    }

    fn check_sized(self, property: &str, cidr: &str, lengths: RangeInclusive<u8>, problems: &mut Problems) {
        self.check(Path::of(property), cidr, problems);
        let wrong = block(cidr).is_some_and(|block| !lengths.contains(&block.prefix_len()));
        problems.add_if(wrong, property, &format!("AWS allows from /{} to /{}", lengths.start(), lengths.end()));
    }
}

/// Requires exactly one of these properties of the object at `path`.
fn check_one_of(path: &Path, choices: &[(&str, Option<&str>)], problems: &mut Problems) {
    let mut chosen = choices.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| *name);
    let culprit = match (chosen.next(), chosen.next()) {
        (Some(_), None) => return,
        (_, second) => second.unwrap_or(choices[0].0),
    };
    let names: Vec<_> = choices.iter().map(|(name, _)| format!("`{name}`")).collect();
    problems.add(path.key(culprit), format!("give exactly one of {}", names.join(", ")));
}

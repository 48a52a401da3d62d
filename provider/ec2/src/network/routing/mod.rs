//! Route tables, and the calls that a table's own routes and separate ones share.

pub mod association;
pub mod route;
pub mod table;
mod target;

use aws_sdk_ec2::types::{Route, RouteOrigin, RouteTable};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use self::target::Target;
use super::{Family, check_one_of, given};
use crate::EC2;
use crate::once::{LAG, is_not_found};

const NOT_FOUND: &[&str] = &["InvalidRouteTableID.NotFound"];

/// A canonical CIDR block or a prefix list's id. A table has one route for each.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Destination(String);

/// An IPv4 block, an IPv6 block and a prefix list, of which one is given.
type Choices<'a> = [&'a Option<String>; 3];

impl Destination {
    fn of(choices: Choices) -> Self {
        Self(canonical_cidr(choices.into_iter().find_map(given).unwrap_or_default()))
    }

    fn of_route(route: &Route) -> Self {
        Self::of([&route.destination_cidr_block, &route.destination_ipv6_cidr_block, &route.destination_prefix_list_id])
    }

    fn prefix_list(&self) -> Option<String> {
        self.0.starts_with("pl-").then(|| self.0.clone())
    }

    fn ipv6(&self) -> Option<String> {
        self.0.contains(':').then(|| self.0.clone())
    }

    fn ipv4(&self) -> Option<String> {
        self.0.contains('.').then(|| self.0.clone())
    }

    fn check(path: &Path, [ipv4, ipv6]: [&str; 2], choices: Choices, problems: &mut Problems) {
        let (list, values) = ("destinationPrefixListId", choices.map(given));
        check_one_of(path, &[(ipv4, values[0]), (ipv6, values[1]), (list, values[2])], problems);
        Family::V4.check(path.key(ipv4), values[0].unwrap_or_default(), problems);
        Family::V6.check(path.key(ipv6), values[1].unwrap_or_default(), problems);
        if values[2].is_some_and(|id| !id.starts_with("pl-")) {
            problems.add(path.key(list), "must start with pl-");
        }
    }
}

async fn find(cx: &Cx, id: &str) -> Result<Option<RouteTable>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_route_tables().route_table_ids(id).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.route_tables?.pop()))
}

/// Leaves out the routes that AWS keeps: local and propagated ones, and those of gateway endpoints and VPC Lattice.
fn own_routes(table: &RouteTable) -> impl Iterator<Item = &Route> {
    table.routes().iter().filter(|route| {
        let gateway = route.gateway_id().unwrap_or_default();
        let of_endpoint = gateway.starts_with("vpce-") && route.destination_prefix_list_id.is_some();
        route.origin == Some(RouteOrigin::CreateRoute) && !of_endpoint && !["local", "VpcLattice"].contains(&gateway)
    })
}

async fn find_route(cx: &Cx, table: &str, destination: &Destination) -> Result<Option<Route>> {
    let table = find(cx, table).await?;
    Ok(table.and_then(|table| own_routes(&table).find(|route| Destination::of_route(route) == *destination).cloned()))
}

/// CreateRoute and ReplaceRoute take the same fields, on builders that share no trait.
macro_rules! send_route {
    ($call:expr, $table:expr, $destination:expr, $target:expr) => {
        $call
            .route_table_id($table)
            .set_destination_cidr_block($destination.ipv4())
            .set_destination_ipv6_cidr_block($destination.ipv6())
            .set_destination_prefix_list_id($destination.prefix_list())
            .set_carrier_gateway_id(sdk_value(&$target.carrier_gateway_id))
            .set_core_network_arn(sdk_value(&$target.core_network_arn))
            .set_egress_only_internet_gateway_id(sdk_value(&$target.egress_only_gateway_id))
            .set_gateway_id(sdk_value(&$target.gateway_id))
            .set_local_gateway_id(sdk_value(&$target.local_gateway_id))
            .set_nat_gateway_id(sdk_value(&$target.nat_gateway_id))
            .set_network_interface_id(sdk_value(&$target.network_interface_id))
            .set_odb_network_arn(sdk_value(&$target.odb_network_arn))
            .set_transit_gateway_id(sdk_value(&$target.transit_gateway_id))
            .set_vpc_endpoint_id(sdk_value(&$target.vpc_endpoint_id))
            .set_vpc_peering_connection_id(sdk_value(&$target.vpc_peering_connection_id))
            .send()
    };
}

async fn create_route(cx: &Cx, table: &str, destination: &Destination, target: &Target) -> Result<()> {
    let doubts = cx.operation().writes_in_doubt();
    let created = cx.call(&EC2, |ec2| send_route!(ec2.create_route(), table, destination, target));
    match created.retry_if(is_not_found, LAG).await {
        // An unanswered attempt may have made it.
        Err(error) if error.is(&["RouteAlreadyExists"]) && cx.operation().writes_in_doubt() > doubts => {
            let found = find_route(cx, table, destination).await?;
            if found.is_some_and(|route| Target::of(&route).id() == target.id()) { Ok(()) } else { Err(error) }
        }
        outcome => outcome.map(drop),
    }
}

async fn replace_route(cx: &Cx, table: &str, destination: &Destination, target: &Target) -> Result<()> {
    let replaced = cx.call(&EC2, |ec2| send_route!(ec2.replace_route(), table, destination, target));
    replaced.retry_if(is_not_found, LAG).await.map(drop)
}

async fn delete_route(cx: &Cx, table: &str, destination: &Destination) -> Result<()> {
    let deleted = cx.call(&EC2, |ec2| {
        ec2.delete_route()
            .route_table_id(table)
            .set_destination_cidr_block(destination.ipv4())
            .set_destination_ipv6_cidr_block(destination.ipv6())
            .set_destination_prefix_list_id(destination.prefix_list())
            .send()
    });
    deleted.await.unless(&["InvalidRoute.NotFound", NOT_FOUND[0]])?;
    // A successor looks first, and would take a stale answer for someone else's route.
    let is_gone = || async { Ok(find_route(cx, table, destination).await?.is_none().then_some(())) };
    cx.wait_for("the route to go", is_gone).await
}

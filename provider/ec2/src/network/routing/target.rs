//! Where a route leads.

use aws_sdk_ec2::types::Route;
use awsmux_lifecycle::prelude::*;

use crate::network::{check_one_of, given};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// An internet gateway or a virtual private gateway to send the traffic to.
    pub gateway_id: Option<String>,
    /// A NAT gateway to send the traffic to.
    pub nat_gateway_id: Option<String>,
    /// A peering connection to send the traffic to.
    pub vpc_peering_connection_id: Option<String>,
    /// A transit gateway to send the traffic to.
    pub transit_gateway_id: Option<String>,
    /// A network interface to send the traffic to.
    pub network_interface_id: Option<String>,
    /// An egress-only internet gateway to send the traffic to.
    pub egress_only_gateway_id: Option<String>,
    /// A Gateway Load Balancer endpoint to send the traffic to.
    pub vpc_endpoint_id: Option<String>,
    /// A Wavelength Zone's carrier gateway to send the traffic to.
    pub carrier_gateway_id: Option<String>,
    /// An Outpost's local gateway to send the traffic to.
    pub local_gateway_id: Option<String>,
    /// A Cloud WAN core network to send the traffic to.
    pub core_network_arn: Option<String>,
    /// An Oracle Database network to send the traffic to.
    pub odb_network_arn: Option<String>,
}

impl Target {
    pub fn of(route: &Route) -> Self {
        // AWS reports an endpoint as a gateway.
        let is_endpoint = route.gateway_id().is_some_and(|id| id.starts_with("vpce-"));
        Self {
            gateway_id: route.gateway_id.clone().filter(|_| !is_endpoint),
            nat_gateway_id: route.nat_gateway_id.clone(),
            vpc_peering_connection_id: route.vpc_peering_connection_id.clone(),
            transit_gateway_id: route.transit_gateway_id.clone(),
            network_interface_id: route.network_interface_id.clone(),
            egress_only_gateway_id: route.egress_only_internet_gateway_id.clone(),
            vpc_endpoint_id: route.gateway_id.clone().filter(|_| is_endpoint),
            carrier_gateway_id: route.carrier_gateway_id.clone(),
            local_gateway_id: route.local_gateway_id.clone(),
            core_network_arn: route.core_network_arn.clone(),
            odb_network_arn: route.odb_network_arn.clone(),
        }
    }

    /// Each property, its value, and how its values begin.
    fn choices(&self) -> [(&'static str, Option<&str>, &'static [&'static str]); 11] {
        [
            ("gatewayId", given(&self.gateway_id), &["igw-", "vgw-"]),
            ("natGatewayId", given(&self.nat_gateway_id), &["nat-"]),
            ("vpcPeeringConnectionId", given(&self.vpc_peering_connection_id), &["pcx-"]),
            ("transitGatewayId", given(&self.transit_gateway_id), &["tgw-"]),
            ("networkInterfaceId", given(&self.network_interface_id), &["eni-"]),
            ("egressOnlyGatewayId", given(&self.egress_only_gateway_id), &["eigw-"]),
            ("vpcEndpointId", given(&self.vpc_endpoint_id), &["vpce-"]),
            ("carrierGatewayId", given(&self.carrier_gateway_id), &["cagw-"]),
            ("localGatewayId", given(&self.local_gateway_id), &["lgw-"]),
            ("coreNetworkArn", given(&self.core_network_arn), &["arn:"]),
            ("odbNetworkArn", given(&self.odb_network_arn), &["arn:"]),
        ]
    }

    pub fn id(&self) -> Option<&str> {
        self.choices().into_iter().find_map(|(_, value, _)| value)
    }

    /// AWS takes some ids under the wrong name and reports them under the right one, which would be a diff for ever.
    pub fn check(&self, path: &Path, problems: &mut Problems) {
        let choices = self.choices();
        check_one_of(path, &choices.map(|(name, value, _)| (name, value)), problems);
        let fits = |id: &str, starts: &[&str]| starts.iter().any(|start| id.starts_with(start));
        for (name, value, starts) in choices {
            let Some(id) = value.filter(|id| !fits(id, starts)) else { continue };
            let better = choices.iter().find(|(_, _, starts)| !id.starts_with("arn:") && fits(id, starts));
            let hint = better.map(|(name, ..)| format!("; this id belongs in {name}")).unwrap_or_default();
            problems.add(path.key(name), format!("must start with {}{hint}", starts.join(" or ")));
        }
    }
}

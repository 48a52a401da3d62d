"""Peers a hub VPC with spokes in two other accounts. Run it as the management account."""

import pulumi
import pulumi_awsmux as aws

config = pulumi.Config()


class Network:
    """A VPC with one subnet and its route table, in an account and region of its own."""

    def __init__(self, name: str, region: str, number: int) -> None:
        self.name, self.region, self.block = name, region, f"10.{number}.0.0/16"
        self.account = config.require(f"{name}Account")
        self.session = aws.Session(name, account_id=self.account, region=region)
        self.vpc = aws.ec2.Vpc(
            f"{name}-vpc", session=self.session, cidr_block=self.block, tags={"Name": name}
        )
        zones = aws.get_availability_zones(session=self.account, region=region, state="available")
        subnet = aws.ec2.Subnet(
            f"{name}-subnet",
            session=self.session,
            vpc_id=self.vpc.id,
            cidr_block=f"10.{number}.0.0/24",
            availability_zone=zones.names[0],
        )
        self.table = aws.ec2.RouteTable(f"{name}-routes", session=self.session, vpc_id=self.vpc.id)
        aws.ec2.RouteTableAssociation(
            f"{name}-subnet-routes",
            session=self.session,
            subnet_id=subnet.id,
            route_table_id=self.table.id,
        )

    def route_to(self, other: "Network", peering: pulumi.Input[str]) -> None:
        aws.ec2.Route(
            f"{self.name}-to-{other.name}",
            session=self.session,
            route_table_id=self.table.id,
            destination_cidr_block=other.block,
            vpc_peering_connection_id=peering,
        )


hub = Network("hub", "us-east-1", 0)
spokes = [Network("shop", "us-east-1", 1), Network("data", "eu-west-1", 2)]
services = aws.ec2.SecurityGroup("hub-services", session=hub.session, vpc_id=hub.vpc.id)
peerings = {}

for spoke in spokes:
    request = aws.ec2.VpcPeeringConnection(
        f"{spoke.name}-request",
        session=spoke.session,
        vpc_id=spoke.vpc.id,
        peer_vpc_id=hub.vpc.id,
        peer_owner_id=hub.account,
        peer_region=hub.region,
    )
    accepted = aws.ec2.VpcPeeringConnectionAccepter(
        f"{spoke.name}-accepted",
        session=hub.session,
        vpc_peering_connection_id=request.id,
        auto_accept=True,
    )
    # Taking the id from the accepter makes the routes wait until the connection is active.
    spoke.route_to(hub, accepted.id)
    hub.route_to(spoke, accepted.id)
    aws.vpc.SecurityGroupIngressRule(
        f"https-from-{spoke.name}",
        session=hub.session,
        security_group_id=services.id,
        ip_protocol="tcp",
        from_port=443,
        to_port=443,
        cidr_ipv4=spoke.block,
    )
    peerings[spoke.name] = accepted.id

pulumi.export("peerings", peerings)

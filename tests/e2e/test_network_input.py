"""Bad networks fail in Check, and other spellings of the same network are no change."""

import pulumi
from pulumi.runtime.proto import provider_pb2

from testbed.engine import resource
from testbed.network import new_vpc, tcp
from testbed.plugin import Plugin, struct

INGRESS, GROUP = "vpc:SecurityGroupIngressRule", "ec2:SecurityGroup"
VALID = {
    "ec2:Vpc": {"cidrBlock": "10.0.0.0/16"},
    "ec2:Subnet": {"vpcId": "vpc-1", "cidrBlock": "10.0.1.0/24"},
    "ec2:RouteTable": {"vpcId": "vpc-1"},
    "ec2:Route": {
        "routeTableId": "rtb-1",
        "destinationCidrBlock": "0.0.0.0/0",
        "gatewayId": "igw-1",
    },
    "ec2:RouteTableAssociation": {"routeTableId": "rtb-1", "subnetId": "subnet-1"},
    "ec2:VpcPeeringConnection": {"vpcId": "vpc-1", "peerVpcId": "vpc-2"},
    "ec2:VpcPeeringConnectionAccepter": {"vpcPeeringConnectionId": "pcx-1"},
    GROUP: {},
    INGRESS: {"securityGroupId": "sg-1", "cidrIpv4": "10.0.0.0/8"}
    | {"ipProtocol": "tcp", "fromPort": 80, "toPort": 80},
}
NAT = {"cidrBlock": "0.0.0.0/0", "natGatewayId": "nat-1"}
BAD = [
    ("ec2:Vpc", {"cidrBlock": "10.0.0.0/33"}, "not a CIDR block"),
    ("ec2:Vpc", {"cidrBlock": "10.0.0.1/16"}, "address bits"),
    ("ec2:Vpc", {"cidrBlock": "10.0.0.0/8"}, "from /16 to /28"),
    ("ec2:Vpc", {"cidrBlock": "2001:d00::/24"}, "must be an IPv4 block"),
    ("ec2:Subnet", {"cidrBlock": "10.0.1.0/29"}, "from /16 to /28"),
    ("ec2:Subnet", {"ipv6CidrBlock": "2001:db8::/80"}, "from /44 to /64"),
    ("ec2:Subnet", {"assignIpv6AddressOnCreation": True}, "needs an `ipv6CidrBlock`"),
    ("ec2:Route", {"destinationCidrBlock": None}, "exactly one of `destinationCidrBlock`"),
    ("ec2:Route", {"destinationCidrBlock": "::/0"}, "must be an IPv4 block"),
    ("ec2:Route", {"natGatewayId": "nat-1"}, "exactly one of `gatewayId`"),
    ("ec2:Route", {"gatewayId": "nat-1"}, "belongs in natGatewayId"),
    ("ec2:RouteTable", {"routes": [NAT, NAT]}, "same destination"),
    ("ec2:RouteTable", {"routes": [{"cidrBlock": "0.0.0.0/0"}]}, "routes[0].gatewayId"),
    ("ec2:RouteTableAssociation", {"gatewayId": "igw-1"}, "exactly one of `subnetId`"),
    ("ec2:VpcPeeringConnection", {"peerVpcId": "vpc-1"}, "same VPC"),
    ("ec2:VpcPeeringConnection", {"peerOwnerId": "12345"}, "peerOwnerId"),
    (INGRESS, {"ipProtocol": "http"}, "not a protocol"),
    (INGRESS, {"ipProtocol": "256"}, "not a protocol"),
    (INGRESS, {"ipProtocol": "-1"}, "open every port"),
    (INGRESS, {"ipProtocol": "132"}, "open every port"),
    (INGRESS, {"fromPort": 81}, "must not be less than"),
    (INGRESS, {"fromPort": -1}, "from 0 to 65535"),
    (INGRESS, {"toPort": 65536}, "at most 65535"),
    (INGRESS, {"toPort": None}, "is required"),
    (INGRESS, {"ipProtocol": "icmp", "fromPort": 256}, "ICMP type"),
    (INGRESS, {"ipProtocol": "icmp", "fromPort": -1, "toPort": 0}, "must be -1"),
    (INGRESS, {"cidrIpv4": "10.0.0.1"}, "add /32"),
    (INGRESS, {"cidrIpv4": "::/0"}, "must be an IPv4 block"),
    (INGRESS, {"cidrIpv6": "::/0"}, "exactly one of `cidrIpv4`"),
    (INGRESS, {"description": "Zoë's laptop"}, "only ASCII letters"),
    (GROUP, {"name": "sg-web"}, "must not start with sg-"),
    (GROUP, {"name": "Default"}, "is taken"),
    (GROUP, {"ingress": [tcp(80)]}, "has no peer"),
    (GROUP, {"ingress": [tcp(80, cidrBlocks=["10.0.0.0/40"])]}, "ingress[0].cidrBlocks[0]"),
    (GROUP, {"egress": [tcp(80, self=True, protocol="all")]}, "open every port"),
    (GROUP, {"egress": [tcp(80, self=True), tcp(80, self=True, protocol="6")]}, "second time"),
]
LEFT_OUT = {
    "ec2:Vpc": "ipv4IpamPoolId ipv4NetmaskLength ipv6CidrBlock ipv6CidrBlockNetworkBorderGroup "
    "ipv6IpamPoolId ipv6NetmaskLength",
    "ec2:Subnet": "customerOwnedIpv4Pool enableLniAtDeviceIndex ipv4IpamPoolId ipv4NetmaskLength "
    "ipv6IpamPoolId ipv6Native ipv6NetmaskLength mapCustomerOwnedIpOnLaunch outpostArn",
    "ec2:RouteTable": "propagatingVgws",
    "ec2:VpcPeeringConnectionAccepter": "requester",
}
BAD += [
    (token, {name: "any"}, f"{name}: not supported")
    for token, names in LEFT_OUT.items()
    for name in names.split()
]


def test_bad_input_fails_in_check(aws, stack):
    """Without the engine, which would stop at the first."""
    with Plugin([], aws.env()) as plugin:
        plugin.rpc.Configure(provider_pb2.ConfigureRequest(args=struct({})))

        def failures(token, inputs):
            news = {k: v for k, v in (VALID[token] | inputs).items() if v is not None}
            request = provider_pb2.CheckRequest(urn=stack.urn(token, "it"), news=struct(news))
            return " ".join(f"{f.property}: {f.reason}" for f in plugin.rpc.Check(request).failures)

        assert [failures(token, {}) for token in VALID] == [""] * len(VALID)
        said = [(reason, failures(token, inputs)) for token, inputs, reason in BAD]

    assert [(reason, text) for reason, text in said if reason not in text] == []
    assert not aws.calls.where(service="ec2")


def test_a_bad_port_fails_in_a_preview_that_does_not_know_the_group(stack):
    def program():
        group = resource(GROUP, "group")
        resource(INGRESS, "rule", **VALID[INGRESS] | {"securityGroupId": group.id, "fromPort": 81})

    assert "must not be less than" in stack.preview(program, fail=True).errors("rule")


def test_other_spellings_are_no_change(aws, stack):
    network = new_vpc(aws.client("ec2"))
    near, far = "10.1.0.0/16", "10.2.0.0/16"
    # Protocol and ports, each in two spellings.
    traffic = [
        (("tcp", 80, 80), ("6", 80, 80)),
        (("17", 53, 53), ("UDP", 53, 53)),
        (("icmp", 8, -1), ("1", 8, -1)),
        (("icmpv6", None, None), ("58", -1, -1)),
        (("-1", None, None), ("all", 0, 0)),
        (("50", -1, -1), ("050", None, None)),
    ]
    inline = (
        [tcp(22, cidrBlocks=[near, far], ipv6CidrBlocks=["2001:db8::/32"])],
        [
            tcp(22, protocol="6", cidrBlocks=[far], description=""),
            tcp(22, cidrBlocks=[near], ipv6CidrBlocks=["2001:0DB8::/32"], self=False),
        ],
    )

    def spelled(way):
        ipv6 = ("2001:db8:0:1::/64", "2001:0DB8:0000:0001:0:0:0:0/64")[way]

        def program():
            group = resource(GROUP, "group", vpcId=network, egress=inline[way])
            for number, pair in enumerate(traffic):
                ports = dict(zip(("ipProtocol", "fromPort", "toPort"), pair[way], strict=True))
                resource(
                    INGRESS, f"rule-{number}", securityGroupId=group.id, cidrIpv6=ipv6, **ports
                )
            peer = pulumi.Output.concat(("", f"{aws.management_account}/")[way], group.id)
            own = {"securityGroupId": group.id, "referencedSecurityGroupId": peer}
            resource(INGRESS, "own", ipProtocol="-1", **own)
            table = resource("ec2:RouteTable", "table", vpcId=network)
            target = {"routeTableId": table.id, "transitGatewayId": "tgw-1"}
            resource("ec2:Route", "route", destinationIpv6CidrBlock=ipv6, **target)
            resource(
                "ec2:Subnet", "subnet", vpcId=network, cidrBlock="10.0.1.0/24", ipv6CidrBlock=ipv6
            )

        return program

    stack.up(spelled(1))
    aws.calls.clear()

    assert stack.up(spelled(0)).changes == {}
    stack.refresh()
    assert stack.up(spelled(1)).changes == {}
    assert not aws.calls.where(writes=True)

"""VPCs, subnets, gateways, routes, security groups and peering."""

from testbed.harness import ACCOUNT, OTHER_REGION, REGION, Case, Change, Need, NotApplicable, Ref
from testbed.network import routes_of, rules_of, tags_of, tcp

TAGS = {"team": "network"}
DNS, NO_DNS = ({"allowRemoteVpcDnsResolution": allow} for allow in (True, False))
NAT, TRANSIT = "nat-0123456789abcdef0", "tgw-0123456789abcdef0"
OTHER_TARGETS = (
    "carrierGatewayId",
    "coreNetworkArn",
    "egressOnlyGatewayId",
    "localGatewayId",
    "networkInterfaceId",
    "odbNetworkArn",
    "vpcEndpointId",
    "vpcPeeringConnectionId",
)
ALL_REPLACE = NotApplicable("every input replaces")


def vpc(number=0, **inputs):
    return Need("ec2:Vpc", {"cidrBlock": f"10.{number}.0.0/16", **inputs})


def in_vpc(token, **inputs):
    return Need(token, {"vpcId": Ref("vpc"), **inputs})


def listed(at, call, kind, id_field):
    for found in getattr(at.client("ec2"), call)()[kind]:
        if found[id_field] == at.id:
            return found | {"Tags": tags_of(found)}
    return None


def retag(at):
    at.client("ec2").create_tags(Resources=[at.id], Tags=[{"Key": "team", "Value": "other"}])


def read_vpc(at):
    if not (found := listed(at, "describe_vpcs", "Vpcs", "VpcId")):
        return None
    ec2, inside = at.client("ec2"), [{"Name": "vpc-id", "Values": [at.id]}]
    for name in ("DnsSupport", "DnsHostnames", "NetworkAddressUsageMetrics"):
        attribute = ec2.describe_vpc_attribute(VpcId=at.id, Attribute=f"enable{name}")
        found[name] = attribute[f"Enable{name}"]["Value"]
    [table] = ec2.describe_route_tables(Filters=inside)["RouteTables"]
    [group] = ec2.describe_security_groups(Filters=inside)["SecurityGroups"]
    [acl] = ec2.describe_network_acls(Filters=inside)["NetworkAcls"]
    blocks = [
        block["Ipv6CidrBlock"]
        for block in found.get("Ipv6CidrBlockAssociationSet", [])
        if block["Ipv6CidrBlockState"]["State"] == "associated"
    ]
    return found | {
        "Table": table["RouteTableId"],
        "Group": group["GroupId"],
        "Acl": acl["NetworkAclId"],
        "Ipv6": "".join(blocks),
        "Ipv6Blocks": len(blocks),
    }


def read_gateway(at):
    return listed(at, "describe_internet_gateways", "InternetGateways", "InternetGatewayId")


def detach(at):
    [attachment] = read_gateway(at)["Attachments"]
    at.client("ec2").detach_internet_gateway(InternetGatewayId=at.id, VpcId=attachment["VpcId"])


def delete_gateway(at):
    detach(at)
    at.client("ec2").delete_internet_gateway(InternetGatewayId=at.id)


def read_table(at):
    found = listed(at, "describe_route_tables", "RouteTables", "RouteTableId")
    return found and found | {"Routes": list(routes_of(at.client("ec2"), at.id).values())}


def tables(at):
    found = at.client("ec2").describe_route_tables()["RouteTables"]
    return {table["RouteTableId"]: table for table in found}


def read_route(at):
    table, destination = at.id.split("_")
    return routes_of(at.client("ec2"), table).get(destination) if table in tables(at) else None


def route_key(at):
    table, destination = at.id.split("_")
    field = "DestinationIpv6CidrBlock" if ":" in destination else "DestinationCidrBlock"
    return {"RouteTableId": table, field: destination}


def read_association(at):
    user, table = at.id.split("/")
    associations = tables(at).get(table, {}).get("Associations", [])
    return next((found for found in associations if user in found.values()), None)


def association(variant, user, field):
    return Case(
        token="ec2:RouteTableAssociation",
        variant=variant,
        needs={
            "vpc": vpc(),
            "user": user,
            "table": in_vpc("ec2:RouteTable"),
            "other": in_vpc("ec2:RouteTable"),
        },
        read=read_association,
        inputs={f"{variant}Id": Ref("user"), "routeTableId": Ref("table")},
        expect={field: Ref("user"), "RouteTableId": Ref("table")},
        outputs={"associationId": "RouteTableAssociationId"},
        update=ALL_REPLACE,
        drift=ALL_REPLACE,
        remove=ALL_REPLACE,
        replace=Change({"routeTableId": Ref("other")}, {"RouteTableId": Ref("other")}),
        disappear=lambda at: at.client("ec2").disassociate_route_table(
            AssociationId=read_association(at)["RouteTableAssociationId"]
        ),
    )


def read_group(at):
    if not (found := listed(at, "describe_security_groups", "SecurityGroups", "GroupId")):
        return None
    rules = rules_of(at.client("ec2"), at.id)
    for rule in rules:
        rule["Self"] = rule.get("ReferencedGroupInfo", {}).get("GroupId") == at.id
    return found | {
        "In": [rule for rule in rules if not rule["IsEgress"]],
        "Out": [rule for rule in rules if rule["IsEgress"]],
    }


def open_ssh(at):
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    at.client("ec2").authorize_security_group_ingress(GroupId=at.id, IpPermissions=[ssh])


EVERY_PEER = tcp(
    443,
    cidrBlocks=["10.0.0.0/8"],
    ipv6CidrBlocks=["2001:DB8:0::/32"],
    prefixListIds=[Ref("list")],
    securityGroups=[Ref("peer")],
    self=True,
    description="web",
)
EVERY_RULE = [
    {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "Description": "web", **peer}
    for peer in (
        {"CidrIpv4": "10.0.0.0/8"},
        {"CidrIpv6": "2001:db8::/32"},
        {"PrefixListId": Ref("list")},
        {"ReferencedGroupInfo": {"GroupId": Ref("peer")}},
        {"Self": True},
    )
]
PEERS = {
    "vpc": vpc(),
    "list": Need("ec2:ManagedPrefixList", {"addressFamily": "IPv4", "maxEntries": 1}),
    "peer": in_vpc("ec2:SecurityGroup"),
}


def read_rule(at):
    return listed(at, "describe_security_group_rules", "SecurityGroupRules", "SecurityGroupRuleId")


def rule(direction, variant, first, second):
    """`first` and `second` are each a kind of peer: its input, its value, and what AWS reports."""

    def revoke(at):
        call = getattr(at.client("ec2"), f"revoke_security_group_{direction.lower()}")
        call(GroupId=read_rule(at)["GroupId"], SecurityGroupRuleIds=[at.id])

    return Case(
        token=f"vpc:SecurityGroup{direction}Rule",
        variant=variant,
        needs={**PEERS, "group": in_vpc("ec2:SecurityGroup")},
        read=read_rule,
        inputs={
            "securityGroupId": Ref("group"),
            "ipProtocol": "6",
            "fromPort": 80,
            "toPort": 81,
            first[0]: first[1],
            "description": "web",
            "tags": TAGS,
        },
        expect={
            "GroupId": Ref("group"),
            "IsEgress": direction == "Egress",
            "IpProtocol": "tcp",
            "FromPort": 80,
            "ToPort": 81,
            **first[2],
            "Description": "web",
            "Tags": TAGS,
        },
        outputs={"arn": "SecurityGroupRuleArn", "securityGroupRuleId": "SecurityGroupRuleId"},
        update=Change(
            {"ipProtocol": "-1", "fromPort": None, "toPort": None},
            {"IpProtocol": "-1", "FromPort": -1, "ToPort": -1},
        ),
        drift=retag,
        remove=Change({"description": None, "tags": None}, {"Description": None, "Tags": None}),
        replace=Change({first[0]: None, second[0]: second[1]}, dict.fromkeys(first[2]) | second[2]),
        disappear=revoke,
    )


BLOCKS = (
    ("cidrIpv4", "10.0.0.0/8", {"CidrIpv4": "10.0.0.0/8"}),
    ("cidrIpv6", "2001:0DB8::/32", {"CidrIpv6": "2001:db8::/32"}),
)
REFERENCES = (
    ("referencedSecurityGroupId", Ref("peer"), {"ReferencedGroupInfo": {"GroupId": Ref("peer")}}),
    ("prefixListId", Ref("list"), {"PrefixListId": Ref("list")}),
)


def read_peering(at):
    call, kind = "describe_vpc_peering_connections", "VpcPeeringConnections"
    found = listed(at, call, kind, "VpcPeeringConnectionId")
    if not found or found["Status"]["Code"] == "deleted":
        return None
    for side in ("Requester", "Accepter"):
        info = found[f"{side}VpcInfo"]
        found[f"{side}Vpc"], found[f"{side}Region"] = info["VpcId"], info["Region"]
        found[f"{side}Dns"] = info["PeeringOptions"]["AllowDnsResolutionFromRemoteVpc"]
    return found | {"Status": found["Status"]["Code"]}


def delete_peering(at):
    at.client("ec2").delete_vpc_peering_connection(VpcPeeringConnectionId=at.id)


CASES = [
    Case(
        token="ec2:Vpc",
        read=read_vpc,
        inputs={
            "cidrBlock": "10.0.0.0/16",
            "instanceTenancy": "dedicated",
            "enableDnsHostnames": True,
            "tags": TAGS,
        },
        expect={
            "CidrBlock": "10.0.0.0/16",
            "InstanceTenancy": "dedicated",
            "DnsSupport": True,
            "DnsHostnames": True,
            "Ipv6Blocks": 0,
            "Tags": TAGS,
        },
        outputs={
            "ownerId": "OwnerId",
            "mainRouteTableId": "Table",
            "defaultSecurityGroupId": "Group",
            "defaultNetworkAclId": "Acl",
            "ipv6CidrBlock": "Ipv6",
        },
        update=Change(
            {
                "instanceTenancy": "default",
                "assignGeneratedIpv6CidrBlock": True,
                "enableDnsSupport": False,
                "enableDnsHostnames": False,
                "enableNetworkAddressUsageMetrics": True,
            },
            {
                "InstanceTenancy": "default",
                "Ipv6Blocks": 1,
                "DnsSupport": False,
                "DnsHostnames": False,
                "NetworkAddressUsageMetrics": True,
            },
        ),
        drift=lambda at: at.client("ec2").modify_vpc_attribute(
            VpcId=at.id, EnableDnsSupport={"Value": True}
        ),
        remove=Change(
            {"assignGeneratedIpv6CidrBlock": None, "enableDnsSupport": None, "tags": None},
            {"Ipv6Blocks": 0, "DnsSupport": True, "Tags": None},
        ),
        replace=Change({"instanceTenancy": "dedicated"}, {"InstanceTenancy": "dedicated"}),
        disappear=lambda at: at.client("ec2").delete_vpc(VpcId=at.id),
    ),
    Case(
        token="ec2:Subnet",
        needs={"vpc": vpc(assignGeneratedIpv6CidrBlock=True)},
        read=lambda at: listed(at, "describe_subnets", "Subnets", "SubnetId"),
        inputs={
            "vpcId": Ref("vpc"),
            "cidrBlock": "10.0.1.0/24",
            "ipv6CidrBlock": "2001:DB8:0:1::/64",
            "availabilityZone": f"{REGION}a",
            "assignIpv6AddressOnCreation": True,
            "tags": TAGS,
        },
        expect={
            "VpcId": Ref("vpc"),
            "CidrBlock": "10.0.1.0/24",
            "Ipv6CidrBlockAssociationSet": [{"Ipv6CidrBlock": "2001:db8:0:1::/64"}],
            "AvailabilityZone": f"{REGION}a",
            "AssignIpv6AddressOnCreation": True,
            "MapPublicIpOnLaunch": False,
            "Tags": TAGS,
        },
        outputs={"arn": "SubnetArn", "availabilityZoneId": "AvailabilityZoneId"},
        update=Change(
            {
                "ipv6CidrBlock": "2001:db8:0:2::/64",
                "mapPublicIpOnLaunch": True,
                "enableDns64": True,
                "enableResourceNameDnsARecordOnLaunch": True,
                "enableResourceNameDnsAaaaRecordOnLaunch": True,
                "privateDnsHostnameTypeOnLaunch": "resource-name",
            },
            {
                "Ipv6CidrBlockAssociationSet": [{"Ipv6CidrBlock": "2001:db8:0:2::/64"}],
                "MapPublicIpOnLaunch": True,
                "EnableDns64": True,
                "PrivateDnsNameOptionsOnLaunch": {
                    "HostnameType": "resource-name",
                    "EnableResourceNameDnsARecord": True,
                    "EnableResourceNameDnsAAAARecord": True,
                },
            },
        ),
        drift=lambda at: at.client("ec2").modify_subnet_attribute(
            SubnetId=at.id, MapPublicIpOnLaunch={"Value": False}
        ),
        remove=Change(
            {"mapPublicIpOnLaunch": None, "enableDns64": None},
            {"MapPublicIpOnLaunch": False, "EnableDns64": None},
        ),
        # The same block in another zone, so the old subnet has to go first.
        replace=Change(
            {"availabilityZone": None, "availabilityZoneId": "euw2-az1"},
            {"AvailabilityZone": f"{REGION}c", "AvailabilityZoneId": "euw2-az1"},
        ),
        disappear=lambda at: at.client("ec2").delete_subnet(SubnetId=at.id),
    ),
    Case(
        token="ec2:InternetGateway",
        needs={"vpc": vpc(), "other": vpc(1)},
        read=read_gateway,
        inputs={"vpcId": Ref("vpc"), "tags": TAGS},
        expect={"Attachments": [{"VpcId": Ref("vpc")}], "Tags": TAGS},
        outputs={"ownerId": "OwnerId"},
        update=Change({"vpcId": Ref("other")}, {"Attachments": [{"VpcId": Ref("other")}]}),
        drift=detach,
        remove=Change({"tags": None}, {"Tags": None}),
        replace=NotApplicable("no input replaces"),
        disappear=delete_gateway,
    ),
    Case(
        token="ec2:RouteTable",
        needs={"vpc": vpc(), "other": vpc(1), "gateway": in_vpc("ec2:InternetGateway")},
        read=read_table,
        inputs={
            "vpcId": Ref("vpc"),
            "routes": [
                {"ipv6CidrBlock": "0::0/0", "gatewayId": Ref("gateway")},
                {"cidrBlock": "0.0.0.0/0", "gatewayId": Ref("gateway")},
            ],
            "tags": TAGS,
        },
        expect={
            "VpcId": Ref("vpc"),
            "Routes": [
                {"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": Ref("gateway")},
                {"DestinationIpv6CidrBlock": "::/0", "GatewayId": Ref("gateway")},
            ],
            "Tags": TAGS,
        },
        outputs={"ownerId": "OwnerId"},
        update=Change(
            {
                "routes": [
                    {"cidrBlock": "0.0.0.0/0", "natGatewayId": NAT},
                    {"destinationPrefixListId": "pl-0123abcd", "transitGatewayId": TRANSIT},
                ]
            },
            {
                "Routes": [
                    {"DestinationCidrBlock": "0.0.0.0/0", "NatGatewayId": NAT, "GatewayId": None},
                    {"DestinationPrefixListId": "pl-0123abcd", "TransitGatewayId": TRANSIT},
                ]
            },
        ),
        drift=lambda at: at.client("ec2").create_route(
            RouteTableId=at.id, DestinationCidrBlock="192.168.0.0/16", NatGatewayId=NAT
        ),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"vpcId": Ref("other")}, {"VpcId": Ref("other")}),
        disappear=lambda at: at.client("ec2").delete_route_table(RouteTableId=at.id),
        tested_elsewhere=("routes",),
    ),
    Case(
        token="ec2:Route",
        needs={
            "vpc": vpc(),
            "table": in_vpc("ec2:RouteTable"),
            "gateway": in_vpc("ec2:InternetGateway"),
        },
        read=read_route,
        inputs={
            "routeTableId": Ref("table"),
            "destinationCidrBlock": "0.0.0.0/0",
            "gatewayId": Ref("gateway"),
        },
        expect={"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": Ref("gateway")},
        outputs={"state": "State", "origin": "Origin"},
        update=Change(
            {"gatewayId": None, "transitGatewayId": TRANSIT},
            {"GatewayId": None, "TransitGatewayId": TRANSIT},
        ),
        drift=lambda at: at.client("ec2").replace_route(**route_key(at), NatGatewayId=NAT),
        remove=NotApplicable("it needs its destination and its target"),
        replace=Change(
            {"destinationCidrBlock": None, "destinationIpv6CidrBlock": "2001:DB8:0:0::/48"},
            {"DestinationCidrBlock": None, "DestinationIpv6CidrBlock": "2001:db8::/48"},
        ),
        disappear=lambda at: at.client("ec2").delete_route(**route_key(at)),
        tested_elsewhere=("destinationPrefixListId", "natGatewayId", *OTHER_TARGETS),
    ),
    association("subnet", in_vpc("ec2:Subnet", cidrBlock="10.0.1.0/24"), "SubnetId"),
    association("gateway", in_vpc("ec2:InternetGateway"), "GatewayId"),
    Case(
        token="ec2:SecurityGroup",
        needs=PEERS,
        read=read_group,
        inputs={"name": "web", "vpcId": Ref("vpc"), "ingress": [EVERY_PEER], "tags": TAGS},
        expect={
            "GroupName": "web",
            "Description": "Managed by Pulumi",
            "VpcId": Ref("vpc"),
            "In": EVERY_RULE,
            "Out": None,
            "Tags": TAGS,
        },
        outputs={"ownerId": "OwnerId"},
        update=Change(
            {"ingress": [tcp(443, cidrBlocks=["10.0.0.0/8"])], "egress": [EVERY_PEER]},
            {"In": [{"CidrIpv4": "10.0.0.0/8", "Description": None}], "Out": EVERY_RULE},
        ),
        drift=open_ssh,
        remove=Change({"tags": None}, {"Tags": None}),
        # The same name in the same VPC, so the old group has to go first.
        replace=Change({"description": "The shop"}, {"Description": "The shop"}),
        disappear=lambda at: at.client("ec2").delete_security_group(GroupId=at.id),
        tested_elsewhere=("namePrefix", "revokeRulesOnDelete"),
    ),
    rule("Ingress", "blocks", *BLOCKS),
    rule("Ingress", "references", *REFERENCES),
    rule("Egress", "blocks", *reversed(BLOCKS)),
    rule("Egress", "references", *reversed(REFERENCES)),
    Case(
        token="ec2:VpcPeeringConnection",
        needs={"vpc": vpc(), "peer": vpc(1), "far": vpc(2, region=OTHER_REGION)},
        read=read_peering,
        inputs={
            "vpcId": Ref("vpc"),
            "peerVpcId": Ref("peer"),
            "peerOwnerId": ACCOUNT,
            "tags": TAGS,
        },
        expect={
            "RequesterVpc": Ref("vpc"),
            "AccepterVpc": Ref("peer"),
            "Status": "pending-acceptance",
            "Tags": TAGS,
        },
        outputs={"acceptStatus": "Status", "peerRegion": "AccepterRegion"},
        update=Change(
            {"autoAccept": True, "requester": DNS, "accepter": DNS},
            {"Status": "active", "RequesterDns": True, "AccepterDns": True},
        ),
        drift=lambda at: at.client("ec2").modify_vpc_peering_connection_options(
            VpcPeeringConnectionId=at.id,
            RequesterPeeringConnectionOptions={"AllowDnsResolutionFromRemoteVpc": False},
        ),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change(
            {"peerVpcId": Ref("far"), "peerRegion": OTHER_REGION}
            | {"autoAccept": False, "requester": NO_DNS, "accepter": None},
            {"AccepterVpc": Ref("far"), "Status": "pending-acceptance"}
            | {"RequesterDns": False, "AccepterDns": False},
        ),
        disappear=delete_peering,
    ),
    Case(
        token="ec2:VpcPeeringConnectionAccepter",
        needs={
            "vpc": vpc(),
            "far": vpc(1, region=OTHER_REGION),
            "other": vpc(2, region=OTHER_REGION),
            "connection": Need(
                "ec2:VpcPeeringConnection",
                {"region": OTHER_REGION, "vpcId": Ref("far"), "tags": {"side": "requester"}}
                | {"peerVpcId": Ref("vpc"), "peerRegion": REGION},
            ),
        },
        read=read_peering,
        inputs={"vpcPeeringConnectionId": Ref("connection"), "autoAccept": True, "tags": TAGS},
        expect={"Status": "active", "RequesterVpc": Ref("far"), "AccepterDns": False, "Tags": TAGS},
        outputs={
            "acceptStatus": "Status",
            "vpcId": "AccepterVpc",
            "peerVpcId": "RequesterVpc",
            "peerRegion": "RequesterRegion",
        },
        update=Change({"accepter": DNS}, {"AccepterDns": True}),
        drift=retag,
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change(
            {}, {"RequesterVpc": Ref("other")}, needs={"connection": {"vpcId": Ref("other")}}
        ),
        disappear=delete_peering,
    ),
]

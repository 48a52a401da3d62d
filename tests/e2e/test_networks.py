"""Routes, peering, look-ups and the hub-and-spoke example."""

import pulumi
import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.engine import example, invoke, resource
from testbed.measure import measure
from testbed.network import new_vpc, routes_of, vpc

# Each input, a value for it, and the field in which AWS reports it.
TARGETS = [
    ("carrierGatewayId", "cagw-1", "CarrierGatewayId"),
    ("coreNetworkArn", "arn:aws:networkmanager::111111111111:core-network/c-1", "CoreNetworkArn"),
    ("egressOnlyGatewayId", "eigw-1", "EgressOnlyInternetGatewayId"),
    ("gatewayId", "vgw-1", "GatewayId"),
    ("localGatewayId", "lgw-1", "LocalGatewayId"),
    ("natGatewayId", "nat-1", "NatGatewayId"),
    ("networkInterfaceId", "eni-1", "NetworkInterfaceId"),
    ("odbNetworkArn", "arn:aws:odb:us-east-1:111111111111:odb-network/o-1", "OdbNetworkArn"),
    ("transitGatewayId", "tgw-1", "TransitGatewayId"),
    ("vpcEndpointId", "vpce-1", "GatewayId"),
]


@pytest.fixture
def ec2(aws):
    return aws.client("ec2")


def statuses(ec2):
    found = ec2.describe_vpc_peering_connections()["VpcPeeringConnections"]
    return [connection["Status"]["Code"] for connection in found]


def test_hub_and_spoke_peers_three_accounts_in_two_regions_from_one_process(aws, stack_of):
    hub, *spokes = aws.create_organization(4)[1:]
    places = {"hub": (hub, "us-east-1"), "shop": (spokes[0], "us-east-1")}
    places["data"] = (spokes[1], "eu-west-1")
    clients = {name: aws.client("ec2", *place) for name, place in places.items()}
    aws.services.ec2_peering.delay = 0.5
    accounts = {f"{name}Account": account for name, (account, _) in places.items()}
    stack = stack_of(example("hub-and-spoke", "python"), **accounts)

    assert set(stack.preview().changes.values()) == {"create"}
    assert not aws.calls.where(writes=True)
    result, usage = measure(stack.start("up"), timeout=180)

    assert usage.processes == 1 and len(result.state.providers) == 1
    assert statuses(clients["hub"]) == ["active", "active"]
    peerings = result.outputs["peerings"]

    def ways(name):
        routes = routes_of(clients[name], result.state[f"{name}-routes"].id)
        return {to: route["VpcPeeringConnectionId"] for to, route in routes.items()}

    assert ways("hub") == {"10.1.0.0/16": peerings["shop"], "10.2.0.0/16": peerings["data"]}
    for name in ("shop", "data"):
        assert statuses(clients[name]) == ["active"]
        assert ways(name) == {"10.0.0.0/16": peerings[name]}

    aws.calls.clear()
    stack.refresh()
    assert stack.up().changes == {} and not aws.calls.where(writes=True)

    stack.destroy()
    assert statuses(clients["hub"]) == ["deleted", "deleted"]
    for client in clients.values():
        assert all(found["IsDefault"] for found in client.describe_vpcs()["Vpcs"])


def test_every_kind_of_target_is_sent_and_read_back(stack, ec2):
    network = new_vpc(ec2)

    def program():
        listed = [{"cidrBlock": f"172.16.{n}.0/24", t[0]: t[1]} for n, t in enumerate(TARGETS)]
        resource("ec2:RouteTable", "own", vpcId=network, routes=listed)
        table = {"routeTableId": resource("ec2:RouteTable", "separate", vpcId=network).id}
        for n, (name, id, _) in enumerate(TARGETS):
            resource(
                "ec2:Route", name, destinationCidrBlock=f"172.16.{n}.0/24", **table, **{name: id}
            )
        resource("ec2:Route", "list", destinationPrefixListId="pl-1", natGatewayId="nat-1", **table)

    state = stack.up(program).state

    for table in ("own", "separate"):
        routes = routes_of(ec2, state[table].id)
        for n, (_, id, field) in enumerate(TARGETS):
            assert routes[f"172.16.{n}.0/24"][field] == id
    assert state["list"].id == f"{state['separate'].id}_pl-1"
    assert stack.preview(None, "--refresh").changes.keys() <= {"separate"}


def test_an_empty_list_of_routes_spares_those_that_aws_keeps(aws, stack, ec2):
    network = new_vpc(ec2)

    def table(*routes):
        return lambda: resource("ec2:RouteTable", "table", vpcId=network, routes=list(routes))

    id = stack.up(table({"cidrBlock": "0.0.0.0/0", "natGatewayId": "nat-1"})).state["table"].id
    add = aws.services.ec2_routes.add
    add(id, "pl-1", destinationPrefixListId="pl-1", gatewayId="vpce-1", origin="CreateRoute")
    propagated = {"gatewayId": "vgw-1", "origin": "EnableVgwRoutePropagation"}
    add(id, "192.168.0.0/16", destinationCidrBlock="192.168.0.0/16", **propagated)

    stack.up(table())

    assert routes_of(ec2, id).keys() == {"pl-1", "192.168.0.0/16"}


def test_what_is_already_there_is_refused_with_its_import_id(aws, stack, ec2):
    network, peer = new_vpc(ec2), new_vpc(ec2, "10.1.0.0/16")
    inside = {"VpcId": network}
    subnet = ec2.create_subnet(CidrBlock="10.0.1.0/24", **inside)["Subnet"]["SubnetId"]
    table, other = (ec2.create_route_table(**inside)["RouteTable"]["RouteTableId"] for _ in "12")
    ec2.associate_route_table(RouteTableId=other, SubnetId=subnet)
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", NatGatewayId="nat-1")
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, **inside)
    group = ec2.create_security_group(GroupName="web", Description="web", **inside)["GroupId"]
    peering = ec2.create_vpc_peering_connection(VpcId=peer, PeerVpcId=network)
    default = {"destinationCidrBlock": "0.0.0.0/0", "gatewayId": gateway}
    wanted = {
        "Subnet": (subnet, {"vpcId": network, "cidrBlock": "10.0.1.0/24"}),
        "InternetGateway": (gateway, {"vpcId": network}),
        "Route": (f"{table}_0.0.0.0/0", {"routeTableId": table, **default}),
        "RouteTableAssociation": (f"{subnet}/{other}", {"routeTableId": table, "subnetId": subnet}),
        "SecurityGroup": (group, {"vpcId": network, "name": "web"}),
        "VpcPeeringConnection": (
            peering["VpcPeeringConnection"]["VpcPeeringConnectionId"],
            {"vpcId": network, "peerVpcId": peer},
        ),
    }

    def program():
        for name, (_, inputs) in wanted.items():
            resource(f"ec2:{name}", name, **inputs)

    result = stack.up(program, "--continue-on-error", fail=True)

    for name, (id, _) in wanted.items():
        assert f"import it with the id {id}@us-east-1@" in result.errors(name)
    assert not aws.calls.where(writes=True)


def test_a_new_block_replaces_the_vpc_and_all_that_is_in_it(stack, ec2):
    def network(number):
        def program():
            inside = {"vpcId": vpc(cidr=f"10.{number}.0.0/16").id}
            subnet = resource("ec2:Subnet", "subnet", cidrBlock=f"10.{number}.1.0/24", **inside)
            gateway = resource("ec2:InternetGateway", "gateway", **inside)
            routes = [{"cidrBlock": "0.0.0.0/0", "gatewayId": gateway.id}]
            table = resource("ec2:RouteTable", "table", routes=routes, **inside)
            resource("ec2:RouteTableAssociation", "link", subnetId=subnet.id, routeTableId=table.id)
            group = resource("ec2:SecurityGroup", "group", name="web", **inside)
            everything = {"ipProtocol": "-1", "cidrIpv4": "0.0.0.0/0"}
            resource("vpc:SecurityGroupEgressRule", "rule", securityGroupId=group.id, **everything)

        return program

    names = stack.up(network(0)).state.names

    expected = dict.fromkeys(names, "replace") | {"gateway": "update"}
    assert stack.preview(network(1)).changes == expected
    assert stack.up().changes == expected
    own = [found for found in ec2.describe_vpcs()["Vpcs"] if not found["IsDefault"]]
    assert [found["CidrBlock"] for found in own] == ["10.1.0.0/16"]


def test_a_subnet_may_name_its_zone_twice_if_both_agree(stack, ec2):
    network = new_vpc(ec2)
    first, second, *_ = ec2.describe_availability_zones()["AvailabilityZones"]

    def program():
        for n, (name, zone) in enumerate({"agreed": first, "at-odds": second}.items()):
            both = {"availabilityZone": first["ZoneName"], "availabilityZoneId": zone["ZoneId"]}
            resource("ec2:Subnet", name, vpcId=network, cidrBlock=f"10.0.{n}.0/24", **both)

    result = stack.up(program, "--continue-on-error", fail=True)

    assert not result.errors("agreed")
    assert f"is the zone {second['ZoneName']}" in result.errors("at-odds")


def test_a_vpc_that_holds_something_else_stays_and_so_does_that(aws, stack, ec2):
    options = ResourceOptions(custom_timeouts=CustomTimeouts(delete="2s"))
    id = stack.up(lambda: vpc(opts=options)).state["vpc"].id
    ec2.create_subnet(VpcId=id, CidrBlock="10.0.1.0/24")
    aws.calls.clear()

    result = stack.destroy(fail=True)

    assert "DependencyViolation" in result.errors("vpc") and "vpc" in result.state
    assert set(aws.calls.where(writes=True).actions) == {"DeleteVpc"}


def test_peerings_that_cannot_work_say_why(aws, stack, ec2):
    network, twin, near = new_vpc(ec2), new_vpc(ec2), new_vpc(ec2, "10.1.0.0/16")
    far = {"peerVpcId": new_vpc(aws.client("ec2", region="eu-west-1"), "10.2.0.0/16")}
    far["peerRegion"] = "eu-west-1"

    def program():
        token, dns = "ec2:VpcPeeringConnection", {"allowRemoteVpcDnsResolution": True}
        resource(token, "overlap", vpcId=network, peerVpcId=twin)
        resource(token, "auto", vpcId=network, autoAccept=True, **far)
        resource(token, "early", vpcId=network, peerVpcId=near, requester=dns)
        id = resource(token, "good", vpcId=near, **far).id
        resource(f"{token}Accepter", "astray", vpcPeeringConnectionId=id, autoAccept=True)

    result = stack.up(program, "--continue-on-error", fail=True)

    assert "overlapping CIDR range" in result.errors("overlap")
    assert "VpcPeeringConnectionAccepter" in result.errors("auto")
    assert "once it has been accepted" in result.errors("early")
    assert "to accept, in eu-west-1" in result.errors("astray")
    stack.destroy()
    assert sorted(statuses(ec2)) == ["deleted", "failed"]


def test_removing_the_accepter_leaves_the_connection(aws, stack, ec2):
    member = aws.create_organization(2)[1]
    ours, theirs = new_vpc(ec2), new_vpc(aws.client("ec2", member), "10.1.0.0/16")

    def peering(accepter, **options):
        def program():
            peer = {"peerVpcId": theirs, "peerOwnerId": member, **options}
            made = resource("ec2:VpcPeeringConnection", "peering", vpcId=ours, **peer)
            if accepter:
                inputs = {"session": member, "vpcPeeringConnectionId": made.id, "autoAccept": True}
                resource("ec2:VpcPeeringConnectionAccepter", "accepter", **inputs)

        return program

    stack.up(peering(accepter=True))
    stack.up(peering(accepter=False, requester={"allowRemoteVpcDnsResolution": True}))

    [found] = ec2.describe_vpc_peering_connections()["VpcPeeringConnections"]
    assert found["Status"]["Code"] == "active"
    assert found["RequesterVpcInfo"]["PeeringOptions"]["AllowDnsResolutionFromRemoteVpc"]


def test_get_vpc_and_get_availability_zones(aws, stack):
    member = aws.create_organization(2)[1]
    ec2, place = aws.client("ec2", member, "eu-west-2"), {"session": member, "region": "eu-west-2"}
    star, plain = new_vpc(ec2), new_vpc(ec2, "10.1.0.0/16")
    for id, name in ((star, "a*"), (plain, "ab")):
        ec2.create_tags(Resources=[id], Tags=[{"Key": "Name", "Value": name}])
    zones = ec2.describe_availability_zones()["AvailabilityZones"]
    zone_ids = {zone["ZoneName"]: zone["ZoneId"] for zone in zones}
    queries = {
        "id": {"id": plain},
        "block": {"cidrBlock": "10.1.0.0/16", "state": "available"},
        "filter": {"filters": [{"name": "tag:Name", "values": ["ab"]}]},
        "tag": {"tags": {"Name": "a*"}},
        "default": {"default": True},
    }

    def program():
        for name, query in queries.items():
            pulumi.export(name, invoke("ec2:getVpc", **place, **query))
        without = {"excludeNames": ["eu-west-2a"], "excludeZoneIds": [zone_ids["eu-west-2c"]]}
        pulumi.export(
            "zones", invoke("getAvailabilityZones", state="available", **place, **without)
        )
        for name, query in {"many": {"default": False}, "none": {"id": "vpc-0"}}.items():
            with pytest.raises(Exception, match="match") as failure:
                invoke("ec2:getVpc", **place, **query)
            pulumi.export(name, str(failure.value))

    found = stack.up(program).outputs

    assert [found[name]["id"] for name in ("id", "block", "filter", "tag")] == [plain] * 3 + [star]
    assert found["id"]["arn"] == f"arn:aws:ec2:eu-west-2:{member}:vpc/{plain}"
    assert (found["id"]["cidrBlock"], found["id"]["tags"]) == ("10.1.0.0/16", {"Name": "ab"})
    assert found["id"]["mainRouteTableId"].startswith("rtb-")
    assert found["default"]["default"] and found["default"]["enableDnsHostnames"]
    assert star in found["many"] and plain in found["many"] and "no VPC matches" in found["none"]
    names = sorted(zone_ids.keys() - {"eu-west-2a", "eu-west-2c"})
    assert found["zones"]["names"] == names
    assert found["zones"]["zoneIds"] == [zone_ids[name] for name in names]

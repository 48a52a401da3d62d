"""A create that AWS gives no client token is never duplicated, whatever becomes of its reply."""

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Error, Fault, Hang, ResetConnection
from testbed.aws.wire import success
from testbed.engine import resource
from testbed.network import new_vpc, routes_of, rules_of, tags_of, vpc

TAGS = {"team": "network"}
MARKED = (
    "CreateVpc",
    "CreateSubnet",
    "CreateInternetGateway",
    "CreateSecurityGroup",
    "CreateVpcPeeringConnection",
)
REPEATED = (
    "CreateRouteTable",
    "CreateRoute",
    "AssociateRouteTable",
    "AttachInternetGateway",
    "AuthorizeSecurityGroupIngress",
    "AcceptVpcPeeringConnection",
    "DeleteTags",
)


class NothingYet(Fault):
    """An answer from before the object showed."""

    def apply(self, request, proceed, removed):
        return success(request, {"tagSet": []})


def own_vpcs(ec2):
    return [found for found in ec2.describe_vpcs()["Vpcs"] if not found["IsDefault"]]


def hasty_vpc(seconds):
    options = ResourceOptions(custom_timeouts=CustomTimeouts(create=f"{seconds}s"))
    return lambda: vpc(opts=options)


def whole_network(peer):
    def program():
        inside = {"vpcId": vpc(tags=TAGS).id, "tags": TAGS}
        subnet = resource("ec2:Subnet", "subnet", cidrBlock="10.0.1.0/24", **inside)
        gateway = resource("ec2:InternetGateway", "gateway", **inside)
        table = {"routeTableId": resource("ec2:RouteTable", "table", **inside).id}
        resource(
            "ec2:Route", "route", destinationCidrBlock="0.0.0.0/0", gatewayId=gateway.id, **table
        )
        resource("ec2:RouteTableAssociation", "association", subnetId=subnet.id, **table)
        group = resource("ec2:SecurityGroup", "group", **inside)
        everything = {"ipProtocol": "-1", "cidrIpv4": "10.0.0.0/8"}
        resource("vpc:SecurityGroupIngressRule", "rule", securityGroupId=group.id, **everything)
        resource("ec2:VpcPeeringConnection", "peering", peerVpcId=peer, autoAccept=True, **inside)

    return program


def test_lost_replies_neither_fail_nor_duplicate_nor_leave_a_mark(aws, stack):
    ec2 = aws.client("ec2")
    peer = new_vpc(ec2, "10.1.0.0/16")
    lost = [aws.inject(DropReply(), action=action, times=1) for action in MARKED + REPEATED]

    state = stack.up(whole_network(peer)).state

    assert all(fault.hits == 1 for fault in lost)
    assert sorted(aws.calls.where(action=MARKED).actions) == sorted(MARKED)
    tagged = ("vpc", "subnet", "gateway", "table", "group", "peering")
    assert {(tag["ResourceId"], tag["Key"]) for tag in ec2.describe_tags()["Tags"]} == {
        (state[name].id, "team") for name in tagged
    }
    assert list(routes_of(ec2, state["table"].id)) == ["0.0.0.0/0"]
    assert [r["SecurityGroupRuleId"] for r in rules_of(ec2, state["group"].id)] == [
        state["rule"].id
    ]
    assert stack.preview(None, "--refresh").changes.keys() <= {"table", "group"}

    deletes = ("DeleteVpc", "DeleteSubnet", "DeleteInternetGateway", "DetachInternetGateway")
    deletes += ("DeleteRouteTable", "DeleteRoute", "DisassociateRouteTable", "DeleteSecurityGroup")
    deletes += ("RevokeSecurityGroupIngress", "DeleteVpcPeeringConnection")
    lost = [aws.inject(DropReply(), action=action, times=1) for action in deletes]
    stack.destroy()
    assert all(fault.hits == 1 for fault in lost)
    assert [found["VpcId"] for found in own_vpcs(ec2)] == [peer]


def test_an_object_that_shows_late_is_waited_for_and_its_double_is_not_taken(aws, stack):
    ec2 = aws.client("ec2")
    double = new_vpc(ec2)
    aws.inject(DropReply(), action="CreateVpc", times=1)
    late = aws.inject(NothingYet(), action="DescribeTags", times=3)

    made = stack.up(vpc).state["vpc"].id

    assert late.hits == 3 and len(aws.calls.where(action="CreateVpc")) == 1
    assert sorted(found["VpcId"] for found in own_vpcs(ec2)) == sorted([double, made])


@pytest.mark.parametrize("fault", [ResetConnection(), Error("InternalError", status=500)])
def test_a_call_that_made_nothing_is_sent_again(aws, stack, fault):
    aws.inject(fault, action="CreateVpc", times=1)

    made = stack.up(hasty_vpc(12)).state["vpc"].id

    assert [found["VpcId"] for found in own_vpcs(aws.client("ec2"))] == [made]


def test_a_twin_that_showed_too_late_is_named(aws, stack):
    aws.inject(DropReply(), action="CreateVpc", times=1)
    before_the_second = lambda _: len(aws.calls.where(action="CreateVpc")) == 1  # noqa: E731
    aws.inject(NothingYet(), action="DescribeTags", when=before_the_second)

    result = stack.up(hasty_vpc(12))

    [twin] = {found["VpcId"] for found in own_vpcs(aws.client("ec2"))} - {result.state["vpc"].id}
    assert twin in result.warnings("vpc")


def test_a_create_that_stays_in_doubt_says_how_to_find_the_object(aws, stack):
    aws.inject(DropReply(), action="CreateVpc", times=1)
    aws.inject(Hang(), action="DescribeTags")

    result = stack.up(hasty_vpc(3), fail=True)

    [orphan] = own_vpcs(aws.client("ec2"))
    assert f"awsmux:creating={tags_of(orphan)['awsmux:creating']}" in result.errors("vpc")


@pytest.mark.parametrize(
    ("action", "token", "inputs", "clue"),
    [
        ("CreateRouteTable", "ec2:RouteTable", {"vpcId": "vpc-0123abcd"}, "vpc-0123abcd"),
        ("CreateVolume", "ebs:Volume", {"availabilityZone": "us-east-1a", "size": 1}, "us-east-1a"),
        (
            "CreateManagedPrefixList",
            "ec2:ManagedPrefixList",
            {"name": "offices", "addressFamily": "IPv4", "maxEntries": 5},
            "offices",
        ),
    ],
)
def test_a_create_with_a_token_that_is_never_answered_says_so_too(
    aws, stack, action, token, inputs, clue
):
    aws.inject(ResetConnection(), action=action)
    options = ResourceOptions(custom_timeouts=CustomTimeouts(create="3s"))

    errors = stack.up(lambda: resource(token, "it", options, **inputs), fail=True).errors("it")

    assert clue in errors.partition("It may exist all the same")[2]


def test_a_mark_that_could_not_be_removed_goes_in_the_next_run(aws, stack):
    tags = {f"key{n}": "value" for n in range(50)}
    with aws.inject(Error("InvalidParameterValue"), action="DeleteTags"):
        half_made = stack.up(lambda: vpc(tags=tags), fail=True).state["vpc"].id

    stack.up()

    [found] = own_vpcs(aws.client("ec2"))
    assert (found["VpcId"], tags_of(found)) == (half_made, tags)


def test_a_group_that_failed_halfway_does_not_stay_open(aws, stack):
    ec2 = aws.client("ec2")
    network = new_vpc(ec2, AmazonProvidedIpv6CidrBlock=True)
    with aws.inject(Error("InvalidParameterValue"), action="RevokeSecurityGroupEgress"):
        failed = stack.up(lambda: resource("ec2:SecurityGroup", "group", vpcId=network), fail=True)
    group = failed.state["group"].id
    assert len(rules_of(ec2, group)) == 2

    stack.up(None, "--refresh")

    assert rules_of(ec2, group) == [] and ec2.describe_tags()["Tags"] == []


def test_objects_that_ec2_denies_at_first_are_waited_for(aws, stack):
    unseen = {
        "DescribeVpcs": "InvalidVpcID.NotFound",
        "DeleteTags": "InvalidVpcID.NotFound",
        "CreateSubnet": "InvalidVpcID.NotFound",
        "CreateRouteTable": "InvalidVpcID.NotFound",
        "CreateRoute": "InvalidGatewayID.NotFound",
        "AttachInternetGateway": "InvalidInternetGatewayID.NotFound",
        "AssociateRouteTable": "InvalidRouteTableID.NotFound",
        "RevokeSecurityGroupEgress": "InvalidGroup.NotFound",
        "AuthorizeSecurityGroupIngress": "InvalidGroup.NotFound",
    }
    faults = [aws.inject(Error(code), action=action, times=2) for action, code in unseen.items()]

    result = stack.up(whole_network(new_vpc(aws.client("ec2"), "10.1.0.0/16")))

    assert len(result.state.names) == 9 and all(fault.hits == 2 for fault in faults)

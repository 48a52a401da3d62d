"""Rules of one security group are merged into few calls, and no rule is touched without need."""

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Hang
from testbed.engine import resource
from testbed.load import NO_CHECKPOINTS
from testbed.network import new_vpc, rules_of, tags_of, tcp

WIDE = ("--parallel", "256")
AUTHORIZE, REVOKE = "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"
MODIFY = "ModifySecurityGroupRules"


@pytest.fixture
def ec2(aws):
    return aws.client("ec2")


@pytest.fixture
def group(ec2):
    made = ec2.create_security_group(GroupName="web", Description="web", VpcId=new_vpc(ec2))
    return made["GroupId"]


def cidrs(count):
    return [f"10.0.{n}.0/24" for n in range(count)]


def rule(group, name, port=443, opts=None, **props):
    inputs = {"securityGroupId": group, "ipProtocol": "tcp", "fromPort": port, "toPort": port}
    resource("vpc:SecurityGroupIngressRule", name, opts, **inputs | (props or {"cidrIpv4": name}))


def with_rules(group, blocks, port=443):
    def program():
        for cidr in blocks:
            rule(group, cidr, port)

    return program


def held(ec2, group):
    """The ids of the incoming rules, by block."""
    rules = [found for found in rules_of(ec2, group) if not found["IsEgress"]]
    return {found.get("CidrIpv4"): found["SecurityGroupRuleId"] for found in rules}


def ids(state):
    return {entry.name: entry.id for entry in state.resources}


def test_120_rules_arrive_change_and_leave_in_few_calls(aws, stack, ec2, group):
    aws.services.ec2_security_groups.quota = 120
    stack.env |= NO_CHECKPOINTS

    made = ids(stack.up(with_rules(group, cidrs(120)), *WIDE).state)
    assert held(ec2, group) == made and len(made) == 120

    stack.up(with_rules(group, cidrs(120), port=8443), *WIDE)
    assert held(ec2, group) == made
    assert {found["FromPort"] for found in rules_of(ec2, group)} == {-1, 8443}

    stack.destroy(*WIDE)
    assert held(ec2, group) == {}
    counts = [len(aws.calls.where(action=action)) for action in (AUTHORIZE, MODIFY, REVOKE)]
    assert max(counts) <= 20, counts


def test_a_bad_rule_fails_alone_and_a_full_group_takes_what_fits(aws, stack, ec2, group):
    refused = "10.0.7.0/24"
    aws.services.ec2_security_groups.refused = {refused}
    result = stack.up(with_rules(group, cidrs(20)), *WIDE, "--continue-on-error", fail=True)
    assert held(ec2, group) == ids(result.state)
    assert result.state.names == set(cidrs(20)) - {refused}
    assert f"{refused} is not allowed" in result.errors(refused)

    aws.services.ec2_security_groups.refused, aws.services.ec2_security_groups.quota = set(), 22
    result = stack.up(with_rules(group, cidrs(25)), *WIDE, "--continue-on-error", fail=True)
    assert held(ec2, group) == ids(result.state) and len(result.state.names) == 22
    assert "RulesPerSecurityGroupLimitExceeded" in result.errors()


def test_each_rule_of_a_batch_gets_its_own_id_and_tags_after_a_lost_reply(aws, stack, ec2, group):
    def program():
        for number, cidr in enumerate(cidrs(6)):
            rule(group, cidr, cidrIpv4=cidr, tags={"half": str(number % 2)})

    lost = aws.inject(DropReply(), action=AUTHORIZE, times=2)

    state = stack.up(program, *WIDE).state

    assert lost.hits == 2 and held(ec2, group) == ids(state)
    tags = {found.get("CidrIpv4"): tags_of(found) for found in rules_of(ec2, group)}
    assert [tags[cidr] for cidr in cidrs(6)] == [{"half": "0"}, {"half": "1"}] * 3


def test_a_replaced_rule_goes_first(aws, stack, ec2, group):
    stack.up(lambda: rule(group, "rule", cidrIpv4="10.0.0.0/8"))
    aws.calls.clear()

    stack.up(lambda: rule(group, "rule", cidrIpv6="2001:db8::/32"))

    assert aws.calls.where(writes=True).actions == [REVOKE, AUTHORIZE]


def test_one_rule_has_one_owner_and_survives_a_rename(aws, stack, ec2, group):
    def named(*names):
        return lambda: [rule(group, name, cidrIpv4="10.0.0.0/8") for name in names] and None

    result = stack.up(named("one", "two"), "--continue-on-error", fail=True)
    [id] = ids(result.state).values()
    assert "already exists" in result.errors()

    result = stack.up(named("three"), "--continue-on-error", fail=True)
    assert f"import it with the id {id}@" in result.errors("three")
    assert held(ec2, group) == {"10.0.0.0/8": id}


def test_the_deadline_of_one_rule_fails_no_other(aws, stack, ec2, group):
    def program():
        rule(
            group, "10.9.0.0/24", opts=ResourceOptions(custom_timeouts=CustomTimeouts(create="3s"))
        )
        with_rules(group, cidrs(3))()

    stack.configure(timeouts={"attempt": "6s"})
    aws.inject(
        Hang(), action=AUTHORIZE, when=lambda call: "10.9.0.0/24" in call.params.values(), times=1
    )

    result = stack.up(program, *WIDE, "--continue-on-error", fail=True)

    assert "timed out after 3s" in result.errors("10.9.0.0/24")
    assert result.state.names == set(cidrs(3)) <= held(ec2, group).keys()


def test_an_egress_rule_cannot_be_imported_as_an_ingress_rule(stack, ec2, group):
    [default] = rules_of(ec2, group)

    id = default["SecurityGroupRuleId"]
    result = stack.import_("vpc:SecurityGroupIngressRule", "rule", id, fail=True)

    assert "is a vpc.SecurityGroupEgressRule" in result.text


def test_a_groups_own_list_changes_only_what_differs(aws, stack, ec2):
    def listing(blocks):
        ingress = [tcp(443, cidrBlocks=blocks)] if blocks else []
        return lambda: resource("ec2:SecurityGroup", "group", namePrefix="web-", ingress=ingress)

    entry = stack.up(listing(cidrs(3))).state["group"]
    before = held(ec2, entry.id)
    assert entry.outputs["name"].startswith("web-")

    stack.up(listing(cidrs(5)[1:]))
    after = held(ec2, entry.id)
    assert set(after) == set(cidrs(5)[1:])
    assert all(after[cidr] == before[cidr] for cidr in cidrs(3)[1:])

    stack.up(listing([]))
    assert rules_of(ec2, entry.id) == []


@pytest.mark.parametrize("ignored", [False, True])
def test_a_change_to_a_group_leaves_separate_rules_alone(aws, stack, ec2, ignored):
    def tagged(value):
        def program():
            options = ResourceOptions(ignore_changes=["ingress"] if ignored else None)
            ingress = [tcp(22, cidrBlocks=["192.168.0.0/16"])] if ignored else None
            made = resource(
                "ec2:SecurityGroup", "group", options, ingress=ingress, tags={"v": value}
            )
            with_rules(made.id, cidrs(2))()

        return program

    id = stack.up(tagged("1")).state["group"].id

    assert stack.up(tagged("2")).changes == {"group": "update"}
    assert held(ec2, id).keys() >= set(cidrs(2))


def test_groups_that_refer_to_each_other_go_with_revoke_rules_on_delete(aws, stack, ec2):
    def program():
        for name in ("one", "two"):
            resource("ec2:SecurityGroup", name, revokeRulesOnDelete=True)

    made = list(ids(stack.up(program).state).values())
    for own, other in (made, made[::-1]):
        permission = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": other}]}
        ec2.authorize_security_group_ingress(GroupId=own, IpPermissions=[permission])

    stack.destroy()

    assert not {g["GroupId"] for g in ec2.describe_security_groups()["SecurityGroups"]} & set(made)

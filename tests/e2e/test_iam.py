"""What IAM does that the table of types does not reach: delays, versions, lost replies, guards."""

import json
import re
from datetime import datetime

from e2e.types._iam import (
    AUDIT,
    READ_ONLY,
    add_version,
    allow,
    find_policy,
    find_role,
    put_inline,
    trust,
)
from testbed.aws import DropReply
from testbed.engine import resource, session
from testbed.samples import DENIED, aggregator, aggregators

SCALING = "AWSServiceRoleForAutoScaling"


def role(logical="role", /, **props):
    return resource("iam:Role", logical, **{"name": logical, "assumeRolePolicy": trust()} | props)


def policy(**props):
    return resource("iam:Policy", "policy", **{"name": "main", "policy": allow()} | props)


def linked_role(**props):
    service = "autoscaling.amazonaws.com"
    return resource("iam:ServiceLinkedRole", "linked", awsServiceName=service, **props)


def one_of_each():
    made = role()
    resource("iam:RolePolicy", "inline", role=made.name, name="own", policy=allow())
    resource("iam:RolePolicyAttachment", "attached", role=made, policyArn=policy().arn)
    linked_role(tags={"team": "a"})


def test_a_new_role_is_waited_for_wherever_it_is_used(aws, stack):
    management, member = aws.create_organization(2)
    aws.services.iam.new_role_seconds = 0.5

    def program():
        new = role("new", session=member, assumeRolePolicy=trust(AWS=management))
        resource("iam:RolePolicyAttachment", "a", session=member, role=new.name, policyArn=AUDIT)
        role("trusting", assumeRolePolicy=trust(AWS=new.arn))
        aggregator(session=session("as-new", roleArn=new.arn))

    result = stack.up(program)

    refused = {(call.action, call.error) for call in aws.calls.where(ok=False)}
    assert refused >= {
        ("AttachRolePolicy", "NoSuchEntity"),
        ("CreateRole", "MalformedPolicyDocument"),
        ("AssumeRole", "AccessDenied"),
    }
    new = find_role(aws.client("iam", member), "new")
    assert new["Attached"] == [AUDIT] and "main" in aggregators(aws, member)
    trusting = find_role(aws.client("iam"), "trusting")
    assert trusting["AssumeRolePolicyDocument"] == trust(AWS=new["Arn"])
    created = datetime.fromisoformat(result.state["new"].outputs["createDate"])
    assert abs(created - new["CreateDate"]).total_seconds() < 0.001
    assert any("Invalid principal" in line.message for line in result.progress)


def test_the_oldest_unused_version_makes_room_and_a_lost_reply_adds_only_one(aws, stack):
    iam, arn = aws.client("iam"), stack.up(policy).state["policy"].id
    for action in "abcd":
        add_version(iam, arn, allow(f"s3:{action}"), default=False)
    aws.inject(DropReply(), action="CreatePolicyVersion", times=1)

    stack.up(lambda: policy(policy=allow("s3:PutObject")))

    found = find_policy(iam, arn)
    assert found["Versions"] == ["v1", "v3", "v4", "v5", "v6"]
    assert found["Document"] == allow("s3:PutObject")
    stack.destroy()
    assert find_policy(iam, arn) is None


def test_lost_replies_neither_duplicate_nor_orphan_and_a_second_stack_is_refused(aws, new_stack):
    stack, iam = new_stack(), aws.client("iam")
    writes = ["CreateRole", "CreatePolicy", "CreateServiceLinkedRole", "PutRolePolicy"]
    writes += ["AttachRolePolicy", "DetachRolePolicy", "DeleteRolePolicy", "DeletePolicy"]
    writes += ["DeleteRole", "DeleteServiceLinkedRole"]
    faults = [aws.inject(DropReply(), action=action, times=1) for action in writes]

    state = stack.up(one_of_each).state

    assert find_role(iam, "role")["Attached"] == [state["policy"].id]
    assert find_role(iam, SCALING)["Tags"] == {"team": "a"}

    def again():
        role()
        policy()
        linked_role()
        resource("iam:RolePolicy", "inline", role="role", name="own", policy=allow("*"))
        resource("iam:RolePolicyAttachment", "attached", role="role", policyArn=state["policy"].id)

    aws.calls.clear()
    refused = new_stack().up(again, "--continue-on-error", fail=True)
    for entry in state.resources:
        assert f"import it with the id {entry.id}@@" in refused.errors(entry.name)
    assert aws.calls.where(writes=True) == []

    stack.destroy()
    assert iam.list_roles()["Roles"] == iam.list_policies(Scope="Local")["Policies"] == []
    assert [fault.hits for fault in faults] == [1] * len(writes)


def test_what_is_still_in_use_is_left_whole_and_the_error_names_the_user(aws, stack):
    iam = aws.client("iam")

    def program(force=False):
        role(managedPolicyArns=[READ_ONLY], forceDetachPolicies=force)
        role("server", managedPolicyArns=[READ_ONLY], forceDetachPolicies=True)
        policy()
        linked_role()

    arn = stack.up(program).state["policy"].id
    add_version(iam, arn, allow("*"), default=False)
    iam.attach_role_policy(RoleName="role", PolicyArn=arn)
    put_inline(iam, "role", "by-hand", allow())
    iam.create_instance_profile(InstanceProfileName="web")
    iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName="server")
    aws.services.iam_service_roles.users[SCALING] = ["arn:aws:autoscaling:::group/web"]
    aws.calls.clear()

    result = stack.destroy("--continue-on-error", fail=True)

    assert f"{arn}, by-hand" in result.errors("role")
    assert "forceDetachPolicies" in result.errors("role")
    assert 'instance profile "web"' in result.errors("server")
    assert "attached to 1 " in result.errors("policy")
    assert "arn:aws:autoscaling:::group/web" in result.errors("linked")
    assert aws.calls.where(writes=True).actions == ["DeleteServiceLinkedRole"]
    assert result.state.names == {"role", "server", "policy", "linked"}

    stack.up(lambda: program(force=True))
    stack.destroy("--target", stack.urn("iam:Role", "role"))
    assert find_role(iam, "role") is None


def test_a_roles_lists_are_exclusive_only_while_they_are_given(aws, stack):
    iam = aws.client("iam")
    stack.up(role)
    iam.attach_role_policy(RoleName="role", PolicyArn=AUDIT)
    put_inline(iam, "role", "by-hand", allow())
    assert stack.refresh().changes == {}

    stack.up(lambda: role(managedPolicyArns=[], inlinePolicies=[]))
    assert (find_role(iam, "role")["Attached"], find_role(iam, "role")["Inline"]) == ([], {})
    assert stack.refresh().changes == {}
    assert stack.preview(lambda: role(managedPolicyArns=[], inlinePolicies=[{}])).changes == {}

    stack.up(lambda: role(managedPolicyArns=[AUDIT]))
    stack.up(lambda: role(description="No lists"))
    assert find_role(iam, "role")["Attached"] == [AUDIT]


def test_a_role_whose_policies_failed_is_finished_by_the_next_up(aws, stack):
    with aws.inject(DENIED, action="AttachRolePolicy"):
        assert "role" in stack.up(lambda: role(managedPolicyArns=[AUDIT]), fail=True).state

    stack.up()

    assert find_role(aws.client("iam"), "role")["Attached"] == [AUDIT]
    assert len(aws.calls.where(action="CreateRole")) == 1


def test_names_come_from_prefixes_and_aws_tags_are_not_ours(aws, stack):
    def program(prefix, **tags):
        made = role(name=None, namePrefix=prefix, tags=tags)
        policy(name=None, namePrefix=prefix, tags=tags)
        resource("iam:RolePolicy", "inline", role=made.name, namePrefix=prefix, policy=allow())

    iam, state = aws.client("iam"), stack.up(lambda: program("ci-", team="a")).state
    assert all(re.fullmatch(r"ci-[0-9a-f]{7}", entry.outputs["name"]) for entry in state.resources)
    reserved = [{"Key": "aws:cloudformation:stack-name", "Value": "old"}]
    iam.tag_role(RoleName=state["role"].id, Tags=reserved)
    iam.tag_policy(PolicyArn=state["policy"].id, Tags=reserved)
    assert stack.refresh().changes == {}

    assert stack.up(lambda: program("ci-")).changes == {"role": "update", "policy": "update"}
    assert list(find_role(iam, state["role"].id)["Tags"]) == [reserved[0]["Key"]]
    assert list(find_policy(iam, state["policy"].id)["Tags"]) == [reserved[0]["Key"]]

    assert set(stack.up(lambda: program("cd-")).changes.values()) == {"replace"}
    assert [found["RoleName"][:3] for found in iam.list_roles()["Roles"]] == ["cd-"]


def test_a_misspelled_policy_of_aws_fails_at_once(aws, stack):
    without_path = "arn:aws:iam::aws:policy/AWSConfigRoleForOrganizations"

    result = stack.up(lambda: role(managedPolicyArns=[without_path]), fail=True)

    assert "service-role/" in result.errors("role")
    assert len(aws.calls.where(action="AttachRolePolicy")) == 1


def test_bad_input_fails_in_check_with_its_cause(aws, stack):
    text, role_arn = json.dumps(allow()), "arn:aws:iam::111111111111:role/app"
    twice = [{"name": "a", "policy": text}, {"name": "A", "policy": text}]
    trusting = {"assumeRolePolicy": trust()}
    cases = [
        ("Role", trusting | {"name": "my role", "path": "team"}, ["only letters", "end with /"]),
        ("Role", trusting | {"inlinePolicies": [*twice, {"name": "b"}]}, ["this name", "both"]),
        ("RolePolicyAttachment", {"role": role_arn, "policyArn": role_arn}, ["alone", "managed"]),
        ("ServiceLinkedRole", {"awsServiceName": "config"}, ["service's principal"]),
    ]
    for kind, props, causes in cases:
        result = stack.preview(lambda k=kind, p=props: resource(f"iam:{k}", "it", **p), fail=True)
        assert [cause for cause in causes if cause not in result.errors("it")] == []
    assert aws.calls.where(service="iam") == []

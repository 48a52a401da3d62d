"""The organisation, its units and policies: what is left alone, AWS's limits, and bad input."""

import pytest

from testbed.aws import DropReply, Error, Latency, Throttle
from testbed.engine import invoke, resource

CONFIG, BACKUP, SSO = "config.amazonaws.com", "backup.amazonaws.com", "sso.amazonaws.com"
SCP = "SERVICE_CONTROL_POLICY"
DOCUMENT = {"Statement": [{"Effect": "Deny", "Action": "s3:*", "Resource": "*"}]}


@pytest.fixture
def client(aws):
    return aws.client("organizations")


def declare(kind, label="it", /, **inputs):
    return resource(f"organizations:{kind}", label, **inputs)


def root_of(client):
    return client.list_roots()["Roots"][0]


def trusted(client):
    listed = client.list_aws_service_access_for_organization()["EnabledServicePrincipals"]
    return {service["ServicePrincipal"] for service in listed}


def in_use(aws, client):
    """An organisation of two, in which someone has switched on SSO and service control policies."""
    accounts = aws.create_organization(2)
    client.enable_aws_service_access(ServicePrincipal=SSO)
    client.enable_policy_type(RootId=root_of(client)["Id"], PolicyType=SCP)
    return accounts


def test_an_organisation_switches_off_only_what_it_listed(aws, client, stack):
    in_use(aws, client)
    id = client.describe_organization()["Organization"]["Id"]
    assert id in stack.up(lambda: declare("Organization"), fail=True).errors("it")
    stack.import_("organizations:Organization", "it", id)
    listed = {"awsServiceAccessPrincipals": [CONFIG], "enabledPolicyTypes": ["TAG_POLICY"]}
    stack.up(lambda: declare("Organization", **listed))
    client.enable_aws_service_access(ServicePrincipal=BACKUP)

    result = stack.up(lambda: declare("Organization", returnOrganizationOnly=True), "--refresh")

    assert trusted(client) == {SSO, BACKUP}
    assert [enabled["Type"] for enabled in root_of(client)["PolicyTypes"]] == [SCP]
    assert result.state["it"].outputs["accounts"] == []

    result = stack.up(lambda: declare("Organization", featureSet="CONSOLIDATED_BILLING"), fail=True)
    assert result.changes == {"it": "update"} and "no way back" in result.errors("it")


def test_a_later_organisation_of_the_same_account_is_not_deleted(aws, client, stack):
    stack.up(lambda: declare("Organization", returnOrganizationOnly=True))
    client.delete_organization()
    later = client.create_organization()["Organization"]

    stack.destroy()

    assert client.describe_organization()["Organization"] == later


def test_what_was_there_before_or_is_to_be_kept_survives_a_destroy(aws, client, stack):
    _, member = in_use(aws, client)

    def program():
        declare("AwsServiceAccess", "theirs", servicePrincipal=SSO)
        declare("AwsServiceAccess", "ours", servicePrincipal=CONFIG)
        policy = declare("Policy", "policy", content=DOCUMENT, skipDestroy=True)
        declare("PolicyAttachment", policyId=policy.id, targetId=member, skipDestroy=True)

    policy = stack.up(program).state["policy"].id
    assert trusted(client) == {SSO, CONFIG}
    result = stack.destroy("--refresh")

    assert trusted(client) == {SSO} and "left on" in result.warnings("theirs")
    attached = client.list_policies_for_target(TargetId=member, Filter=SCP)["Policies"]
    assert policy in [found["Id"] for found in attached]


def test_an_organisation_is_built_through_lost_replies_throttling_and_conflicts(aws, client, stack):
    creates = ["CreateOrganization", "CreateOrganizationalUnit", "CreatePolicy", "AttachPolicy"]
    for action in creates:
        aws.inject(DropReply(), action=action, times=1)
    aws.inject(Throttle(), action="EnablePolicyType", times=1)
    # The first call counts against both faults, and meets the throttle.
    aws.inject(Error("ConcurrentModificationException"), action="EnablePolicyType", times=2)
    aws.inject(Error("PolicyChangesInProgressException"), action="AttachPolicy", times=1)

    def program():
        root = declare("Organization", enabledPolicyTypes=[SCP]).roots[0]["id"]
        unit = declare("OrganizationalUnit", "unit", parentId=root)
        policy = declare("Policy", "policy", content=DOCUMENT, description=root)
        declare("PolicyAttachment", "attachment", policyId=policy.id, targetId=unit.id)

    state = stack.up(program).state

    assert state["it"].id == client.describe_organization()["Organization"]["Id"]
    units = client.list_children(ParentId=root_of(client)["Id"], ChildType="ORGANIZATIONAL_UNIT")
    assert [unit["Id"] for unit in units["Children"]] == [state["unit"].id]
    [target] = client.list_targets_for_policy(PolicyId=state["policy"].id)["Targets"]
    assert state["attachment"].id == f"{target['TargetId']}:{state['policy'].id}"
    errors = [call.error for call in aws.calls.where(action="EnablePolicyType")]
    assert errors == ["TooManyRequestsException", "ConcurrentModificationException", None]


def test_writes_take_turns_and_keep_to_the_published_rates(aws, client, stack):
    in_use(aws, client)
    root = root_of(client)["Id"]
    aws.inject(Latency(0.05), when=lambda call: call.is_write)
    services = [f"{name}.amazonaws.com" for name in ["config", "backup", "ram", "ssm", "fms"]]

    def program():
        for service in services:
            declare("OrganizationalUnit", f"unit-{service}", parentId=root)
            declare("AwsServiceAccess", service, servicePrincipal=service)
            for number in range(2):
                declare("Policy", f"{number}-{service}", content=DOCUMENT)

    stack.up(program, "--parallel", "32")

    assert aws.calls.where(writes=True).peak_concurrency == 1
    published = {
        "CreateOrganizationalUnit": (1, 2),
        "EnableAWSServiceAccess": (1, 2),
        "CreatePolicy": (2, 3),
        "ListOrganizationalUnitsForParent": (5, 8),
    }
    for action, (rate, burst) in published.items():
        calls = aws.calls.where(action=action)
        # The bucket was full no earlier than the run's first call.
        assert calls[-1].start - aws.calls[0].start >= (len(calls) - burst) / rate > 0, action


def test_a_unit_that_holds_an_open_account_is_not_emptied(aws, client, stack):
    _, member = in_use(aws, client)
    root = root_of(client)["Id"]
    unit = stack.up(lambda: declare("OrganizationalUnit", parentId=root)).state["it"].id
    client.move_account(AccountId=member, SourceParentId=root, DestinationParentId=unit)

    assert member in stack.destroy(fail=True).errors("it")
    assert client.list_parents(ChildId=member)["Parents"][0]["Id"] == unit


def test_get_organization_tells_each_account_what_it_may_know(aws, client, stack):
    management, member = in_use(aws, client)
    found = {}

    def program():
        found["all"] = invoke("organizations:getOrganization")
        found["member"] = invoke("organizations:getOrganization", session=member)
        found["brief"] = invoke("organizations:getOrganization", returnOrganizationOnly=True)

    assert "may not list the organisation" in stack.preview(program).warnings()

    actual = client.describe_organization()["Organization"]
    for answer in found.values():
        assert (answer["id"], answer["arn"]) == (actual["Id"], actual["Arn"])
        assert (answer["featureSet"], answer["masterAccountId"]) == ("ALL", management)
    assert found["member"]["roots"] == found["brief"]["roots"] == []
    [root], [other] = found["all"]["roots"], found["all"]["nonMasterAccounts"]
    assert root["id"] == root_of(client)["Id"]
    assert root["policyTypes"] == [{"type": SCP, "status": "ENABLED"}]
    assert (other["id"], other["state"]) == (member, "ACTIVE")
    assert found["all"]["awsServiceAccessPrincipals"] == [SSO]
    assert found["all"]["enabledPolicyTypes"] == [SCP]


def test_get_organization_says_when_there_is_none(stack):
    result = stack.preview(lambda: invoke("organizations:getOrganization"), fail=True)

    assert "AWSOrganizationsNotInUse" in result.text


@pytest.mark.parametrize(
    ("kind", "inputs", "named"),
    [
        (
            "Account",
            {"email": "a b@example.com", "name": "Büro", "parentId": "o-ab12", "roleName": "a/b"},
            ["not an address", "ASCII", "ou-ab12-cd34ef56", "cannot have a path"],
        ),
        (
            "Organization",
            {
                "featureSet": "CONSOLIDATED_BILLING",
                "enabledPolicyTypes": ["SCP"],
                "awsServiceAccessPrincipals": ["config"],
            },
            ["must be ALL", SCP, CONFIG],
        ),
        ("PolicyAttachment", {"policyId": "guard", "targetId": "123"}, ["p-ab12", "12 digits"]),
    ],
    ids=["account", "organization", "attachment"],
)
def test_bad_input_is_named_before_any_call(aws, stack, kind, inputs, named):
    text = stack.up(lambda: declare(kind, **inputs), fail=True).errors("it")

    assert [part for part in named if part not in text] == []
    assert aws.calls.where(service="organizations") == []

"""Settings that steer or fence in sessions: overrides for one run, and the provider's guards."""

import json

import pytest

from testbed.engine import invoke, resource, session

DEFAULT_ROLE = "OrganizationAccountAccessRole"


def retention(name="retention", **props):
    return resource("cfg:RetentionConfiguration", name, retentionPeriodInDays=30, **props)


@pytest.fixture
def member(aws):
    return aws.create_organization(2)[1]


def test_role_overrides_apply_at_every_hop_and_are_not_stored(aws, stack, member):
    hub = aws.create_role("222222222222", "hub")
    spoke = aws.create_role(member, "spoke", trusts=hub)
    hub_reader = aws.create_role("222222222222", "hub-reader", read_only=True)
    spoke_reader = aws.create_role(member, "spoke-reader", trusts=hub_reader, read_only=True)
    stack.up(lambda: retention(session=session("spoke", roleArn=spoke, source=hub)))
    aws.calls.clear()
    overrides = json.dumps({"hub": "hub-reader", "spoke": "spoke-reader"})

    result = stack.up(None, "--refresh", env={"AWSMUX_ROLE_OVERRIDES": overrides})

    assert aws.calls.assumed_roles == [hub_reader, spoke_reader]
    assert result.changes == {}
    assert "reader" not in result.state.text


def test_an_account_override_reaches_an_account_whose_stored_role_is_gone(aws, stack, member):
    old = aws.create_role(member, "old")
    stack.up(lambda: retention(session=old))
    aws.client("iam", member).delete_role(RoleName="old")
    rescue = aws.create_role(member, "rescue")
    env = {"AWSMUX_ACCOUNT_OVERRIDES": json.dumps({member: rescue})}

    assert "AWSMUX_ACCOUNT_OVERRIDES" in stack.destroy(fail=True, timeout=60).errors("retention")
    refresh = stack.refresh(env=env)
    assert refresh.changes == {}
    assert "rescue" not in refresh.state.text

    stack.destroy(env=env)
    assert aws.config(member).is_empty


def test_an_account_override_cannot_lead_into_another_account(aws, stack):
    _, member, other = aws.create_organization(3)
    stack.up(lambda: retention(session=member))
    aws.calls.clear()

    result = stack.destroy(env={"AWSMUX_ACCOUNT_OVERRIDES": json.dumps({member: other})}, fail=True)

    assert member in result.errors() and other in result.errors()
    assert not aws.calls.where(service="config")


def test_a_forgotten_account_is_let_go_with_a_warning_and_no_call(aws, stack):
    _, closed, still_open = aws.create_organization(3)
    stack.up(lambda: [retention(account, session=account) for account in (closed, still_open)])
    aws.close_account(closed)
    aws.calls.clear()

    result = stack.destroy(env={"AWSMUX_FORGET_ACCOUNTS": f"999999999999,{closed}"})

    assert result.state.names == set()
    assert closed in result.warnings(closed)
    assert aws.calls.assumed_roles == [f"arn:aws:iam::{still_open}:role/{DEFAULT_ROLE}"]
    assert aws.config(still_open).is_empty


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AWSMUX_ROLE_OVERRIDES", "deploy=reader"),
        ("AWSMUX_ACCOUNT_OVERRIDES", '{"222222222222": "not a handle"}'),
        ("AWSMUX_FORGET_ACCOUNTS", "2222"),
    ],
)
def test_a_malformed_override_is_an_error_rather_than_ignored(aws, stack, variable, value):
    result = stack.up(retention, env={variable: value}, fail=True)

    assert variable in result.text
    assert not aws.calls.where(writes=True)


def test_account_role_is_what_an_account_id_means(aws, stack, member):
    role = aws.create_role(member, "AWSControlTowerExecution")
    stack.configure(accountRole="AWSControlTowerExecution")

    stack.up(lambda: retention(session=member))

    assert aws.calls.assumed_roles == [role]


def test_require_session_refuses_only_what_names_no_session(aws, stack):
    stack.configure(requireSession=True)

    assert "requireSession" in stack.up(retention, fail=True).errors("retention")
    assert "requireSession" in stack.preview(lambda: invoke("getCallerIdentity"), fail=True).text
    assert not aws.calls.where(writes=True)

    stack.up(lambda: retention(session=aws.management_account))
    assert aws.config().retention_days == 30


@pytest.mark.parametrize("setting", ["allowedAccountIds", "forbiddenAccountIds"])
def test_a_fenced_off_account_is_never_entered(aws, stack, setting):
    management, welcome, fenced = aws.create_organization(3)
    listed = {"allowedAccountIds": [management, welcome], "forbiddenAccountIds": [fenced]}
    # As JSON, since YAML can read an id with a leading zero as a number.
    stack.configure(**{setting: json.dumps(listed[setting])})

    stack.up(lambda: retention(session=welcome))
    aws.calls.clear()
    result = stack.up(lambda: retention(session=fenced), fail=True)

    assert fenced in result.errors("retention") and setting in result.errors("retention")
    assert not aws.calls.assumed_roles
    assert aws.config(welcome).retention_days == 30


def test_the_fence_covers_the_providers_own_credentials(aws, stack):
    stack.configure(allowedAccountIds=["222222222222"])

    result = stack.up(retention, fail=True)

    assert aws.management_account in result.errors() and "allowedAccountIds" in result.errors()
    assert not aws.calls.where(service="config")


def test_the_fence_covers_deletes(aws, stack, member):
    stack.up(lambda: [retention("own"), retention(session=member)])
    stack.configure(forbiddenAccountIds=json.dumps([member]))

    result = stack.up(lambda: retention("own"), fail=True)

    # The engine deletes with the provider entry of this run, which has the new setting.
    assert "forbiddenAccountIds" in result.errors("retention")
    assert aws.config(member).retention_days == 30

"""A Session is a handle: what it can say, what it never holds, and what changing it does."""

import json

import pulumi
import pytest

from testbed.engine import UNKNOWN, Secret, resource, session

DEFAULT_ROLE = "OrganizationAccountAccessRole"
OUTSIDER = "999999999999"


def retention(name="retention", **props):
    return resource("cfg:RetentionConfiguration", name, retentionPeriodInDays=30, **props)


def retention_with(**inputs):
    return lambda: retention(session=session("session", **inputs))


def writers(aws):
    return {(call.account, call.role) for call in aws.calls.where(writes=True, ok=True)}


@pytest.fixture
def member(aws):
    return aws.create_organization(2)[1]


def test_a_session_a_handle_a_role_arn_and_an_account_id_all_name_an_account(aws, stack, member):
    role = aws.create_role(member, "deploy+ci=1,a@b", path="/teams/platform/")

    def program():
        made = session("session", accountId=member)
        retention("by-session", session=made, region="us-east-1")
        retention("by-handle", session=made["handle"], region="us-east-2")
        retention("by-account", session=member, region="us-west-1")
        retention("by-arn", session=role, region="us-west-2")
        retention("own-account", session=aws.management_account, region="eu-west-1")
        retention("no-session", region="eu-west-2")

    state = stack.up(program).state

    assert {call.region: (call.account, call.role) for call in aws.calls.where(writes=True)} == {
        "us-east-1": (member, DEFAULT_ROLE),
        "us-east-2": (member, DEFAULT_ROLE),
        "us-west-1": (member, DEFAULT_ROLE),
        "us-west-2": (member, "deploy+ci=1,a@b"),
        "eu-west-1": (aws.management_account, None),
        "eu-west-2": (aws.management_account, None),
    }
    assert len(aws.calls.assumed_roles) == 2
    made = state["session"]
    assert made.id == made.outputs["handle"] == f"awsmux1:aws:{member},account={member}"
    assert (made.outputs["accountId"], made.outputs["partition"]) == (member, "aws")
    assert state["by-session"].outputs["session"] == made.id
    assert state["no-session"].outputs["session"] == f"awsmux1:aws:{aws.management_account}"

    stack.destroy()
    assert aws.config(member, "us-west-2").is_empty


def test_a_handle_crosses_stacks_as_a_plain_string(aws, stack, new_stack, member):
    aws.create_role(member, "deploy", external_id="plain")
    inputs = {"accountId": member, "roleName": "deploy", "externalId": "plain"}
    exported = stack.up(
        lambda: pulumi.export("handle", session("session", region="eu-west-1", **inputs).id)
    )

    new_stack().up(lambda: retention(session=exported.outputs["handle"]))

    assert writers(aws) == {(member, "deploy")}
    assert aws.config(member, "eu-west-1").retention_days == 30


def test_every_option_reaches_sts_also_from_state_alone(aws, stack, member):
    role = aws.create_role(member, "deploy", external_id="a,b=c@d", max_duration=7200)
    policy = '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}'
    stack.configure(defaultTags={"tags": {"owner": "not-for-sts"}})

    up = stack.up(
        retention_with(
            roleArn=role,
            externalId="a,b=c@d",
            sessionName="release@ci",
            duration="2h",
            sourceIdentity="alice",
            tags={"team": "a b=c"},
            transitiveTagKeys=["team"],
            policy=policy,
            policyArns=["arn:aws:iam::aws:policy/PowerUserAccess"],
        )
    )
    stack.destroy()

    expected = {
        "RoleArn": role,
        "ExternalId": "a,b=c@d",
        "RoleSessionName": "release@ci",
        "DurationSeconds": "7200",
        "SourceIdentity": "alice",
        "Tags.member.1.Key": "team",
        "Tags.member.1.Value": "a b=c",
        "TransitiveTagKeys.member.1": "team",
        "Policy": policy,
        "PolicyArns.member.1.arn": "arn:aws:iam::aws:policy/PowerUserAccess",
    }
    sent = [call.params for call in aws.calls.where(action="AssumeRole")]
    assert [with_parsed_policy(params) for params in sent] == [with_parsed_policy(expected)] * 2
    assert up.state["session"].outputs["arn"] == role


def with_parsed_policy(params):
    return params | {"Policy": json.loads(params["Policy"])}


def test_a_chain_fetches_each_hop_once_and_is_followed_again_from_state(aws, stack):
    hub = aws.create_role("222222222222", "hub")
    relay = aws.create_role("333333333333", "relay", trusts=hub)
    spokes = [aws.create_role(digit * 12, "spoke", trusts=relay) for digit in "45"]

    def program():
        source = session("relay", roleArn=relay, source=session("hub", roleArn=hub))
        for i, spoke in enumerate(spokes):
            retention(f"retention-{i}", session=session(f"spoke-{i}", roleArn=spoke, source=source))

    for run in [lambda: stack.up(program), stack.destroy]:
        aws.calls.clear()
        run()
        assert sorted(aws.calls.assumed_roles) == [hub, relay, *spokes]
        assert writers(aws) == {("444444444444", "spoke"), ("555555555555", "spoke")}
    assert {call.params["RoleSessionName"] for call in aws.calls.where(action="AssumeRole")} == {
        "awsmux"
    }


def test_impossible_sessions_fail_in_a_preview_with_the_property_named(aws, stack, member):
    role = f"arn:aws:iam::{member}:role/deploy"
    cases = [
        ("duration", {"roleArn": role, "duration": "10m"}),
        ("duration", {"roleArn": role, "duration": "13h"}),
        ("duration", {"roleArn": role, "duration": "2h", "source": role}),
        ("sessionName", {"roleArn": role, "sessionName": "has spaces"}),
        ("accountId", {"accountId": "12345"}),
        ("accountId", {"accountId": OUTSIDER, "roleArn": role}),
        ("roleArn", {"roleArn": f"arn:aws:iam::{member}:user/bob"}),
        ("region", {"accountId": member, "region": "cn-north-1"}),
    ]
    # The engine stops at the first failed Check, so each case needs a run.
    for path, inputs in cases:
        result = stack.preview(retention_with(**inputs), fail=True)
        assert path in result.errors("session"), inputs
    assert not aws.calls.assumed_roles


def test_a_preview_knows_the_handle_without_assuming_the_role(aws, stack, member):
    result = stack.preview(retention_with(accountId=member))

    assert result.step("retention").inputs["session"] != UNKNOWN
    assert member in str(result.step("retention").outputs["session"])
    assert set(aws.calls.actions) <= {"GetCallerIdentity"}


def test_a_session_is_tried_once_on_create_and_never_again(aws, stack, member):
    stack.up(lambda: session("session", accountId=member))
    assert len(aws.calls.assumed_roles) == 1
    aws.calls.clear()

    assert stack.refresh().changes == {}
    assert stack.destroy().changes == {"session": "delete"}
    assert not aws.calls


def test_a_role_that_cannot_be_assumed_fails_the_session_and_is_named(aws, stack, member):
    stack.configure(timeouts={"create": "2s"})

    result = stack.up(retention_with(accountId=member, roleName="missing"), fail=True)

    assert f"arn:aws:iam::{member}:role/missing" in result.errors("session")
    assert result.state.names == set()


def test_another_role_replaces_the_session_and_changes_nothing_in_aws(aws, stack, member):
    aws.create_role(member, "deploy")
    stack.up(retention_with(accountId=member))
    aws.calls.clear()
    changed = retention_with(accountId=member, roleName="deploy")

    for result in [stack.preview(changed), stack.up(changed)]:
        assert result.changes == {"session": "replace", "retention": "update"}
    assert not aws.calls.where(writes=True)

    stack.destroy()
    assert writers(aws) == {(member, "deploy")}


@pytest.mark.parametrize("source", ["value", "Env", "File"])
def test_a_credentials_entry_supplies_keys_that_stay_out_of_state(aws, stack, tmp_path, source):
    keys = aws.new_keys(OUTSIDER)
    role = aws.create_role("888888888888", "vendor", trusts=OUTSIDER, external_id="hush-hush")
    values = {"accessKey": keys.access_key, "secretKey": keys.secret_key, "externalId": "hush-hush"}
    entry = {}
    for name, value in values.items():
        if source == "value":
            entry[name] = Secret(value)
        elif source == "Env":
            entry[f"{name}Env"] = f"VENDOR_{name}"
            stack.env[f"VENDOR_{name}"] = value
        else:
            entry[f"{name}File"] = str(tmp_path / name)
            (tmp_path / name).write_text(f"{value}\n")
    stack.configure(credentials={"vendor": entry})

    up = stack.up(retention_with(credentialsName="vendor", roleArn=role))

    assert writers(aws) == {("888888888888", "vendor")}
    # Even encrypted, a value may appear only in the provider's entry, and only if given by value.
    entries = up.state.resources if source == "value" else up.state.entries
    for value in values.values():
        assert value not in up.state.text + up.text + repr(entries)

    stack.destroy()
    assert aws.config("888888888888").is_empty


@pytest.mark.parametrize(
    ("name", "missing"), [("vendro", "vendor"), ("vendor", "VENDOR_KEY")], ids=["entry", "variable"]
)
def test_what_a_credentials_entry_lacks_is_named(aws, stack, name, missing):
    entry = {"accessKeyEnv": "VENDOR_KEY", "secretKeyEnv": "VENDOR_KEY"}
    stack.configure(credentials={"vendor": entry})

    result = stack.up(retention_with(credentialsName=name), fail=True)

    assert name in result.errors() and missing in result.errors()
    assert not aws.calls.where(writes=True)


def test_a_secret_given_to_a_session_is_refused_with_advice(stack, member):
    def program():
        session("session", accountId=member, externalId=pulumi.Output.secret("hush-hush"))

    result = stack.up(program, fail=True)

    assert "externalId" in result.errors("session") and "credentials" in result.errors("session")
    assert "hush-hush" not in result.text + result.state.text

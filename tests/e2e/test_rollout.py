"""cfg.OrganizationRollout: what it builds, and its inputs."""

import json

import pytest
from botocore.exceptions import ClientError
from pulumi import ResourceOptions

from testbed.aws import DEFAULT_REGIONS
from testbed.baseline import EAST, EUROPE, MFA_RULE, WEST
from testbed.engine import provider, resource, session
from testbed.organization_rollout import REGIONS, baseline_steps, declare, recording, rollout

CONTROL_TOWER = "aws-controltower-BaselineConfigRecorder"


def test_it_builds_everything_and_leaves_the_history_behind(aws, stack):
    accounts = _, logs, audit = aws.create_organization(3)
    program = rollout(
        bucket={"accountId": logs},
        delegatedAdministratorAccountId=audit,
        baseline={"rules": {"mfa": MFA_RULE}, "s3KeyPrefix": "config"},
        accountOverrides={audit: {"retentionPeriodInDays": 90, "regions": [WEST]}},
    )
    assert set(baseline_steps(stack.preview(program))) == set(accounts)
    assert not aws.calls.where(writes=True)

    outputs = stack.up(program).outputs

    bucket, s3 = {"Bucket": outputs["bucketName"]}, aws.client("s3", logs)
    assert [found["Name"] for found in s3.list_buckets()["Buckets"]] == [outputs["bucketName"]]
    assert all(s3.get_public_access_block(**bucket)["PublicAccessBlockConfiguration"].values())
    assert s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
    assert "AES256" in json.dumps(s3.get_bucket_encryption(**bucket))
    assert recording(aws, accounts, EUROPE) == accounts[:2]
    assert recording(aws, accounts, WEST) == [audit]
    assert aws.config(audit, WEST).retention_days == 90
    assert set(aws.config(logs).rules) == {"mfa"}
    assert outputs["accounts"][audit]["regions"] == [WEST]
    organizations = aws.client("organizations")
    delegates = organizations.list_delegated_administrators()["DelegatedAdministrators"]
    assert [delegate["Id"] for delegate in delegates] == [audit]
    [aggregator] = aws.client("config", audit).describe_configuration_aggregators()[
        "ConfigurationAggregators"
    ]
    assert aggregator["ConfigurationAggregatorArn"] == outputs["aggregatorArn"]
    assert len(aws.calls.where(action="AssumeRole")) == 2
    assert stack.preview(None, "--refresh").changes == {}

    s3.put_object(**bucket, Key="history", Body=b"kept")
    stack.destroy()

    assert all(aws.config(account).is_empty for account in accounts)
    assert s3.get_object(**bucket, Key="history")["Body"].read() == b"kept"
    assert "OnlyOverTls" in s3.get_bucket_policy(**bucket)["Policy"]
    assert not organizations.list_delegated_administrators()["DelegatedAdministrators"]


def test_the_bucket_admits_config_from_this_organisation_only(aws, stack):
    aws.create_organization(2)
    bucket = stack.up(rollout(bucket={"forceDestroy": True})).outputs["bucketName"]
    outsider = aws.config("999999999999")
    outsider.add_recorder()

    with pytest.raises(ClientError, match="InsufficientDeliveryPolicy"):
        outsider.client.put_delivery_channel(DeliveryChannel={"name": "x", "s3BucketName": bucket})

    aws.client("s3").put_object(Bucket=bucket, Key="history", Body=b"")
    stack.destroy()
    assert not aws.client("s3").list_buckets()["Buckets"]


def test_one_up_creates_accounts_and_fills_them(aws, stack):
    aws.create_organization(1)
    aws.services.organizations_accounts.deny_new_for = 2
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "111111111111"}}

    def program():
        root = aws.client("organizations").list_roots()["Roots"][0]["Id"]
        unit = resource("organizations:OrganizationalUnit", "workloads", parentId=root)
        ids = {}
        for name in ("dev", "test", "prod"):
            email = f"{name}@example.com"
            account = resource("organizations:Account", name, email=email, parentId=unit.id)
            resource(
                "iam:Role",
                f"{name}-deploy",
                session=session(f"{name}-session", accountId=account.id),
                name="deploy",
                assumeRolePolicy={"Version": "2012-10-17", "Statement": [trust]},
            )
            ids[name] = account.id
        declare(accounts=ids, waves=[["dev"]], bucket={"accountId": ids["prod"]})

    assert baseline_steps(stack.preview(program)) == dict.fromkeys(
        ["dev", "test", "prod"], "create"
    )
    result = stack.up(program)

    accounts = [account["accountId"] for account in result.outputs["accounts"].values()]
    assert len(set(accounts)) == 3 and recording(aws, accounts) == accounts
    assert all(aws.client("iam", account).get_role(RoleName="deploy") for account in accounts)
    denied = aws.calls.where(action="AssumeRole", ok=False).assumed_roles
    assert {arn.split(":")[4] for arn in denied} == set(accounts)
    assert stack.preview().changes == {}


def test_recorders_that_are_there_are_taken_over_with_no_gap(aws, stack):
    accounts = _, theirs, governed = aws.create_organization(3)
    aws.config(theirs).start_recording()
    aws.config(governed).start_recording(CONTROL_TOWER)

    result = stack.up(rollout(baseline={"existing": "adopt", "rules": {"mfa": MFA_RULE}}))

    assert recording(aws, accounts) == recording(aws, accounts, EUROPE) == accounts
    assert aws.config(theirs).channel["s3BucketName"] == result.outputs["bucketName"]
    assert aws.calls.where(
        account=governed, region=EAST, service="config", writes=True
    ).actions == ["PutConfigRule"]
    assert not [action for action in aws.calls.actions if action.startswith(("Stop", "Delete"))]


def test_regions_default_to_those_that_each_account_has(aws, stack):
    management, member = aws.create_organization(2)
    aws.opt_in(member, "af-south-1")
    settings = {"s3BucketName": "given", "regionOverrides": {"af-south-1": {"s3KeyPrefix": "af"}}}

    outputs = stack.up(rollout(regions=None, baseline=settings)).outputs

    assert set(outputs["accounts"][management]["regions"]) == set(DEFAULT_REGIONS)
    assert set(outputs["accounts"][member]["regions"]) == {*DEFAULT_REGIONS, "af-south-1"}
    assert aws.config(member, "af-south-1").channel["s3KeyPrefix"] == "af"
    assert not aws.calls.where(service="s3")


def test_sessions_come_from_the_template_and_a_new_role_replaces_no_baseline(aws, stack):
    _, usual, special = aws.create_organization(3)
    aws.create_role(usual, "Deploy")
    own = aws.create_role(special, "Special")
    stack.up(rollout())
    aws.calls.clear()

    result = stack.up(rollout(sessionTemplate={"roleName": "Deploy"}, sessions={special: own}))

    assert baseline_steps(result) == {usual: "update", special: "update"}
    assert set(aws.calls.assumed_roles) == {f"arn:aws:iam::{usual}:role/Deploy", own}
    assert not aws.calls.where(writes=True)


def test_its_children_use_its_provider_and_its_sessions_are_never_protected(aws, stack):
    aws.create_organization(2)

    def program():
        explicit = provider("explicit", region=WEST)
        declare(ResourceOptions(provider=explicit, protect=True))

    state = stack.up(program).state

    children = [raw for raw in state.deployment["resources"] if raw["type"].startswith("awsmux:")]
    assert all("::explicit::" in raw["provider"] for raw in children if raw["custom"])
    assert {raw["type"] for raw in children if not raw.get("protect")} == {"awsmux:index:Session"}
    assert aws.calls.where(action="PutConfigurationAggregator").regions == {WEST}


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"baseline": {"s3BuketName": "b"}}, "s3BucketName"),
        ({"accounts": {}}, "would remove Config from every account"),
        ({"waves": [["222222222222"]]}, "not among the rollout's accounts"),
        ({"bucket": {}, "baseline": {"s3BucketName": "given"}}, "not both"),
        ({"regions": [*REGIONS, "Ireland"]}, "regions"),
        ({"excludedAccountIds": ["111111111111"]}, "no account"),
    ],
)
def test_bad_input_fails_before_anything_is_written(aws, stack, props, message):
    aws.create_organization(1)

    assert message in stack.up(rollout(**props), fail=True).text
    assert not aws.calls.where(writes=True)

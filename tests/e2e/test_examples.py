"""The programs in examples/, run as real processes on the generated SDKs."""

import pytest

from testbed.engine import LANGUAGES, example, sample_program
from testbed.measure import measure
from testbed.organization_rollout import baseline_steps, recording
from testbed.rollout import BUCKET, REGIONS, recorders, rollout_stack

pytestmark = pytest.mark.parametrize("language", LANGUAGES)


def test_config_rollout_records_everywhere_from_one_process_and_leaves_nothing(
    aws, tmp_path, language
):
    project = example("config-rollout", language)
    accounts = aws.create_organization(3)
    with rollout_stack(aws, tmp_path, project) as stack:
        assert list(stack.preview(project).changes.values()) == ["create"] * 6
        assert aws.calls.where(writes=True) == []

        aws.calls.clear()
        result, usage = measure(stack.start("up"), timeout=180)
        assert recorders(aws, accounts) == [True] * 3 * 16
        channels = aws.client("config", accounts[2], REGIONS[-1]).describe_delivery_channels()
        assert channels["DeliveryChannels"][0]["s3BucketName"] == BUCKET
        assert sorted(result.outputs["accounts"]) == sorted(accounts)
        assert usage.processes == 1
        assert sorted(aws.calls.assumed_roles) == sorted(
            f"arn:aws:iam::{member}:role/OrganizationAccountAccessRole" for member in accounts[1:]
        )

        aws.calls.clear()
        assert stack.preview().changes == {}
        assert stack.up().changes == {}
        assert aws.calls.where(service="config") == []

        assert stack.refresh().changes == {}
        stack.destroy()
        assert recorders(aws, accounts) == []


def test_organization_rollout_builds_the_bucket_and_goes_canary_first(aws, stack_of, language):
    accounts = management, logs, canary = aws.create_organization(3)
    stack = stack_of(example("organization-rollout", language), logAccount=logs, canary=canary)
    assert baseline_steps(stack.preview()) == dict.fromkeys(accounts, "create")
    assert aws.calls.where(writes=True) == []

    outputs = stack.up().outputs
    assert outputs["waves"] == {canary: 1, management: 2, logs: 2}
    assert recording(aws, accounts, "eu-west-1") == accounts
    assert aws.config(canary).channel["s3BucketName"] == outputs["bucket"]

    assert stack.preview().changes == {}
    assert stack.refresh().changes == {}
    stack.destroy()
    assert recording(aws, accounts, "eu-west-1") == []
    [kept] = aws.client("s3", logs).list_buckets()["Buckets"]
    assert kept["Name"] == outputs["bucket"]


def test_session_takes_a_session_or_a_string_and_a_new_role_is_an_update(aws, stack_of, language):
    member = aws.create_organization(2)[1]
    for role in ("First", "Second"):
        aws.create_role(member, role)
    # The program has one region for each form: a Session, its handle, and a role's ARN.
    regions = ["us-east-1", "us-east-2", "us-west-1"]

    def assert_callers(result, role):
        assert sorted(result.outputs) == regions
        for arn in result.outputs.values():
            assert arn.startswith(f"arn:aws:sts::{member}:assumed-role/{role}/")

    def retentions():
        clients = [aws.client("config", member, region) for region in regions]
        replies = [client.describe_retention_configurations() for client in clients]
        return [r["RetentionPeriodInDays"] for x in replies for r in x["RetentionConfigurations"]]

    stack = stack_of(sample_program("session-forms", language), account=member, role="First")
    assert stack.preview().changes == dict.fromkeys(["member", *regions], "create")
    assert_callers(stack.up(), "First")
    assert retentions() == [90] * 3

    stack.config["session-forms:role"] = "Second"
    expected = {"member": "replace"} | dict.fromkeys(regions, "update")
    assert stack.preview().changes == expected
    aws.calls.clear()
    result = stack.up()
    assert result.changes == expected
    assert_callers(result, "Second")
    assert aws.calls.where(service="config", writes=True) == []

    aws.calls.clear()
    stack.destroy()
    assert aws.calls.assumed_roles == [f"arn:aws:iam::{member}:role/Second"]
    assert retentions() == []

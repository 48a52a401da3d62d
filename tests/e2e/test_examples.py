"""The programs in examples/, run as real processes on the generated SDK."""

from testbed.measure import measure
from testbed.rollout import BUCKET, EXAMPLE, REGIONS, recorders, rollout_stack


def test_config_rollout_records_everywhere_from_one_process_and_leaves_nothing(aws, tmp_path):
    accounts = aws.create_organization(3)
    with rollout_stack(aws, tmp_path) as stack:
        assert list(stack.preview(EXAMPLE).changes.values()) == ["create"] * 6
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
        assert stack.up().changes == {}
        assert aws.calls.where(service="config") == []

        assert stack.refresh().changes == {}
        stack.destroy()
        assert recorders(aws, accounts) == []

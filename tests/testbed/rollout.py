"""The organisation-wide Config rollout, as the demo, the benchmark and the tests set it up."""

import json
from collections.abc import Sequence
from pathlib import Path

from .aws import DEFAULT_REGIONS, FakeAws
from .engine import Project, Stack
from .paths import ROOT

EXAMPLE = Project(ROOT / "examples" / "config-rollout" / "python")
# The example's own list.
REGIONS = [region for region in DEFAULT_REGIONS if region != "ap-northeast-3"]
BUCKET = "config-history"


def rollout_stack(aws: FakeAws, directory: Path, project: Project = EXAMPLE) -> Stack:
    """Makes the delivery bucket, and a stack that is configured with it."""
    aws.client("s3").create_bucket(Bucket=BUCKET)
    admit_config = {
        "Effect": "Allow",
        "Principal": {"Service": "config.amazonaws.com"},
        "Action": ["s3:GetBucketAcl", "s3:ListBucket", "s3:PutObject"],
        "Resource": [f"arn:aws:s3:::{BUCKET}", f"arn:aws:s3:::{BUCKET}/AWSLogs/*"],
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [admit_config]})
    aws.client("s3").put_bucket_policy(Bucket=BUCKET, Policy=policy)
    stack = Stack(directory, aws.env(), project=project.settings["name"])
    stack.config[f"{stack.project}:bucket"] = BUCKET
    return stack


def recorders(aws: FakeAws, accounts: Sequence[str]) -> list[bool]:
    """Asks boto3, for each recorder that exists, whether it is recording."""
    found = []
    for account in accounts:
        for region in REGIONS:
            reply = aws.client("config", account, region).describe_configuration_recorder_status()
            found += [status["recording"] for status in reply["ConfigurationRecordersStatus"]]
    return found

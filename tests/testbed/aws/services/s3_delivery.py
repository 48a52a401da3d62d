"""The check that Config makes of a bucket's policy before it accepts a delivery channel."""

from moto.organizations.models import organizations_backends

from ..wire import AwsError, Document
from .base import Context
from .s3 import S3
from .s3_policy import allows

_CONFIG = "config.amazonaws.com"


def check_delivery(s3: S3, call: Context, channel: Document) -> None:
    """A bucket that does not exist passes, so that tests of other things need none."""
    bucket, prefix = channel.get("s3BucketName", ""), channel.get("s3KeyPrefix")
    policy = s3.policy_of(bucket)
    if policy is None:
        return
    facts = {
        "aws:principalisawsservice": "true",
        "aws:securetransport": "true",
        "aws:sourceaccount": call.account,
        "aws:sourcearn": call.arn("*"),
    }
    if organization := _organization_id(call):
        facts["aws:sourceorgid"] = organization
    arn = f"arn:{call.partition}:s3:::{bucket}"
    folder = "/".join(filter(None, [arn, prefix, "AWSLogs", call.account, "Config"]))
    upload = facts | {"s3:x-amz-acl": "bucket-owner-full-control"}
    if not (
        allows(policy, _CONFIG, "s3:GetBucketAcl", arn, facts)
        and allows(policy, _CONFIG, "s3:ListBucket", arn, facts)
        and allows(policy, _CONFIG, "s3:PutObject", f"{folder}/ConfigWritabilityCheckFile", upload)
    ):
        raise AwsError(
            "InsufficientDeliveryPolicyException",
            f"Insufficient delivery policy to s3 bucket: {bucket}, unable to write to bucket, "
            f"provided s3 key prefix is '{prefix or 'null'}'.",
        )


def _organization_id(call: Context) -> str | None:
    own = (call.account, call.partition)
    management, partition = organizations_backends.master_accounts.get(call.account, own)
    organization = organizations_backends[management][partition].org
    return str(organization.id) if organization else None

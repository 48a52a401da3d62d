"""The fake Config accepts a delivery channel only if the bucket's policy lets Config write."""

import json

import pytest
from botocore.exceptions import ClientError

# An id that no organisation has made is an account outside. To let the provider in, give it a
# role: aws.create_role(OUTSIDER, "OrganizationAccountAccessRole").
OUTSIDER = "999999999999"
ARN = "arn:aws:s3:::history"
CONFIG = {"Effect": "Allow", "Principal": {"Service": "config.amazonaws.com"}}
CHECK = CONFIG | {"Action": ["s3:GetBucketAcl", "s3:ListBucket"], "Resource": ARN}
WRITE = CONFIG | {"Action": "s3:PutObject", "Resource": f"{ARN}/AWSLogs/*/Config/*"}
DENY = {"Effect": "Deny", "Principal": "*", "Action": "s3:*", "Resource": [ARN, f"{ARN}/*"]}


def when(operator, key, value):
    return {"Condition": {operator: {key: value}}}


def under(prefix):
    return WRITE | {"Resource": f"{ARN}/{prefix}/AWSLogs/*/Config/*"}


def make_bucket(aws, *statements):
    aws.client("s3").create_bucket(Bucket="history")
    if statements:
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        aws.client("s3").put_bucket_policy(Bucket="history", Policy=policy)


def admits(aws, account, prefix=None):
    config = aws.client("config", account)
    role = f"arn:aws:iam::{account}:role/config"
    config.put_configuration_recorder(ConfigurationRecorder={"name": "default", "roleARN": role})
    channel = {"s3BucketName": "history"} | ({"s3KeyPrefix": prefix} if prefix else {})
    try:
        config.put_delivery_channel(DeliveryChannel=channel)
    except ClientError as error:
        if error.response["Error"]["Code"] != "InsufficientDeliveryPolicyException":
            raise
    return bool(config.describe_delivery_channels()["DeliveryChannels"])


# Each is the statements, the channel's prefix, and whether the outsider's channel is accepted.
POLICIES = {
    "documented": ([CHECK, WRITE], None, True),
    "none": ([], None, False),
    "no-write": ([CHECK], None, False),
    "no-list": ([CHECK | {"Action": "s3:GetBucketAcl"}, WRITE], None, False),
    "no-acl-check": ([CHECK | {"Action": "s3:ListBucket"}, WRITE], None, False),
    "action-wildcard": ([CHECK, WRITE | {"Action": "S3:put*"}], None, True),
    "other-service": ([CHECK, WRITE | {"Principal": {"Service": "x.amazonaws.com"}}], None, False),
    "account-not-service": ([CHECK, WRITE | {"Principal": {"AWS": OUTSIDER}}], None, False),
    "prefix": ([CHECK, under("a/b")], "a/b", True),
    "prefix-not-covered": ([CHECK, WRITE], "a", False),
    "prefix-left-out": ([CHECK, under("a")], None, False),
    "wildcards": ([CHECK, under("?-*")], "a-bc", True),
    "escapes": ([CHECK, under("${*}${?}${$}{x}")], "*?${x}", True),
    "escape-is-no-wildcard": ([CHECK, under("${*}")], "a", False),
    "variable": ([CHECK, under("${aws:SourceAccount}")], OUTSIDER, True),
    "unset-variable": ([CHECK, under("${x}")], "${x}", False),
    "account": ([CHECK, WRITE | when("StringEquals", "AWS:SourceAccount", OUTSIDER)], None, True),
    "other-account": ([CHECK, WRITE | when("StringEquals", "aws:SourceAccount", "*")], None, False),
    "acl": ([CHECK, WRITE | when("StringLike", "s3:x-amz-acl", "*-full-control")], None, True),
    "other-acl": ([CHECK, WRITE | when("StringEquals", "s3:x-amz-acl", "private")], None, False),
    "acl-on-check": ([CHECK | when("StringLike", "s3:x-amz-acl", "*"), WRITE], None, False),
    "if-exists": (
        [CHECK, WRITE | when("StringEqualsIfExists", "aws:SourceOrgID", "o")],
        None,
        True,
    ),
    "deny": ([CHECK, WRITE, DENY], None, False),
    "deny-http": ([CHECK, WRITE, DENY | when("Bool", "aws:SecureTransport", False)], None, True),
    "deny-others": (
        [CHECK, WRITE, DENY | when("StringNotEquals", "aws:SourceOrgID", "o-1")],
        None,
        False,
    ),
}


@pytest.mark.parametrize("name", POLICIES)
def test_the_policy_decides(aws, name):
    statements, prefix, accepted = POLICIES[name]
    make_bucket(aws, *statements)

    assert admits(aws, OUTSIDER, prefix) == accepted


def test_a_policy_for_an_organisation_admits_its_accounts_and_no_other(aws):
    management, member, leaver = aws.create_organization(3)
    organizations = aws.client("organizations")
    organizations.remove_account_from_organization(AccountId=leaver)
    rival = "888888888888"
    aws.client("organizations", rival).create_organization(FeatureSet="ALL")
    ours = organizations.describe_organization()["Organization"]["Id"]
    only_ours = when("StringEquals", "aws:SourceOrgID", ours)
    make_bucket(aws, CHECK | only_ours, WRITE | only_ours)

    accounts = [management, member, leaver, rival, OUTSIDER]
    assert [account for account in accounts if admits(aws, account)] == [management, member]


def test_a_bucket_that_does_not_exist_is_not_checked(aws):
    assert admits(aws, OUTSIDER)

"""The fake AWS refuses what AWS refuses. If it did not, tests of the provider would pass idly."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from testbed.aws import DropReply, Error, Hang, Keys, Latency, ResetConnection, Throttle


def refusal(operation, **params):
    with pytest.raises(ClientError) as raised:
        operation(**params)
    assert raised.value.response["ResponseMetadata"]["RequestId"]
    return raised.value.response["Error"]["Code"]


def assume(aws, keys, role_arn, **params):
    sts = aws.client_as(keys, "sts")
    reply = sts.assume_role(RoleArn=role_arn, RoleSessionName="test", **params)
    return aws.accounts.find(reply["Credentials"]["AccessKeyId"])


def put_retention(aws, keys=None, region="us-east-1"):
    config = aws.client_as(keys or aws.base_keys, "config", region)
    config.put_retention_configuration(RetentionPeriodInDays=30)


@pytest.mark.parametrize(
    ("service", "operation", "throttled"),
    [
        ("config", "describe_config_rules", "ThrottlingException"),
        ("iam", "list_roles", "Throttling"),
        ("ec2", "describe_regions", "RequestLimitExceeded"),
        ("s3", "list_buckets", "SlowDown"),
    ],
)
def test_injected_errors_are_understood_in_each_protocol(aws, service, operation, throttled):
    call = getattr(aws.client_as(aws.base_keys, service), operation)
    with aws.inject(Error("Broken"), service=service):
        assert refusal(call) == "Broken"
    aws.inject(Throttle(), times=1)
    assert refusal(call) == throttled
    call()
    assert [call.error for call in aws.calls] == ["Broken", throttled, None]


def test_unknown_revoked_and_expired_keys_are_refused(aws):
    revoked = aws.new_keys()
    revoked.revoke()
    aws.services.sts.lifetime = -1
    expired = assume(aws, aws.base_keys, aws.create_role(aws.management_account, "brief"))

    keys = [Keys(aws.management_account), revoked, expired]
    codes = [refusal(aws.client_as(key, "sts").get_caller_identity) for key in keys]

    assert codes == ["InvalidClientTokenId", "InvalidClientTokenId", "ExpiredToken"]


def test_a_role_must_exist_and_trust_the_caller(aws):
    _, member, closed = aws.create_organization(3)
    aws.close_account(closed)
    guarded = aws.create_role(member, "guarded", external_id="word")
    out_of_reach = [
        guarded,
        f"arn:aws:iam::{member}:role/missing",
        f"arn:aws:iam::{closed}:role/OrganizationAccountAccessRole",
        aws.create_role(member, "inner", trusts=guarded),
    ]
    for role in out_of_reach:
        assert refusal(assume, aws=aws, keys=aws.base_keys, role_arn=role) == "AccessDenied"
    assert assume(aws, aws.base_keys, guarded, ExternalId="word").account == member


def test_a_chained_role_lasts_an_hour_at_most(aws):
    role = aws.create_role(aws.management_account, "long", max_duration=7200)
    first = assume(aws, aws.base_keys, role, DurationSeconds=7200)

    code = refusal(assume, aws=aws, keys=first, role_arn=role, DurationSeconds=7200)

    assert code == "ValidationError"


def test_a_read_only_role_cannot_write(aws):
    keys = assume(aws, aws.base_keys, aws.create_role(aws.management_account, "r", read_only=True))

    assert aws.client_as(keys, "config").describe_config_rules()["ConfigRules"] == []
    assert refusal(put_retention, aws=aws, keys=keys) == "AccessDeniedException"


def test_an_opt_in_region_does_not_know_the_account_before_it_opts_in(aws):
    assert refusal(put_retention, aws=aws, region="af-south-1") == "UnrecognizedClientException"
    aws.opt_in(aws.management_account, "af-south-1")
    put_retention(aws, region="af-south-1")


@pytest.mark.parametrize(("fault", "days"), [(ResetConnection(), None), (DropReply(), 30)])
def test_only_a_dropped_reply_leaves_its_write_behind(aws, fault, days):
    aws.inject(fault)
    with pytest.raises(BotoCoreError):
        put_retention(aws)

    assert aws.config().retention_days == days
    assert [call.status for call in aws.calls] == [None]


@pytest.mark.parametrize("fault", [Hang(), Latency(600)])
def test_waiting_calls_overlap_and_a_reset_drops_them(aws, fault):
    aws.inject(fault)
    config = aws.client_as(aws.base_keys, "config")
    with ThreadPoolExecutor(8) as pool:
        puts = [
            pool.submit(config.put_retention_configuration, RetentionPeriodInDays=30)
            for _ in range(8)
        ]
        deadline = time.monotonic() + 30
        while len(aws.calls) < 8 and time.monotonic() < deadline:
            time.sleep(0.01)
        overlap = aws.calls.peak_concurrency
        aws.reset()

    assert overlap == 8
    assert all(isinstance(put.exception(), BotoCoreError) for put in puts)
    assert aws.config().retention_days is None


def test_config_is_slow_to_let_go_of_rules_and_channels(aws):
    aws.services.config_rules.deletion_seconds = aws.services.config_recorders.stop_lag = 600
    aws.config().start_recording()
    aws.config().add_rule("mfa")
    config = aws.client_as(aws.base_keys, "config")

    config.delete_config_rule(ConfigRuleName="mfa")
    config.stop_configuration_recorder(ConfigurationRecorderName="theirs")

    assert aws.config().rules["mfa"]["ConfigRuleState"] == "DELETING"
    assert refusal(aws.config().add_rule, name="mfa") == "ResourceInUseException"
    code = refusal(config.delete_delivery_channel, DeliveryChannelName="their-channel")
    assert code == "LastDeliveryChannelDeleteFailedException"


def test_a_put_of_an_existing_object_ignores_its_tags(aws):
    for value in ["first", "second"]:
        reply = aws.client("config").put_aggregation_authorization(
            AuthorizedAccountId="222222222222",
            AuthorizedAwsRegion="eu-west-1",
            Tags=[{"Key": "put", "Value": value}],
        )

    arn = reply["AggregationAuthorization"]["AggregationAuthorizationArn"]
    assert aws.config().tags(arn) == {"put": "first"}


def test_the_service_linked_role_exists_once(aws):
    create = aws.client("iam").create_service_linked_role

    role = create(AWSServiceName="config.amazonaws.com")["Role"]

    assert role["RoleName"] == "AWSServiceRoleForConfig"
    assert refusal(create, AWSServiceName="config.amazonaws.com") == "InvalidInput"


def test_accounts_come_in_small_pages_after_an_empty_one(aws):
    aws.create_organization(21)

    pages = aws.client_as(aws.base_keys, "organizations").get_paginator("list_accounts").paginate()

    assert [len(page["Accounts"]) for page in pages] == [0, 20, 1]

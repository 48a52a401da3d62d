"""Bad input fails in Check, with the property's path and a suggestion, before any write."""

from functools import partial

import pytest

from testbed.engine import invoke, resource
from testbed.samples import ROLE, aggregator, recorder, rule

channel = partial(resource, "cfg:DeliveryChannel", "it", s3BucketName="history")
retention = partial(resource, "cfg:RetentionConfiguration", "it")
authorization = partial(resource, "cfg:AggregateAuthorization", "it", accountId="222222222222")
baseline = partial(resource, "cfg:Baseline", "it", regions=["us-east-1"], s3BucketName="history")
MISSPELT_DETAIL = {"owner": "CUSTOM_LAMBDA", "sourceDetails": [{}, {"mesageType": "x"}]}

# Each is a resource, its bad properties, and what the error must hold.
BAD = {
    "misspelt": (recorder, {"recordingGrup": {}}, ["recordingGrup", "recordingGroup"]),
    "snake-case": (channel, {"s3_key_prefix": "x"}, ["s3_key_prefix", "s3KeyPrefix"]),
    "misspelt-common": (recorder, {"sesion": "111111111111"}, ["sesion", "session"]),
    "misspelt-nested": (
        recorder,
        {"recordingGroup": {"allSuported": True}},
        ["recordingGroup.allSuported", "allSupported"],
    ),
    "misspelt-in-list": (
        rule,
        {"source": MISSPELT_DETAIL},
        ["source.sourceDetails[1].mesageType", "messageType"],
    ),
    "misspelt-in-map": (
        baseline,
        {"regionOverrides": {"us-east-1": {"s3Bucket": "x"}}},
        ["regionOverrides", "us-east-1", "s3BucketName"],
    ),
    "misspelt-choice": (
        rule,
        {"maximumExecutionFrequency": "Six_hours"},
        ["maximumExecutionFrequency", "Six_Hours"],
    ),
    "missing": (recorder, {"roleArn": None}, ["roleArn"]),
    "missing-nested": (rule, {"source": {"sourceIdentifier": "X"}}, ["source", "owner"]),
    "text-for-number": (retention, {"retentionPeriodInDays": "long"}, ["retentionPeriodInDays"]),
    "fraction": (retention, {"retentionPeriodInDays": 90.5}, ["retentionPeriodInDays"]),
    "huge-number": (retention, {"retentionPeriodInDays": 1e30}, ["retentionPeriodInDays"]),
    "out-of-range": (retention, {"retentionPeriodInDays": 7}, ["retentionPeriodInDays", "30"]),
    "text-for-list": (
        recorder,
        {"recordingGroup": {"allSupported": False, "resourceTypes": "AWS::S3::Bucket"}},
        ["recordingGroup.resourceTypes"],
    ),
    "list-for-object": (recorder, {"recordingGroup": [True]}, ["recordingGroup"]),
    "object-for-tag": (aggregator, {"tags": {"team": {"a": "b"}}}, ["tags.team"]),
    "reserved-tag": (aggregator, {"tags": {"aws:team": "x"}}, ["tags", "aws:"]),
    "tags-on-untaggable": (channel, {"tags": {"team": "x"}}, ["tags"]),
    "zone-for-region": (recorder, {"region": "us-east-1a"}, ["region", "us-east-1a"]),
    "malformed-region": (recorder, {"region": "EU_WEST_1"}, ["region", "eu-west-1"]),
    "number-for-region": (recorder, {"region": 1}, ["region"]),
    "other-partition": (recorder, {"region": "cn-north-1"}, ["region", "cn-north-1", "aws-cn"]),
    "name-for-arn": (recorder, {"roleArn": "config"}, ["roleArn", "arn:"]),
    "truncated-arn": (channel, {"snsTopicArn": "arn:aws:sns"}, ["snsTopicArn"]),
    "short-account": (recorder, {"session": "11111111111"}, ["session", "12"]),
    "number-for-session": (recorder, {"session": 111111111111}, ["session"]),
    "empty-session": (recorder, {"session": ""}, ["session"]),
    "user-for-role": (recorder, {"session": ROLE.replace("role", "user")}, ["session", "role"]),
    "truncated-handle": (recorder, {"session": "awsmux1:aws"}, ["session"]),
    "future-handle": (recorder, {"session": "awsmux9:aws:111111111111"}, ["session", "awsmux9"]),
    "handle-option": (
        recorder,
        {"session": "awsmux1:aws:111111111111,hue=red"},
        ["session", "hue"],
    ),
    "broken-json": (rule, {"inputParameters": '{"a": '}, ["inputParameters", "JSON"]),
    "old-meaning-of-region": (authorization, {"region": "eu-west-1"}, ["authorizedAwsRegion"]),
    "no-source": (aggregator, {"accountAggregationSource": None}, ["accountAggregationSource"]),
    "two-sources": (
        aggregator,
        {"organizationAggregationSource": {"roleArn": ROLE, "allRegions": True}},
        ["accountAggregationSource", "organizationAggregationSource"],
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_named_and_no_step_begins(aws, stack, name):
    declare, props, facts = BAD[name]

    result = stack.up(lambda: declare(**props), fail=True)

    assert [fact for fact in facts if fact not in result.errors("it")] == [], result.errors()
    assert result.ops("it") == []
    assert set(aws.calls.actions) <= {"GetCallerIdentity"}


def test_bad_input_in_an_update_leaves_the_resource_as_it_was(aws, stack):
    before = stack.up(recorder).state["it"]
    aws.calls.clear()

    result = stack.up(lambda: recorder(name="renamed", region="nowhere"), fail=True)

    assert result.state["it"] == before
    assert aws.calls.where(service="config") == []


def test_a_bad_value_is_found_in_a_preview_beside_an_unknown_one(stack):
    def program():
        recorder(roleArn=aggregator("upstream").arn, recordingGroup={"allSuported": True})

    assert "allSupported" in stack.preview(program, fail=True).errors("it")


def test_a_misspelt_type_is_named(stack):
    result = stack.preview(lambda: resource("cfg:Recoder", "it"), fail=True)

    assert "awsmux:cfg:Recoder" in result.errors() and "awsmux:cfg:Recorder" in result.errors()


def test_a_misspelt_function_argument_gets_a_suggestion(aws, stack):
    result = stack.preview(lambda: invoke("organizations:getAccounts", parentId=["r-1"]), fail=True)

    assert "parentIds" in result.errors()
    assert aws.calls.where(service="organizations") == []


@pytest.mark.parametrize(
    ("settings", "facts"),
    [
        ({"defaultTag": {"tags": {}}}, ["defaultTags"]),
        ({"defaultTags": '{"tags": '}, ["defaultTags"]),
        ({"defaultTags": {"team": "x"}}, ["defaultTags", "team"]),
        ({"region": "EU_WEST_1"}, ["region", "eu-west-1"]),
        ({"requireSession": "maybe"}, ["requireSession"]),
        ({"timeouts": {"create": "soon"}}, ["timeouts.create"]),
        ({"accessKey": "AKIAEXAMPLE"}, ["secretKey"]),
    ],
    ids=lambda value: "+".join(value),
)
def test_bad_provider_configuration_is_named(aws, stack, settings, facts):
    stack.configure(**settings)

    errors = stack.up(recorder, fail=True).errors()

    assert [fact for fact in facts if fact not in errors] == [], errors
    assert aws.calls.where(service="config") == []

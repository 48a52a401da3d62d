"""The fake Cloud Control refuses what AWS refuses. Without that, tests that use it prove little."""

import json

import pytest
from botocore.exceptions import ClientError

from testbed.aws.registry import catalog_names, catalog_type
from testbed.aws.services.cloud_control import HandlerError
from testbed.cloud_control import Objects

QUEUE = "AWS::SQS::Queue"


@pytest.fixture
def client(aws):
    return aws.client_as(aws.base_keys, "cloudcontrol")


def create(client, token, **model):
    reply = client.create_resource(
        TypeName=QUEUE, DesiredState=json.dumps(model), ClientToken=token
    )
    return reply["ProgressEvent"]


def status(client, event):
    return client.get_resource_request_status(RequestToken=event["RequestToken"])["ProgressEvent"]


def test_catalog_is_sorted_and_every_row_finds_its_schema():
    names = catalog_names()
    assert len(names) >= 1800 and names == sorted(names, key=str.lower)
    for name in names:
        found = catalog_type.__wrapped__(name)
        assert found.name == name and found.regions
        assert {"create", "read", "delete"} <= found.schema["handlers"].keys()


def test_work_is_asynchronous_and_one_at_a_time(aws, client):
    aws.services.cloud_control.busy_for, aws.services.cloud_control.retry_after = 2, 60
    event = create(client, "a", QueueName="jobs")
    assert "Identifier" not in event
    event = status(client, event)
    assert event["OperationStatus"] == "IN_PROGRESS" and event["RetryAfter"] > event["EventTime"]
    assert aws.services.cloud_control.early_polls == 1
    with pytest.raises(ClientError, match="ConcurrentOperation"):
        client.delete_resource(TypeName=QUEUE, Identifier=event["Identifier"])
    assert status(client, event)["OperationStatus"] == "SUCCESS"
    assert (
        status(client, create(client, "b", QueueName="jobs"))["Identifier"] == event["Identifier"]
    )


def test_a_client_token_repeats_its_request_even_a_failed_one(aws, client):
    aws.services.cloud_control.fail("CREATE", HandlerError("Throttling"))
    assert status(client, create(client, "a"))["ErrorCode"] == "Throttling"
    assert create(client, "a")["OperationStatus"] == "FAILED"
    with pytest.raises(ClientError, match="ClientTokenConflict"):
        create(client, "a", QueueName="other")
    with pytest.raises(ClientError, match="ClientToken must match"):
        create(client, "urn:pulumi")
    assert status(client, create(client, "b"))["OperationStatus"] == "SUCCESS"


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        ({"queueName": "jobs"}, "extraneous key"),
        ({"DelaySeconds": 1.0}, "expected type: integer"),
        ({"Tags": [{"Key": "k"}]}, "required key"),
        ({"Arn": "mine"}, "readOnlyProperties"),
    ],
)
def test_bad_model_is_refused(client, model, complaint):
    with pytest.raises(ClientError, match=complaint):
        create(client, "a", **model)


@pytest.mark.parametrize(
    ("op", "path", "value", "complaint"),
    [
        ("replace", "/RepositoryName", "other", "createOnlyProperties"),
        ("replace", "/EncryptionConfiguration/EncryptionType", "AES256", "createOnlyProperties"),
        ("add", "/Arn", "mine", "readOnlyProperties"),
        ("replace", "/EmptyOnDelete", False, "Invalid patch"),
    ],
)
def test_bad_patch_is_refused(aws, op, path, value, complaint):
    repositories = Objects(aws.client("cloudcontrol"), "AWS::ECR::Repository")
    id = repositories.create(RepositoryName="app", EmptyOnDelete=True)
    patch = json.dumps([{"op": op, "path": path, "value": value}])
    with pytest.raises(ClientError, match=complaint):
        repositories.client.update_resource(
            TypeName=repositories.type_name, Identifier=id, PatchDocument=patch
        )


def test_model_comes_back_as_aws_keeps_it(aws):
    keys = Objects(aws.client("cloudcontrol"), "AWS::KMS::Key")
    tags = [{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}]
    policy = json.dumps({"Statement": [{"Action": ["kms:*"]}]})
    id = keys.create(Tags=tags, KeyPolicy=policy, PendingWindowInDays=7)
    model = keys.get(id)
    assert model["Tags"] == tags[::-1] and model["KeySpec"] == "SYMMETRIC_DEFAULT"
    assert model["KeyPolicy"] == {"Statement": [{"Action": "kms:*"}]}
    assert "PendingWindowInDays" not in model

    stored = aws.services.cloud_control.stored(aws.management_account, "us-east-1", keys.type_name)
    assert stored[id]["PendingWindowInDays"] == 7
    keys.set(id, Description="an update that omits a write-only value loses it")
    assert "PendingWindowInDays" not in stored[id]
    assert Objects(aws.client("cloudcontrol", region="eu-west-1"), keys.type_name).get(id) is None

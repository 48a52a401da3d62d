"""Common types through Cloud Control, each in two accounts and two regions."""

import json
from dataclasses import replace

from testbed.cloud_control import Objects
from testbed.harness import ACCOUNT, OTHER_REGION, REGION, Case, Change, NotApplicable

ROLE = f"arn:aws:iam::{ACCOUNT}:role/app"
TAGS = {"team": "core", "CostCentre": "7"}
TAG_LIST = [{"Key": key, "Value": value} for key, value in TAGS.items()]
UNTAG = Change({"tags": None}, {"Tags": None})
MOVE = Change({"region": "eu-central-1"}, {})
STATEMENT = {"Effect": "Allow", "Principal": {"AWS": ROLE}, "Action": "kms:*", "Resource": "*"}


def policy(*actions):
    return {"Version": "2012-10-17", "Statement": [STATEMENT | {"Action": list(actions)}]}


def access(type_name, drift, identifier=lambda at: at.id):
    """How boto3 reads, changes and deletes the object."""

    def objects(at):
        return Objects(at.client("cloudcontrol"), type_name)

    return {
        "read": lambda at: objects(at).get(identifier(at)),
        "drift": lambda at: objects(at).set(identifier(at), **drift),
        "disappear": lambda at: objects(at).delete(identifier(at)),
    }


def typed(name, *, drift, inputs, expect, remove=UNTAG, **steps):
    service, kind = name.split("::")
    return Case(
        token=f"cc/{service.lower()}:{kind}",
        inputs={"tags": TAGS} | inputs,
        expect={"Tags": TAG_LIST} | expect,
        remove=remove,
        **access(f"AWS::{name}", drift),
        **steps,
    )


TYPED = [
    typed(
        "SQS::Queue",
        inputs={"queueName": "jobs", "visibilityTimeout": 60},
        expect={"QueueName": "jobs", "VisibilityTimeout": 60, "DelaySeconds": 0},
        outputs={"arn": "Arn", "queueUrl": "QueueUrl"},
        update=Change({"visibilityTimeout": 90}, {"VisibilityTimeout": 90}),
        drift={"VisibilityTimeout": 5},
        remove=Change({"visibilityTimeout": None}, {"VisibilityTimeout": 30}),
        replace=Change({"queueName": "work"}, {"QueueName": "work"}),
    ),
    typed(
        "SNS::Topic",
        inputs={
            "topicName": "news",
            "subscription": [
                {"protocol": "email", "endpoint": "a@example.com"},
                {"protocol": "email", "endpoint": "b@example.com"},
            ],
        },
        expect={"Subscription": [{"Endpoint": "a@example.com"}, {"Endpoint": "b@example.com"}]},
        outputs={"topicArn": "TopicArn"},
        update=Change({"displayName": "News"}, {"DisplayName": "News"}),
        drift={"Subscription": []},
        replace=Change({"topicName": "alerts"}, {"TopicName": "alerts"}),
    ),
    typed(
        "KMS::Key",
        inputs={"description": "data", "keyPolicy": json.dumps(policy("kms:*"))},
        expect={"Description": "data", "KeyPolicy": {"Statement": [STATEMENT]}},
        outputs={"arn": "Arn", "keyId": "KeyId"},
        update=Change(
            {"keyPolicy": policy("kms:Decrypt", "kms:Encrypt")},
            {"KeyPolicy": policy("kms:Decrypt", "kms:Encrypt")},
        ),
        drift={"KeyPolicy": policy("kms:Sign")},
        replace=MOVE,
    ),
    typed(
        "Logs::LogGroup",
        inputs={"logGroupName": "/app/web", "retentionInDays": 7},
        expect={"RetentionInDays": 7, "LogGroupClass": "STANDARD"},
        id="/app/web",
        outputs={"arn": "Arn"},
        update=Change({"retentionInDays": 30}, {"RetentionInDays": 30}),
        drift={"Tags": []},
        remove=Change({"retentionInDays": None}, {"RetentionInDays": None}),
        replace=Change({"logGroupName": "/app/api"}, {"LogGroupName": "/app/api"}),
    ),
    typed(
        "DynamoDB::Table",
        inputs={
            "tableName": "orders",
            "keySchema": [{"attributeName": "id", "keyType": "HASH"}],
            "attributeDefinitions": [{"attributeName": "id", "attributeType": "S"}],
            "provisionedThroughput": {"readCapacityUnits": 1, "writeCapacityUnits": 2},
            "sseSpecification": {"sseEnabled": True},
        },
        expect={
            "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
            "SSESpecification": {"SSEEnabled": True},
        },
        id="orders",
        outputs={"arn": "Arn"},
        update=Change(
            {"provisionedThroughput": {"readCapacityUnits": 5, "writeCapacityUnits": 2}},
            {"ProvisionedThroughput": {"ReadCapacityUnits": 5, "WriteCapacityUnits": 2}},
        ),
        drift={"SSESpecification": {"SSEEnabled": False}},
        replace=Change({"tableName": "sales"}, {"TableName": "sales"}),
    ),
    typed(
        "Lambda::Function",
        inputs={
            "functionName": "hello",
            "role": ROLE,
            "code": {"s3Bucket": "builds", "s3Key": "hello.zip"},
            "environment": {"variables": {"LOG_LEVEL": "info", "camelCase": "kept"}},
        },
        expect={
            "Role": ROLE,
            "Environment": {"Variables": {"LOG_LEVEL": "info", "camelCase": "kept"}},
        },
        id="hello",
        import_=NotApplicable("the code is write-only, so an update follows; tested elsewhere"),
        outputs={"arn": "Arn"},
        update=Change({"memorySize": 256}, {"MemorySize": 256}),
        drift={"Environment": {"Variables": {"LOG_LEVEL": "debug"}}},
        replace=Change({"functionName": "hi"}, {"FunctionName": "hi"}),
    ),
    typed(
        "SSM::Parameter",
        inputs={"name": "/app/colour", "type": "String", "value": "red"},
        expect={"Value": "red", "Tags": TAGS},
        id="/app/colour",
        update=Change({"value": "green"}, {"Value": "green"}),
        drift={"Value": "blue"},
        replace=Change({"name": "/app/color"}, {"Name": "/app/color"}),
    ),
    typed(
        "Events::Rule",
        inputs={
            "name": "audit",
            "eventPattern": {"source": ["aws.ec2"], "detail-type": ["State"]},
            "targets": [{"id": "a", "arn": ROLE}, {"id": "b", "arn": ROLE}],
        },
        expect={
            "EventPattern": {"source": ["aws.ec2"], "detail-type": ["State"]},
            "Targets": [{"Id": "a"}, {"Id": "b"}],
        },
        outputs={"arn": "Arn"},
        update=Change(
            {"targets": [{"id": "a", "arn": ROLE, "input": "{}"}, {"id": "c", "arn": ROLE}]},
            {"Targets": [{"Id": "a", "Input": "{}"}, {"Id": "c"}]},
        ),
        drift={"EventPattern": {"source": ["aws.s3"]}},
        replace=Change({"name": "review"}, {"Name": "review"}),
    ),
    typed(
        "Route53::HostedZone",
        inputs={"name": "example.com.", "hostedZoneConfig": {"comment": "public"}},
        expect={"Name": "example.com.", "Tags": None, "HostedZoneTags": TAG_LIST},
        outputs={"awsId": "Id"},
        update=Change(
            {"hostedZoneConfig": {"comment": "ours"}}, {"HostedZoneConfig": {"Comment": "ours"}}
        ),
        drift={"HostedZoneConfig": {"Comment": "theirs"}},
        remove=Change({"tags": None}, {"HostedZoneTags": None}),
        replace=Change({"name": "example.org."}, {"Name": "example.org."}),
    ),
    typed(
        "GuardDuty::Detector",
        inputs={"enable": True, "features": [{"name": "S3_DATA_EVENTS", "status": "ENABLED"}]},
        expect={"Enable": True, "Features": [{"Name": "S3_DATA_EVENTS", "Status": "ENABLED"}]},
        outputs={"awsId": "Id"},
        update=Change(
            {"findingPublishingFrequency": "ONE_HOUR"}, {"FindingPublishingFrequency": "ONE_HOUR"}
        ),
        drift={"Enable": False},
        replace=MOVE,
    ),
    typed(
        "CloudTrail::Trail",
        inputs={"trailName": "audit", "s3BucketName": "logs", "isLogging": True, "kmsKeyId": "k"},
        expect={"S3BucketName": "logs", "IsLogging": True, "KMSKeyId": "k"},
        id="audit",
        outputs={"arn": "Arn"},
        update=Change({"isMultiRegionTrail": True}, {"IsMultiRegionTrail": True}),
        drift={"IsLogging": False},
        replace=Change({"trailName": "events"}, {"TrailName": "events"}),
    ),
    typed(
        "ECR::Repository",
        inputs={"repositoryName": "app", "imageScanningConfiguration": {"scanOnPush": True}},
        expect={"ImageScanningConfiguration": {"ScanOnPush": True}},
        id="app",
        outputs={"arn": "Arn", "repositoryUri": "RepositoryUri"},
        update=Change({"imageTagMutability": "IMMUTABLE"}, {"ImageTagMutability": "IMMUTABLE"}),
        drift={"ImageTagMutability": "MUTABLE"},
        # The name stays, so the old repository must go first.
        replace=Change(
            {"encryptionConfiguration": {"encryptionType": "KMS"}},
            {"EncryptionConfiguration": {"EncryptionType": "KMS"}},
        ),
    ),
]

UNTYPED = Case(
    token="cc:Resource",
    inputs={
        "typeName": "AWS::Logs::LogGroup",
        "properties": {"LogGroupName": "web", "RetentionInDays": 7},
    },
    expect={"RetentionInDays": 7},
    id="AWS::Logs::LogGroup|web",
    outputs={"identifier": "LogGroupName"},
    update=Change(
        {"properties": {"LogGroupName": "web", "RetentionInDays": 30}}, {"RetentionInDays": 30}
    ),
    remove=Change({"properties": {"LogGroupName": "web"}}, {"RetentionInDays": None}),
    replace=Change({"properties": {"LogGroupName": "api"}}, {"LogGroupName": "api"}),
    tested_elsewhere=("createOnlyProperties", "writeOnlyProperties"),
    **access("AWS::Logs::LogGroup", {"RetentionInDays": 1}, lambda at: at.id.partition("|")[2]),
)

# The harness gives each case an account of its own.
CASES = [
    UNTYPED,
    *(
        replace(case, variant=region, inputs=case.inputs | {"region": region})
        for case in TYPED
        for region in (REGION, OTHER_REGION)
    ),
]

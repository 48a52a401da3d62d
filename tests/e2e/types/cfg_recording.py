"""Config's recorder, delivery channel, recorder status, retention and Baseline."""

from testbed.harness import ACCOUNT, OTHER_REGION, REGION, Case, Change, Need, NotApplicable, Ref

ROLE = f"arn:aws:iam::{ACCOUNT}:role/config"
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
TOPIC = f"arn:aws:sns:{REGION}:{ACCOUNT}:config"
TYPES = ["AWS::EC2::Instance", "AWS::S3::Bucket"]
RECORDER = Need("cfg:Recorder", {"name": "main", "roleArn": ROLE})
CHANNEL = Need("cfg:DeliveryChannel", {"s3BucketName": "history"})


def named(items, name):
    return next((item for item in items if item.get("name", item.get("Name")) == name), None)


def recorder(at, name=None):
    reply = at.client("config").describe_configuration_recorders()
    return named(reply["ConfigurationRecorders"], name or at.id)


def channel(at, name=None):
    reply = at.client("config").describe_delivery_channels()
    return named(reply["DeliveryChannels"], name or at.id)


def status(at, name=None):
    reply = at.client("config").describe_configuration_recorder_status()
    return named(reply["ConfigurationRecordersStatus"], name or at.id)


def retention(at, name=None):
    reply = at.client("config").describe_retention_configurations()
    return named(reply["RetentionConfigurations"], name or at.id)


def baseline(at):
    parts = {read.__name__: read(at, "default") for read in (recorder, channel, status, retention)}
    return parts if any(parts.values()) else None


def reset_recorder(at):
    role = ROLE.replace(ACCOUNT, at.account)
    at.client("config").put_configuration_recorder(
        ConfigurationRecorder={"name": at.id, "roleARN": role}
    )


def delete_recorder(at):
    at.client("config").delete_configuration_recorder(ConfigurationRecorderName=at.id)


def redirect_channel(at, name=None):
    at.client("config").put_delivery_channel(
        DeliveryChannel={"name": name or at.id, "s3BucketName": "elsewhere"}
    )


CASES = [
    Case(
        token="cfg:Recorder",
        variant="basic",
        read=recorder,
        inputs={"roleArn": ROLE},
        expect={"roleARN": ROLE, "recordingGroup": {"allSupported": True}},
        id="default",
        update=Change(
            {"recordingGroup": {"allSupported": True, "includeGlobalResourceTypes": True}},
            {"recordingGroup": {"allSupported": True, "includeGlobalResourceTypes": True}},
        ),
        drift=reset_recorder,
        remove=Change(
            {"recordingGroup": None},
            {"recordingGroup": {"allSupported": True, "includeGlobalResourceTypes": False}},
        ),
        replace=Change({"name": "renamed"}, {"name": "renamed"}),
        disappear=delete_recorder,
    ),
    Case(
        token="cfg:Recorder",
        variant="full",
        read=recorder,
        inputs={
            "name": "main",
            "roleArn": ROLE,
            "recordingGroup": {"allSupported": False, "resourceTypes": TYPES},
            "recordingMode": {
                "recordingFrequency": "CONTINUOUS",
                "recordingModeOverride": {
                    "description": "noisy",
                    "recordingFrequency": "DAILY",
                    "resourceTypes": TYPES,
                },
            },
        },
        expect={
            "recordingGroup": {"allSupported": False, "resourceTypes": TYPES},
            "recordingMode": {
                "recordingFrequency": "CONTINUOUS",
                "recordingModeOverrides": [
                    {"description": "noisy", "recordingFrequency": "DAILY", "resourceTypes": TYPES}
                ],
            },
        },
        id="main",
        update=Change(
            {
                "roleArn": f"{ROLE}-2",
                "recordingGroup": {
                    "allSupported": False,
                    "exclusionByResourceTypes": [{"resourceTypes": TYPES}],
                    "recordingStrategies": [{"useOnly": "EXCLUSION_BY_RESOURCE_TYPES"}],
                },
            },
            {
                "roleARN": f"{ROLE}-2",
                "recordingGroup": {
                    "resourceTypes": None,
                    "exclusionByResourceTypes": {"resourceTypes": TYPES},
                    "recordingStrategy": {"useOnly": "EXCLUSION_BY_RESOURCE_TYPES"},
                },
            },
        ),
        drift=reset_recorder,
        remove=Change({"recordingMode": None}, {"recordingMode": {"recordingModeOverrides": None}}),
        replace=Change({"region": OTHER_REGION}, {}),
        disappear=delete_recorder,
    ),
    Case(
        token="cfg:DeliveryChannel",
        needs={"recorder": RECORDER},
        read=channel,
        inputs={
            "s3BucketName": "history",
            "s3KeyPrefix": "config",
            "s3KmsKeyArn": KEY,
            "snsTopicArn": TOPIC,
            "snapshotDeliveryProperties": {"deliveryFrequency": "Six_Hours"},
        },
        expect={
            "s3BucketName": "history",
            "s3KeyPrefix": "config",
            "s3KmsKeyArn": KEY,
            "snsTopicARN": TOPIC,
            "configSnapshotDeliveryProperties": {"deliveryFrequency": "Six_Hours"},
        },
        id="default",
        update=Change({"s3BucketName": "archive"}, {"s3BucketName": "archive"}),
        drift=redirect_channel,
        remove=Change(
            {"s3KeyPrefix": None, "snsTopicArn": None, "snapshotDeliveryProperties": None},
            {"s3KeyPrefix": None, "snsTopicARN": None, "configSnapshotDeliveryProperties": None},
        ),
        replace=Change({"name": "renamed"}, {"name": "renamed"}),
        disappear=lambda at: at.client("config").delete_delivery_channel(DeliveryChannelName=at.id),
    ),
    Case(
        token="cfg:RecorderStatus",
        needs={"recorder": RECORDER, "channel": CHANNEL},
        read=status,
        inputs={"name": Ref("recorder", "name"), "isEnabled": False},
        expect={"recording": False},
        id="main",
        update=Change({"isEnabled": True}, {"recording": True}),
        drift=lambda at: at.client("config").stop_configuration_recorder(
            ConfigurationRecorderName=at.id
        ),
        remove=NotApplicable("its only optional input is its identity"),
        replace=Change({}, {"name": "renamed"}, needs={"recorder": {"name": "renamed"}}),
        disappear=delete_recorder,
    ),
    Case(
        token="cfg:RetentionConfiguration",
        read=retention,
        inputs={"retentionPeriodInDays": 90},
        expect={"RetentionPeriodInDays": 90},
        id="default",
        outputs={"name": "Name"},
        update=Change({"retentionPeriodInDays": 365}, {"RetentionPeriodInDays": 365}),
        drift=lambda at: at.client("config").put_retention_configuration(RetentionPeriodInDays=30),
        remove=NotApplicable("it has no optional input"),
        replace=Change({"region": OTHER_REGION}, {}),
        disappear=lambda at: at.client("config").delete_retention_configuration(
            RetentionConfigurationName=at.id
        ),
    ),
    Case(
        token="cfg:Baseline",
        read=baseline,
        inputs={
            "roleArn": ROLE,
            "s3BucketName": "history",
            "s3KeyPrefix": "config",
            "s3KmsKeyArn": KEY,
            "snsTopicArn": TOPIC,
            "snapshotDeliveryProperties": {"deliveryFrequency": "Six_Hours"},
            "retentionPeriodInDays": 90,
        },
        expect={
            "recorder": {"roleARN": ROLE},
            "channel": {
                "s3BucketName": "history",
                "s3KeyPrefix": "config",
                "s3KmsKeyArn": KEY,
                "snsTopicARN": TOPIC,
                "configSnapshotDeliveryProperties": {"deliveryFrequency": "Six_Hours"},
            },
            "status": {"recording": True},
            "retention": {"RetentionPeriodInDays": 90},
        },
        import_=NotApplicable("it adopts with `existing` instead"),
        update=Change({"roleArn": f"{ROLE}-2"}, {"recorder": {"roleARN": f"{ROLE}-2"}}),
        drift=lambda at: redirect_channel(at, "default"),
        remove=Change({"retentionPeriodInDays": None}, {"retention": None}),
        replace=NotApplicable("only another account replaces it"),
        disappear=NotApplicable("a missing part is drift in its region"),
        tested_elsewhere=(
            "deliveryChannelName",
            "existing",
            "globalResourcesRegion",
            "onDelete",
            "recorderName",
            "recordingGroup",
            "recordingMode",
            "regionOverrides",
            "regions",
            "rules",
            "tags",
        ),
    ),
]

"""AWS Config in one account and region, as seen and arranged through boto3."""

from typing import Any

from .wire import Document


class ConfigView:
    """Every property asks AWS again."""

    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def recorder(self) -> Document | None:
        """The customer's recorder, never a service-linked one."""
        return _customers(self.client.describe_configuration_recorders()["ConfigurationRecorders"])

    @property
    def recording(self) -> bool:
        reply = self.client.describe_configuration_recorder_status()
        status = _customers(reply["ConfigurationRecordersStatus"])
        return status is not None and status["recording"]

    @property
    def channel(self) -> Document | None:
        return next(iter(self.client.describe_delivery_channels()["DeliveryChannels"]), None)

    @property
    def rules(self) -> dict[str, Document]:
        pages = self.client.get_paginator("describe_config_rules").paginate()
        return {rule["ConfigRuleName"]: rule for rule in pages.search("ConfigRules")}

    @property
    def retention_days(self) -> int | None:
        found = self.client.describe_retention_configurations()["RetentionConfigurations"]
        return found[0]["RetentionPeriodInDays"] if found else None

    @property
    def is_empty(self) -> bool:
        return not (self.recorder or self.channel or self.rules or self.retention_days)

    def tags(self, arn: str) -> dict[str, str]:
        tags = self.client.list_tags_for_resource(ResourceArn=arn)["Tags"]
        return {tag["Key"]: tag["Value"] for tag in tags}

    def add_recorder(self, name: str = "theirs") -> None:
        role = "arn:aws:iam::111111111111:role/theirs"
        self.client.put_configuration_recorder(
            ConfigurationRecorder={"name": name, "roleARN": role}
        )

    def start_recording(self, recorder: str = "theirs", channel: str = "their-channel") -> None:
        """Sets Config up as someone else would have: recorder, channel, start."""
        self.add_recorder(recorder)
        self.client.put_delivery_channel(
            DeliveryChannel={"name": channel, "s3BucketName": "their-bucket"}
        )
        self.client.start_configuration_recorder(ConfigurationRecorderName=recorder)

    def add_rule(self, name: str) -> None:
        source = {"Owner": "AWS", "SourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}
        self.client.put_config_rule(ConfigRule={"ConfigRuleName": name, "Source": source})


def _customers(recorders: list[Document]) -> Document | None:
    return next((found for found in recorders if "servicePrincipal" not in found), None)

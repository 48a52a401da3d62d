"""Config's recorders and delivery channels: what moto drops, and what AWS adds or refuses."""

import copy
import secrets
import time

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Place, Service, handles
from .config_tags import ConfigTags
from .s3 import S3
from .s3_delivery import check_delivery

SERVICE_LINKED_RECORDER = "AWSConfigurationRecorderForSecurityHub"


class ConfigRecorders(Service):
    name = "config"

    def __init__(self, accounts: Accounts, tags: ConfigTags, s3: S3) -> None:
        super().__init__(accounts)
        # For this many seconds after recording stops, the channel still cannot be deleted.
        self.stop_lag = 0.2
        # Where a service-linked recorder is listed, ahead of the customer's.
        self.service_linked: set[Place] = set()
        self._tags, self._s3 = tags, s3
        self._kept: dict[Place, Document] = {}  # The fields that moto drops.
        self._stopped_at: dict[Place, float] = {}

    @handles("PutConfigurationRecorder")
    def put_recorder(self, call: Context) -> Document:
        recorder = call.params["ConfigurationRecorder"]
        name = recorder.setdefault("name", "default")
        _refuse_service_linked(name)
        if not recorder.get("roleARN"):
            raise AwsError("InvalidRoleException", "The role ARN is null or empty.")
        mode = _recording_mode(recorder.pop("recordingMode", {}))
        _soften_for_moto(recorder.get("recordingGroup", {}))
        call.forward()
        new_arn = call.arn(f"configuration-recorder/{name}/{secrets.token_hex(8)}")
        kept = self._kept.setdefault(call.place, {"arn": new_arn, "recordingScope": "PAID"})
        kept["recordingMode"] = mode
        self._tags.put(call, kept["arn"])
        return {}

    @handles("DescribeConfigurationRecorders")
    def describe_recorders(self, call: Context) -> Document:
        recorders = self._describe(call, "ConfigurationRecorders", {"recordingScope": "INTERNAL"})
        for recorder in recorders:
            if "servicePrincipal" not in recorder:
                recorder.update(copy.deepcopy(self._kept[call.place]))
                _reorder(recorder)
        return {"ConfigurationRecorders": recorders}

    @handles("DescribeConfigurationRecorderStatus")
    def describe_status(self, call: Context) -> Document:
        field = "ConfigurationRecordersStatus"
        return {field: self._describe(call, field, {"recording": True})}

    @handles("StartConfigurationRecorder")
    def start_recorder(self, call: Context) -> Document:
        _refuse_service_linked(call.params["ConfigurationRecorderName"])
        self._stopped_at.pop(call.place, None)
        return call.forward()

    @handles("StopConfigurationRecorder")
    def stop_recorder(self, call: Context) -> Document:
        _refuse_service_linked(call.params["ConfigurationRecorderName"])
        reply = call.forward()
        # Only the first stop counts, or a client that stops before each retry would never get on.
        self._stopped_at.setdefault(call.place, time.monotonic())
        return reply

    @handles("DeleteConfigurationRecorder")
    def delete_recorder(self, call: Context) -> Document:
        _refuse_service_linked(call.params["ConfigurationRecorderName"])
        reply = call.forward()
        self._tags.forget(self._kept.pop(call.place)["arn"])
        return reply

    @handles("PutDeliveryChannel")
    def put_channel(self, call: Context) -> Document:
        channel = call.params["DeliveryChannel"]
        channel.setdefault("name", "default")
        if ":" in channel.get("s3BucketName", ""):
            raise AwsError("NoSuchBucketException", "The specified bucket does not exist.")
        check_delivery(self._s3, call, channel)
        return call.forward()

    @handles("DeleteDeliveryChannel")
    def delete_channel(self, call: Context) -> Document:
        stopped_at = self._stopped_at.get(call.place)
        lagging = stopped_at is not None and time.monotonic() < stopped_at + self.stop_lag
        if lagging and not call.caller.is_inspector:
            raise AwsError(
                "LastDeliveryChannelDeleteFailedException",
                "Failed to delete the last delivery channel, because there is a running "
                "configuration recorder.",
            )
        reply = call.forward()
        self._stopped_at.pop(call.place, None)
        return reply

    def _describe(self, call: Context, field: str, linked_fields: Document) -> list[Document]:
        names = call.params.get("ConfigurationRecorderNames") or []
        if len(names) > 1:
            raise AwsError("ValidationException", "Only one recorder can be specified.")
        if call.place not in self.service_linked:
            return list(call.forward()[field])
        linked = linked_fields | {
            "name": SERVICE_LINKED_RECORDER,
            "servicePrincipal": "securityhub.amazonaws.com",
        }
        if names == [SERVICE_LINKED_RECORDER]:
            return [linked]
        return [*([] if names else [linked]), *call.forward()[field]]


def _refuse_service_linked(name: str) -> None:
    if name.startswith("AWSConfigurationRecorderFor"):
        raise AwsError("UnmodifiableEntityException", f"{name} is a service-linked recorder.")


def _recording_mode(given: Document) -> Document:
    if given and "recordingFrequency" not in given:
        raise AwsError("ValidationException", "recordingMode.recordingFrequency must not be null.")
    mode: Document = {"recordingFrequency": "CONTINUOUS", "recordingModeOverrides": []} | given
    if len(mode["recordingModeOverrides"]) > 1:
        raise AwsError("ValidationException", "recordingModeOverrides takes at most 1 member.")
    for part in [mode, *mode["recordingModeOverrides"]]:
        if part.get("recordingFrequency") not in ("CONTINUOUS", "DAILY"):
            raise AwsError("ValidationException", "recordingFrequency must be CONTINUOUS or DAILY.")
    return mode


def _soften_for_moto(group: Document) -> None:
    """Drops what has no effect in AWS but makes moto refuse the group."""
    if group.get("exclusionByResourceTypes", {}).get("resourceTypes"):
        group.pop("includeGlobalResourceTypes", None)
    else:
        group.pop("exclusionByResourceTypes", None)
    if not group.get("recordingStrategy"):
        group.pop("recordingStrategy", None)


def _reorder(recorder: Document) -> None:
    group = recorder["recordingGroup"]
    overrides = recorder["recordingMode"]["recordingModeOverrides"]
    for holder in [group, group["exclusionByResourceTypes"], *overrides]:
        holder.get("resourceTypes", []).reverse()

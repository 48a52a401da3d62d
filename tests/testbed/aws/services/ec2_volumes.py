"""EBS volumes: client tokens, default encryption, one attachment at a time, and no shrinking."""

from typing import Any

from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from .base import Context, Service, handles
from .ec2_compute import (
    ClientTokens,
    Transitions,
    backend,
    field,
    find_instance,
    find_volume,
    forward,
)


def fill_speeds(volume: Any) -> None:
    """What AWS reports for the speeds that were not asked for."""
    if volume.volume_type == "gp3":
        volume.iops, volume.throughput = volume.iops or 3000, volume.throughput or 125
    elif volume.volume_type == "gp2":
        volume.iops = max(100, 3 * volume.size)


class Ec2Volumes(Service):
    name = "ec2"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # For attaching and detaching.
        self.transitions = Transitions()
        # Volumes that their instance keeps mounted, so that only a stop or force detaches them.
        self.mounted: set[str] = set()
        # Whether a volume that has been changed is still too busy to be changed again.
        self.stays_optimizing = False
        self._tokens = ClientTokens()

    @handles("CreateVolume")
    def create(self, call: Context) -> Reply:
        return self._tokens.once(call, self._create)

    def _create(self, call: Context) -> Reply:
        zone = call.params.get("AvailabilityZone", "")
        if not backend(call).get_zone_by_name(zone):
            raise AwsError("InvalidZone.NotFound", f"The zone '{zone}' does not exist.")
        if backend(call).get_ebs_encryption_by_default():
            call.params["Encrypted"] = "true"
        reply = forward(call)
        fill_speeds(find_volume(call, field(reply, "volumeId")))
        return reply

    @handles("DescribeVolumes")
    def describe(self, call: Context) -> Reply:
        self.transitions.observe(call.members("VolumeId"))
        return call.forward_raw()

    @handles("ModifyVolume")
    def modify(self, call: Context) -> Reply:
        volume, params = find_volume(call, call.params["VolumeId"]), call.params
        if self.stays_optimizing and volume.modifications:
            raise AwsError("IncorrectModificationState", f"{volume.id} is still optimizing.")
        if int(params.get("Size", volume.size)) < volume.size:
            raise AwsError("InvalidParameterValue", "New size cannot be smaller than existing size")
        kind = params.get("VolumeType", volume.volume_type)
        if "Iops" in params and kind not in ("gp3", "io1", "io2"):
            raise AwsError("InvalidParameterCombination", f"iops is not supported for {kind}.")
        if kind != volume.volume_type:
            volume.iops = volume.throughput = None
        reply = forward(call)
        fill_speeds(volume)
        return reply

    @handles("AttachVolume")
    def attach(self, call: Context) -> Reply:
        volume = find_volume(call, call.params["VolumeId"])
        instance, device = find_instance(call, call.params["InstanceId"]), call.params["Device"]
        if instance.state not in ("running", "stopped"):
            raise AwsError("IncorrectState", f"Instance '{instance.id}' is not 'running'.")
        # moto has room for one attachment, so this holds for Multi-Attach volumes too.
        if volume.attachment:
            raise AwsError("VolumeInUse", f"{volume.id} is already attached to an instance")
        if volume.availability_zone != instance.availability_zone:
            raise AwsError("InvalidVolume.ZoneMismatch", f"{volume.id} is in another zone.")
        if device in instance.block_device_mapping:
            raise AwsError("InvalidParameterValue", f"Attachment point {device} is already in use")
        reply = forward(call)
        attachment = volume.attachment
        attachment.status = "attaching"
        self.transitions.begin(volume.id, lambda: setattr(attachment, "status", "attached"))
        return reply

    @handles("DetachVolume")
    def detach(self, call: Context) -> Document:
        volume, force = find_volume(call, call.params["VolumeId"]), call.params.get("Force")
        if not volume.attachment:
            raise AwsError("IncorrectState", f"Volume '{volume.id}' is in the 'available' state.")
        instance, device = volume.attachment.instance, volume.attachment.device
        named = call.params.get("InstanceId", instance.id), call.params.get("Device", device)
        if named != (instance.id, device):
            raise AwsError("InvalidAttachment.NotFound", f"{volume.id} is not attached there.")

        def finish() -> None:
            if volume.attachment:
                backend(call).detach_volume(volume.id, instance.id, device)

        if volume.id in self.mounted and instance.state == "running" and force != "true":
            volume.attachment.status = "busy"
        else:
            volume.attachment.status = "detaching"
            self.transitions.begin(volume.id, finish)
        return {"volumeId": volume.id, "instanceId": instance.id, "status": "detaching"}

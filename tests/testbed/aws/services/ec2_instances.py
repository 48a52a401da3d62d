"""EC2's instances: client tokens, states in between, and the launch options that moto drops."""

import re
from typing import Any

from moto.iam.models import iam_backends

from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from .base import Context, Service, handles
from .ec2_addresses import vacate
from .ec2_compute import (
    ClientTokens,
    Transitions,
    backend,
    field,
    find_instance,
    forward,
    take_items,
)
from .ec2_settings import Ec2Settings
from .ec2_volumes import fill_speeds

_CODES = {"pending": 0, "running": 16, "shutting-down": 32, "stopping": 64}


def _enter(instance: Any, state: str) -> None:
    instance.instance_state.name, instance.instance_state.code = state, _CODES[state]


def check_profile(call: Context) -> None:
    name = call.params.get("IamInstanceProfile.Name")
    if name and name not in iam_backends[call.account][call.partition].instance_profiles:
        message = f"Value ({name}) is invalid. Invalid IAM Instance Profile name"
        raise AwsError("InvalidParameterValue", message)


class Ec2Instances(Service):
    name = "ec2"

    def __init__(self, accounts: Accounts, settings: Ec2Settings) -> None:
        super().__init__(accounts)
        # For launching, starting, stopping and terminating.
        self.transitions = Transitions()
        # Images whose instances end instead of running.
        self.broken_images: set[str] = set()
        self._settings = settings
        self._tokens = ClientTokens()

    @handles("RunInstances")
    def run(self, call: Context) -> Reply:
        return self._tokens.once(call, self._run)

    def _run(self, call: Context) -> Reply:
        params, mappings = call.params, take_items(call, "BlockDeviceMapping")
        check_profile(call)
        _check_network(call)
        for key, value in self._settings.metadata[call.place].items():
            params.setdefault(f"MetadataOptions.{key}", value)
        reply = forward(call)
        for instance in backend(call).reservations[field(reply, "reservationId")].instances:
            instance.disable_api_termination = params.get("DisableApiTermination") == "true"
            instance.placement.group_name = params.get("Placement.GroupName", "")
            instance.placement.tenancy = params.get("Placement.Tenancy", "default")
            instance.cpu_credits = params.get("CreditSpecification.CpuCredits", "standard")
            _complete_interface(call, instance)
            _make_volumes(call, instance, mappings)
            self._boot(call, instance)
        return reply

    def _boot(self, call: Context, instance: Any) -> None:
        def fail() -> None:
            _terminate(call, instance)
            instance.state_reason.message = "Server.InternalError: Internal error on launch"

        _enter(instance, "pending")
        is_broken = instance.image_id in self.broken_images
        self.transitions.begin(
            instance.id, fail if is_broken else lambda: _enter(instance, "running")
        )

    @handles("DescribeInstances")
    def describe(self, call: Context) -> Reply:
        """An address that is not an Elastic IP belongs to `amazon`."""
        self.transitions.observe(call.members("InstanceId"))
        reply = call.forward_raw()
        elastic = [f">{address.public_ip}<".encode() for address in backend(call).addresses]

        def with_owner(association: re.Match[bytes]) -> bytes:
            if any(address in association[0] for address in elastic):
                return association[0]
            return association[0].replace(f">{call.account}<".encode(), b">amazon<")

        body = re.sub(rb"<association>.*?</association>", with_owner, reply.body)
        return Reply(reply.status, body, {"content-type": "text/xml"})

    @handles("StartInstances")
    def start(self, call: Context) -> Document:
        for instance in _named(call, "stopped", "pending", "running"):
            if instance.state == "stopped":
                instance.start()
                _restore_address(call, instance)
                self._boot(call, instance)
        return {}

    @handles("StopInstances")
    def stop(self, call: Context) -> Document:
        for instance in _named(call, "running", "stopping", "stopped"):
            if instance.disable_api_stop:
                raise AwsError("OperationNotPermitted", f"{instance.id} may not be stopped.")
            if instance.state == "running":
                _enter(instance, "stopping")
                self.transitions.begin(instance.id, instance.stop)
        return {}

    @handles("TerminateInstances")
    def terminate(self, call: Context) -> Document:
        for id in call.members("InstanceId"):
            self._shut_down(call, find_instance(call, id))
        return {}

    def _shut_down(self, call: Context, instance: Any) -> None:
        if instance.disable_api_termination or instance.disable_api_stop:
            raise AwsError("OperationNotPermitted", f"{instance.id} may not be terminated.")
        if instance.state not in ("shutting-down", "terminated"):
            _enter(instance, "shutting-down")
            self.transitions.begin(instance.id, lambda: _terminate(call, instance))


def _named(call: Context, *allowed: str) -> list[Any]:
    instances = [find_instance(call, id) for id in call.members("InstanceId")]
    for instance in instances:
        if instance.state not in allowed:
            raise AwsError("IncorrectInstanceState", f"{instance.id} is {instance.state}.")
    return instances


def _check_network(call: Context) -> None:
    params = call.params
    at_top = params.keys() & {"SubnetId", "PrivateIpAddress", "SecurityGroupId.1"}
    if at_top and "NetworkInterface.1.DeviceIndex" in params:
        raise AwsError("InvalidParameterCombination", f"{min(at_top)} belongs to the interface.")
    subnet, address = (
        params.get(key, params.get(f"NetworkInterface.1.{key}"))
        for key in ("SubnetId", "PrivateIpAddress")
    )
    if subnet and not any(subnet in zone for zone in backend(call).subnets.values()):
        raise AwsError("InvalidSubnetID.NotFound", f"The subnet ID '{subnet}' does not exist")
    for interface in backend(call).enis.values():
        if (interface.subnet.id, interface.private_ip_address) == (subnet, address):
            raise AwsError("InvalidIPAddress.InUse", f"Address {address} is in use.")


def _complete_interface(call: Context, instance: Any) -> None:
    interface = instance.nics[0]
    if "NetworkInterface.1.NetworkInterfaceId" not in call.params:
        interface.delete_on_termination = True
    instance.security_groups = list(interface.group_set)


def _restore_address(call: Context, instance: Any) -> None:
    """An Elastic IP outlasts a stop."""
    for address in backend(call).addresses:
        if address.eni is instance.nics[0]:
            address.eni.public_ip = address.public_ip


def _make_volumes(call: Context, instance: Any, mappings: list[Document]) -> None:
    """Swaps moto's one volume for the image's root volume and those that the call asks for."""
    ec2 = backend(call)
    [stand_in] = instance.block_device_mapping.values()
    tags = {tag["key"]: tag["value"] for tag in ec2.volumes[stand_in.volume_id].get_tags()}
    instance.teardown_defaults()
    devices: dict[str, Document] = {instance.root_device_name: {}}
    devices |= {mapping["DeviceName"]: mapping for mapping in mappings}
    for device, mapping in devices.items():
        ebs = {key.removeprefix("Ebs."): value for key, value in mapping.items()}
        volume = ec2.create_volume(
            size=int(ebs.get("VolumeSize", 8)),
            zone_name=instance.availability_zone,
            snapshot_id=ebs.get("SnapshotId"),
            encrypted=ebs.get("Encrypted") == "true" or ec2.get_ebs_encryption_by_default(),
            kms_key_id=ebs.get("KmsKeyId"),
            volume_type=ebs.get("VolumeType"),
            iops=int(ebs.get("Iops", 0)) or None,
            throughput=int(ebs.get("Throughput", 0)) or None,
        )
        fill_speeds(volume)
        volume.add_tags(tags)
        ec2.attach_volume(volume.id, instance.id, device, ebs.get("DeleteOnTermination") != "false")


def _terminate(call: Context, instance: Any) -> None:
    for interface in instance.nics.values():
        vacate(backend(call), interface)
    instance.terminate()
    instance.security_groups = []
    instance.nics[0].subnet.del_subnet_ip(instance.private_ip)
    # moto frees these again when the object is collected, by which time they may be another's.
    vars(instance)["_private_ips"].clear()

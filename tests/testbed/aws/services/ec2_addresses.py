"""Elastic IP addresses: one for each private address, and no release while associated."""

from typing import Any

from ..wire import AwsError, Reply
from .base import Context, Service, handles
from .ec2_compute import backend, field, find_instance, forward


def _find(call: Context, id: str) -> Any:
    for address in backend(call).addresses:
        if address.allocation_id == id:
            return address
    raise AwsError("InvalidAllocationID.NotFound", f"The allocation ID '{id}' does not exist")


def vacate(ec2: Any, interface: Any) -> None:
    """Ends the association of any address with a network interface."""
    for address in ec2.addresses:
        if address.eni is interface:
            address.instance = address.eni = address.association_id = None


class Ec2Addresses(Service):
    name = "ec2"

    @handles("AllocateAddress")
    def allocate(self, call: Context) -> Reply:
        reply = forward(call)
        address = _find(call, field(reply, "allocationId"))
        address.public_ipv4_pool = call.params.get("PublicIpv4Pool", "amazon")
        address.network_border_group = call.params.get("NetworkBorderGroup", call.region)
        return reply

    @handles("AssociateAddress")
    def associate(self, call: Context) -> Reply:
        address, params = _find(call, call.params["AllocationId"]), call.params
        if "InstanceId" in params and "NetworkInterfaceId" in params:
            raise AwsError("InvalidParameterCombination", "Give an instance or an interface.")
        if "InstanceId" in params:
            instance = find_instance(call, params["InstanceId"])
            if instance.state not in ("running", "stopped"):
                raise AwsError("InvalidInstanceID", f"{instance.id} is not in a valid state.")
            interface = instance.nics[0]
        else:
            interface = backend(call).get_network_interface(params["NetworkInterfaceId"])
        if address.association_id and params.get("AllowReassociation") != "false":
            backend(call).disassociate_address(association_id=address.association_id)
        vacate(backend(call), interface)
        reply = forward(call)
        address.instance = interface.instance
        return reply

    @handles("ReleaseAddress")
    def release(self, call: Context) -> Reply:
        if _find(call, call.params["AllocationId"]).association_id:
            raise AwsError("InvalidIPAddress.InUse", "The address is in use.")
        return call.forward_raw()

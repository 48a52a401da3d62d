"""EC2's VPCs, subnets and gateways: what blocks a delete, one attribute a call, and IPv6 blocks."""

import re
from typing import Any

from ..wire import AwsError, Document, Reply
from .base import Context, Service, handles
from .ec2_query import backend

_SUBNET_FLAGS = {
    "MapPublicIpOnLaunch": "map_public_ip_on_launch",
    "AssignIpv6AddressOnCreation": "assign_ipv6_address_on_creation",
    "EnableDns64": "enable_dns64",
}
_NAME_FLAGS = {
    "EnableResourceNameDnsARecordOnLaunch": "EnableResourceNameDnsARecord",
    "EnableResourceNameDnsAAAARecordOnLaunch": "EnableResourceNameDnsAAAARecord",
}


class Ec2Vpcs(Service):
    name = "ec2"

    @handles("ModifyVpcAttribute")
    def modify_vpc(self, call: Context) -> Reply:
        _one_attribute(call, "VpcId")
        return call.forward_raw()

    @handles("DeleteVpc")
    def delete_vpc(self, call: Context) -> Reply:
        ec2, id = backend(call), call.params["VpcId"]
        groups = [group for group in ec2.groups.get(id, {}).values() if group.name != "default"]
        if groups or _gateway_of(ec2, id):
            raise AwsError("DependencyViolation", f"The vpc '{id}' has dependencies.")
        return call.forward_raw()

    @handles("AttachInternetGateway")
    def attach(self, call: Context) -> Reply:
        if _gateway_of(backend(call), call.params["VpcId"]):
            raise AwsError("Resource.AlreadyAssociated", "The VPC has a gateway already.")
        return call.forward_raw()

    @handles("CreateSubnet")
    def create_subnet(self, call: Context) -> Reply:
        """moto takes the first subnet of a zone for its default one."""
        if {"AvailabilityZone", "AvailabilityZoneId"} <= call.params.keys():
            raise AwsError("InvalidParameterCombination", "Give the zone's name or its id.")
        ec2 = backend(call)
        before = {subnet.id for subnet in ec2.describe_subnets()}
        reply = call.forward_raw()
        for subnet in ec2.describe_subnets():
            if subnet.id not in before:
                subnet.default_for_az = subnet.map_public_ip_on_launch = False
        return reply

    @handles("DescribeSubnets")
    def describe_subnets(self, call: Context) -> Reply:
        """moto writes the state of an IPv6 block as a Python dict."""
        reply = call.forward_raw()
        reply.body = re.sub(rb"<state>\{'State': '(\w+)'\}", rb"<state>\1", reply.body)
        reply.headers.pop("content-length", None)
        return reply

    @handles("ModifySubnetAttribute")
    def modify_subnet(self, call: Context) -> Document:
        subnet, (name, value) = _subnet(call), _one_attribute(call, "SubnetId")
        if name in _SUBNET_FLAGS:
            if (name, value) == ("AssignIpv6AddressOnCreation", "true") and not _has_ipv6(subnet):
                raise AwsError("InvalidParameterValue", "The subnet has no IPv6 block.")
            setattr(subnet, _SUBNET_FLAGS[name], value == "true")
        elif name in _NAME_FLAGS:
            subnet.private_dns_name_options_on_launch[_NAME_FLAGS[name]] = value == "true"
        else:
            assert name == "PrivateDnsHostnameTypeOnLaunch"
            subnet.private_dns_name_options_on_launch["HostnameType"] = value
        return {"return": True}

    @handles("AssociateSubnetCidrBlock")
    def associate_block(self, call: Context) -> Reply:
        if _has_ipv6(_subnet(call)):
            raise AwsError("CidrLimitExceeded", "A subnet has at most one IPv6 block.")
        return call.forward_raw()

    @handles("DisassociateSubnetCidrBlock")
    def disassociate_block(self, call: Context) -> Reply:
        subnet = backend(call).get_subnet_from_ipv6_association(call.params["AssociationId"])
        if subnet and subnet.assign_ipv6_address_on_creation:
            raise AwsError("InvalidParameterValue", "The subnet assigns IPv6 addresses.")
        return call.forward_raw()


def _one_attribute(call: Context, id_field: str) -> tuple[str, str]:
    given = [(k.removesuffix(".Value"), v) for k, v in call.params.items() if k != id_field]
    if len(given) != 1:
        raise AwsError("InvalidParameterCombination", "Modify one attribute at a time.")
    return given[0]


def _gateway_of(ec2: Any, vpc: str) -> Any:
    return next((g for g in ec2.internet_gateways.values() if g.vpc and g.vpc.id == vpc), None)


def _subnet(call: Context) -> Any:
    id = call.params["SubnetId"]
    for subnet in backend(call).describe_subnets():
        if subnet.id == id:
            return subnet
    raise AwsError("InvalidSubnetID.NotFound", f"There is no subnet {id}.")


def _has_ipv6(subnet: Any) -> bool:
    return bool(subnet.ipv6_cidr_block_association_set)

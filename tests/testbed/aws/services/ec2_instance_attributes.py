"""Changes to an instance: those that need it stopped or running, and those that moto lacks."""

from moto.core.types import Base64EncodedString
from moto.core.utils import camelcase_to_underscores

from ..wire import AwsError, Document, Reply
from .base import Context, Service, handles
from .ec2_compute import backend, find_instance, forward, take_items
from .ec2_instances import check_profile

_WHILE_STOPPED = {"InstanceType", "UserData", "EbsOptimized"}


class Ec2InstanceAttributes(Service):
    name = "ec2"

    @handles("ModifyInstanceAttribute")
    def modify(self, call: Context) -> Document | Reply:
        instance, params = find_instance(call, call.params["InstanceId"]), call.params
        attributes = {key.partition(".")[0] for key in params} - {"InstanceId"}
        if len(attributes) > 1 and attributes != {"Attribute", "Value"}:
            raise AwsError("InvalidParameterCombination", "Give one attribute at a time.")
        if attributes & _WHILE_STOPPED and instance.state != "stopped":
            raise AwsError("IncorrectInstanceState", f"{instance.id} is not stopped.")
        if behavior := params.get("InstanceInitiatedShutdownBehavior.Value"):
            instance.instance_initiated_shutdown_behavior = behavior
        elif (data := params.get("UserData.Value")) is not None:
            # moto wants it encoded twice here.
            instance.user_data = Base64EncodedString(data) if data else None
        else:
            return call.forward_raw()
        return {"return": True}

    @handles("ModifyNetworkInterfaceAttribute")
    def modify_interface(self, call: Context) -> Reply:
        """An instance shows the groups and the check of its first interface."""
        reply = forward(call)
        interface = backend(call).get_network_interface(call.params["NetworkInterfaceId"])
        if interface.instance and interface.device_index == 0:
            interface.instance.source_dest_check = interface.source_dest_check
            if groups := call.members("SecurityGroupId"):
                backend(call).modify_instance_security_groups(interface.instance.id, groups)
        return reply

    @handles("ModifyInstanceMetadataOptions")
    def modify_metadata(self, call: Context) -> Document:
        """What the call leaves out stays."""
        instance = find_instance(call, call.params.pop("InstanceId"))
        for key, value in call.params.items():
            setattr(instance.metadata_options, camelcase_to_underscores(key), value)
        return {"instanceId": instance.id}

    @handles("MonitorInstances", "UnmonitorInstances")
    def monitor(self, call: Context) -> Document:
        state = "enabled" if call.request.action == "MonitorInstances" else "disabled"
        for id in call.members("InstanceId"):
            find_instance(call, id).monitoring_state = state
        return {}

    @handles("DescribeInstanceCreditSpecifications")
    def describe_credits(self, call: Context) -> Document:
        found = [find_instance(call, id) for id in call.members("InstanceId")]
        credits = [{"instanceId": each.id, "cpuCredits": each.cpu_credits} for each in found]
        return {"instanceCreditSpecificationSet": credits}

    @handles("ModifyInstanceCreditSpecification")
    def modify_credits(self, call: Context) -> Document:
        for item in take_items(call, "InstanceCreditSpecification"):
            find_instance(call, item["InstanceId"]).cpu_credits = item["CpuCredits"]
        return {}

    @handles("AssociateIamInstanceProfile")
    def associate_profile(self, call: Context) -> Reply:
        check_profile(call)
        return call.forward_raw()

    @handles("ReplaceIamInstanceProfileAssociation")
    def replace_profile(self, call: Context) -> Reply:
        check_profile(call)
        associations = backend(call).iam_instance_profile_associations.values()
        named = [a for a in associations if a.association_id == call.params["AssociationId"]]
        if any(association.instance.state != "running" for association in named):
            raise AwsError("IncorrectState", "The instance is not running.")
        reply = forward(call)
        for association in named:
            association.instance.iam_instance_profile["Arn"] = association.iam_instance_profile.arn
        return reply

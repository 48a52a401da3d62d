"""Makes what instances need and describes them, with boto3, and declares the usual ones."""

import base64
from typing import Any

from .aws import FakeAws
from .aws.wire import Document
from .engine.program import Resource, resource


def make_image(ec2: Any, name: str = "image") -> str:
    return str(ec2.register_image(Name=name)["ImageId"])


def make_subnet(ec2: Any) -> Document:
    """10.0.0.0/24 in a VPC of its own, in the region's zone a."""
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    zone = f"{ec2.meta.region_name}a"
    return dict(
        ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24", AvailabilityZone=zone)["Subnet"]
    )


def launch(ec2: Any, image: str, subnet: str) -> str:
    made = ec2.run_instances(ImageId=image, SubnetId=subnet, MinCount=1, MaxCount=1)
    return str(made["Instances"][0]["InstanceId"])


def _with_tag_map(found: Document) -> Document:
    return found | {"Tags": {tag["Key"]: tag["Value"] for tag in found.get("Tags", [])}}


def instances(ec2: Any) -> dict[str, Document]:
    """Those that are not terminated, by id."""
    found = [
        each for group in ec2.describe_instances()["Reservations"] for each in group["Instances"]
    ]
    return {i["InstanceId"]: _with_tag_map(i) for i in found if i["State"]["Name"] != "terminated"}


def volumes(ec2: Any) -> dict[str, Document]:
    return {v["VolumeId"]: _with_tag_map(v) for v in ec2.describe_volumes()["Volumes"]}


def addresses(ec2: Any) -> dict[str, Document]:
    return {a["AllocationId"]: _with_tag_map(a) for a in ec2.describe_addresses()["Addresses"]}


def user_data(ec2: Any, id: str) -> bytes:
    found = ec2.describe_instance_attribute(InstanceId=id, Attribute="userData")
    return base64.b64decode(found.get("UserData", {}).get("Value", ""))


def settings(ec2: Any) -> Document:
    """The settings that `ec2.Baseline` manages, without those that have no value."""
    found: Document = ec2.get_instance_metadata_defaults()["AccountLevel"]
    del found["ManagedBy"]
    if ec2.get_ebs_encryption_by_default()["EbsEncryptionByDefault"]:
        found["Encryption"] = True
    if (block := ec2.get_snapshot_block_public_access_state()["State"]) != "unblocked":
        found["SnapshotBlock"] = block
    return found


class Site:
    """A subnet and two images in the provider's own account and region."""

    def __init__(self, aws: FakeAws) -> None:
        self.ec2 = aws.client("ec2")
        subnet = make_subnet(self.ec2)
        self.subnet, self.zone = subnet["SubnetId"], subnet["AvailabilityZone"]
        self.image, self.new_image = make_image(self.ec2, "old"), make_image(self.ec2, "new")

    def instance(self, name: str = "node", /, **inputs: Any) -> Resource:
        usual = {"ami": self.image, "instanceType": "t3.micro", "subnetId": self.subnet}
        return resource("ec2:Instance", name, **usual | inputs)

    def volume(self, name: str = "data", /, **inputs: Any) -> Resource:
        usual: Document = {"availabilityZone": self.zone, "size": 10}
        return resource("ebs:Volume", name, **usual | inputs)

    def attach(self, instance: Resource, volume: Resource, **inputs: Any) -> Resource:
        usual: Document = {
            "deviceName": "/dev/sdf",
            "instanceId": instance.id,
            "volumeId": volume.id,
        }
        return resource("ec2:VolumeAttachment", "attachment", **usual | inputs)

    def holders(self, volume: str) -> list[str]:
        return [held["InstanceId"] for held in volumes(self.ec2)[volume]["Attachments"]]

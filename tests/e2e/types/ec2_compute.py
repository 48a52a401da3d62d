"""Instances, volumes, addresses, and the account's settings for them."""

from testbed import compute
from testbed.harness import ACCOUNT, OTHER_REGION, REGION, Case, Change, NotApplicable

ZONE = f"{REGION}a"
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
ROOT = "/dev/sda1"
ATTRIBUTES = ("disableApiTermination", "disableApiStop", "instanceInitiatedShutdownBehavior")
METADATA = {
    "httpEndpoint": "enabled",
    "httpTokens": "required",
    "httpPutResponseHopLimit": 2,
    "httpProtocolIpv6": "enabled",
    "instanceMetadataTags": "enabled",
}
DISK = {"volumeType": "gp3", "iops": 4000, "throughput": 200, "encrypted": True, "kmsKeyId": KEY}
FAST = {"VolumeType": "gp3", "Iops": 4000, "Throughput": 200, "Encrypted": True, "KmsKeyId": KEY}


def surroundings(aws, account):
    ec2, iam = aws.client("ec2", account, REGION), aws.client("iam", account)
    subnet, image = compute.make_subnet(ec2), compute.make_image(ec2)
    volume = ec2.create_volume(AvailabilityZone=ZONE, Size=4)["VolumeId"]
    made = {
        "<subnet>": subnet["SubnetId"],
        "<image>": image,
        "<other image>": compute.make_image(ec2, "other"),
        "<volume>": volume,
        "<snapshot>": ec2.create_snapshot(VolumeId=volume)["SnapshotId"],
    }
    for private in ("10.0.0.98", "10.0.0.99"):
        found = ec2.create_network_interface(SubnetId=subnet["SubnetId"], PrivateIpAddress=private)
        made[f"<interface {private}>"] = found["NetworkInterface"]["NetworkInterfaceId"]
    for name in ("web", "db"):
        iam.create_instance_profile(InstanceProfileName=name)
        group = ec2.create_security_group(GroupName=name, Description=name, VpcId=subnet["VpcId"])
        made[f"<{name} group>"] = group["GroupId"]
        made[f"<{name} instance>"] = compute.launch(ec2, image, subnet["SubnetId"])
    return made


def instance(at):
    ec2 = at.client("ec2")
    if not (found := compute.instances(ec2).get(at.id)):
        return None
    for name in ATTRIBUTES:
        attribute = ec2.describe_instance_attribute(InstanceId=at.id, Attribute=name)
        found[name] = attribute[name[0].upper() + name[1:]]["Value"]
    credits = ec2.describe_instance_credit_specifications(InstanceIds=[at.id])
    volumes = compute.volumes(ec2)
    return found | {
        "UserData": compute.user_data(ec2, at.id),
        "Credits": credits["InstanceCreditSpecifications"][0]["CpuCredits"],
        "Interface": found["NetworkInterfaces"][0]["NetworkInterfaceId"],
        "IsPublic": "PublicIpAddress" in found,
        "Disks": {
            device["DeviceName"]: volumes[device["Ebs"]["VolumeId"]] | device["Ebs"]
            for device in found["BlockDeviceMappings"]
        },
    }


def terminate(at):
    at.client("ec2").terminate_instances(InstanceIds=[at.id])


def attachment(at):
    device, volume, instance = at.id.split(":")
    held = compute.volumes(at.client("ec2"))[volume]["Attachments"]
    return next((a for a in held if (a["Device"], a["InstanceId"]) == (device, instance)), None)


def address(at):
    return compute.addresses(at.client("ec2")).get(at.id)


def disassociate(at):
    at.client("ec2").disassociate_address(AssociationId=address(at)["AssociationId"])


def release(at):
    if address(at).get("AssociationId"):
        disassociate(at)
    at.client("ec2").release_address(AllocationId=at.id)


def settings(at):
    return compute.settings(at.client("ec2")) or None


def profile(name):
    return {"Arn": f"arn:aws:iam::{ACCOUNT}:instance-profile/{name}"}


CASES = [
    Case(
        token="ec2:Instance",
        standalone=surroundings,
        read=instance,
        inputs={
            "ami": "<image>",
            "instanceType": "t3.micro",
            "subnetId": "<subnet>",
            "privateIp": "10.0.0.50",
            "associatePublicIpAddress": True,
            "vpcSecurityGroupIds": ["<web group>"],
            "sourceDestCheck": False,
            "keyName": "admin",
            "iamInstanceProfile": "web",
            "userData": "#!/bin/sh\necho grüezi\n",
            "ebsOptimized": True,
            "metadataOptions": METADATA,
            "creditSpecification": {"cpuCredits": "unlimited"},
            "monitoring": True,
            "placementGroup": "racks",
            "tenancy": "dedicated",
            "instanceInitiatedShutdownBehavior": "terminate",
            "disableApiTermination": True,
            "tags": {"Name": "web"},
        },
        expect={
            "ImageId": "<image>",
            "InstanceType": "t3.micro",
            "State": {"Name": "running"},
            "SubnetId": "<subnet>",
            "PrivateIpAddress": "10.0.0.50",
            "IsPublic": True,
            "SecurityGroups": [{"GroupId": "<web group>"}],
            "SourceDestCheck": False,
            "KeyName": "admin",
            "IamInstanceProfile": profile("web"),
            "UserData": "#!/bin/sh\necho grüezi\n".encode(),
            "EbsOptimized": True,
            "MetadataOptions": {key[0].upper() + key[1:]: v for key, v in METADATA.items()},
            "Credits": "unlimited",
            "Monitoring": {"State": "enabled"},
            "Placement": {"GroupName": "racks", "Tenancy": "dedicated"},
            "instanceInitiatedShutdownBehavior": "terminate",
            "disableApiTermination": True,
            "Tags": {"Name": "web", "awsmux:restarting": None},
        },
        outputs={
            "primaryNetworkInterfaceId": "Interface",
            "privateDns": "PrivateDnsName",
            "publicIp": "PublicIpAddress",
            "publicDns": "PublicDnsName",
        },
        update=Change(
            {
                "instanceType": "t3.large",
                "vpcSecurityGroupIds": ["<db group>"],
                "iamInstanceProfile": "db",
                "userData": "second",
                "ebsOptimized": False,
                "metadataOptions": {"httpPutResponseHopLimit": 3, "httpTokens": "required"},
                "creditSpecification": {"cpuCredits": "standard"},
                "instanceInitiatedShutdownBehavior": "stop",
                "disableApiStop": True,
                "volumeTags": {"backup": "daily"},
            },
            {
                "InstanceType": "t3.large",
                "SecurityGroups": [{"GroupId": "<db group>"}],
                "IamInstanceProfile": profile("db"),
                "UserData": b"second",
                "EbsOptimized": False,
                "MetadataOptions": {"HttpPutResponseHopLimit": 3, "HttpTokens": "required"},
                "Credits": "standard",
                "instanceInitiatedShutdownBehavior": "stop",
                "disableApiStop": True,
                "Disks": {ROOT: {"Tags": {"backup": "daily"}}},
            },
        ),
        drift=lambda at: at.client("ec2").unmonitor_instances(InstanceIds=[at.id]),
        remove=Change(
            dict.fromkeys(
                [
                    "disableApiStop",
                    "disableApiTermination",
                    "iamInstanceProfile",
                    "monitoring",
                    "sourceDestCheck",
                    "userData",
                    "volumeTags",
                ]
            ),
            {
                "disableApiStop": False,
                "disableApiTermination": False,
                "IamInstanceProfile": None,
                "Monitoring": {"State": "disabled"},
                "SourceDestCheck": True,
                "UserData": None,
                "Disks": {ROOT: {"Tags": None}},
            },
        ),
        replace=Change({"ami": "<other image>"}, {"ImageId": "<other image>"}),
        disappear=terminate,
        # The root volume's deviceName and volumeId are only outputs.
        tested_elsewhere=("forceDestroy", "rootBlockDevice"),
    ),
    Case(
        token="ec2:Instance",
        variant="disks",
        standalone=surroundings,
        read=instance,
        inputs={
            "ami": "<image>",
            "instanceType": "m5.large",
            "availabilityZone": ZONE,
            "userDataBase64": "H4sI/w==",
            "rootBlockDevice": {"volumeSize": 20, **DISK},
            "ebsBlockDevices": [
                {"deviceName": "/dev/sdg", "volumeSize": 5, "snapshotId": "<snapshot>"},
                {"deviceName": "/dev/sdf", "volumeSize": 10, **DISK},
            ],
        },
        expect={
            "Placement": {"AvailabilityZone": ZONE},
            "UserData": b"\x1f\x8b\x08\xff",
            "Disks": {
                ROOT: {"Size": 20, "DeleteOnTermination": True, **FAST},
                "/dev/sdf": {"Size": 10, "DeleteOnTermination": True, **FAST},
                "/dev/sdg": {"Size": 5, "SnapshotId": "<snapshot>"},
            },
        },
        update=Change(
            {
                "userDataReplaceOnChange": True,
                "rootBlockDevice": {"volumeSize": 30, "tags": {"disk": "root"}, **DISK},
                "ebsBlockDevices": [
                    {"deviceName": "/dev/sdf", "volumeSize": 10, **DISK, "tags": {"disk": "f"}},
                    {"deviceName": "/dev/sdg", "volumeSize": 6, "deleteOnTermination": False},
                ],
            },
            {
                "Disks": {
                    ROOT: {"Size": 30, "Tags": {"disk": "root"}, **FAST},
                    "/dev/sdf": {"Size": 10, "Tags": {"disk": "f"}},
                    "/dev/sdg": {"Size": 6, "DeleteOnTermination": False},
                }
            },
        ),
        drift=lambda at: at.client("ec2").modify_volume(
            VolumeId=instance(at)["Disks"][ROOT]["VolumeId"], Iops=3000
        ),
        remove=NotApplicable("the other case does it"),
        replace=Change({"userDataBase64": "H4sI/g=="}, {"UserData": b"\x1f\x8b\x08\xfe"}),
        disappear=NotApplicable("the other case does it"),
    ),
    Case(
        token="ebs:Volume",
        standalone=surroundings,
        read=lambda at: compute.volumes(at.client("ec2")).get(at.id),
        inputs={
            "availabilityZone": ZONE,
            "snapshotId": "<snapshot>",
            "type": "gp3",
            "throughput": 200,
            "encrypted": True,
            "kmsKeyId": KEY,
            "tags": {"team": "data"},
        },
        expect={
            "AvailabilityZone": ZONE,
            "Size": 4,
            "SnapshotId": "<snapshot>",
            **FAST,
            "Iops": 3000,
            "Tags": {"team": "data"},
        },
        outputs={"size": "Size", "iops": "Iops"},
        update=Change(
            {"size": 8, "iops": 4000, "volumeInitializationRate": 100}, {"Size": 8, "Iops": 4000}
        ),
        drift=lambda at: at.client("ec2").modify_volume(VolumeId=at.id, Throughput=300),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change(
            {
                "availabilityZone": f"{REGION}b",
                "type": "io2",
                "throughput": None,
                "multiAttachEnabled": True,
            },
            {
                "AvailabilityZone": f"{REGION}b",
                "VolumeType": "io2",
                "Throughput": None,
                "MultiAttachEnabled": True,
            },
        ),
        disappear=lambda at: at.client("ec2").delete_volume(VolumeId=at.id),
        tested_elsewhere=("finalSnapshot",),
    ),
    Case(
        token="ec2:VolumeAttachment",
        standalone=surroundings,
        read=attachment,
        inputs={"deviceName": "/dev/sdf", "volumeId": "<volume>", "instanceId": "<web instance>"},
        expect={"InstanceId": "<web instance>", "State": "attached"},
        id="/dev/sdf:<volume>:<web instance>",
        update=NotApplicable("every input replaces or is local"),
        drift=NotApplicable("every input replaces or is local"),
        remove=NotApplicable("every input replaces or is local"),
        replace=Change({"instanceId": "<db instance>"}, {"InstanceId": "<db instance>"}),
        disappear=lambda at: at.client("ec2").detach_volume(VolumeId=at.id.split(":")[1]),
        tested_elsewhere=("forceDetach", "skipDestroy", "stopInstanceBeforeDetaching"),
    ),
    Case(
        token="ec2:Eip",
        standalone=surroundings,
        read=address,
        inputs={"domain": "vpc", "instance": "<web instance>", "tags": {"Name": "door"}},
        expect={"InstanceId": "<web instance>", "Tags": {"Name": "door", "awsmux:creating": None}},
        outputs={
            "allocationId": "AllocationId",
            "associationId": "AssociationId",
            "networkInterface": "NetworkInterfaceId",
            "privateIp": "PrivateIpAddress",
            "publicIp": "PublicIp",
        },
        update=Change({"instance": "<db instance>"}, {"InstanceId": "<db instance>"}),
        drift=disassociate,
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"publicIpv4Pool": "ipv4pool-ec2-1"}, {"PublicIpv4Pool": "ipv4pool-ec2-1"}),
        disappear=release,
    ),
    Case(
        token="ec2:Eip",
        variant="interface",
        standalone=surroundings,
        read=address,
        inputs={
            "address": "192.0.2.7",
            "networkBorderGroup": REGION,
            "networkInterface": "<interface 10.0.0.99>",
            "associateWithPrivateIp": "10.0.0.99",
        },
        expect={
            "PublicIp": "192.0.2.7",
            "NetworkInterfaceId": "<interface 10.0.0.99>",
            "PrivateIpAddress": "10.0.0.99",
        },
        update=Change(
            {"networkInterface": "<interface 10.0.0.98>", "associateWithPrivateIp": "10.0.0.98"},
            {"NetworkInterfaceId": "<interface 10.0.0.98>", "PrivateIpAddress": "10.0.0.98"},
        ),
        drift=NotApplicable("the other case does it"),
        remove=NotApplicable("the other case does it"),
        replace=Change({"address": "192.0.2.8"}, {"PublicIp": "192.0.2.8"}),
        disappear=release,
    ),
    Case(
        token="ebs:EncryptionByDefault",
        read=settings,
        inputs={"enabled": True},
        expect={"Encryption": True},
        id="default",
        update=NotApplicable("off counts as gone here; test_ec2_baseline.py turns it off"),
        drift=lambda at: at.client("ec2").disable_ebs_encryption_by_default(),
        remove=NotApplicable("its one input is at its default"),
        replace=Change({"region": OTHER_REGION}, {}),
        disappear=NotApplicable("the setting always exists"),
    ),
    Case(
        token="ec2:Baseline",
        read=settings,
        inputs={
            "httpPutResponseHopLimit": 2,
            "httpEndpoint": "enabled",
            "instanceMetadataTags": "disabled",
        },
        expect={
            "Encryption": True,
            "SnapshotBlock": "block-all-sharing",
            "HttpTokens": "required",
            "HttpPutResponseHopLimit": 2,
            "HttpEndpoint": "enabled",
            "InstanceMetadataTags": "disabled",
        },
        import_=NotApplicable("it adopts with `existing` instead"),
        update=Change(
            {
                "ebsEncryptionByDefault": False,
                "snapshotBlockPublicAccess": "block-new-sharing",
                "httpTokens": "optional",
            },
            {"Encryption": None, "SnapshotBlock": "block-new-sharing", "HttpTokens": "optional"},
        ),
        drift=lambda at: at.client("ec2").disable_snapshot_block_public_access(),
        remove=Change({"httpPutResponseHopLimit": None}, {"HttpPutResponseHopLimit": None}),
        replace=NotApplicable("only another account replaces it"),
        disappear=NotApplicable("a missing setting is drift in its region"),
        tested_elsewhere=("existing", "onDelete", "regionOrder", "regions"),
    ),
]

"""Bad inputs of the compute types fail in Check, and getAmi finds exactly one image."""

import pytest
from moto.ec2.models import ec2_backends

from testbed.compute import make_image
from testbed.engine import invoke, resource

NODE = "ec2:Instance", {"ami": "ami-1", "instanceType": "m5.large"}
VOLUME = "ebs:Volume", {"availabilityZone": "us-east-1a", "size": 1}
ATTACHMENT = (
    "ec2:VolumeAttachment",
    {"deviceName": "xvdf", "volumeId": "vol-1", "instanceId": "i-1"},
)
EIP = "ec2:Eip", {}
DEVICE = {"deviceName": "/dev/sdb", "volumeSize": 1}

# Each type with several independent faults, and what the error must say of them.
BAD = {
    "instance-left-out": (
        NODE,
        {"launchTemplate": {"id": "lt-1"}, "securityGroups": ["web"]},
        ["launchTemplate", "not supported", "vpcSecurityGroupIds"],
    ),
    "instance-values": (
        NODE,
        {
            "ami": "resolve:ssm:/latest",
            "privateIp": "10.0.0.0/24",
            "vpcSecurityGroupIds": ["web"],
            "iamInstanceProfile": "arn:aws:iam::111111111111:instance-profile/web",
            "creditSpecification": {"cpuCredits": "standard"},
            "userData": "é" * 8193,
        },
        ["with ami-", "IPv4", "with sg-", "profile's name", "burstable", "16 KiB"],
    ),
    "instance-data": (NODE, {"userData": "a", "userDataBase64": "#!"}, ["not both", "not Base64"]),
    "instance-disks": (
        NODE,
        {
            "rootBlockDevice": {"volumeId": "vol-1", "volumeType": "io2", "tags": {"a": "b"}},
            "ebsBlockDevices": [DEVICE, DEVICE | {"volumeType": "ssd"}],
            "volumeTags": {"a": "b"},
        },
        ["only outputs", "rootBlockDevice.iops", "`volumeTags`", "twice", "gp3"],
    ),
    "volume": (
        VOLUME,
        {
            "size": None,
            "iops": 200,
            "throughput": 125,
            "kmsKeyId": "alias/ebs",
            "multiAttachEnabled": True,
        },
        ["`snapshotId`", "iops", "throughput", "key's ARN", "multiAttachEnabled"],
    ),
    "attachment": (
        ATTACHMENT,
        {"volumeId": "i-1", "instanceId": "vol-1"},
        ["with vol-", "with i-"],
    ),
    "eip": (
        EIP,
        {"instance": "i-1", "networkInterface": "eni-1", "address": "x"},
        ["not both", "IPv4"],
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_named_before_any_call(aws, stack, name):
    (token, usual), faults, facts = BAD[name]

    errors = stack.up(lambda: resource(token, "it", **usual | faults), fail=True).errors("it")

    assert [fact for fact in facts if fact not in errors] == [], errors
    assert aws.calls.where(service="ec2") == []


@pytest.fixture
def images(aws):
    """By name, the oldest first. The fake stamps them to the second, so they get their dates here."""
    made = {name: make_image(aws.client("ec2"), name) for name in ("web-2", "web-1", "db-1")}
    for year, id in enumerate(made.values(), start=2020):
        image = ec2_backends[aws.management_account]["us-east-1"].amis[id]
        image.creation_date = image.creation_date.replace(year=year, day=1)
    return made


def test_get_ami_finds_the_one_or_the_newest(stack, images):
    found = {}

    def program():
        webs = [{"name": "name", "values": ["web-*"]}]
        found["newest"] = invoke("ec2:getAmi", owners=["self"], filters=webs, mostRecent=True)
        found["one"] = invoke("ec2:getAmi", owners=["self"], nameRegex=r"b-[2-9]$")

    stack.preview(program)

    assert (found["newest"]["id"], found["newest"]["name"]) == (images["web-1"], "web-1")
    assert found["newest"]["rootDeviceName"] == "/dev/sda1"
    assert found["one"]["id"] == images["web-2"]


@pytest.mark.usefixtures("images")
@pytest.mark.parametrize(
    ("arguments", "fact"),
    [
        ({"owners": ["self"]}, "3 images match"),
        ({"owners": ["self"], "nameRegex": "cache"}, "no image matches"),
        ({"owners": ["self"], "nameRegex": "web-("}, "not a regular expression"),
        ({"nameRegex": "web", "mostRecent": True}, "allowUnsafeFilter"),
    ],
    ids=["several", "none", "bad-pattern", "any-owner"],
)
def test_get_ami_never_guesses(stack, arguments, fact):
    assert fact in stack.preview(lambda: invoke("ec2:getAmi", **arguments), fail=True).text

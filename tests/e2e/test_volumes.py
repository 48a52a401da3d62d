"""Volumes keep their data: through new instances, failed detachments and changes of size."""

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Error
from testbed.compute import Site, instances, launch, volumes
from testbed.engine import resource

MOVES = ("RunInstances", "TerminateInstances", "AttachVolume", "DetachVolume", "StopInstances")
HASTY = ResourceOptions(custom_timeouts=CustomTimeouts(delete="2s"))


@pytest.fixture
def site(aws):
    return Site(aws)


@pytest.mark.parametrize(
    ("delete_first", "order"),
    [
        (False, ["RunInstances", "DetachVolume", "AttachVolume", "TerminateInstances"]),
        (True, ["DetachVolume", "TerminateInstances", "RunInstances", "AttachVolume"]),
    ],
)
def test_a_volume_moves_to_a_new_instance_and_the_old_attachment_goes_first(
    aws, site, stack, delete_first, order
):
    def program(image):
        opts = ResourceOptions(delete_before_replace=delete_first)
        site.attach(site.instance(ami=image, opts=opts), site.volume())

    aws.services.ec2_instances.transitions.lag = aws.services.ec2_volumes.transitions.lag = 2
    data = stack.up(lambda: program(site.image)).state["data"].id
    aws.calls.clear()

    result = stack.up(lambda: program(site.new_image))

    assert result.changes == {"node": "replace", "attachment": "replace"}
    assert aws.calls.where(writes=True).actions == order
    assert site.holders(data) == list(instances(site.ec2)) == [result.state["node"].id]


def test_a_volume_on_another_instance_is_neither_taken_nor_detached_nor_deleted(aws, site, stack):
    def program():
        site.attach(site.instance(), site.volume(opts=HASTY))

    data, other = stack.up(program).state["data"].id, launch(site.ec2, site.image, site.subnet)
    site.ec2.detach_volume(VolumeId=data)
    site.ec2.attach_volume(VolumeId=data, InstanceId=other, Device="/dev/sdf")

    assert f"is attached to {other}" in stack.destroy(fail=True).errors("data")
    assert "VolumeInUse" in stack.up(program, fail=True).errors("attachment")
    assert site.holders(data) == [other]
    assert aws.calls.where(action=("DetachVolume", "DeleteVolume")) == []


@pytest.mark.parametrize(
    ("option", "calls", "stays"),
    [
        ("stopInstanceBeforeDetaching", ["StopInstances", "DetachVolume"], False),
        ("forceDetach", ["DetachVolume"], False),
        ("skipDestroy", [], True),
    ],
)
def test_a_mounted_volume_detaches_only_as_the_attachment_allows(
    aws, site, stack, option, calls, stays
):
    def attached(**inputs):
        return lambda: site.attach(site.instance(), site.volume(), opts=HASTY, **inputs)

    def apart():
        site.instance()
        site.volume()

    data = stack.up(attached()).state["data"].id
    aws.services.ec2_volumes.mounted.add(data)
    assert "stopInstanceBeforeDetaching" in stack.up(apart, fail=True).errors("attachment")
    aws.calls.clear()

    stack.up(attached(**{option: True}))
    stack.up(apart)

    assert aws.calls.where(action=MOVES).actions == calls
    assert bool(site.holders(data)) == stays


def test_a_volume_grows_once_despite_a_lost_reply_and_never_shrinks(aws, site, stack):
    data = stack.up(site.volume).state["data"].id
    aws.services.ec2_volumes.stays_optimizing = True
    aws.inject(DropReply(), action="ModifyVolume", times=1)

    stack.up(lambda: site.volume(size=20, type="gp3"))
    result = stack.up(lambda: site.volume(size=15, type="gp3"), fail=True)

    assert "cannot shrink" in result.errors("data")
    assert {id: (v["Size"], v["VolumeType"]) for id, v in volumes(site.ec2).items()} == {
        data: (20, "gp3")
    }
    assert len(aws.calls.where(action="ModifyVolume")) == 2


def test_asking_for_encryption_replaces_only_a_volume_that_lacks_it(site, stack):
    def program(**encrypted):
        return lambda: [site.volume(name, encrypted=value) for name, value in encrypted.items()]

    stack.up(program(plain=False, asked=True))
    site.ec2.enable_ebs_encryption_by_default()
    stack.up(program(plain=False, asked=True, by_default=False))

    result = stack.preview(program(plain=True, asked=False, by_default=True))

    assert result.changes == {"plain": "replace"}


def test_a_volume_is_deleted_only_once_its_final_snapshot_exists(aws, site, stack):
    data = stack.up(lambda: site.volume(finalSnapshot=True, tags={"team": "db"})).state["data"].id
    with aws.inject(Error("SnapshotLimitExceeded"), action="CreateSnapshot"):
        stack.destroy(fail=True)
    assert data in volumes(site.ec2)

    aws.inject(DropReply(), action="CreateSnapshot", times=1)
    result = stack.destroy()

    of_data = [{"Name": "volume-id", "Values": [data]}]
    [snapshot] = site.ec2.describe_snapshots(Filters=of_data)["Snapshots"]
    assert snapshot["Tags"] == [{"Key": "team", "Value": "db"}]
    assert snapshot["SnapshotId"] in result.warnings("data")
    assert volumes(site.ec2) == {}


def test_an_import_takes_only_the_volumes_that_would_go_with_the_instance(site, stack):
    mapping = {"DeviceName": "/dev/sdb", "Ebs": {"VolumeSize": 5}}
    made = site.ec2.run_instances(
        ImageId=site.image, MinCount=1, MaxCount=1, BlockDeviceMappings=[mapping]
    )
    node = made["Instances"][0]["InstanceId"]
    later = site.ec2.create_volume(AvailabilityZone=site.zone, Size=1)["VolumeId"]
    site.ec2.attach_volume(VolumeId=later, InstanceId=node, Device="/dev/sdf")

    inputs = stack.import_("ec2:Instance", "node", node).state["node"].inputs

    assert [device["deviceName"] for device in inputs["ebsBlockDevices"]] == ["/dev/sdb"]
    written = {name: value for name, value in inputs.items() if not name.startswith("__")}
    assert stack.preview(lambda: resource("ec2:Instance", "node", **written)).changes == {}

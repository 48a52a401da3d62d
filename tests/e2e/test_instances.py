"""What replaces an instance, what restarts it, and what is none of its business."""

import pytest

from testbed.aws import DropReply, Error
from testbed.compute import Site, addresses, instances, launch, user_data, volumes
from testbed.engine import UNKNOWN, resource

POWER = ("RunInstances", "StartInstances", "StopInstances", "TerminateInstances")


@pytest.fixture
def site(aws):
    return Site(aws)


def only(site):
    [found] = instances(site.ec2).values()
    return found["InstanceType"], found["State"]["Name"], found["Tags"]


def test_lost_replies_make_no_second_instance_volume_or_address(aws, site, stack):
    def program():
        node = site.instance()
        site.attach(node, site.volume())
        resource("ec2:Eip", "door", instance=node.id)

    creates = [
        "RunInstances",
        "CreateVolume",
        "AttachVolume",
        "AllocateAddress",
        "AssociateAddress",
    ]
    deletes = ["TerminateInstances", "DeleteVolume", "DetachVolume", "DisassociateAddress"]
    drops = [
        aws.inject(DropReply(), action=action, times=1)
        for action in [*creates, *deletes, "ReleaseAddress"]
    ]

    state = stack.up(program).state
    node = state["node"].id
    assert instances(site.ec2).keys() == {node}
    assert volumes(site.ec2).keys() == {
        state["data"].id,
        state["node"].outputs["rootBlockDevice"]["volumeId"],
    }
    assert site.holders(state["data"].id) == [node]
    [(id, address)] = addresses(site.ec2).items()
    assert (id, address["InstanceId"], address["Tags"]) == (state["door"].id, node, {})

    stack.destroy()
    assert instances(site.ec2) == volumes(site.ec2) == addresses(site.ec2) == {}
    assert [drop.hits for drop in drops] == [1] * 10


def test_a_new_type_restarts_a_running_instance_and_leaves_a_stopped_one(aws, site, stack):
    aws.services.ec2_instances.transitions.lag = 1
    node = stack.up(site.instance).state["node"].id

    stack.up(lambda: site.instance(instanceType="t3.large", userData="new"))
    assert only(site) == ("t3.large", "running", {})
    assert user_data(site.ec2, node) == b"new"
    assert aws.calls.where(action=POWER).actions == [
        "RunInstances",
        "StopInstances",
        "StartInstances",
    ]

    site.ec2.stop_instances(InstanceIds=[node])
    stack.up(lambda: site.instance(instanceType="m5.large", userData="new"))
    assert only(site) == ("m5.large", "stopped", {})


def test_a_refused_change_leaves_the_instance_running(aws, site, stack):
    stack.up(site.instance)
    aws.inject(Error("InvalidParameterValue", "No such type."), action="ModifyInstanceAttribute")

    result = stack.up(lambda: site.instance(instanceType="t3.lage"), fail=True)

    assert "No such type." in result.errors("node")
    assert only(site) == ("t3.micro", "running", {})


@pytest.mark.parametrize("flags", [(), ("--refresh",)], ids=["plain", "refreshed"])
def test_the_next_run_starts_an_instance_that_a_failed_one_left_stopped(aws, site, stack, flags):
    def larger():
        site.instance(instanceType="t3.large")

    stack.up(site.instance)
    with aws.inject(Error("VcpuLimitExceeded"), action="StartInstances"):
        assert "is not running" in stack.up(larger, fail=True).errors("node")
    assert only(site)[:2] == ("t3.large", "stopped")

    stack.up(larger, *flags)
    assert only(site) == ("t3.large", "running", {})


def test_a_stopped_instance_changes_its_profile(aws, site, stack):
    for name in ("first", "second"):
        aws.client("iam").create_instance_profile(InstanceProfileName=name)
    unheard_of = Error("InvalidParameterValue", "Invalid IAM Instance Profile name")
    aws.inject(unheard_of, action="RunInstances", times=2)
    node = stack.up(lambda: site.instance(iamInstanceProfile="first")).state["node"].id
    site.ec2.stop_instances(InstanceIds=[node])
    for action in ("DisassociateIamInstanceProfile", "AssociateIamInstanceProfile"):
        aws.inject(DropReply(), action=action, times=1)

    stack.up(lambda: site.instance(iamInstanceProfile="second"))

    assert instances(site.ec2)[node]["IamInstanceProfile"]["Arn"].endswith("/second")


def test_what_happens_around_an_instance_is_no_drift(aws, site, stack):
    def program():
        plain = {"encrypted": False, "tags": {"disk": "ours"}}
        node = site.instance(
            associatePublicIpAddress=False,
            rootBlockDevice=plain,
            ebsBlockDevices=[{"deviceName": "/dev/sdb", "volumeSize": 5, **plain}],
        )
        site.instance("public", associatePublicIpAddress=True, volumeTags={"disk": "ours"})
        site.attach(node, site.volume(encrypted=False))
        resource("ec2:Eip", "door", instance=node.id)

    site.ec2.enable_ebs_encryption_by_default()
    state = stack.up(program).state
    site.ec2.stop_instances(InstanceIds=[state["public"].id])
    disks = volumes(site.ec2).keys() - {state["data"].id}
    site.ec2.create_tags(Resources=list(disks), Tags=[{"Key": "backup", "Value": "theirs"}])
    aws.calls.clear()

    refreshed = stack.refresh().state
    assert [refreshed[name].inputs for name in state.names] == [
        state[n].inputs for n in state.names
    ]
    assert stack.up(program).changes == {}
    assert aws.calls.where(writes=True) == []
    assert all(volume["Encrypted"] for volume in volumes(site.ec2).values())


def test_only_a_change_that_needs_a_new_instance_replaces_it(site, stack):
    device = {"deviceName": "/dev/sdb", "volumeSize": 5}
    before = {"userData": "a", "ebsBlockDevices": [device], "associatePublicIpAddress": True}
    changes = {
        "data": ({"userData": "b"}, "update"),
        "data, replacing": ({"userData": "b", "userDataReplaceOnChange": True}, "replace"),
        "data, encoded": (
            {"userData": None, "userDataBase64": "YQ==", "userDataReplaceOnChange": True},
            "update",
        ),
        "private": ({"associatePublicIpAddress": False}, "replace"),
        "larger root": ({"rootBlockDevice": {"volumeSize": 50}}, "update"),
        "encrypted root": ({"rootBlockDevice": {"encrypted": True}}, "replace"),
        "plain root": ({"rootBlockDevice": {"encrypted": False}}, None),
        "larger device": ({"ebsBlockDevices": [device | {"volumeSize": 9}]}, "update"),
        "other device": ({"ebsBlockDevices": [device | {"deviceName": "/dev/sdc"}]}, "replace"),
        "no devices": ({"ebsBlockDevices": []}, "replace"),
        "devices left out": ({"ebsBlockDevices": None}, None),
    }
    stack.up(lambda: [site.instance(name, **before) for name in changes])

    result = stack.preview(
        lambda: [site.instance(n, **before | c) for n, (c, _) in changes.items()]
    )

    assert result.changes == {name: step for name, (_, step) in changes.items() if step}


def test_the_root_volumes_id_is_unknown_in_a_preview_until_it_exists(site, stack):
    def program(**inputs):
        root = site.instance(rootBlockDevice={"volumeSize": 20}, **inputs)["rootBlockDevice"]
        resource("ec2:Eip", "reader", tags={"root": root["volumeId"]})

    assert stack.preview(program).step("reader").inputs["tags"] == {"root": UNKNOWN}
    stack.up(program)
    assert stack.preview(lambda: program(monitoring=True)).changes == {"node": "update"}


def test_an_instance_with_a_fixed_address_goes_before_its_successor(aws, site, stack):
    aws.services.ec2_instances.transitions.lag = 1
    stack.up(lambda: site.instance(privateIp="10.0.0.9"))
    aws.calls.clear()

    stack.up(lambda: site.instance(privateIp="10.0.0.9", ami=site.new_image))

    assert aws.calls.where(action=POWER).actions == ["TerminateInstances", "RunInstances"]


def test_a_launch_that_aws_ends_fails_with_the_reason_and_spares_the_old_instance(aws, site, stack):
    old = stack.up(site.instance).state["node"].id
    aws.services.ec2_instances.broken_images.add(site.new_image)

    result = stack.up(lambda: site.instance(ami=site.new_image), "--continue-on-error", fail=True)
    assert "Server.InternalError" in result.errors("node")
    assert instances(site.ec2).keys() == {old}

    aws.services.ec2_instances.broken_images.clear()
    new = stack.up(None, "--refresh").state["node"].id
    assert {id: found["ImageId"] for id, found in instances(site.ec2).items()} == {
        new: site.new_image
    }


def test_protections_hold_until_force_destroy_is_applied(aws, site, stack):
    guarded = {"disableApiTermination": True, "disableApiStop": True}
    stack.up(lambda: site.instance(**guarded))

    result = stack.up(lambda: site.instance(**guarded, instanceType="t3.large"), fail=True)
    assert "`disableApiStop` forbids" in result.errors("node")
    assert "forceDestroy" in stack.destroy(fail=True).errors("node")
    assert only(site) == ("t3.micro", "running", {})

    stack.up(lambda: site.instance(**guarded, forceDestroy=True))
    stack.destroy()
    assert instances(site.ec2) == {}


def test_an_address_follows_its_instance_and_is_never_released_for_that(aws, site, stack):
    def program(**inputs):
        resource("ec2:Eip", "door", instance=site.instance(**inputs).id)

    door = stack.up(program).state["door"].id

    state = stack.up(lambda: program(ami=site.new_image)).state

    assert addresses(site.ec2)[door]["InstanceId"] == state["node"].id
    assert aws.calls.where(action=("ReleaseAddress", "DisassociateAddress")) == []


def test_only_an_empty_instance_ends_an_association(site, stack):
    node = launch(site.ec2, site.image, site.subnet)
    door = stack.up(lambda: resource("ec2:Eip", "door", instance=node)).state["door"].id

    stack.up(lambda: resource("ec2:Eip", "door", tags={"Name": "door"}))
    assert addresses(site.ec2)[door]["InstanceId"] == node

    stack.up(lambda: resource("ec2:Eip", "door", instance=""))
    assert "AssociationId" not in addresses(site.ec2)[door]
    assert stack.up(None, "--refresh").changes == {}

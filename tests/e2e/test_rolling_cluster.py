"""The rolling-cluster example gets a new AMI; and the engine's limits that docs/rolling.md lists."""

import pulumi
import pytest

from testbed.cluster import NODES, Cluster
from testbed.engine import example, resource
from testbed.web import WebServer

PARALLEL = ("--parallel", "64")
DELETE_FIRST = pulumi.ResourceOptions(delete_before_replace=True)


@pytest.fixture
def images(aws):
    found = aws.client("ec2").describe_images(Owners=["amazon"])["Images"]
    return [image["ImageId"] for image in found[:3]]


@pytest.fixture
def subnets(aws):
    """Two, in different zones."""
    ec2 = aws.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    made = [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{index}.0/24", AvailabilityZone=zone)
        for index, zone in enumerate(["us-east-1b", "us-east-1c"])
    ]
    return [reply["Subnet"]["SubnetId"] for reply in made]


@pytest.fixture
def cluster(aws, stack_of, images, subnets):
    """Up on the first image, and set to roll to the second."""
    with WebServer() as web:
        stack = stack_of(
            example("rolling-cluster", "python"),
            subnetId=subnets[0],
            ami=images[0],
            healthUrl=web.url + "/{node}",
            healthInterval="20ms",
        )
        stack.up(None, *PARALLEL)
        cluster = Cluster(aws, web, stack)
        assert sorted(cluster.volumes()) == NODES
        cluster.forget_calls()
        cluster.configure(ami=images[1])
        # A new node needs a while.
        web.answer = lambda node: (200 if len(web.statuses(node)) >= 2 else 503, "")
        yield cluster


def test_nodes_are_replaced_in_order_one_at_a_time_and_keep_their_volumes(cluster, images):
    volumes, stack = cluster.volumes(), cluster.stack
    expected = {
        node + part: change
        for node in NODES
        for part, change in {"": "replace", "-attachment": "replace", "-healthy": "update"}.items()
    }
    assert stack.preview().changes == expected
    assert cluster.web.visits == [] and cluster.writes() == []

    assert stack.up(None, *PARALLEL).changes == expected
    assert cluster.touched() == list(cluster.outages()) == NODES
    assert cluster.most_down() == 1
    assert cluster.most_instances() == 5
    assert cluster.images() == [images[1]] * 5
    assert cluster.volumes() == volumes
    assert stack.refresh().changes == {}
    assert stack.preview().changes == {}

    cluster.forget_calls()
    stack.cli("state", "unprotect", "--all", "--yes")
    stack.destroy(*PARALLEL)
    assert [n for n, call in cluster.writes() if call.action == "TerminateInstances"] == NODES[::-1]
    assert cluster.images() == []
    assert cluster.web.visits == []


def test_with_width_two_at_most_two_nodes_are_down(cluster, images):
    volumes, web = cluster.volumes(), cluster.web
    cluster.configure(width=2)
    # Node 1 is slow: it recovers only well after node 2 has passed.
    web.answer = lambda node: (
        503 if node == "node-1" and min(map(len, map(web.statuses, NODES[:2]))) < 2 else 200,
        "",
    )
    cluster.stack.up(None, *PARALLEL)
    outages = cluster.outages()
    assert cluster.most_down() == 2
    for index, node in enumerate(NODES[2:]):
        assert outages[node][0] > max(outages[earlier][1] for earlier in NODES[: index + 1])
    assert cluster.most_instances() == 5
    assert cluster.images() == [images[1]] * 5
    assert cluster.volumes() == volumes


def test_without_delete_first_old_instances_go_only_at_the_end(cluster, images):
    volumes = cluster.volumes()
    cluster.configure(deleteFirst=False)
    cluster.stack.up(None, *PARALLEL)
    assert list(cluster.outages()) == NODES
    assert cluster.most_down() == 1
    assert cluster.most_instances() == 10
    first_termination = cluster.aws.calls.where(action="TerminateInstances")[0]
    assert first_termination.start > cluster.outages()["node-5"][1]
    assert cluster.images() == [images[1]] * 5
    assert cluster.volumes() == volumes


def stall_at_node_3(cluster):
    cluster.web.answer = lambda node: (503 if node == "node-3" else 200, "")
    cluster.configure(healthTimeout="4s")
    result = cluster.stack.up(None, *PARALLEL, fail=True)
    assert "node-3 answered with status 503" in result.errors("node-3-healthy")
    assert cluster.touched() == NODES[:3]
    cluster.forget_calls()


def recover(cluster):
    cluster.web.answer = lambda _: (200, "")
    cluster.configure(healthTimeout="1m")


@pytest.mark.parametrize("delete_first", [True, False], ids=["delete-first", "create-first"])
def test_an_unhealthy_node_holds_the_rest_until_it_is_fixed(cluster, images, delete_first):
    volumes, stack = cluster.volumes(), cluster.stack
    cluster.configure(deleteFirst=delete_first)
    stall_at_node_3(cluster)

    stack.refresh()
    result = stack.up(None, *PARALLEL, "--continue-on-error", fail=True)
    assert "not healthy" in result.errors("node-3-healthy")
    assert {visit.path for visit in cluster.web.visits} == {"node-3"}
    assert not {"node-4", "node-5"} & set(cluster.touched())
    assert cluster.images()[-2:] == [images[0]] * 2

    cluster.forget_calls()
    recover(cluster)
    stack.up(None, *PARALLEL)
    assert [visit.path for visit in cluster.web.visits[::2]] == NODES[2:]
    launches = [(n, call) for n, call in cluster.writes() if call.action == "RunInstances"]
    assert [node for node, _ in launches] == NODES[3:]
    assert launches[0][1].start > cluster.web.visits[1].at
    assert cluster.images() == [images[1]] * 5
    assert cluster.volumes() == volumes


def test_a_stalled_node_can_get_a_fixed_image_before_the_others(cluster, images):
    stall_at_node_3(cluster)
    recover(cluster)
    cluster.configure(ami=images[2])
    cluster.stack.up(None, *PARALLEL, "--target", "**::node-3*")
    assert cluster.touched() == ["node-3"]
    assert cluster.images() == [images[index] for index in (1, 1, 2, 0, 0)]

    cluster.forget_calls()
    cluster.stack.up(None, *PARALLEL)
    assert cluster.touched() == ["node-1", "node-2", "node-4", "node-5"]
    assert cluster.most_down() == 1


def test_a_move_to_another_zone_is_stopped_by_the_protected_volumes(cluster, subnets):
    cluster.configure(subnetId=subnets[1])
    assert "protect" in cluster.stack.preview(fail=True).errors()
    volumes = set(cluster.volumes().values())
    cluster.stack.up(None, *PARALLEL, fail=True)
    assert volumes <= {volume["VolumeId"] for volume in cluster.ec2.describe_volumes()["Volumes"]}


def test_limit_a_volume_with_its_instances_zone_is_deleted_with_it(aws, stack, images, subnets):
    def node(image):
        def program():
            inputs = {"ami": image, "instanceType": "t3.micro", "subnetId": subnets[0]}
            instance = resource("ec2:Instance", "node", DELETE_FIRST, **inputs)
            resource("ebs:Volume", "data", availabilityZone=instance["availabilityZone"], size=1)

        return program

    volume = stack.up(node(images[0])).state["data"].id
    stack.up(node(images[1]))
    assert [call.params["VolumeId"] for call in aws.calls.where(action="DeleteVolume")] == [volume]


def test_limit_a_shared_resource_that_is_deleted_first_bypasses_the_order(aws, stack, images):
    vpc = aws.client("ec2").create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]

    def nodes(block):
        def program():
            subnet = resource("ec2:Subnet", "subnet", DELETE_FIRST, vpcId=vpc, cidrBlock=block)
            inputs = {"ami": images[0], "instanceType": "t3.micro", "subnetId": subnet.id}
            previous = []
            for name in NODES[:3]:
                opts = pulumi.ResourceOptions(depends_on=previous)
                previous = [resource("ec2:Instance", name, opts, **inputs)]

        return program

    stack.up(nodes("10.0.0.0/24"))
    aws.calls.clear()
    stack.up(nodes("10.0.1.0/24"))
    actions = aws.calls.where(action=["RunInstances", "TerminateInstances"]).actions
    assert actions == ["TerminateInstances"] * 3 + ["RunInstances"] * 3

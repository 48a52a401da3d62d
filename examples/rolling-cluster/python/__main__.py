"""Five stateful nodes. A new AMI replaces them in order, and each keeps its data volume."""

import pulumi
import pulumi_awsmux as aws

NODES = 5

config = pulumi.Config()
# How many nodes may be down at once.
width = config.get_int("width", 1)
# Without this, old instances go only at the end of the whole run.
delete_first = config.get_bool("deleteFirst", True)
# Answers 2xx once a node serves, as in http://{ip}:8080/health; {node} is the node's name.
# Without it, only EC2's status checks count.
health_url = config.get("healthUrl")

# The order holds for changes to the nodes themselves. If something that they share, such as this
# subnet, is replaced delete-first, the engine deletes every instance beforehand.
subnet = aws.ec2.Subnet.get("subnet", config.require("subnetId"))


def declare_node(name: str, step: aws.SequenceStep) -> aws.ec2.Instance:
    # The zone comes from the subnet. Were it the instance's, the engine would delete the volume
    # along with the instance. `protect` stops any other change that would delete it.
    volume = aws.ebs.Volume(
        f"{name}-data",
        availability_zone=subnet.availability_zone,
        size=100,
        type="gp3",
        encrypted=True,
        tags={"Name": name},
        opts=step.options(pulumi.ResourceOptions(protect=True)),
    )
    instance = aws.ec2.Instance(
        name,
        ami=config.require("ami"),
        instance_type="m7i.large",
        subnet_id=subnet.id,
        tags={"Name": name},
        opts=step.options(pulumi.ResourceOptions(delete_before_replace=delete_first)),
    )
    attachment = aws.ec2.VolumeAttachment(
        f"{name}-attachment",
        instance_id=instance.id,
        volume_id=volume.id,
        device_name="/dev/sdf",
        # A clean shutdown unmounts the file system.
        stop_instance_before_detaching=True,
        opts=step.options(),
    )
    http: aws.HealthGateHttpArgsDict | None = None
    if health_url:
        http = {"url": pulumi.Output.format(health_url, ip=instance.private_ip, node=name)}
    aws.HealthGate(
        f"{name}-healthy",
        ec2={"instance_id": instance.id},
        http=http,
        # Also makes the gate wait for the attachment.
        triggers=[attachment.id],
        interval=config.get("healthInterval", "5s"),
        consecutive_successes=2,
        timeout=config.get("healthTimeout", "15m"),
        opts=step.options(),
    )
    return instance


sequence = aws.Sequence(width=width)
instances = [declare_node(f"node-{number}", sequence.step()) for number in range(1, NODES + 1)]

pulumi.export("addresses", [instance.private_ip for instance in instances])

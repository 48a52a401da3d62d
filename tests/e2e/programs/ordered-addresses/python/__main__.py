"""Twelve addresses in a Sequence, and three volumes outside it."""

import pulumi_awsmux as aws

sequence = aws.Sequence()
for index in range(12):
    aws.ec2.Eip(f"address-{index}", tags={"index": str(index)}, opts=sequence.step().options())

for index in range(3):
    aws.ebs.Volume(f"unrelated-{index}", availability_zone="us-east-1a", size=1)

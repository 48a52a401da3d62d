"""Which regions exist, in which partition, and which need opting in to."""

from functools import cache

import botocore.session

# The commercial regions that every account has. All later ones are opt-in.
DEFAULT_REGIONS = (
    "us-east-1",
    "us-east-2",
    "us-west-1",
    "us-west-2",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "eu-central-1",
    "eu-north-1",
    "ap-south-1",
    "ap-northeast-1",
    "ap-northeast-2",
    "ap-northeast-3",
    "ap-southeast-1",
    "ap-southeast-2",
    "ca-central-1",
    "sa-east-1",
)


@cache
def _partitions() -> dict[str, str]:
    session = botocore.session.Session()
    return {
        region: partition
        for partition in session.get_available_partitions()
        for region in session.get_available_regions("ec2", partition)
    }


def partition_of(region: str) -> str:
    return _partitions().get(region, "aws")


def regions_of(partition: str) -> list[str]:
    return [region for region, its in _partitions().items() if its == partition]


def needs_opt_in(region: str) -> bool:
    return _partitions().get(region) == "aws" and region not in DEFAULT_REGIONS

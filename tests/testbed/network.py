"""What the tests of networks share: objects made and read with boto3, and parts of programs."""

from typing import Any

from .engine import resource
from .engine.program import Resource

Document = dict[str, Any]


def new_vpc(ec2: Any, cidr: str = "10.0.0.0/16", **options: Any) -> str:
    return str(ec2.create_vpc(CidrBlock=cidr, **options)["Vpc"]["VpcId"])


def tags_of(found: Document) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in found.get("Tags", [])}


def rules_of(ec2: Any, group: str) -> list[Document]:
    pages = ec2.get_paginator("describe_security_group_rules").paginate(
        Filters=[{"Name": "group-id", "Values": [group]}]
    )
    return list(pages.search("SecurityGroupRules[]"))


def routes_of(ec2: Any, table: str) -> dict[str, Document]:
    """By destination, without the local ones."""
    [found] = ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"]
    return {
        next(value for key, value in route.items() if key.startswith("Destination")): route
        for route in found["Routes"]
        if route.get("GatewayId") != "local"
    }


def vpc(name: str = "vpc", cidr: str = "10.0.0.0/16", **props: Any) -> Resource:
    return resource("ec2:Vpc", name, cidrBlock=cidr, **props)


def tcp(port: int, **props: Any) -> Document:
    """An entry of a group's own `ingress` or `egress`."""
    return {"protocol": "tcp", "fromPort": port, "toPort": port, **props}

"""Reads the flat parameters of EC2's calls, and finds moto's objects for a call."""

from typing import Any

from moto.ec2.models import ec2_backends

from ..wire import Document
from .base import Context


def backend(call: Context) -> Any:
    return ec2_backends[call.account][call.region]


def structures(params: Document, prefix: str) -> list[Document]:
    """The items of a list such as `IpPermissions.1.FromPort`, each with the rest of its keys."""
    items: dict[str, Document] = {}
    for key, value in params.items():
        if key.startswith(f"{prefix}."):
            number, _, field = key.removeprefix(f"{prefix}.").partition(".")
            items.setdefault(number, {})[field] = value
    return list(items.values())


def filters(call: Context) -> dict[str, list[str]]:
    return {
        item["Name"]: [value for key, value in item.items() if key.startswith("Value.")]
        for item in structures(call.params, "Filter")
    }


def requested_tags(call: Context) -> dict[str, str]:
    tags = structures(call.params, "TagSpecification.1.Tag")
    return {tag["Key"]: tag.get("Value", "") for tag in tags}


def tag_set(call: Context, id: str) -> list[Document]:
    """An object's tags in the caller's account and region."""
    return [{"key": key, "value": value} for key, value in backend(call).tags.get(id, {}).items()]

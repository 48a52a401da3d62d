"""EC2's managed prefix lists: versions, sizes, limits per call, time in progress, client tokens."""

import ipaddress
import time
from dataclasses import dataclass
from typing import Any

from moto.ec2.models import ec2_backends

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Place, Service, handles

_PER_CALL = 100


@dataclass
class _List:
    model: Any  # moto's, which holds the id and the tags, and lets other objects refer to the list.
    name: str
    family: str
    size: int
    entries: dict[str, str]
    version: int = 1
    change: str = "create"
    busy_until: float = 0

    @property
    def busy(self) -> bool:
        return time.monotonic() < self.busy_until

    def describe(self) -> Document:
        return {
            "prefixListId": self.model.id,
            "prefixListArn": self.model.prefix_list_arn,
            "ownerId": self.model.owner_id,
            "prefixListName": self.name,
            "addressFamily": self.family,
            "maxEntries": self.size,
            "version": self.version,
            "state": f"{self.change}-{'in-progress' if self.busy else 'complete'}",
            "tagSet": [{"key": t["key"], "value": t["value"]} for t in self.model.get_tags()],
        }


class Ec2PrefixLists(Service):
    name = "ec2"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # Seconds for which each change leaves a list in progress.
        self.in_progress = 0.0
        # Well-formed CIDRs that are refused all the same.
        self.refused: set[str] = set()
        self._lists: dict[tuple[Place, str], _List] = {}
        self._by_token: dict[tuple[Place, str], _List] = {}

    def add(self, id: str, cidr: str) -> None:
        """Another writer's change. Unlike a client's call, it can be made while a call is held."""
        [found] = [found for (_, key), found in self._lists.items() if key == id]
        found.entries[cidr] = ""
        found.version += 1

    @handles("CreateManagedPrefixList")
    def create(self, call: Context) -> Document:
        params, token = call.params, call.params.get("ClientToken", call.request.id)
        if earlier := self._by_token.get((call.place, token)):
            return {"prefixList": earlier.describe()}
        family, size = params["AddressFamily"], int(params["MaxEntries"])
        entries = self._entries(call, "Entry", family)
        _check_room(entries, size)
        tags = {tag["Key"]: tag.get("Value", "") for tag in _items(call, "TagSpecification.1.Tag")}
        model = ec2_backends[call.account][call.region].create_managed_prefix_list(tags=tags)
        made = _List(model, params["PrefixListName"], family, size, entries)
        self._lists[call.place, model.id] = self._by_token[call.place, token] = made
        return self._begin(made, "create")

    @handles("DescribeManagedPrefixLists")
    def describe(self, call: Context) -> Document:
        ids = call.members("PrefixListId") or [id for at, id in self._lists if at == call.place]
        return {"prefixListSet": [self._find(call, id).describe() for id in ids]}

    @handles("GetManagedPrefixListEntries")
    def get_entries(self, call: Context) -> Document:
        entries = [
            {"cidr": cidr, **({"description": text} if text else {})}
            for cidr, text in self._find(call, call.params["PrefixListId"]).entries.items()
        ]
        page = call.page("entrySet", entries, _PER_CALL)
        return {key.replace("NextToken", "nextToken"): value for key, value in page.items()}

    @handles("ModifyManagedPrefixList")
    def modify(self, call: Context) -> Document:
        found, params = self._settled(call), call.params
        add = self._entries(call, "AddEntry", found.family)
        remove = self._entries(call, "RemoveEntry", found.family).keys()
        size = int(params.get("MaxEntries", found.size))
        if add or remove:
            if "MaxEntries" in params:
                raise AwsError("InvalidParameterCombination", "A resize cannot change entries.")
            if "CurrentVersion" not in params:
                raise AwsError("MissingParameter", "Changing entries needs the current version.")
            if int(params["CurrentVersion"]) != found.version:
                raise AwsError("PrefixListVersionMismatch", "The list has another version.")
            if wrong := remove & add.keys() or remove - found.entries.keys():
                raise AwsError("InvalidPrefixListModification", f"Cannot remove {min(wrong)}.")
        entries = {cidr: text for cidr, text in found.entries.items() if cidr not in remove} | add
        _check_room(entries, size)
        found.entries, found.size = entries, size
        found.name = params.get("PrefixListName", found.name)
        found.version += bool(add or remove)
        return self._begin(found, "modify")

    @handles("DeleteManagedPrefixList")
    def delete(self, call: Context) -> Document:
        found = self._settled(call)
        del self._lists[call.place, found.model.id]
        del ec2_backends[call.account][call.region].managed_prefix_lists[found.model.id]
        return self._begin(found, "delete")

    def _begin(self, found: _List, change: str) -> Document:
        found.change, found.busy_until = change, time.monotonic() + self.in_progress
        return {"prefixList": found.describe()}

    def _find(self, call: Context, id: str) -> _List:
        if (call.place, id) not in self._lists:
            raise AwsError("InvalidPrefixListID.NotFound", f"There is no prefix list {id}.")
        return self._lists[call.place, id]

    def _settled(self, call: Context) -> _List:
        found = self._find(call, call.params["PrefixListId"])
        if found.busy:
            raise AwsError("IncorrectState", "A change to the list is in progress.")
        return found

    def _entries(self, call: Context, prefix: str, family: str) -> dict[str, str]:
        items = _items(call, prefix)
        entries = {item["Cidr"]: item.get("Description", "") for item in items}
        if len(items) > _PER_CALL or len(entries) < len(items):
            raise AwsError("InvalidParameterValue", f"{prefix} is too long or has duplicates.")
        network = ipaddress.IPv6Network if family == "IPv6" else ipaddress.IPv4Network
        for cidr in entries:
            try:
                network(cidr)
            except ValueError:
                raise AwsError("InvalidParameterValue", f"{cidr} is malformed.") from None
            if cidr in self.refused:
                raise AwsError("InvalidParameterValue", f"{cidr} is not allowed.")
        return entries


def _items(call: Context, prefix: str) -> list[dict[str, str]]:
    """A query-protocol list of structures."""
    items: dict[str, dict[str, str]] = {}
    for key, value in call.params.items():
        if key.startswith(f"{prefix}."):
            number, _, field = key.removeprefix(f"{prefix}.").partition(".")
            items.setdefault(number, {})[field] = value
    return list(items.values())


def _check_room(entries: dict[str, str], size: int) -> None:
    if len(entries) > size:
        raise AwsError("PrefixListMaxEntriesExceeded", f"The list has room for {size} entries.")

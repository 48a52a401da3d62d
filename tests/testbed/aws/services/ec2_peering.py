"""EC2's peering connections: who may do what, requests that fail, time to arrive, tags by side."""

import ipaddress
import secrets
import time
from dataclasses import dataclass

from moto.ec2.models import ec2_backends

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Place, Service, handles
from .ec2_query import backend, filters, requested_tags, tag_set

_DNS = "PeeringConnectionOptions.AllowDnsResolutionFromRemoteVpc"


@dataclass
class _Side:
    place: Place
    vpc: str
    resolves_dns: bool = False

    def block(self) -> ipaddress.IPv4Network | None:
        vpc = ec2_backends[self.place[0]][self.place[1]].vpcs.get(self.vpc)
        return ipaddress.IPv4Network(vpc.cidr_block) if vpc else None

    def describe(self) -> Document:
        options = {"allowDnsResolutionFromRemoteVpc": self.resolves_dns}
        owner, region = self.place
        return {"ownerId": owner, "region": region, "vpcId": self.vpc, "peeringOptions": options}


@dataclass
class _Connection:
    id: str
    requester: _Side
    accepter: _Side
    status: str = "pending-acceptance"
    message: str = ""
    settles_at: float = 0

    @property
    def code(self) -> str:
        if time.monotonic() >= self.settles_at:
            return self.status
        return "provisioning" if self.status == "active" else "initiating-request"

    def is_visible(self, place: Place) -> bool:
        has_arrived = self.code not in ("initiating-request", "failed")
        return place == self.requester.place or (place == self.accepter.place and has_arrived)

    def describe(self, call: Context) -> Document:
        return {
            "vpcPeeringConnectionId": self.id,
            "requesterVpcInfo": self.requester.describe(),
            "accepterVpcInfo": self.accepter.describe(),
            "status": {"code": self.code, "message": self.message or self.code},
            "tagSet": tag_set(call, self.id),
        }


class Ec2Peering(Service):
    name = "ec2"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # Seconds that a request takes to arrive, and an acceptance to take effect.
        self.delay = 0.0
        self._connections: dict[str, _Connection] = {}

    @handles("CreateVpcPeeringConnection")
    def create(self, call: Context) -> Document:
        params = call.params
        there = params.get("PeerOwnerId", call.account), params.get("PeerRegion", call.region)
        sides = _Side(call.place, params["VpcId"]), _Side(there, params["PeerVpcId"])
        ours, theirs = (side.block() for side in sides)
        if not ours:
            raise AwsError("InvalidVpcID.NotFound", f"There is no VPC {params['VpcId']}.")
        for found in self._connections.values():
            same = {found.requester.vpc, found.accepter.vpc} == {side.vpc for side in sides}
            if same and found.status in ("pending-acceptance", "active"):
                return {"vpcPeeringConnection": found.describe(call)}
        made = _Connection(f"pcx-{secrets.token_hex(9)[:17]}", *sides)
        if not theirs or ours.overlaps(theirs):
            made.status = "failed"
            made.message = "Failed due to incorrect VPC-ID, Account ID, or overlapping CIDR range"
        self._connections[made.id] = made
        for account, region in (call.place, there):
            # moto looks here before it tags a connection.
            ec2_backends[account][region].vpc_pcxs[made.id] = made  # type: ignore[assignment]
        backend(call).create_tags([made.id], requested_tags(call))
        return self._begin(call, made)

    @handles("DescribeVpcPeeringConnections")
    def describe(self, call: Context) -> Document:
        found = [self._find(call, id) for id in call.members("VpcPeeringConnectionId")] or [
            found for found in self._connections.values() if found.is_visible(call.place)
        ]
        for name, values in filters(call).items():
            side = name.removesuffix("-vpc-info.vpc-id")
            found = [each for each in found if getattr(each, side).vpc in values]
        return {"vpcPeeringConnectionSet": [each.describe(call) for each in found]}

    @handles("AcceptVpcPeeringConnection")
    def accept(self, call: Context) -> Document:
        found = self._in_state(call, "pending-acceptance")
        _require_side(call, found.accepter)
        found.status = "active"
        return self._begin(call, found)

    @handles("RejectVpcPeeringConnection")
    def reject(self, call: Context) -> Document:
        found = self._in_state(call, "pending-acceptance")
        _require_side(call, found.accepter)
        found.status = "rejected"
        return {"return": True}

    @handles("ModifyVpcPeeringConnectionOptions")
    def modify(self, call: Context) -> Document:
        found = self._find(call, call.params["VpcPeeringConnectionId"])
        if found.code != "active":
            raise AwsError("OperationNotPermitted", "Only an active connection takes options.")
        for name, side in (("Requester", found.requester), ("Accepter", found.accepter)):
            if value := call.params.get(name + _DNS):
                _require_side(call, side)
                side.resolves_dns = value == "true"
        return {}

    @handles("DeleteVpcPeeringConnection")
    def delete(self, call: Context) -> Document:
        found = self._in_state(call, "pending-acceptance", "active")
        if found.status != "active":
            _require_side(call, found.requester)
        found.status = "deleted"
        return {"return": True}

    def _begin(self, call: Context, found: _Connection) -> Document:
        found.settles_at = time.monotonic() + self.delay
        return {"vpcPeeringConnection": found.describe(call)}

    def _find(self, call: Context, id: str) -> _Connection:
        found = self._connections.get(id)
        if not (found and found.is_visible(call.place)):
            raise AwsError("InvalidVpcPeeringConnectionID.NotFound", f"There is no {id}.")
        return found

    def _in_state(self, call: Context, *codes: str) -> _Connection:
        found = self._find(call, call.params["VpcPeeringConnectionId"])
        if found.code not in codes:
            raise AwsError("InvalidStateTransition", f"{found.id} is {found.code}.")
        return found


def _require_side(call: Context, side: _Side) -> None:
    if call.place != side.place:
        raise AwsError("OperationNotPermitted", "That is for the other side to do.")

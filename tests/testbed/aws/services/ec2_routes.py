"""EC2's route tables: client tokens, every kind of target, and one association for a subnet."""

import ipaddress
from typing import Any

from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from .base import Context, Place, Service, handles
from .ec2_query import backend, filters, tag_set

_DESTINATIONS = ("DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId")


class Ec2Routes(Service):
    name = "ec2"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # By table and destination. moto keeps the tables, their local routes and associations.
        self._routes: dict[str, dict[str, Document]] = {}
        self._by_token: dict[tuple[Place, str], Reply] = {}

    def add(self, table: str, destination: str, **fields: str) -> None:
        """A route that AWS itself puts into a table, such as a propagated one."""
        self._routes.setdefault(table, {})[destination] = {"state": "active", **fields}

    @handles("CreateRouteTable")
    def create_table(self, call: Context) -> Reply:
        key = call.place, call.params.get("ClientToken", call.request.id)
        reply = self._by_token.get(key) or call.forward_raw()
        if reply.status < 300:
            self._by_token[key] = reply
        return reply

    @handles("DescribeRouteTables")
    def describe(self, call: Context) -> Document:
        wanted = filters(call)
        gateways = wanted.pop("association.gateway-id", None)
        tables = backend(call).describe_route_tables(filters=wanted)
        if gateways:
            tables = [table for table in tables if set(gateways) & _users(table)]
        if ids := call.members("RouteTableId"):
            tables = [table for table in (_table(call, id) for id in ids) if table in tables]
        return {"routeTableSet": [self._describe(call, table) for table in tables]}

    @handles("CreateRoute", "ReplaceRoute")
    def put_route(self, call: Context) -> Document:
        routes, (field, destination) = self._of_table(call), _destination(call)
        targets = call.params.keys() - {"RouteTableId", field}
        if len(targets) != 1:
            raise AwsError("InvalidParameterCombination", "A route has exactly one target.")
        [target] = targets
        id, ec2 = call.params[target], backend(call)
        if id.startswith("igw-") and id not in ec2.internet_gateways:
            raise AwsError("InvalidGatewayID.NotFound", f"There is no gateway {id}.")
        if id.startswith("pcx-") and id not in ec2.vpc_pcxs:
            raise AwsError("InvalidVpcPeeringConnectionID.NotFound", f"There is no {id}.")
        if call.request.action == "CreateRoute" and destination in routes:
            raise AwsError("RouteAlreadyExists", f"There is a route to {destination}.")
        if call.request.action == "ReplaceRoute" and destination not in routes:
            raise AwsError("InvalidParameterValue", f"There is no route to {destination}.")
        reported = "GatewayId" if target == "VpcEndpointId" else target
        route = {field: destination, reported: id, "Origin": "CreateRoute", "State": "active"}
        routes[destination] = _lower_keys(route)
        return {"return": True}

    @handles("DeleteRoute")
    def delete_route(self, call: Context) -> Document:
        if not self._of_table(call).pop(_destination(call)[1], None):
            raise AwsError("InvalidRoute.NotFound", "There is no such route.")
        return {"return": True}

    @handles("AssociateRouteTable")
    def associate(self, call: Context) -> Reply:
        user = call.params.get("SubnetId") or call.params["GatewayId"]
        if any(user in _users(table) for table in backend(call).route_tables.values()):
            raise AwsError("Resource.AlreadyAssociated", f"{user} has a route table already.")
        return call.forward_raw()

    def _of_table(self, call: Context) -> dict[str, Document]:
        return self._routes.setdefault(_table(call, call.params["RouteTableId"]).id, {})

    def _describe(self, call: Context, table: Any) -> Document:
        local = [
            {"gatewayId": "local", "origin": "CreateRouteTable", "state": "active"}
            | (
                {"destinationCidrBlock": route.destination_cidr_block}
                if route.destination_cidr_block
                else {"destinationIpv6CidrBlock": route.destination_ipv6_cidr_block}
            )
            for route in table.routes
        ]
        return {
            "routeTableId": table.id,
            "vpcId": table.vpc_id,
            "ownerId": table.owner_id,
            "routeSet": [*local, *self._routes.get(table.id, {}).values()],
            "associationSet": [_lower_keys(association) for association in table.associations],
            "tagSet": tag_set(call, table.id),
        }


def _table(call: Context, id: str) -> Any:
    if id not in backend(call).route_tables:
        raise AwsError("InvalidRouteTableID.NotFound", f"There is no route table {id}.")
    return backend(call).route_tables[id]


def _users(table: Any) -> set[str]:
    return {found.get("SubnetId") or found.get("GatewayId") for found in table.associations}


def _destination(call: Context) -> tuple[str, str]:
    given = [field for field in _DESTINATIONS if field in call.params]
    if len(given) != 1:
        raise AwsError("InvalidParameterCombination", "A route has exactly one destination.")
    value = call.params[given[0]]
    return given[0], value if value.startswith("pl-") else str(ipaddress.ip_network(value))


def _lower_keys(document: Document) -> Document:
    return {
        key[0].lower() + key[1:]: _lower_keys(value) if isinstance(value, dict) else value
        for key, value in document.items()
    }

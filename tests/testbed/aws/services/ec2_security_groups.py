"""EC2's security group rules: whole calls succeed or fail, in AWS's spelling, under a quota."""

import ipaddress
import secrets
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from .base import Context, Service, handles
from .ec2_query import backend, filters, requested_tags, structures, tag_set

_PROTOCOLS = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
# For each kind of peer: its list and field in a permission, and its field in a modification.
_PEERS = {
    "cidrIpv4": ("IpRanges", "CidrIp", "CidrIpv4"),
    "cidrIpv6": ("Ipv6Ranges", "CidrIpv6", "CidrIpv6"),
    "prefixListId": ("PrefixListIds", "PrefixListId", "PrefixListId"),
    "group": ("Groups", "GroupId", "ReferencedGroupId"),
}


@dataclass(frozen=True)
class _Permission:
    egress: bool
    protocol: str
    ports: tuple[int, int]
    kind: str
    peer: str


@dataclass(frozen=True)
class _Rule:
    permission: _Permission
    description: str = ""


class Ec2SecurityGroups(Service):
    """moto keeps the groups. Their rules are here, and show in DescribeSecurityGroupRules only."""

    name = "ec2"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # Rules of one group in one direction.
        self.quota = 60
        # Well-formed peers that are refused all the same.
        self.refused: set[str] = set()
        self._rules: dict[str, dict[str, _Rule]] = {}

    @handles("CreateSecurityGroup")
    def create_group(self, call: Context) -> Reply:
        before, reply = _groups(call), call.forward_raw()
        for id, group in _groups(call).items():
            if id not in before:
                self._rules[id] = {_new_id(): _Rule(_permission(True, r)) for r in _defaults(group)}
                group.egress_rules.clear()
        return reply

    @handles("DeleteSecurityGroup")
    def delete_group(self, call: Context) -> Reply:
        id = call.params["GroupId"]
        for other in _groups(call).keys() - {id}:
            if any(rule.permission.peer == id for rule in self._rules.get(other, {}).values()):
                raise AwsError("DependencyViolation", f"resource {id} has a dependent object")
        return call.forward_raw()

    @handles("DescribeSecurityGroupRules")
    def describe(self, call: Context) -> Document:
        groups = _groups(call)
        found = {
            id: _describe(call, group, id, rule)
            for group in filters(call).get("group-id", list(groups))
            if group in groups
            for id, rule in self._rules.get(group, {}).items()
        }
        ids = call.members("SecurityGroupRuleId") or list(found)
        _require_rules(ids, found)
        page = call.page("securityGroupRuleSet", [found[id] for id in ids], 100)
        return {key.replace("NextToken", "nextToken"): value for key, value in page.items()}

    @handles("AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress")
    def authorize(self, call: Context) -> Document:
        made = {_new_id(): rule for rule in _requested(call)}
        self._store(call, self._of_group(call) | made)
        backend(call).create_tags(list(made), requested_tags(call))
        # In reverse, since AWS promises no order.
        rules = [_describe(call, call.params["GroupId"], *pair) for pair in reversed(made.items())]
        return {"return": True, "securityGroupRuleSet": rules}

    @handles("RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress")
    def revoke(self, call: Context) -> Document:
        rules, egress = self._of_group(call), call.request.action.endswith("Egress")
        own = {r.permission: id for id, r in rules.items() if r.permission.egress == egress}
        ids = call.members("SecurityGroupRuleId")
        _require_rules(ids, dict.fromkeys(own.values()))
        for rule in _requested(call):
            if rule.permission not in own:
                raise AwsError("InvalidPermission.NotFound", "The rule does not exist.")
            ids.append(own[rule.permission])
        self._rules[call.params["GroupId"]] = {id: r for id, r in rules.items() if id not in ids}
        return {"return": True}

    @handles("ModifySecurityGroupRules")
    def modify(self, call: Context) -> Document:
        rules = dict(self._of_group(call))
        for item in structures(call.params, "SecurityGroupRule"):
            id = item["SecurityGroupRuleId"]
            _require_rules([id], rules)
            old = rules[id].permission
            fields = {key.removeprefix("SecurityGroupRule."): value for key, value in item.items()}
            if _PEERS[old.kind][2] not in fields:
                raise AwsError("InvalidParameterValue", "A rule's kind of peer cannot change.")
            new = _permission(old.egress, fields | {old.kind: fields[_PEERS[old.kind][2]]})
            rules[id] = replace(
                rules[id], permission=new, description=fields.get("Description", "")
            )
        self._store(call, rules)
        return {"return": True}

    def _of_group(self, call: Context) -> dict[str, _Rule]:
        _require_group(call, call.params["GroupId"])
        return self._rules.setdefault(call.params["GroupId"], {})

    def _store(self, call: Context, rules: dict[str, _Rule]) -> None:
        permissions = [rule.permission for rule in rules.values()]
        for permission in permissions:
            if permission.peer in self.refused:
                raise AwsError("InvalidParameterValue", f"{permission.peer} is not allowed.")
            if permission.kind == "group":
                _require_group(call, permission.peer)
        if len(set(permissions)) < len(permissions):
            raise AwsError("InvalidPermission.Duplicate", "The specified rule already exists.")
        if max(Counter(p.egress for p in permissions).values(), default=0) > self.quota:
            raise AwsError("RulesPerSecurityGroupLimitExceeded", "The group has no more room.")
        self._rules[call.params["GroupId"]] = rules


def _new_id() -> str:
    return f"sgr-{secrets.token_hex(9)[:17]}"


def _groups(call: Context) -> dict[str, Any]:
    return {id: group for vpc in backend(call).groups.values() for id, group in vpc.items()}


def _defaults(group: Any) -> list[Document]:
    """moto has given the group one rule for each address family of its VPC."""
    peers = [{"cidrIpv4": "0.0.0.0/0"}, {"cidrIpv6": "::/0"}][: max(len(group.egress_rules), 1)]
    return [{"IpProtocol": "-1", **peer} for peer in peers]


def _require_group(call: Context, id: str) -> None:
    if id not in _groups(call):
        raise AwsError("InvalidGroup.NotFound", f"There is no security group {id}.")


def _require_rules(ids: list[str], known: dict[str, Any]) -> None:
    if missing := set(ids) - known.keys():
        raise AwsError("InvalidSecurityGroupRuleId.NotFound", f"There is no {min(missing)}.")


def _permission(egress: bool, fields: Document) -> _Permission:
    given: str = fields["IpProtocol"]
    protocol = _PROTOCOLS.get(given, given)
    ports = int(fields.get("FromPort", -1)), int(fields.get("ToPort", -1))
    if protocol not in _PROTOCOLS.values():
        ports = -1, -1
    elif protocol in ("tcp", "udp") and not 0 <= ports[0] <= ports[1] <= 65535:
        raise AwsError("InvalidParameterValue", "The port range is invalid.")
    [kind] = fields.keys() & _PEERS.keys()
    peer = str(ipaddress.ip_network(fields[kind])) if kind.startswith("cidr") else fields[kind]
    return _Permission(egress, protocol, ports, kind, peer)


def _requested(call: Context) -> list[_Rule]:
    egress = call.request.action.endswith("Egress")
    return [
        _Rule(_permission(egress, item | {kind: peer[field]}), peer.get("Description", ""))
        for item in structures(call.params, "IpPermissions")
        for kind, (name, field, _) in _PEERS.items()
        for peer in structures(item, name)
    ]


def _describe(call: Context, group: str, id: str, rule: _Rule) -> Document:
    allows = rule.permission
    referenced = {"referencedGroupInfo": {"groupId": allows.peer, "userId": call.account}}
    return {
        "securityGroupRuleId": id,
        "securityGroupRuleArn": call.arn(f"security-group-rule/{id}"),
        "groupId": group,
        "groupOwnerId": call.account,
        "isEgress": allows.egress,
        "ipProtocol": allows.protocol,
        "fromPort": allows.ports[0],
        "toPort": allows.ports[1],
        **(referenced if allows.kind == "group" else {allows.kind: allows.peer}),
        **({"description": rule.description} if rule.description else {}),
        "tagSet": tag_set(call, id),
    }

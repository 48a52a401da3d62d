"""IAM's roles and policies: rewritten documents, new roles that take a while, AWS's own policies."""

import json
import time
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from moto.iam.aws_managed_policies import aws_managed_policies_data
from moto.iam.models import AWSManagedPolicy, iam_backends

from .. import emulator
from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from . import iam_documents
from .base import Context, Service, handles


@dataclass
class _Delay:
    seconds: float
    # Counted from the first use, so that a slow machine cannot use the time up.
    until: float | None = None

    def is_over(self) -> bool:
        self.until = self.until or time.monotonic() + self.seconds
        return time.monotonic() >= self.until


def is_usable(role: Any, use: str) -> bool:
    """Whether a role of moto's has spread to where it is used: "policies", "principal" or "sts"."""
    delays: dict[str, _Delay] = vars(role).setdefault("delays", {})
    return delays.setdefault(use, _Delay(vars(role).get("new_for", 0))).is_over()


def find_role(account: str, partition: str, name: str) -> Any:
    roles = iam_backends[account][partition].roles.values()
    return next((role for role in roles if role.name == name), None)


def no_such_role(name: str) -> AwsError:
    return AwsError("NoSuchEntity", f"The role with name {name} cannot be found.", 404)


class Iam(Service):
    name = "iam"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # How long a new role is refused for each use. A test's own roles work at once.
        self.new_role_seconds = 0.0

    @handles("CreateRole")
    def create_role(self, call: Context) -> Reply:
        reply = self.write(call)
        if reply.status < 400 and not call.caller.is_inspector:
            role = find_role(call.account, call.partition, call.params["RoleName"])
            role.new_for = self.new_role_seconds
        return reply

    @handles("AttachRolePolicy", "PutRolePolicy")
    def add_to_role(self, call: Context) -> Reply:
        role = find_role(call.account, call.partition, call.params["RoleName"])
        if role is None or not is_usable(role, "policies"):
            raise no_such_role(call.params["RoleName"])
        return self.write(call)

    @handles(
        "CreatePolicy",
        "CreatePolicyVersion",
        "PutRolePermissionsBoundary",
        "TagPolicy",
        "TagRole",
        "UntagPolicy",
        "UntagRole",
        "UpdateAssumeRolePolicy",
    )
    def write(self, call: Context) -> Reply:
        _load_aws_policy(call, call.params.get("PolicyArn", ""))
        # A test's own client stands in for the AWS services that set reserved tags.
        if call.caller.is_inspector:
            return call.forward_raw()
        keys = [key for name, key in call.params.items() if name.endswith(".Key")]
        if any(key.startswith("aws:") for key in keys + call.members("TagKeys.member")):
            raise AwsError("InvalidInput", "Tag keys that start with aws: are reserved.")
        for name in {"AssumeRolePolicyDocument", "PolicyDocument"} & call.params.keys():
            document = iam_documents.parse(call.params[name])
            _require_principals(call, document)
            call.params[name] = iam_documents.rewrite(document, call.partition)
        form = {"Action": call.request.action, "Version": "2010-05-08", **call.params}
        return emulator.call(call.request, call.account, urlencode(form).encode())

    @handles("UpdateRole")
    def update_role(self, call: Context) -> Document:
        """Keeps what is left out, which moto resets."""
        role = find_role(call.account, call.partition, call.params["RoleName"])
        if role is None:
            raise no_such_role(call.params["RoleName"])
        role.description = call.params.get("Description", role.description)
        role.max_session_duration = call.params.get("MaxSessionDuration", role.max_session_duration)
        return {}

    @handles("GetPolicyVersion")
    def get_policy_version(self, call: Context) -> Document:
        """URL-encoded, as moto gives only the other documents."""
        arn, wanted = call.params["PolicyArn"], call.params["VersionId"]
        policy = iam_backends[call.account][call.partition].managed_policies.get(arn)
        for version in policy.versions if policy else []:
            if version.version_id == wanted:
                found = {"VersionId": wanted, "IsDefaultVersion": version.is_default}
                text = quote(version.document or "", safe="")
                return {"PolicyVersion": found | {"Document": text}}
        raise AwsError("NoSuchEntity", f"Policy {arn} version {wanted} does not exist.", 404)


def _require_principals(call: Context, document: Document) -> None:
    for arn in iam_documents.role_principals(document):
        role = find_role(arn.split(":")[4], call.partition, arn.rpartition("/")[2])
        if role is None or not is_usable(role, "principal"):
            raise AwsError("MalformedPolicyDocument", f'Invalid principal in policy: "AWS":"{arn}"')


@cache
def _aws_policies() -> dict[str, Document]:
    policies: dict[str, Document] = json.loads(aws_managed_policies_data)
    return policies


def _load_aws_policy(call: Context, arn: str) -> None:
    """Loads one of AWS's own policies when it is named. moto would load all into every account."""
    known = iam_backends[call.account][call.partition].managed_policies
    name = arn.rpartition("/")[2]
    if ":iam::aws:policy/" in arn and name in _aws_policies():
        policy = AWSManagedPolicy.from_data(name, call.account, call.region, _aws_policies()[name])
        known.setdefault(policy.arn, policy)

"""STS, in place of moto's, which lets anyone assume any role, existing or not."""

import json
import re
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any

from moto.iam.models import iam_backends

from ..accounts import Accounts, Keys
from ..wire import AwsError, Document
from .base import Context, Service, handles
from .iam import is_usable

_ROLE_ARN = re.compile(r"arn:([\w-]+):iam::(\d{12}):role/.+")
_CHAINED_LIMIT = 3600


class Sts(Service):
    name = "sts"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # Overrides the duration asked for, so that a test sees credentials expire in seconds.
        self.lifetime: float | None = None
        self.web_identity_tokens: set[str] = set()

    @handles("GetCallerIdentity")
    def get_caller_identity(self, call: Context) -> Document:
        caller = call.caller
        return {"Account": caller.account, "Arn": caller.arn(call.partition), "UserId": _id(caller)}

    @handles("AssumeRole")
    def assume_role(self, call: Context) -> Document:
        caller = call.caller
        names = {"*", caller.account, f"arn:{call.partition}:iam::{caller.account}:root"}
        names.add(caller.role_arn or caller.arn(call.partition))
        actions = ["sts:AssumeRole"]
        actions += ["sts:TagSession"] if "Tags.member.1.Key" in call.params else []
        actions += ["sts:SetSourceIdentity"] if "SourceIdentity" in call.params else []
        role = self._role(call)
        for action in actions:
            principals = _trusted(role, action, call.params.get("ExternalId"), "AWS")
            if names.isdisjoint(principals):
                raise _denied(call, action)
        if not self.accounts[role.account_id].has_region(call.region):
            raise AwsError("RegionDisabledException", "STS is not activated in this region.", 403)
        if caller.role and _duration(call) > _CHAINED_LIMIT:
            raise AwsError(
                "ValidationError",
                "The requested DurationSeconds exceeds the 1 hour session limit for roles "
                "assumed by role chaining.",
            )
        return self._issue(call, role)

    @handles("AssumeRoleWithWebIdentity")
    def assume_role_with_web_identity(self, call: Context) -> Document:
        if call.params.get("WebIdentityToken") not in self.web_identity_tokens:
            raise AwsError("InvalidIdentityToken", "The web identity token is not valid.")
        role = self._role(call)
        if not _trusted(role, "sts:AssumeRoleWithWebIdentity", None, "Federated"):
            raise _denied(call, "sts:AssumeRoleWithWebIdentity")
        return self._issue(call, role)

    def _role(self, call: Context) -> Any:
        """The role asked for. AWS does not say why one is out of reach."""
        arn = _ROLE_ARN.fullmatch(call.params.get("RoleArn", ""))
        if arn is None:
            raise AwsError("ValidationError", "The value at 'roleArn' is invalid.")
        if not re.fullmatch(r"[\w+=,.@-]{2,64}", call.params.get("RoleSessionName", ""), re.ASCII):
            raise AwsError("ValidationError", "The value at 'roleSessionName' is invalid.")
        if not 900 <= _duration(call) <= 43200:
            raise AwsError("ValidationError", "The value at 'durationSeconds' is out of range.")
        account = self.accounts[arn[2]]
        too_new = account.new_code == "AccessDenied" and account.refuses_as_new()
        if arn[1] == call.partition and not account.closed and not too_new:
            for role in iam_backends[arn[2]][arn[1]].roles.values():
                if role.arn == arn[0] and is_usable(role, "sts"):
                    return role
        raise _denied(call, f"sts:{call.request.action}")

    def _issue(self, call: Context, role: Any) -> Document:
        if _duration(call) > int(role.max_session_duration or 3600):
            raise AwsError(
                "ValidationError",
                "The requested DurationSeconds exceeds the MaxSessionDuration set for this role.",
            )
        lifetime = self.lifetime or _duration(call)
        keys = self.accounts.add_temporary(role.arn, call.params["RoleSessionName"], lifetime)
        return {
            "Credentials": credentials_document(keys),
            "AssumedRoleUser": {"Arn": keys.arn(call.partition), "AssumedRoleId": _id(keys)},
        }


def credentials_document(keys: Keys) -> Document:
    expiry = datetime.fromtimestamp(keys.expires or 0, UTC)
    return {
        "AccessKeyId": keys.access_key,
        "SecretAccessKey": keys.secret_key,
        "SessionToken": keys.token,
        "Expiration": expiry.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }


def _trusted(role: Any, action: str, external_id: str | None, kind: str) -> set[str]:
    """The principals that the trust policy allows. Of its conditions only the external id counts."""
    principals: set[str] = set()
    for statement in _listed(json.loads(role.assume_role_policy_document).get("Statement")):
        required = statement.get("Condition", {}).get("StringEquals", {}).get("sts:ExternalId")
        if (
            statement.get("Effect") == "Allow"
            and any(fnmatchcase(action, allowed) for allowed in _listed(statement.get("Action")))
            and (required is None or external_id in _listed(required))
        ):
            principal = statement.get("Principal", {})
            principals.update(["*"] if principal == "*" else _listed(principal.get(kind)))
    return principals


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _duration(call: Context) -> int:
    return int(call.params.get("DurationSeconds", 3600))


def _id(keys: Keys) -> str:
    return f"AROA{keys.account}:{keys.session_name}" if keys.role else f"AIDA{keys.account}"


def _denied(call: Context, action: str) -> AwsError:
    who = f"User: {call.caller.arn(call.partition)} is not" if call.account else "Not"
    message = f"{who} authorized to perform: {action} on resource: {call.params['RoleArn']}"
    return AwsError("AccessDenied", message, 403)

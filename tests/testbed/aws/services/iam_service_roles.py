"""IAM's service-linked roles get AWS's names, exist once, and are deleted in the background."""

import secrets

from moto.iam.models import SERVICE_NAME_CONVERSION, iam_backends

from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from .base import Context, Service, handles
from .iam import find_role, no_such_role

# Without this moto says AWSServiceRoleForconfig.
SERVICE_NAME_CONVERSION["config"] = "Config"


class IamServiceRoles(Service):
    name = "iam"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # The ARNs of what still uses a role, by the role's name. Deleting such a role fails.
        self.users: dict[str, list[str]] = {}
        # By id: the role's name, and the answers that come before the outcome.
        self._tasks: dict[str, tuple[str, list[str]]] = {}

    @handles("CreateServiceLinkedRole")
    def create(self, call: Context) -> Reply:
        reply = call.forward_raw()
        if reply.error_code == "EntityAlreadyExists":
            raise AwsError(
                "InvalidInput",
                f"Service role name for {call.params['AWSServiceName']} has been taken in this "
                "account, please try a different suffix.",
            )
        return reply

    @handles("DeleteServiceLinkedRole")
    def delete(self, call: Context) -> Document | Reply:
        name = call.params["RoleName"]
        if call.caller.is_inspector:
            return call.forward_raw()
        if find_role(call.account, call.partition, name) is None:
            raise no_such_role(name)
        task = f"task/aws-service-role/{name}/{secrets.token_hex(8)}"
        self._tasks[task] = name, ["IN_PROGRESS"]
        return {"DeletionTaskId": task}

    @handles("GetServiceLinkedRoleDeletionStatus")
    def deletion_status(self, call: Context) -> Document:
        name, pending = self._tasks[call.params["DeletionTaskId"]]
        if pending:
            return {"Status": pending.pop()}
        if users := self.users.get(name):
            usage = [{"Region": call.region, "Resources": users}]
            reason = {"Reason": "The role is in use.", "RoleUsageList": usage}
            return {"Status": "FAILED", "Reason": reason}
        if find_role(call.account, call.partition, name):
            iam_backends[call.account][call.partition].delete_role(name)
        return {"Status": "SUCCEEDED"}

"""Policies: types that must be switched on first, and attachments that are there once or not at all."""

from typing import Any

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Service, handles
from .organizations import Organizations, everything, managed_by, violation

_SCP = "SERVICE_CONTROL_POLICY"


class OrganizationsPolicies(Service):
    name = "organizations"

    def __init__(self, accounts: Accounts, organizations: Organizations) -> None:
        super().__init__(accounts)
        self._organizations = organizations

    @handles("AttachPolicy")
    def attach(self, call: Context) -> Document:
        policy, target = _policy(call), _target(call)
        if all(enabled["Type"] != policy.type for enabled in managed_by(call).ou[0].policy_types):
            raise AwsError("PolicyTypeNotEnabledException", "The type is not enabled in the root.")
        if policy in target.attached_policies:
            raise AwsError("DuplicatePolicyAttachmentException", "It is attached already.")
        return call.forward()

    @handles("DetachPolicy")
    def detach(self, call: Context) -> Document:
        policy, target = _policy(call), _target(call)
        if policy not in target.attached_policies:
            raise AwsError("PolicyNotAttachedException", "It is not attached to the target.")
        if [attached for attached in target.attached_policies if attached.type == _SCP] == [policy]:
            raise violation("You cannot remove the last policy attached to the target.")
        return call.forward()

    @handles("ListPoliciesForTarget")
    def list_for_target(self, call: Context) -> Document:
        _target(call)
        return self._organizations.page(call, "Policies", everything(call, "Policies"))


def _policy(call: Context) -> Any:
    for policy in managed_by(call).policies:
        if policy.id == call.params["PolicyId"]:
            return policy
    raise AwsError("PolicyNotFoundException", "There is no such policy.")


def _target(call: Context) -> Any:
    backend = managed_by(call)
    for target in backend.ou + backend.accounts:
        if target.id == call.params["TargetId"]:
            return target
    raise AwsError("TargetNotFoundException", "There is no such root, OU or account.")

"""Member accounts: creation that takes time and fails inside its status, closing, and delegation."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Service, handles
from .organizations import Organizations, managed_by, violation

_MOST_IN_PROGRESS = 5


@dataclass
class _Request:
    backend: Any
    params: Document
    status: Document
    paired: bool


class OrganizationsAccounts(Service):
    name = "organizations"

    def __init__(self, accounts: Accounts, organizations: Organizations) -> None:
        super().__init__(accounts)
        self._organizations = organizations
        # Keeps requests in progress until `finish()`. Otherwise one ends when it is asked about.
        self.hold = False
        # Seconds for which a new account is refused, as by `FakeAws.deny_as_new`.
        self.deny_new_for = 0.0
        # In lower case. An address stays taken when its account leaves or closes.
        self.taken_emails: set[str] = set()
        self._requests: list[_Request] = []
        # Account and service, to the time of delegation.
        self._delegations: dict[tuple[str, str], float] = {}

    def finish(self, name: str | None = None) -> None:
        """Ends the requests in progress, or those for one account name."""
        for request in self._in_progress():
            if name in (None, request.params["AccountName"]):
                self._end(request, self.deny_new_for)

    def forget_requests(self) -> None:
        """As AWS does after 90 days."""
        self._requests.clear()

    @handles("CreateAccount", "CreateGovCloudAccount")
    def create(self, call: Context) -> Document:
        backend = managed_by(call)
        if sum(r.backend is backend for r in self._in_progress()) >= _MOST_IN_PROGRESS:
            raise violation("Too many accounts are being created at once.")
        status = {
            "Id": f"car-{secrets.token_hex(16)}",
            "AccountName": call.params["AccountName"],
            "State": "IN_PROGRESS",
        }
        request = _Request(backend, call.params, status, "GovCloud" in call.request.action)
        self._requests.append(request)
        if call.caller.is_inspector:
            self._end(request, 0)
        return {"CreateAccountStatus": status}

    @handles("DescribeCreateAccountStatus")
    def describe_request(self, call: Context) -> Document:
        for status in self._statuses(call):
            if status["Id"] == call.params["CreateAccountRequestId"]:
                return {"CreateAccountStatus": status}
        raise AwsError("CreateAccountStatusNotFoundException", "There is no such request.")

    @handles("ListCreateAccountStatus")
    def list_requests(self, call: Context) -> Document:
        states = call.params.get("States")
        found = [s for s in self._statuses(call) if not states or s["State"] in states]
        return self._organizations.page(call, "CreateAccountStatuses", found)

    @handles("DescribeAccount")
    def describe(self, call: Context) -> Document:
        return {"Account": self._organizations.with_state(_member(call).describe())}

    @handles("MoveAccount")
    def move(self, call: Context) -> Document:
        if all(unit.id != call.params["DestinationParentId"] for unit in managed_by(call).ou):
            raise AwsError("DestinationParentNotFoundException", "There is no such root or OU.")
        if _member(call).parent_id != call.params["SourceParentId"]:
            raise AwsError("AccountNotFoundException", "The account is not in the source.")
        return call.forward()

    @handles("CloseAccount")
    def close(self, call: Context) -> Document:
        reply = call.forward()
        self.accounts[call.params["AccountId"]].closed = True
        return reply

    @handles("RemoveAccountFromOrganization")
    def remove(self, call: Context) -> Document:
        member = _member(call)
        if self.accounts[member.id].closed or any(a == member.id for a, _ in self._delegations):
            raise violation("A closed account or a delegated administrator cannot be removed.")
        return call.forward()

    @handles("RegisterDelegatedAdministrator")
    def register(self, call: Context) -> Document:
        """moto knows few services, and not Config."""
        account, service = _member(call).id, call.params["ServicePrincipal"]
        if account == call.account:
            raise violation("You cannot register the management account.")
        if all(s["ServicePrincipal"] != service for s in managed_by(call).services):
            raise violation("You must enable service access before you delegate an administrator.")
        if (account, service) in self._delegations:
            raise AwsError("AccountAlreadyRegisteredException", "It is registered already.")
        self._delegations[account, service] = time.time()
        return {}

    @handles("DeregisterDelegatedAdministrator")
    def deregister(self, call: Context) -> Document:
        if not self._delegations.pop((_member(call).id, call.params["ServicePrincipal"]), None):
            raise AwsError("AccountNotRegisteredException", "It is no delegated administrator.")
        return {}

    @handles("ListDelegatedAdministrators")
    def list_administrators(self, call: Context) -> Document:
        return self._organizations.page(call, "DelegatedAdministrators", self._delegates(call))

    @handles("DisableAWSServiceAccess")
    def disable_access(self, call: Context) -> Document:
        if self._delegates(call):
            raise violation("The service has a delegated administrator.")
        return call.forward()

    def _delegates(self, call: Context) -> list[Document]:
        members = {member.id: member for member in managed_by(call).accounts}
        found = {
            account: self._organizations.with_state(members[account].describe())
            | {"DelegationEnabledDate": since}
            for (account, service), since in self._delegations.items()
            if account in members and call.params.get("ServicePrincipal") in (None, service)
        }
        return list(found.values())

    def _in_progress(self) -> list[_Request]:
        return [r for r in self._requests if r.status["State"] == "IN_PROGRESS"]

    def _statuses(self, call: Context) -> list[Document]:
        if not self.hold:
            self.finish()
        backend = managed_by(call)
        return [request.status for request in self._requests if request.backend is backend]

    def _end(self, request: _Request, denied_for: float) -> None:
        email = request.params["Email"].lower()
        if email in self.taken_emails:
            request.status |= {"State": "FAILED", "FailureReason": "EMAIL_ALREADY_EXISTS"}
            return
        self.taken_emails.add(email)
        made = request.backend.create_account(**request.params)["CreateAccountStatus"]["AccountId"]
        self.accounts[made].new_for = denied_for
        request.status |= {"State": "SUCCEEDED", "AccountId": made}
        if request.paired:
            request.status["GovCloudAccountId"] = made[::-1]


def _member(call: Context) -> Any:
    for account in managed_by(call).accounts:
        if account.id == call.params["AccountId"]:
            return account
    raise AwsError("AccountNotFoundException", "There is no such account in the organization.")

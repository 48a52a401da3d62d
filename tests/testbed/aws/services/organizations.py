"""Organizations: small and sometimes empty pages, `State` on accounts, and closing that bites."""

from moto.organizations.models import organizations_backends

from ..accounts import Accounts
from ..wire import AwsError, Document, access_denied
from .base import Context, Service, handles

_PAGE_SIZE = 20
_LISTS = {
    "ListAccounts": "Accounts",
    "ListAccountsForParent": "Accounts",
    "ListChildren": "Children",
    "ListOrganizationalUnitsForParent": "OrganizationalUnits",
    "ListRoots": "Roots",
}


class Organizations(Service):
    name = "organizations"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # Starts every list with an empty page that has a next token, as AWS may.
        self.empty_pages = True

    @handles(*_LISTS)
    def list_in_pages(self, call: Context) -> Document:
        field = _LISTS[call.request.action]
        size = call.params.pop("MaxResults", _PAGE_SIZE)
        if not 1 <= size <= _PAGE_SIZE:
            raise AwsError("InvalidInputException", "MaxResults must be between 1 and 20.")
        token = call.params.pop("NextToken", None)
        items = _everything(call, field)
        if token is None and self.empty_pages and not call.caller.is_inspector:
            return {field: [], "NextToken": "0"}
        if field == "Accounts":
            items = [self._with_state(account) for account in items]
        call.params["NextToken"] = token
        return call.page(field, items, size)

    @handles("DescribeAccount")
    def describe_account(self, call: Context) -> Document:
        return {"Account": self._with_state(call.forward()["Account"])}

    @handles("CloseAccount")
    def close_account(self, call: Context) -> Document:
        reply = call.forward()
        self.accounts[call.params["AccountId"]].closed = True
        return reply

    def _with_state(self, account: Document) -> Document:
        # Status is being retired, so nothing may depend on it.
        account.pop("Status", None)
        return account | {"State": "CLOSED" if self.accounts[account["Id"]].closed else "ACTIVE"}


def _everything(call: Context, field: str) -> list[Document]:
    if call.account in organizations_backends.master_accounts:
        raise access_denied(call.request, "You don't have permissions to access this resource.")
    if organizations_backends[call.account][call.partition].org is None:
        raise AwsError(
            "AWSOrganizationsNotInUseException", "Your account is not a member of an organization."
        )
    items: list[Document] = []
    while True:
        page = call.forward()
        items += page[field]
        if not page.get("NextToken"):
            return items
        call.params["NextToken"] = page["NextToken"]

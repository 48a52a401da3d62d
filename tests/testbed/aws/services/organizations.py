"""Organizations: small and sometimes empty pages, `State` on accounts, and the rules of units."""

from typing import Any

from moto.organizations.models import organizations_backends

from ..accounts import Accounts
from ..wire import AwsError, Document, access_denied
from .base import Context, Service, handles

_PAGE_SIZE = 20
_LISTS = {
    "ListAccounts": "Accounts",
    "ListAccountsForParent": "Accounts",
    "ListAWSServiceAccessForOrganization": "EnabledServicePrincipals",
    "ListChildren": "Children",
    "ListOrganizationalUnitsForParent": "OrganizationalUnits",
    "ListParents": "Parents",
    "ListPolicies": "Policies",
    "ListRoots": "Roots",
    "ListTagsForResource": "Tags",
}


class Organizations(Service):
    name = "organizations"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # Starts every list with an empty page that has a next token, as AWS may.
        self.empty_pages = True

    def page(self, call: Context, field: str, items: list[Document]) -> Document:
        size = call.request.params.get("MaxResults", _PAGE_SIZE)
        if not 1 <= size <= _PAGE_SIZE:
            raise AwsError("InvalidInputException", "MaxResults must be between 1 and 20.")
        token = call.params["NextToken"] = call.request.params.get("NextToken")
        if token is None and self.empty_pages and not call.caller.is_inspector:
            return {field: [], "NextToken": "0"}
        return call.page(field, items, size)

    def with_state(self, account: Document) -> Document:
        # Status is being retired, so nothing may depend on it.
        account.pop("Status", None)
        return account | {"State": "CLOSED" if self.accounts[account["Id"]].closed else "ACTIVE"}

    @handles(*_LISTS)
    def list_in_pages(self, call: Context) -> Document:
        field = _LISTS[call.request.action]
        items = everything(call, field)
        if field == "Accounts":
            items = [self.with_state(account) for account in items]
        return self.page(call, field, items)

    @handles("CreateOrganizationalUnit")
    def create_unit(self, call: Context) -> Document:
        backend = managed_by(call)
        if all(unit.id != call.params["ParentId"] for unit in backend.ou):
            raise AwsError("ParentNotFoundException", "There is no such root or OU.")
        _require_free_name(backend, call.params["ParentId"], call.params["Name"])
        return call.forward()

    @handles("UpdateOrganizationalUnit")
    def rename_unit(self, call: Context) -> Document:
        """moto wants a name to be unique in the whole tree, and AWS only among siblings."""
        unit = _unit(call)
        if unit.name != call.params["Name"]:
            _require_free_name(managed_by(call), unit.parent_id, call.params["Name"])
        unit.name = call.params["Name"]
        return dict(unit.describe())

    @handles("DeleteOrganizationalUnit")
    def delete_unit(self, call: Context) -> Document:
        backend, unit = managed_by(call), _unit(call)
        if any(child.parent_id == unit.id for child in backend.ou + backend.accounts):
            raise AwsError("OrganizationalUnitNotEmptyException", "The OU is not empty.")
        for policy in unit.attached_policies:
            policy.attachments.remove(unit)
        return call.forward()


def managed_by(call: Context) -> Any:
    """moto's state for the caller's organisation. Only its management account is let in."""
    if call.account in organizations_backends.master_accounts:
        raise access_denied(call.request, "You don't have permissions to access this resource.")
    backend = organizations_backends[call.account][call.partition]
    if backend.org is None:
        raise AwsError(
            "AWSOrganizationsNotInUseException", "Your account is not a member of an organization."
        )
    return backend


def violation(message: str) -> AwsError:
    return AwsError("ConstraintViolationException", message)


def everything(call: Context, field: str) -> list[Document]:
    """All of moto's pages."""
    managed_by(call)
    call.params.pop("MaxResults", None)
    call.params.pop("NextToken", None)
    items: list[Document] = []
    while True:
        page = call.forward()
        items += page[field]
        if not page.get("NextToken"):
            return items
        call.params["NextToken"] = page["NextToken"]


def _unit(call: Context) -> Any:
    for unit in managed_by(call).ou:
        if unit.id == call.params["OrganizationalUnitId"]:
            return unit
    raise AwsError("OrganizationalUnitNotFoundException", "There is no such OU.")


def _require_free_name(backend: Any, parent: str, name: str) -> None:
    if any((unit.parent_id, unit.name) == (parent, name) for unit in backend.ou):
        raise AwsError("DuplicateOrganizationalUnitException", "An OU of that name exists.")

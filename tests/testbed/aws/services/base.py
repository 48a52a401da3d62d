"""What a service's rules are made of."""

import copy
from collections.abc import Callable
from typing import ClassVar, TypeVar

from .. import emulator, regions
from ..accounts import Accounts, Keys
from ..wire import AwsError, Document, Reply, Request

# An account and a region.
Place = tuple[str, str]

Rule = Callable[["Context"], Document | Reply]
_Method = TypeVar("_Method", bound=Callable[..., Document | Reply])


class Context:
    """One admitted call."""

    def __init__(self, request: Request, caller: Keys) -> None:
        self.request, self.caller = request, caller
        # A copy, so that a rule may edit it without changing the record of calls.
        self.params = copy.deepcopy(request.params)
        self.account, self.region = caller.account, request.region
        self.place: Place = (self.account, self.region)
        self.partition = regions.partition_of(self.region)

    def forward(self) -> Document:
        """Passes a JSON-protocol call to moto, with `params` as they now are."""
        return emulator.call_json(self.request, self.account, self.params)

    def forward_raw(self) -> Reply:
        """Passes a call of any protocol to moto unchanged."""
        return emulator.call(self.request, self.account)

    def arn(self, resource: str) -> str:
        return (
            f"arn:{self.partition}:{self.request.service}:{self.region}:{self.account}:{resource}"
        )

    def members(self, prefix: str) -> list[str]:
        """The values of a query-protocol list, such as `Filter.1.Value`."""
        return [value for key, value in self.params.items() if key.rpartition(".")[0] == prefix]

    def page(self, field: str, items: list[Document], size: int) -> Document:
        """The page of `items` that the call's NextToken asks for."""
        token = self.params.get("NextToken") or "0"
        if not token.isdigit():
            raise AwsError("InvalidNextTokenException", "The next token is invalid.")
        end = int(token) + size
        more = {"NextToken": str(end)} if end < len(items) else {}
        return {field: items[int(token) : end], **more}


def handles(*actions: str) -> Callable[[_Method], _Method]:
    """Marks a method as the rule for these actions. Actions without a rule go straight to moto."""

    def mark(method: _Method) -> _Method:
        vars(method)["actions"] = actions
        return method

    return mark


class Service:
    """Rules for one service, and their state. They run under the lock, and are rebuilt on reset."""

    name: ClassVar[str]  # The signing name.

    def __init__(self, accounts: Accounts) -> None:
        self.accounts = accounts

    def rules(self) -> dict[str, Rule]:
        return {
            action: getattr(self, name)
            for name, member in vars(type(self)).items()
            for action in getattr(member, "actions", ())
        }

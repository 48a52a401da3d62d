"""The record of calls, from which tests judge what the provider did."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

_READ_PREFIXES = ("Describe", "Get", "List", "Head", "BatchGet", "Select", "Query", "Scan")

# One value, or any of several.
OneOf = str | Collection[str] | None


@dataclass
class Call:
    """One attempt at one operation. It is recorded on arrival, so a hanging call shows too."""

    service: str  # The signing name, such as "config".
    action: str
    account: str | None  # The caller's, also for AssumeRole; None for an unknown or absent key.
    region: str
    access_key: str | None
    role: str | None  # The name of the role whose credentials signed the call.
    params: dict[str, Any]  # The JSON body, or the flat form fields of a query call.
    request_id: str
    start: float  # On the clock of time.monotonic().
    end: float | None = None
    status: int | None = None  # None while in flight, and if no reply was sent.
    error: str | None = None

    @property
    def is_write(self) -> bool:
        return self.service not in ("sts", "sso") and not self.action.startswith(_READ_PREFIXES)

    @property
    def ok(self) -> bool:
        return self.status is not None and self.status < 300

    def matches(self, **wanted: OneOf) -> bool:
        return all(
            getattr(self, name) in ([value] if isinstance(value, str) else value)
            for name, value in wanted.items()
            if value is not None
        )

    def __repr__(self) -> str:
        outcome = self.error or self.status
        return f"<{self.service}:{self.action} {self.account} {self.region} {outcome}>"


class Calls(list[Call]):
    """Calls in order of arrival."""

    def where(
        self,
        *,
        service: OneOf = None,
        action: OneOf = None,
        account: OneOf = None,
        region: OneOf = None,
        role: OneOf = None,
        writes: bool | None = None,
        ok: bool | None = None,
        when: Callable[[Call], bool] | None = None,
    ) -> "Calls":
        return Calls(
            call
            for call in self.copy()
            if call.matches(
                service=service, action=action, account=account, region=region, role=role
            )
            and writes in (None, call.is_write)
            and ok in (None, call.ok)
            and (when is None or when(call))
        )

    @property
    def actions(self) -> list[str]:
        return [call.action for call in self]

    @property
    def regions(self) -> set[str]:
        return {call.region for call in self}

    @property
    def assumed_roles(self) -> list[str]:
        """The role ARN of each AssumeRole attempt."""
        return [call.params["RoleArn"] for call in self.where(action="AssumeRole")]

    @property
    def peak_concurrency(self) -> int:
        """The most calls that were in flight at one moment."""
        edges = [(call.start, 1) for call in self]
        edges += [(call.end, -1) for call in self if call.end is not None]
        peak = active = 0
        for _, step in sorted(edges):
            active += step
            peak = max(peak, active)
        return peak

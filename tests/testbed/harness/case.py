"""The table entry that describes one resource type to the harness."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..aws import FakeAws

# Stands for the case's own member account, anywhere in a string of inputs or expectations.
ACCOUNT = "<account>"
# Neither is the provider's region.
REGION = "eu-west-2"
OTHER_REGION = "ap-south-1"

Document = dict[str, Any]


@dataclass(frozen=True)
class Place:
    """Where a case's object lives, and its id."""

    aws: FakeAws
    account: str
    region: str
    id: str

    def client(self, service: str) -> Any:
        return self.aws.client(service, self.account, self.region)


@dataclass(frozen=True)
class Ref:
    """An output of a prerequisite, for use in inputs and expectations."""

    need: str
    output: str = "id"


@dataclass(frozen=True)
class Need:
    """A prerequisite resource. It depends on those listed before it."""

    token: str
    inputs: Document


@dataclass(frozen=True)
class Change:
    """Top-level keys to set over the inputs and expectations so far. `None` removes an input."""

    inputs: Document
    expect: Document
    # Inputs of prerequisites that change in the same step.
    needs: Mapping[str, Document] = field(default_factory=dict)


@dataclass(frozen=True)
class NotApplicable:
    reason: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """Its steps run in the order of the fields, each on what the one before left."""

    token: str
    # Tells several cases of one type apart.
    variant: str = ""
    needs: Mapping[str, Need] = field(default_factory=dict)
    # Puts the case in an account outside any organisation, and sets that account up with boto3.
    # Returns further placeholders like ACCOUNT, each with its value.
    standalone: Callable[[FakeAws, str], Mapping[str, str]] | None = None
    # Describes the object with boto3, or returns None if it does not exist.
    read: Callable[[Place], Document | None]

    # The harness adds `session` and `region`.
    inputs: Document
    # Part of what `read` returns. Lists match in any order; `None` matches absent, empty or false.
    expect: Document
    # The expected id, unless AWS chooses it.
    id: str | None = None
    # Outputs that AWS computes, each with the key of `read`'s result that must equal it.
    outputs: Mapping[str, str] = field(default_factory=dict)
    import_: NotApplicable | None = None
    update: Change | NotApplicable
    # Changes, with boto3, something that the expectations cover.
    drift: Callable[[Place], object] | NotApplicable
    remove: Change | NotApplicable
    replace: Change | NotApplicable
    # Deletes the object with boto3.
    disappear: Callable[[Place], object] | NotApplicable

    # Inputs that no case of this type sets, because other tests do.
    tested_elsewhere: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.token.replace(":", "."), self.variant]))

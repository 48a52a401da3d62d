"""One case as it is at the moment: its part of the program, and what AWS should hold."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import pulumi

from ..aws import Calls, FakeAws
from ..engine import Entry, Result, Stack, resource, session
from ..engine.program import Resource
from .case import ACCOUNT, REGION, Case, Change, Document, Place, Ref
from .matching import mismatches

# Otherwise a bucket with dots in its name becomes part of the endpoint's host name.
SETTINGS = {"s3UsePathStyle": True}


class Subject:
    def __init__(self, case: Case, aws: FakeAws, stack: Stack, account: str) -> None:
        self.case = case
        self.name = case.name
        self._aws = aws
        self._stack = stack
        self._placeholders: dict[str, str] = {}
        if case.standalone:
            account = aws.create_standalone_account()
            self._placeholders.update(case.standalone(aws, account))
        self._placeholders[ACCOUNT] = self._account = account
        self._inputs: Document = {"region": REGION, **case.inputs}
        self._expect = dict(case.expect)
        self._needs = {key: dict(need.inputs) for key, need in case.needs.items()}

    @classmethod
    def for_each(cls, cases: Sequence[Case], aws: FakeAws, stack: Stack) -> list[Self]:
        """Makes an organisation with an account for each case."""
        members = aws.create_organization(len(cases) + 1)[1:]
        stack.configure(**SETTINGS)
        return [cls(case, aws, stack, member) for case, member in zip(cases, members, strict=True)]

    def apply(self, change: Change) -> None:
        self._inputs |= change.inputs
        self._expect |= change.expect
        for key, inputs in change.needs.items():
            self._needs[key] |= inputs

    def declare(self) -> None:
        """Registers a Session, the prerequisites and the resource."""
        own_session = session(f"{self.name}/session", accountId=self._account)
        made: dict[str, Resource] = {}

        def register(token: str, name: str, inputs: Document) -> Resource:
            props = self._fill(inputs, lambda ref: made[ref.need][ref.output])
            opts = pulumi.ResourceOptions(depends_on=list(made.values()))
            return resource(token, name, opts, **{"session": own_session, **props})

        for key, need in self.case.needs.items():
            inputs = {"region": REGION, **self._needs[key]}
            made[key] = register(need.token, f"{self.name}/{key}", inputs)
        register(self.case.token, self.name, self._inputs)

    def declare_alone(self, opts: pulumi.ResourceOptions | None = None) -> None:
        """Registers only the resource, as a second stack that adopts it would."""
        props = self._fill(self._inputs, self._from_state)
        resource(self.case.token, self.name, opts, session=self._account, **props)

    @property
    def entry(self) -> Entry:
        return self._stack.state[self.name]

    @property
    def expected_id(self) -> str | None:
        expected: str | None = self._fill(self.case.id, self._from_state)
        return expected

    @property
    def place(self) -> Place:
        return Place(self._aws, self._account, self._inputs["region"], self.entry.id)

    @property
    def import_id(self) -> str:
        place = self.place
        return f"{place.id.replace('@', '%40')}@{place.region}@{place.account}"

    @property
    def calls(self) -> Calls:
        """What the provider did in this case's account during the current step."""
        return self._aws.calls.where(account=self._account)

    def departures(self) -> list[str]:
        """How AWS differs from the expectations."""
        found = self.case.read(self.place)
        if found is None:
            return ["the object does not exist"]
        return mismatches(self._fill(self._expect, self._from_state), found)

    def assert_as_expected(self) -> None:
        assert self.departures() == []
        found, outputs = self.case.read(self.place) or {}, self.entry.outputs
        for output, key in self.case.outputs.items():
            assert outputs.get(output) == found[key]
        is_global = self.entry.inputs["__target"].endswith(":")
        assert outputs.get("region") == (None if is_global else self._inputs["region"])
        assert outputs["session"].startswith(f"awsmux1:aws:{self._account}")

    def assert_change(self, result: Result, change: str | None) -> None:
        """Asserts that a run reached the resource without error, and what it did to it."""
        errors = [
            diagnostic.message
            for diagnostic in result.diagnostics
            if diagnostic.severity == "error" and diagnostic.name.split("/")[0] == self.name
        ]
        assert not errors, "\n".join(errors)
        assert result.ops(self.name), f"the run did not reach it\n{result.console}"
        assert result.changes.get(self.name) == change, f"diff: {result.diff(self.name)}"

    def _from_state(self, ref: Ref) -> Any:
        entry = self._stack.state[f"{self.name}/{ref.need}"]
        return entry.id if ref.output == "id" else entry.outputs[ref.output]

    def _fill(self, value: Any, resolve: Callable[[Ref], Any]) -> Any:
        match value:
            case Ref():
                return resolve(value)
            case str():
                for placeholder, text in self._placeholders.items():
                    value = value.replace(placeholder, text)
            case list():
                return [self._fill(item, resolve) for item in value]
            case dict():
                return {key: self._fill(item, resolve) for key, item in value.items()}
        return value

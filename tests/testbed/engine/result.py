"""What one run of the engine did, from its event log."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .state import STACK_TYPE, State, name_of

_COLOUR = re.compile(r"<\{%.*?%\}>|\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    # The resource's logical name; empty for a message about the whole run.
    name: str
    # Shown as progress only.
    ephemeral: bool


@dataclass
class Step:
    """One engine step. In a refresh, `op` is what was found: same, update or delete."""

    op: str
    urn: str
    type: str
    # Property path to add, delete or update, each perhaps with "-replace".
    diff: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    failed: bool = False

    @property
    def name(self) -> str:
        return name_of(self.urn)

    def learn(self, metadata: dict[str, Any]) -> None:
        self.op = metadata["op"]
        for path, change in (metadata.get("detailedDiff") or {}).items():
            self.diff[path] = change["diffKind"]
        new = metadata.get("new") or {}
        self.inputs = new.get("inputs") or {}
        self.outputs = new.get("outputs") or {}


def _steps(events: Iterable[dict[str, Any]]) -> list[Step]:
    steps: list[Step] = []
    started: dict[tuple[str, str], Step] = {}
    for event in events:
        if begun := event.get("resourcePreEvent"):
            metadata = begun["metadata"]
            step = Step(metadata["op"], metadata["urn"], metadata["type"])
            step.learn(metadata)
            steps.append(step)
            started[step.urn, step.op] = step
        elif ended := event.get("resOutputsEvent") or event.get("resOpFailedEvent"):
            metadata = ended["metadata"]
            urn = metadata["urn"]
            if match := started.pop((urn, metadata["op"]), started.pop((urn, "refresh"), None)):
                match.learn(metadata)
                match.failed = "resOpFailedEvent" in event
    return steps


class Result:
    """Resources are addressed by their logical names."""

    def __init__(
        self, returncode: int, console: str, events: list[dict[str, Any]], state_text: str
    ) -> None:
        self.returncode = returncode
        self.console = console
        self.events = events
        self._state_text = state_text
        self.steps = _steps(events)
        self.diagnostics = [
            Diagnostic(
                severity=raw["severity"],
                message=_COLOUR.sub("", raw["message"]).strip(),
                name=name_of(raw.get("urn", "")),
                ephemeral=raw.get("ephemeral", False),
            )
            for event in events
            if (raw := event.get("diagnosticEvent"))
        ]

    def __repr__(self) -> str:
        return f"<exit {self.returncode}, changes {self.changes}>"

    @property
    def ok(self) -> bool:
        return self.returncode == 0

    @cached_property
    def state(self) -> State:
        """The state as this run left it."""
        return State(self._state_text)

    @property
    def outputs(self) -> dict[str, Any]:
        return self.state.outputs

    def ops(self, name: str) -> list[str]:
        """A resource's steps in order, such as create-replacement, replace, delete-replaced."""
        return [step.op for step in self.steps if step.name == name]

    def step(self, name: str) -> Step:
        """A resource's last step, or for a replacement the step that made the new object."""
        steps = [step for step in self.steps if step.name == name]
        assert steps, f"no step for {name!r}\n{self.console}"
        return next((step for step in steps if step.op == "create-replacement"), steps[-1])

    def diff(self, name: str) -> dict[str, str]:
        """A resource's detailed diff: property path to kind."""
        return {k: v for step in self.steps if step.name == name for k, v in step.diff.items()}

    @cached_property
    def changes(self) -> dict[str, str]:
        """Name to create, update, replace, delete or import, for each resource that changed."""
        changes: dict[str, str] = {}
        for step in self.steps:
            if step.type == STACK_TYPE or step.op in ("same", "read", "refresh"):
                continue
            if step.name.startswith("default") and step.type.startswith("pulumi:providers:"):
                continue
            if changes.get(step.name) != "replace":
                changes[step.name] = "replace" if "replace" in step.op else step.op
        return changes

    def errors(self, name: str | None = None) -> str:
        """The error messages for one resource, or all of them, as one text."""
        return self._messages("error", name)

    def warnings(self, name: str | None = None) -> str:
        return self._messages("warning", name)

    @property
    def progress(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.ephemeral]

    @property
    def text(self) -> str:
        """All that a user could have seen."""
        return "\n".join([self.console, *(d.message for d in self.diagnostics)])

    def _messages(self, severity: str, name: str | None) -> str:
        return "\n".join(
            diagnostic.message
            for diagnostic in self.diagnostics
            if diagnostic.severity == severity and name in (None, diagnostic.name)
        )

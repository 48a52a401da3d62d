"""Takes many cases through the standard steps together, so that they share engine runs.

All cases are in one stack, each in an account of its own. A step is written for one case, as a
generator that yields each engine run that it needs and gets the result back. The journey makes
that run once, when every case has asked for it.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path

from pulumi import ResourceOptions

from ..aws import FakeAws
from ..engine import Result, Stack
from .case import Case, Change, NotApplicable
from .subject import SETTINGS, Subject

EngineRun = Callable[["Journey", list[Subject]], Result]
Script = Generator[EngineRun, Result, None]


class Journey:
    def __init__(self, aws: FakeAws, directory: Path, cases: Sequence[Case]) -> None:
        aws.reset()
        self._aws = aws
        self._stack = Stack(directory / "main", aws.env())
        self._importer = Stack(directory / "import", aws.env())
        self._adopter = Stack(directory / "adopt", aws.env())
        for stack in (self._importer, self._adopter):
            stack.configure(**SETTINGS)
        self._subjects = Subject.for_each(cases, aws, self._stack)
        self._failures: dict[tuple[Case, str], Exception] = {}
        for step in STEPS:
            self._take(step)

    def report(self, case: Case, step: str) -> None:
        """Raises what went wrong for a case in a step, if anything did."""
        if failure := self._failures.get((case, step)):
            raise failure

    @staticmethod
    def applies(case: Case, step: str) -> bool:
        field = STEPS[step][1]
        return not (field and isinstance(getattr(case, field), NotApplicable))

    def _take(self, step: str) -> None:
        self._aws.calls.clear()
        scripts = {s: STEPS[step][0](s) for s in self._subjects if self.applies(s.case, step)}
        result = None
        while True:
            requests = {}
            for subject, script in scripts.items():
                try:
                    with suppress(StopIteration):
                        requests[subject] = script.send(result) if result else next(script)
                except Exception as failure:
                    self._failures[subject.case, step] = failure
            if not requests:
                return
            [run] = set(requests.values())
            scripts = {subject: scripts[subject] for subject in requests}
            result = run(self, list(requests))

    # Engine runs. One case's failure must not hide how the others did, so none asserts success.

    def _program(self) -> None:
        for subject in self._subjects:
            subject.declare()

    def preview(self, _: list[Subject]) -> Result:
        return self._stack.preview(self._program, fail=None)

    def up(self, _: list[Subject]) -> Result:
        return self._stack.up(self._program, "--continue-on-error", fail=None)

    def refresh(self, _: list[Subject]) -> Result:
        return self._stack.refresh(fail=None)

    def destroy(self, _: list[Subject]) -> Result:
        return self._stack.destroy("--continue-on-error", fail=None)

    def import_by_command(self, subjects: list[Subject]) -> Result:
        resources = {s.name: (s.case.token, s.import_id) for s in subjects}
        return self._importer.import_all(resources, fail=None)

    def preview_imported(self, subjects: list[Subject]) -> Result:
        def program() -> None:
            for subject in subjects:
                subject.declare_alone()

        return self._importer.preview(program, fail=None)

    def import_by_option(self, subjects: list[Subject]) -> Result:
        def program() -> None:
            for subject in subjects:
                subject.declare_alone(ResourceOptions(import_=subject.import_id))

        return self._adopter.up(program, "--continue-on-error", fail=None)


def _create(subject: Subject) -> Script:
    subject.assert_change((yield Journey.preview), "create")
    assert subject.calls.where(writes=True) == []
    subject.assert_change((yield Journey.up), "create")
    subject.assert_as_expected()
    assert subject.expected_id in (None, subject.entry.id)


def _no_change(subject: Subject) -> Script:
    subject.assert_change((yield Journey.up), None)
    assert subject.calls == []
    yield from _stays_settled(subject)
    assert subject.calls.where(writes=True) == []


def _stays_settled(subject: Subject) -> Script:
    subject.assert_change((yield Journey.refresh), None)
    subject.assert_change((yield Journey.preview), None)


def _import_command(subject: Subject) -> Script:
    id_before = subject.entry.id
    result = yield Journey.import_by_command
    subject.assert_change(result, "import")
    assert result.state[subject.name].id == id_before
    subject.assert_change((yield Journey.preview_imported), None)
    assert subject.calls.where(writes=True) == []


def _import_option(subject: Subject) -> Script:
    id_before = subject.entry.id
    result = yield Journey.import_by_option
    subject.assert_change(result, "import")
    assert result.state[subject.name].id == id_before
    assert subject.calls.where(writes=True) == []


def _change_in_place(subject: Subject, change: Change | NotApplicable) -> Script:
    assert isinstance(change, Change)
    id_before = subject.entry.id
    subject.apply(change)
    assert subject.departures(), "the case expects nothing new of this change"
    result = yield Journey.up
    subject.assert_change(result, "update")
    changed = {path.split(".")[0].split("[")[0] for path in result.diff(subject.name)}
    assert changed - {"tagsAll"} == set(change.inputs)
    assert subject.entry.id == id_before
    subject.assert_as_expected()
    yield from _stays_settled(subject)


def _drift(subject: Subject) -> Script:
    assert callable(subject.case.drift)
    subject.case.drift(subject.place)
    assert subject.departures(), "the case's expectations do not cover its drift"
    subject.assert_change((yield Journey.refresh), "update")
    assert subject.calls.where(writes=True) == []
    subject.assert_change((yield Journey.up), "update")
    subject.assert_as_expected()


def _replace(subject: Subject) -> Script:
    assert isinstance(subject.case.replace, Change)
    old = subject.place
    subject.apply(subject.case.replace)
    subject.assert_change((yield Journey.up), "replace")
    subject.assert_as_expected()
    if subject.place != old:
        assert subject.case.read(old) is None
    yield from _stays_settled(subject)


def _disappears(subject: Subject) -> Script:
    assert callable(subject.case.disappear)
    subject.case.disappear(subject.place)
    assert subject.case.read(subject.place) is None
    result = yield Journey.refresh
    subject.assert_change(result, "delete")
    assert subject.name not in result.state
    subject.assert_change((yield Journey.up), "create")
    subject.assert_as_expected()


def _destroy(subject: Subject) -> Script:
    place = subject.place
    assert subject.case.read(place) is not None
    result = yield Journey.destroy
    subject.assert_change(result, "delete")
    assert subject.case.read(place) is None
    assert subject.name not in result.state


# Each step's script, and the field of a case that can declare it not applicable.
STEPS: dict[str, tuple[Callable[[Subject], Script], str | None]] = {
    "create": (_create, None),
    "no-change": (_no_change, None),
    "import-command": (_import_command, "import_"),
    "import-option": (_import_option, "import_"),
    "update": (lambda subject: _change_in_place(subject, subject.case.update), "update"),
    "drift": (_drift, "drift"),
    "remove-optional": (lambda subject: _change_in_place(subject, subject.case.remove), "remove"),
    "replace": (_replace, "replace"),
    "disappears": (_disappears, "disappear"),
    "destroy": (_destroy, None),
}

"""Fixtures for all tests: `aws`, an empty fake AWS, and `stack`, an empty stack that points at it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from testbed.aws import FakeAws
from testbed.engine import Project, Stack

pytest.register_assert_rewrite("testbed.campaign", "testbed.harness")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Says how many faults the campaign's passing seeds met."""
    tally: Counter[str] = Counter()
    for report in terminalreporter.stats.get("passed", []):
        tally.update(dict(report.user_properties).get("faults", {}))
    if tally:
        counts = ", ".join(f"{name}: {count}" for name, count in sorted(tally.items()))
        terminalreporter.write_line(f"Faults survived: {counts}")


@pytest.fixture(scope="session")
def aws_server() -> Iterator[FakeAws]:
    with FakeAws() as server:
        yield server


@pytest.fixture
def aws(aws_server: FakeAws) -> FakeAws:
    aws_server.reset()
    return aws_server


@pytest.fixture
def new_stack(aws: FakeAws, tmp_path: Path) -> Iterator[Callable[..., Stack]]:
    """Makes further stacks, each with its own backend. Takes `Stack`'s keyword arguments."""
    numbers = itertools.count(1)
    with ExitStack() as stacks:

        def make(**names: str) -> Stack:
            directory = tmp_path / f"stack-{next(numbers)}"
            return stacks.enter_context(Stack(directory, aws.env(), **names))

        yield make


@pytest.fixture
def stack(new_stack: Callable[..., Stack]) -> Stack:
    return new_stack()


@pytest.fixture
def stack_of(new_stack: Callable[..., Stack]) -> Callable[..., Stack]:
    """A stack for a program on disk: `stack_of(example("name", "go"), key="value").up()`."""

    def make(project: Project, /, **config: object) -> Stack:
        return new_stack(project=project.settings["name"]).load(project, **config)

    return make

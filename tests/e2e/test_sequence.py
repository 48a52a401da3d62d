"""Sequence, in each SDK, on resources of a provider that is not ours."""

import itertools
import threading
import time

import pytest

from testbed.engine import LANGUAGES, sample_program
from testbed.other_provider import OtherProvider

pytestmark = pytest.mark.parametrize("language", LANGUAGES)

# The program's tasks, by step. Each "b" is the child of a component.
STEPS = {0: ["0-a"]} | {index: [f"{index}-a", f"{index}-b"] for index in (1, 4, 5, 6, 7)}
PARALLEL = ("--parallel", "32")


@pytest.fixture
def other():
    with OtherProvider() as provider:
        yield provider


@pytest.fixture
def sequence_stack(stack_of, other, language):
    def make(**config):
        stack = stack_of(sample_program("sequence", language), **config)
        stack.env |= other.env
        return stack

    return make


def ordered_pairs(width):
    for first, second in itertools.combinations(STEPS, 2):
        if second - first >= width:
            yield from itertools.product(STEPS[first], STEPS[second])


def meeting_of(*names):
    """Work that ends only if these tasks run at the same time."""
    barrier = threading.Barrier(len(names), timeout=60)

    def work(name):
        if name in names:
            barrier.wait()
        # Gives a step that lacks an edge the chance to overtake a slower, earlier one.
        time.sleep(0.2 if name in ("1-b", "4-b") else 0.02)

    return work


@pytest.mark.parametrize(
    ("width", "together"), [(1, ["4-a", "4-b"]), (2, ["4-a", "4-b", "5-a", "5-b"])], ids=["1", "2"]
)
def test_steps_run_in_order_and_are_destroyed_in_reverse(sequence_stack, other, width, together):
    stack = sequence_stack(width=width)
    other.work = meeting_of(*together)
    stack.up(None, *PARALLEL)
    assert [pair for pair in ordered_pairs(width) if not other.ended_before(*pair)] == []
    assert other.ended_before("own-dependency", "0-a")
    assert "late-child" in other.begun

    # The state grows with the number of steps, not with its square.
    [last] = [r for r in stack.state.deployment["resources"] if r["urn"].endswith("::7-a")]
    waits_for = {urn.rpartition("::")[2] for urn in last["dependencies"]}
    assert waits_for == ({"6-a", "6-b"} if width == 1 else {"4-a", "4-b", "5-a", "5-b"})

    other.events.clear()
    other.work = meeting_of()
    stack.destroy(*PARALLEL)
    assert [pair for pair in ordered_pairs(width) if not other.ended_before(*pair[::-1])] == []


def test_a_failed_step_stops_all_behind_it_and_the_next_run_goes_on(sequence_stack, other):
    def fail_one(name):
        if name == "4-b":
            raise RuntimeError("out of order")

    stack = sequence_stack(width=2)
    other.work = fail_one
    result = stack.up(None, *PARALLEL, "--continue-on-error", fail=True)
    assert "out of order" in result.errors("4-b")
    # Step 5 shares the window with step 4. Step 7 would run too if steps went in two lanes.
    assert {name[0] for name in other.begun if name[0].isdigit()} == set("0145")

    other.events.clear()
    other.work = meeting_of()
    stack.up(None, *PARALLEL)
    assert other.begun[0] == "4-b"
    assert sorted(other.begun[1:]) == STEPS[6] + STEPS[7]


def test_joining_a_step_that_has_ended_is_refused(sequence_stack, other):
    errors = sequence_stack(width=1, late=True).up(fail=True).text
    assert "late-member" in errors and "after the next step has begun" in errors
    assert "late-member" not in other.begun


def test_a_width_below_one_is_refused(sequence_stack, other):
    assert "a whole number from 1 up, not 0" in sequence_stack(width=0).up(fail=True).text
    assert other.begun == []

"""Programs written for a release keep working, and the stacks that it stored keep opening."""

import pytest

from compatibility import RELEASES, stacks, surface
from compatibility.stacks import MEMBER
from testbed.baseline import EAST, EUROPE
from testbed.engine.program import schema


def each(pattern):
    found = sorted(RELEASES.glob(pattern))
    assert found
    return pytest.mark.parametrize("file", found, ids=lambda file: str(file.relative_to(RELEASES)))


def test_this_version_has_a_record():
    assert (RELEASES / schema()["version"]).is_dir(), "run `make promise`"


def test_nothing_that_a_release_offered_has_gone_or_changed():
    now = surface.current()
    for release in RELEASES.iterdir():
        assert list(surface.breaks(surface.load(release), now)) == [], release.name


@pytest.mark.parametrize(
    ("change", "is_break"),
    [
        ({"r in size": None}, True),
        ({"r in size": "string"}, True),
        ({"r in size": "integer!"}, True),
        ({"r in new": "string!"}, True),
        ({"r out arn": "string"}, True),
        ({"r in name": "string"}, False),
        ({"r in new": "string", "r out new": "string!"}, False),
        ({"other": "resource", "other in name": "string!"}, False),
    ],
)
def test_a_break_is_told_from_an_addition(change, is_break):
    old = {"r": "resource", "r in name": "string!", "r in size": "integer", "r out arn": "string!"}
    new = {name: kind for name, kind in (old | change).items() if kind}

    assert bool(list(surface.breaks(old, new))) == is_break


@each("*/stacks/*.json")
def test_a_stored_stack_of_each_type_opens_with_no_change(aws, stack, file):
    program = stacks.restore(stack, file)
    stored = stack.state.names

    result = stack.up(program)

    assert result.changes == {} and result.state.names == stored
    assert set(aws.calls.actions) <= {"GetCallerIdentity"}


@each("*/rollout.json")
def test_a_stored_rollout_is_refreshed_and_deletes_only_what_it_created(aws, new_stack, file):
    stacks.prepare_rollout(aws)
    new_stack().up(stacks.rollout)
    stack = new_stack()
    stacks.restore(stack, file)

    assert stack.refresh().changes == {}
    assert stack.preview(stacks.rollout).changes == {}
    stack.destroy()

    assert aws.config(MEMBER, EAST).is_empty
    assert aws.config(MEMBER, EUROPE).recording and not aws.config(MEMBER, EUROPE).rules

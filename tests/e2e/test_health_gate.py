"""HealthGate: when it checks, and what a failure leaves behind."""

import itertools

import pulumi
import pytest

from testbed.engine import Secret, resource
from testbed.web import WebServer

QUICK = {"interval": "10ms"}


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


def two_gates(web, trigger="v1", **first):
    """The gate `behind` depends on `first`. Each asks for its own name."""

    def program():
        inputs = QUICK | {"http": {"url": f"{web.url}/first"}, "triggers": [trigger]} | first
        gate = resource("HealthGate", "first", **inputs)
        after = pulumi.ResourceOptions(depends_on=[gate])
        resource(
            "HealthGate", "behind", after, http={"url": f"{web.url}/behind"}, triggers=[trigger]
        )

    return program


def test_it_checks_only_in_an_up_that_changes_a_check_or_a_trigger(aws, stack, web):
    stack.env |= dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"])

    def checked(result):
        paths = [visit.path for visit in web.visits]
        web.visits.clear()
        return result.changes, paths

    both = ["first", "behind"]
    assert checked(stack.preview(two_gates(web))) == (dict.fromkeys(both, "create"), [])
    assert checked(stack.up()) == (dict.fromkeys(both, "create"), both)
    assert checked(stack.refresh()) == ({}, [])
    assert checked(stack.up()) == ({}, [])
    assert checked(stack.preview(two_gates(web, "v2"))) == (dict.fromkeys(both, "update"), [])
    assert checked(stack.up()) == (dict.fromkeys(both, "update"), both)
    patient = {"timeout": "1h", "attemptTimeout": "1m", "consecutiveSuccesses": 3}
    assert checked(stack.up(two_gates(web, "v2", **patient))) == ({"first": "update"}, [])
    moved = two_gates(web, "v2", http={"url": f"{web.url}/moved"})
    assert checked(stack.up(moved)) == ({"first": "update"}, ["moved"])
    assert checked(stack.destroy()) == (dict.fromkeys(both, "delete"), [])
    assert aws.calls == []


def test_a_failure_between_successes_starts_the_count_again(stack, web):
    answers = iter([503, 200, 200, 500, 200, 200, 200])
    web.answer = lambda path: (next(answers) if path == "first" else 200, "")
    result = stack.up(two_gates(web, consecutiveSuccesses=3))
    assert [visit.path for visit in web.visits] == ["first"] * 7 + ["behind"]
    assert any("answered with status 503" in line.message for line in result.progress)


@pytest.mark.parametrize("flags", [(), ("--continue-on-error",)], ids=["stop", "continue"])
@pytest.mark.parametrize("rerun", [False, True], ids=["create", "rerun"])
def test_a_failed_gate_stays_shut_until_it_passes(stack, web, rerun, flags):
    if rerun:
        stack.up(two_gates(web, "v1"))
    web.visits.clear()
    web.answer = lambda _: (503, "")
    for _ in range(2):
        result = stack.up(two_gates(web, "v2", timeout="1s"), *flags, fail=True)
        assert "not healthy after 1s" in result.errors("first")
        recorded = [(e.outputs["triggers"], e.init_errors) for e in result.state.resources]
        assert recorded == ([(["v1"], [])] * 2 if rerun else [])
        stack.refresh()
    assert web.statuses("behind") == []

    web.visits.clear()
    web.answer = lambda _: (200, "")
    stack.up(two_gates(web, "v2"))
    assert [visit.path for visit in web.visits] == ["first", "behind"]


def test_custom_timeouts_apply_and_a_flapping_service_is_described(stack, web):
    statuses = itertools.cycle([200, 502])
    web.answer = lambda _: (next(statuses), "")

    def program():
        opts = pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="2s"))
        resource("HealthGate", "gate", opts, http={"url": web.url}, consecutiveSuccesses=2, **QUICK)

    errors = stack.up(program, fail=True).errors("gate")
    assert "not healthy after 2s" in errors and "answered with status 502" in errors


def test_an_interrupted_gate_leaves_nothing_in_the_state(stack, web):
    web.answer = lambda _: (503, "")
    run = stack.start("up", two_gates(web))
    run.wait_until(lambda: web.visits)
    run.interrupt()
    result = run.wait(fail=True)
    assert result.state.names == set()
    assert result.state.pending_operations == []


def test_unknown_inputs_pass_a_preview(stack, web):
    def program():
        unknown = resource("HealthGate", "first", http={"url": web.url}).id
        resource(
            "HealthGate",
            "second",
            ec2={"instanceId": unknown},
            tcp={"host": unknown, "port": unknown.apply(len)},
            triggers=[{"nested": unknown}],
        )
        resource("HealthGate", "third", http={"url": unknown}, command=[unknown], timeout=unknown)

    assert set(stack.preview(program).changes) == {"first", "second", "third"}


def test_secrets_reach_the_service_but_neither_messages_nor_plain_state(stack, web):
    token = "Bearer hunter2-hunter2"

    def program():
        headers = {"Authorization": pulumi.Output.secret(token)}
        http = {"url": web.url, "headers": headers, "bodyContains": "ready"}
        resource("HealthGate", "gate", http=http, timeout="2s", **QUICK)

    # An excerpt of the body would begin in the middle of the secret.
    web.answer = lambda _: (200, f"{token} {'x' * 390}")
    failed = stack.up(program, fail=True)
    assert "xxxx" in failed.errors("gate") and "hunter2" not in failed.text

    web.answer = lambda _: (200, "ready")
    state = stack.up().state
    assert web.visits[-1].headers["authorization"] == token
    assert state["gate"].outputs["http"]["headers"]["Authorization"] == Secret(token)
    assert "hunter2" not in state.text
    assert stack.up().changes == {}


def test_a_gate_cannot_be_imported(stack):
    assert "cannot be imported" in stack.import_("HealthGate", "gate", "gate-1", fail=True).text

"""Concurrency groups within one stack."""

import time
from itertools import groupby

from testbed.aws import Error, Latency
from testbed.crowd import DELETE, HOLD, PUT, WIDE, grant, grants, in_flight, number_of
from testbed.engine import resource, session

SERIAL = {"group": "serial"}
HOME = "us-east-1"
ELSEWHERE = ["us-east-2", "us-west-1", "us-west-2", "eu-west-1", "eu-west-2"]
ROLE = "arn:aws:iam::111111111111:role/config"


def baseline(name, regions, **props):
    resource("cfg:Baseline", name, regions=regions, s3BucketName="b-1", roleArn=ROLE, **props)


def test_twenty_members_never_overlap_while_two_hundred_others_run_beside_them(aws, stack):
    accounts = aws.create_organization(3)

    def program():
        grants(20, concurrency=SERIAL)()
        # Spread out, because the provider bounds the calls in flight to one account.
        for number in range(20, 220):
            grant(number, session=accounts[number % 3], region=ELSEWHERE[number % 5])

    # Writing the state after each of 220 steps would take most of the time.
    stack.env |= {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
    aws.inject(Latency(0.03), region=HOME, action=(PUT, DELETE))
    for operation, action in (("up", PUT), ("destroy", DELETE)):
        aws.calls.clear()
        with aws.inject(HOLD, action=action) as held:
            run = stack.start(operation, program, *WIDE)
            run.wait_until(lambda held=held: held.hits > 200, timeout=45)
        run.wait()

        members = aws.calls.where(service="config", region=HOME)
        assert members.peak_concurrency == 1
        assert {number_of(call) for call in members.where(action=action)} == set(range(20))
        assert aws.calls.where(action=action).peak_concurrency > 200


def test_a_limit_is_used_in_full_and_holds_in_updates_and_deletes(aws, stack):
    three = {"group": "three", "limit": 3}
    aws.inject(Latency(0.7), action=(PUT, "TagResource", DELETE))

    stack.up(grants(7, concurrency=three), *WIDE)
    stack.up(grants(7, concurrency=three, tags={"team": "a"}), *WIDE)
    stack.destroy(*WIDE)

    for action in (PUT, "TagResource", DELETE):
        calls = aws.calls.where(action=action)
        assert (len(calls), calls.peak_concurrency) == (7, 3), action


def test_members_go_in_order_of_arrival_and_say_why_they_wait(aws, stack):
    def program():
        grant(0, concurrency=SERIAL)
        previous = grant(100, region=ELSEWHERE[0])
        # A chain of slow outsiders lets the members arrive one by one, against the order of names.
        for number in (3, 1, 2):
            grant(number, concurrency=SERIAL, tags={"after": previous.id})
            previous = grant(100 + number, region=ELSEWHERE[0], tags={"after": previous.id})

    aws.inject(Latency(0.7), action=PUT, region=ELSEWHERE[0])
    with aws.inject(HOLD, action=PUT, region=HOME):
        run = stack.start("up", program, *WIDE)
        run.wait_until(lambda: len(aws.calls.where(action=PUT, region=ELSEWHERE, ok=True)) == 4)
    up = run.wait()

    assert [number_of(call) for call in aws.calls.where(action=PUT, region=HOME)] == [0, 3, 1, 2]
    assert [note.message for note in up.progress if note.name == "grant-3"] == [
        'waiting: a place in the group "serial", which runs 1 at a time',
        "running",
    ]


def test_a_baseline_takes_one_place_for_all_its_regions(aws, stack):
    first, second = ELSEWHERE[:2], ELSEWHERE[2:4]

    def program():
        baseline("first", first, concurrency=SERIAL)
        baseline("second", second, concurrency=SERIAL)

    slow = ("PutConfigurationRecorder", "DeleteConfigurationRecorder")
    aws.inject(Latency(0.5), action=slow)
    for operation in ("up", "destroy"):
        aws.calls.clear()
        stack.start(operation, program, *WIDE).wait()

        calls = aws.calls.where(service="config")
        assert len(list(groupby(calls, lambda call: call.region in first))) == 2
        assert calls.where(action=slow).peak_concurrency == 2


def test_sessions_of_a_group_assume_their_roles_one_at_a_time(aws, stack):
    members = aws.create_organization(4)[1:]
    aws.inject(Latency(0.4), action="AssumeRole")

    stack.up(lambda: [session(id, accountId=id, concurrency=SERIAL) for id in members], *WIDE)

    assumed = aws.calls.where(action="AssumeRole")
    assert (len(assumed), assumed.peak_concurrency) == (3, 1)


def test_past_the_failure_tolerance_waiting_members_fail_without_starting(aws, stack):
    def program():
        grants(5, concurrency=SERIAL | {"failureTolerance": 1})()
        grants(3, first=10, region=ELSEWHERE[0], concurrency={"group": "no tolerance given"})()
        grant(20, region=ELSEWHERE[1])

    aws.inject(Error("InvalidParameterValueException"), action=PUT, region=(HOME, ELSEWHERE[0]))

    up = stack.up(program, "--continue-on-error", *WIDE, fail=True)

    assert len(aws.calls.where(action=PUT, region=HOME)) == 2
    assert len(aws.calls.where(action=PUT, region=ELSEWHERE[0])) == 3
    refusal = 'not started, because 2 of the group "serial" failed'
    assert sum(refusal in up.errors(f"grant-{number}") for number in range(5)) == 3
    assert up.state.names == {"grant-20"}


def test_changing_concurrency_calls_nothing_and_the_new_value_rules_destroy(aws, stack):
    member = aws.create_organization(2)[1]

    def program(concurrency):
        def declare():
            grants(3, concurrency=concurrency)()
            baseline("baseline", ELSEWHERE[:1], concurrency=concurrency)
            session("session", accountId=member, concurrency=concurrency)

        return declare

    stack.up(program({"group": "wide", "limit": 5}), *WIDE)
    aws.calls.clear()
    for concurrency in (None, SERIAL):
        assert list(stack.up(program(concurrency)).changes.values()) == ["update"] * 5
    assert stack.up().changes == {}
    assert set(aws.calls.actions) <= {"GetCallerIdentity"}

    assert stack.refresh().changes == {}
    aws.inject(Latency(0.3), action=DELETE)
    stack.destroy(*WIDE)
    assert aws.calls.where(action=DELETE).peak_concurrency == 1


def test_members_that_disagree_are_told_of_each_other_in_a_preview(aws, stack):
    def program():
        first = grant(0, concurrency=SERIAL)
        grant(1, concurrency=SERIAL | {"limit": 2}, tags={"after": first.id})

    text = stack.preview(program, fail=True).text

    assert 'is 2 here, but 1 on "grant-0"; all members of the group "serial" must agree' in text


def test_a_group_limit_of_zero_is_refused(aws, stack):
    up = stack.up(grants(1, concurrency=SERIAL | {"limit": 0}), fail=True)

    assert "concurrency.limit" in up.text and "at least 1" in up.text
    assert not aws.calls.where(writes=True)


def test_ctrl_c_empties_the_queue(aws, stack):
    aws.inject(HOLD, action=PUT)
    run = stack.start("up", grants(6, concurrency=SERIAL), *WIDE)
    run.wait_until(lambda: len(stack.state.pending_operations) == 6)
    run.wait_until(lambda: in_flight(aws.calls.where(action=PUT)))

    asked = time.monotonic()
    run.interrupt()
    up = run.wait(fail=True)

    assert time.monotonic() - asked < 15
    assert len(aws.calls.where(action=PUT)) == 1
    assert not up.state.pending_operations
    assert sum("cancelled while waiting" in up.errors(f"grant-{n}") for n in range(6)) == 5

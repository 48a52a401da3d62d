"""Groups whose limit holds between stacks, by lock files and by leases in DynamoDB."""

import time
from itertools import groupby

import pytest

from testbed.aws import Error, Latency
from testbed.crowd import HOLD, PUT, WIDE, grants, in_flight, number_of
from testbed.engine import resource

SHARED = {"group": "one/for all", "shared": True}
TABLE, TABLE_REGION = "locks", "eu-west-1"
LEASE_SECONDS = 4
ROLE = "arn:aws:iam::111111111111:role/config"


@pytest.fixture
def keeper(aws):
    """The account that owns the lock table."""
    return aws.create_organization(2)[1]


@pytest.fixture
def table(aws, keeper):
    aws.client("dynamodb", keeper, TABLE_REGION).create_table(
        TableName=TABLE,
        KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    lease = f"{LEASE_SECONDS}s"
    return {"table": TABLE, "region": TABLE_REGION, "session": keeper, "leaseDuration": lease}


@pytest.fixture
def two_stacks(request, new_stack, tmp_path):
    """Only the back end under test connects them: otherwise each has its own temporary folder."""
    stacks = new_stack(), new_stack()
    for stack in stacks:
        stack.env["TMPDIR"] = str(tmp_path if request.param == "default" else stack.directory)
    if request.param != "default":
        in_table = request.param == "table"
        locks = request.getfixturevalue("table") if in_table else {"directory": f"{tmp_path}/a/b"}
        for stack in stacks:
            stack.configure(locks=locks)
    return stacks


def leases(aws, keeper):
    return aws.client("dynamodb", keeper, TABLE_REGION).scan(TableName=TABLE)["Items"]


@pytest.mark.parametrize("two_stacks", ["default", "directory", "table"], indirect=True)
def test_two_stacks_respect_one_limit_and_take_turns(aws, two_stacks):
    aws.inject(Latency(0.3), action=PUT)
    with aws.inject(HOLD, action=PUT):
        runs = [
            stack.start("up", grants(4, first, concurrency=SHARED), *WIDE)
            for stack, first in zip(two_stacks, (0, 10), strict=True)
        ]
        runs[0].wait_until(lambda: all(len(s.state.pending_operations) == 4 for s in two_stacks))
        time.sleep(0.7)
    notes = {note.message for run in runs for note in run.wait().progress}

    assert aws.calls.where(service="config").peak_concurrency == 1
    puts = aws.calls.where(action=PUT)
    assert len(puts) == 8
    assert len(list(groupby(puts, lambda call: number_of(call) >= 10))) >= 4
    assert 'waiting: a place in the group "one/for all", which other stacks share' in notes


@pytest.mark.parametrize("two_stacks", ["directory", "table"], indirect=True)
def test_a_shared_limit_above_one_is_used_in_full(aws, two_stacks):
    with aws.inject(HOLD, action=PUT) as held:
        runs = [
            stack.start("up", grants(2, first, concurrency=SHARED | {"limit": 3}), *WIDE)
            for stack, first in zip(two_stacks, (0, 10), strict=True)
        ]
        runs[0].wait_until(lambda: held.hits >= 3)
        time.sleep(1)
    for run in runs:
        run.wait()

    assert aws.calls.where(action=PUT).peak_concurrency == 3


@pytest.mark.parametrize("two_stacks", ["directory", "table"], indirect=True)
def test_a_holder_keeps_its_place_while_it_lives_and_frees_it_when_killed(aws, two_stacks):
    first, second = two_stacks
    aws.inject(HOLD, action=PUT, times=1)
    holder = first.start("up", grants(1, concurrency=SHARED))
    holder.wait_until(lambda: in_flight(aws.calls.where(action=PUT)))
    waiter = second.start("up", grants(1, 10, concurrency=SHARED))
    waiter.wait_until(lambda: second.state.pending_operations)
    time.sleep(LEASE_SECONDS + 1 if aws.calls.where(service="dynamodb") else 0.5)
    assert len(aws.calls.where(action=PUT)) == 1

    killed = time.monotonic()
    for provider in holder.providers():
        provider.kill()

    assert waiter.wait().state.names == {"grant-10"}
    assert 0 < aws.calls.where(action=PUT)[-1].start - killed < LEASE_SECONDS + 4


@pytest.mark.parametrize("loss", ["taken over", "table out of reach"])
def test_a_holder_that_lost_its_lease_makes_no_further_write(aws, stack, table, keeper, loss):
    stack.configure(locks=table)
    inputs = {"regions": ["us-east-1"], "s3BucketName": "b-1", "roleArn": ROLE}
    thief = {"LockID": {"S": "awsmux/one/for all/0"}, "Holder": {"S": "someone else"}}

    with aws.inject(HOLD, action="PutConfigurationRecorder") as held:
        run = stack.start("up", lambda: resource("cfg:Baseline", "b", concurrency=SHARED, **inputs))
        run.wait_until(lambda: held.hits)
        if loss == "taken over":
            aws.client("dynamodb", keeper, TABLE_REGION).put_item(TableName=TABLE, Item=thief)
            run.wait_until(lambda: aws.calls.where(action="PutItem", ok=False))
            time.sleep(0.3)
        else:
            aws.inject(Error("InternalServerError", status=500), service="dynamodb")
            time.sleep(LEASE_SECONDS)
    up = run.wait(fail=True)

    assert aws.calls.where(service="config", writes=True).actions == ["PutConfigurationRecorder"]
    assert "lost the lease" in up.errors()
    assert "b" in up.state, "the recorder exists, so the state must know of it"
    assert (thief in leases(aws, keeper)) == (loss == "taken over")


def test_no_lease_outlives_a_run_even_after_a_failure_or_ctrl_c(aws, stack, table, keeper):
    stack.configure(locks=table)
    with aws.inject(Error("InvalidParameterValueException"), action=PUT, times=1):
        stack.up(grants(2, concurrency=SHARED), "--continue-on-error", fail=True)
    assert aws.calls.where(service="dynamodb", account=keeper, action="PutItem", ok=True)
    assert leases(aws, keeper) == []

    held = aws.inject(HOLD, action=PUT)
    run = stack.start("up", grants(4, concurrency=SHARED))
    run.wait_until(lambda: held.hits)
    run.interrupt()
    run.wait(fail=True)
    assert leases(aws, keeper) == []


def test_a_missing_table_is_named_and_nothing_is_written(aws, stack):
    stack.configure(locks={"table": "absent"})

    errors = stack.up(grants(1, concurrency=SHARED), fail=True).errors("grant-0")

    assert 'cannot use the lock table "absent"' in errors and "partition key LockID" in errors
    assert not aws.calls.where(service="config")


def test_a_lock_folder_that_cannot_be_made_is_named_and_nothing_is_written(aws, stack):
    stack.configure(locks={"directory": str(stack.directory / "Pulumi.yaml" / "locks")})

    errors = stack.up(grants(1, concurrency=SHARED), fail=True).errors("grant-0")

    assert "Pulumi.yaml/locks" in errors and "`locks.directory`" in errors
    assert not aws.calls.where(service="config")

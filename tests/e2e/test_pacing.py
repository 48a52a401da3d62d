"""With no settings, calls keep to AWS's rates, back off when throttled and retry what may pass."""

import time

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import Error, Fault, Hang, ResetConnection, Throttle
from testbed.engine import resource
from testbed.load import NO_CHECKPOINTS, PUT, authorization

WIDE = ("--parallel", "256")


class RateLimit(Fault):
    """Throttles calls beyond a rate, as AWS does, with a burst of one second's worth."""

    def __init__(self, per_second):
        self._per_second, self._tokens, self._filled = per_second, per_second, time.monotonic()

    def apply(self, request, proceed, removed):
        now = time.monotonic()
        refill, self._filled = (now - self._filled) * self._per_second, now
        self._tokens = min(self._tokens + refill, self._per_second)
        if self._tokens < 1:
            return Throttle().apply(request, proceed, removed)
        self._tokens -= 1
        return proceed()


def test_a_published_rate_is_kept_per_region_and_its_queue_costs_no_deadline(aws, stack):
    burst, per_second, count = 50, 5, 115
    stack.env |= NO_CHECKPOINTS
    stack.configure(timeouts={"create": "10s"})

    def program():
        props = {"addressFamily": "IPv4", "maxEntries": 1}
        for n in range(count):
            resource("ec2:ManagedPrefixList", f"list-{n}", **props)
        resource("ec2:ManagedPrefixList", "elsewhere", region="eu-west-1", **props)

    stack.up(program, *WIDE)

    creates = aws.calls.where(action="CreateManagedPrefixList")
    starts = sorted(call.start for call in creates.where(region="us-east-1"))
    assert len(starts) == count
    # A second's slack, since the first call can be slow to arrive.
    assert starts[-1] - starts[0] >= (count - burst) / per_second - 1
    assert creates.where(region="eu-west-1")[0].start < starts[-5]


def test_an_unpublished_rate_is_learnt_from_throttling(aws, stack):
    stack.env |= NO_CHECKPOINTS
    aws.inject(RateLimit(8), action=PUT)

    stack.up(lambda: [authorization(f"it-{n}", n) for n in range(60)], *WIDE)

    puts = aws.calls.where(action=PUT)
    throttled = puts.where(ok=False)
    assert len(puts.where(ok=True)) == 60 and throttled
    # Calls that were already on their way when the first was throttled do not count.
    assert len(throttled.where(when=lambda call: call.start > throttled[0].start + 1.5)) <= 12


FAULTS = {
    "500": Error("InternalFailure", status=500),
    "503": Error("ServiceUnavailable", status=503),
    "reset": ResetConnection(),
    "throttle": Throttle(),
    "hang": Hang(),
}
REGIONS = dict(
    zip(FAULTS, ["us-east-1", "us-east-2", "us-west-1", "us-west-2", "eu-west-1"], strict=True)
)


def one_for_each_fault():
    for name, region in REGIONS.items():
        authorization(name, 0, region=region)


def test_passing_faults_are_retried(aws, stack):
    stack.configure(timeouts={"attempt": "1s"})
    for name, fault in FAULTS.items():
        aws.inject(fault, action=PUT, region=REGIONS[name], times=3)

    stack.up(one_for_each_fault, *WIDE)

    for region in REGIONS.values():
        assert [c.ok for c in aws.calls.where(action=PUT, region=region)][:4] == [0, 0, 0, 1]


def test_lasting_faults_are_retried_with_pauses_until_the_deadline(aws, stack):
    stack.configure(timeouts={"attempt": "1s", "create": "4s"})
    for name, fault in FAULTS.items():
        aws.inject(fault, action=PUT, region=REGIONS[name])

    result = stack.up(one_for_each_fault, *WIDE, "--continue-on-error", fail=True, timeout=40)

    for name, region in REGIONS.items():
        assert "timed out after 4s" in result.errors(name)
        assert 2 <= len(aws.calls.where(action=PUT, region=region)) <= 15
    assert "ServiceUnavailable" in result.errors("503")


@pytest.mark.parametrize("fault", ["throttle", "hang"])
def test_a_stuck_account_does_not_block_another(aws, stack, fault):
    _, stuck, healthy = aws.create_organization(3)
    stack.env |= NO_CHECKPOINTS
    stack.configure(timeouts={"attempt": "1h"})
    aws.inject(FAULTS[fault], service="config", account=stuck)
    patient = ResourceOptions(custom_timeouts=CustomTimeouts(create="1h"))

    def program():
        # More than the provider has connections for one account, or for all fresh calls.
        for n in range(140):
            authorization(f"stuck-{n}", n, patient, session=stuck)
        for n in range(10):
            authorization(f"healthy-{n}", n, session=healthy)

    run = stack.start("up", program, *WIDE)
    run.wait_until(lambda: len(aws.calls.where(action=PUT, account=healthy, ok=True)) == 10)

    assert aws.calls.where(account=stuck) and not aws.calls.where(account=stuck, ok=True)
    run.interrupt()
    assert run.wait(fail=True, timeout=30).state.pending_operations == []

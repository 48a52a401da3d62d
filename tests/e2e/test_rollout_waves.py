"""cfg.OrganizationRollout: order, limits and failures."""

from testbed.aws import Error, Latency
from testbed.baseline import EAST, EUROPE, WEST, baseline, per_region
from testbed.load import NO_CHECKPOINTS
from testbed.organization_rollout import baseline_steps, recording, rollout

PUT = "PutConfigurationRecorder"
START = "StartConfigurationRecorder"
DENIED = Error("AccessDeniedException", "with an explicit deny in a service control policy")
GO_ON = "--continue-on-error"


def cannot_be_entered(aws, account):
    refusal = Error("RegionDisabledException", "STS is not activated.", 403)
    return aws.inject(refusal, action="AssumeRole", when=lambda c: account in c.params["RoleArn"])


def test_waves_regions_and_accounts_take_turns(aws, stack):
    accounts = _, canary, *_ = aws.create_organization(6)
    aws.inject(Latency(0.3), action=PUT)
    settings = {"regionOrder": [EUROPE], "maxConcurrentAccounts": 2}

    first = stack.up(rollout(waves=[[canary]], **settings), "--parallel", "64")

    canary_done = max(call.end for call in aws.calls.where(action=START, account=canary))
    assert all(c.start > canary_done for c in aws.calls.where(action=PUT) if c.account != canary)
    for account in accounts:
        calls = aws.calls.where(action=[PUT, START], account=account)
        assert [call.region for call in calls] == [EUROPE, EUROPE, EAST, EAST]
    assert aws.calls.where(action=PUT).peak_concurrency == 2

    aws.calls.clear()
    moved = stack.up(rollout(waves=[accounts[2:4], [canary]], **settings))

    assert {e.urn for e in moved.state.resources} == {e.urn for e in first.state.resources}
    assert set(moved.changes.values()) == {"update"} and not aws.calls.where(writes=True)
    assert moved.outputs["accounts"][canary]["wave"] == 2


def test_a_failing_canary_leaves_later_waves_untouched(aws, stack):
    management, canary, later = aws.create_organization(3)
    settings = {"waves": [[canary]], "failureTolerance": 5}
    with aws.inject(DENIED, action=PUT, account=canary):
        result = stack.up(rollout(**settings), GO_ON, fail=True)
    assert "2 in later waves were left as they are" in result.text
    assert not aws.calls.where(action=PUT, account=[management, later])

    before = stack.up().state.names
    aws.calls.clear()
    aws.inject(DENIED, action="PutRetentionConfiguration", account=canary)
    changed = rollout(baseline={"retentionPeriodInDays": 90}, **settings)
    for flags in [(), (GO_ON,)]:
        result = stack.up(changed, *flags, fail=True)

        assert baseline_steps(result) == {canary: "update"} and result.state.names == before
        assert not aws.calls.where(writes=True, account=[management, later])


def test_two_broken_accounts_within_the_tolerance_do_not_stop_48_others(aws, stack):
    accounts = aws.create_organization(50)
    locked, governed = accounts[1:3]
    cannot_be_entered(aws, locked)
    aws.inject(DENIED, service="config", account=governed)
    program = rollout(regions=[EAST], failureTolerance=2, maxConcurrentAccounts=4)

    result = stack.up(program, GO_ON, env=NO_CHECKPOINTS, fail=True)

    assert recording(aws, accounts) == [accounts[0], *accounts[3:]]
    assert "RegionDisabledException" in result.errors(f"org-{locked}")
    assert "explicit deny" in result.errors(f"org-{governed}")
    assert "2 of 50 accounts in wave 1 failed" in result.text


def test_accounts_that_cannot_be_entered_count_against_the_tolerance(aws, stack):
    management, *locked = aws.create_organization(4)
    for account in locked:
        cannot_be_entered(aws, account)
    program = rollout(excludedAccountIds=[management], failureTolerance=1, maxConcurrentAccounts=1)

    result = stack.up(program, GO_ON, fail=True)

    assert len(aws.calls.assumed_roles) == 2
    assert "its `failureTolerance` is 1" in result.errors()


def test_a_failure_in_an_ordered_region_leaves_the_rest_for_the_next_up(aws, stack):
    with aws.inject(DENIED, action=PUT, region=WEST):
        result = stack.up(baseline(regionOrder=[EUROPE, WEST]), fail=True)
    assert "not started" in result.errors("baseline")
    assert not aws.calls.where(service="config", region=EAST)

    result = stack.up(None, "--refresh")

    assert per_region(result, "status") == dict.fromkeys([EAST, WEST, EUROPE], "ready")

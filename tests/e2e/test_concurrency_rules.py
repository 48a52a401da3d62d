"""`concurrencyRules`: limits and rates by type, kind of operation and place."""

from itertools import product

import pytest

from testbed.aws import Latency
from testbed.crowd import DELETE, HOLD, PUT, WIDE, grant, grants
from testbed.engine import resource

REGIONS = ("us-east-1", "us-east-2", "us-west-2")
DESCRIBE = "DescribeAggregationAuthorizations"


@pytest.mark.parametrize(
    ("per", "allowance_of", "allowances"),
    [
        ("stack", lambda call: None, 1),
        ("account", lambda call: call.account, 2),
        ("region", lambda call: call.region, 3),
        ("accountRegion", lambda call: (call.account, call.region), 6),
    ],
    ids=["stack", "account", "region", "accountRegion"],
)
def test_each_scope_has_an_allowance_of_its_own(aws, stack, per, allowance_of, allowances):
    places = list(product(aws.create_organization(2), REGIONS)) * 2
    stack.configure(concurrencyRules=[{"per": per, "limit": 1}])

    def program():
        for number, (account, region) in enumerate(places):
            grant(number, session=account, region=region)

    aws.inject(Latency(0.1), action=PUT)
    with aws.inject(HOLD, action=PUT) as held:
        run = stack.start("up", program, *WIDE)
        run.wait_until(lambda: held.hits >= allowances)
        run.wait_until(lambda: len(stack.state.pending_operations) == len(places))
    run.wait()

    calls = aws.calls.where(service="config")
    assert calls.peak_concurrency == allowances
    for key in set(map(allowance_of, calls)):
        assert calls.where(when=lambda c, key=key: allowance_of(c) == key).peak_concurrency == 1


def test_reads_and_writes_have_limits_of_their_own_and_other_types_have_none(aws, stack):
    types = ["cfg:Aggregate*"]
    stack.configure(
        concurrencyRules=[
            {"types": types, "operations": "read", "limit": 3},
            {"types": types, "operations": "write", "limit": 1},
        ]
    )

    def program():
        grants(5)()
        for region in REGIONS:
            resource("cfg:RetentionConfiguration", region, retentionPeriodInDays=30, region=region)

    aws.inject(Latency(0.2), action=(PUT, DELETE))
    aws.inject(Latency(1), action="PutRetentionConfiguration")
    up = stack.up(program, *WIDE)
    assert aws.calls.where(action=PUT).peak_concurrency == 1
    assert aws.calls.where(action="PutRetentionConfiguration").peak_concurrency == 3
    assert "waiting: the limit of concurrencyRules[1]" in {note.message for note in up.progress}

    with aws.inject(Latency(0.7), action=DESCRIBE):
        stack.refresh(*WIDE)
    assert aws.calls.where(action=DESCRIBE).peak_concurrency == 3

    stack.destroy(*WIDE)
    assert aws.calls.where(action=DELETE).peak_concurrency == 1


def test_a_rate_spaces_out_the_starts(aws, stack):
    stack.configure(concurrencyRules=[{"ratePerSecond": 2.5}])

    up = stack.up(grants(7), *WIDE)

    puts = aws.calls.where(action=PUT)
    # Six gaps of 0.4 s; the first call also has to connect.
    assert 2.0 < puts[-1].start - puts[0].start < 4.5
    assert "waiting: the rate of concurrencyRules[0]" in {note.message for note in up.progress}


def test_crossing_rules_and_groups_all_hold_and_the_run_ends(aws, stack):
    accounts = aws.create_organization(3)
    stack.configure(
        concurrencyRules=[
            {"limit": 2},
            {"per": "region", "limit": 1},
            {"per": "account", "limit": 1, "ratePerSecond": 50},
        ]
    )

    def program():
        for number, (account, region) in enumerate(list(product(accounts, REGIONS)) * 2):
            group = {"group": f"group-{number % 2}", "limit": 4}
            grant(number, session=account, region=region, concurrency=group)

    aws.inject(Latency(0.15), action=PUT)
    stack.up(program, *WIDE)

    puts = aws.calls.where(action=PUT)
    assert (len(puts), puts.peak_concurrency) == (18, 2)
    assert {puts.where(account=account).peak_concurrency for account in accounts} == {1}
    assert {puts.where(region=region).peak_concurrency for region in REGIONS} == {1}


def test_each_region_of_a_baseline_counts_under_a_rule(aws, stack):
    stack.configure(concurrencyRules=[{"types": ["cfg.Baseline"], "per": "account", "limit": 2}])
    aws.inject(Latency(0.7), action="PutConfigurationRecorder")

    stack.up(lambda: resource("cfg:Baseline", "all", regions=list(REGIONS), s3BucketName="b-1"))

    assert aws.calls.where(action="PutConfigurationRecorder").peak_concurrency == 2


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"limit": 0}, ["concurrencyRules[0].limit", "at least 1"]),
        ({"ratePerSecond": -1}, ["concurrencyRules[0].ratePerSecond", "above 0"]),
        ({"types": ["cfg:Rlue*"], "limit": 1}, ["concurrencyRules[0].types[0]", "matches no type"]),
        ({"per": "account"}, ["concurrencyRules[0]", "give `limit`, `ratePerSecond` or both"]),
    ],
    ids=["zero limit", "negative rate", "idle glob", "no limit or rate"],
)
def test_a_senseless_rule_is_refused_before_any_call(aws, stack, rule, words):
    stack.configure(concurrencyRules=[rule])

    text = stack.up(grants(1), fail=True).text

    assert all(word in text for word in words), text
    assert not aws.calls

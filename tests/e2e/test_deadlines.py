"""Which deadline applies, what counts against it, and what a timeout or Ctrl-C leaves behind."""

from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import Hang, Latency
from testbed.engine import resource
from testbed.load import PUT, Metrics, authorization

ONE_AT_A_TIME = {"group": "line", "limit": 1}
FLAGS = ("--parallel", "16", "--continue-on-error")


def within(**limits):
    return ResourceOptions(custom_timeouts=CustomTimeouts(**limits))


def test_custom_timeouts_win_over_the_providers_in_every_operation(aws, stack):
    def program(round):
        return lambda: [
            authorization("default", 0, tags={"round": round}),
            authorization(
                "own", 1, within(create="1m", update="1m", delete="1m"), tags={"round": round}
            ),
        ]

    def only_the_default_timed_out(result):
        assert "timed out after 1s" in result.errors("default")
        assert not result.errors("own")

    stack.configure(timeouts=dict.fromkeys(["create", "update", "delete"], "1s"))
    with aws.inject(Latency(1.5), service="config", when=lambda call: not call.is_write):
        only_the_default_timed_out(stack.up(program("1"), *FLAGS, fail=True))
    stack.up()
    with aws.inject(Latency(4), action="TagResource"):
        only_the_default_timed_out(stack.up(program("2"), *FLAGS, fail=True))
    with aws.inject(Latency(4), action="DeleteAggregationAuthorization"):
        only_the_default_timed_out(stack.destroy(*FLAGS, fail=True))
    assert stack.state.names == {"default"}


def test_a_hanging_refresh_ends_at_the_read_timeout(aws, stack):
    stack.configure(timeouts={"read": "1s"})
    stack.up(lambda: authorization("it", 0))
    aws.inject(Hang(), service="config")

    result = stack.refresh(fail=True, timeout=20)

    assert "timed out after 1s" in result.errors("it") and "it" in result.state


def test_time_in_a_queue_does_not_count(aws, stack):
    stack.configure(timeouts={"create": "2s"})
    aws.inject(Latency(0.5), action=PUT)

    stack.up(
        lambda: [authorization(f"it-{n}", n, concurrency=ONE_AT_A_TIME) for n in range(8)], *FLAGS
    )

    puts = aws.calls.where(action=PUT)
    assert puts[-1].start - puts[0].start > 3


def lists_in_line():
    for n in range(3):
        props = {"addressFamily": "IPv4", "maxEntries": 1, "concurrency": ONE_AT_A_TIME}
        resource("ec2:ManagedPrefixList", f"list-{n}", **props)


def list_ids(aws):
    found = aws.client("ec2").describe_managed_prefix_lists()["PrefixLists"]
    return {item["PrefixListId"] for item in found}


def test_a_timeout_keeps_what_was_created_and_frees_its_place(aws, stack):
    stack.configure(timeouts={"create": "2s"})
    aws.inject(Hang(), action="DescribeManagedPrefixLists", times=1)

    entries = stack.up(lists_in_line, *FLAGS, fail=True, timeout=25).state.resources

    assert sorted(bool(entry.init_errors) for entry in entries) == [False, False, True]
    assert {entry.id for entry in entries} == list_ids(aws)


def test_an_interruption_keeps_what_was_created_and_empties_the_queue(aws, stack):
    metrics = Metrics()
    with aws.inject(Hang(), action="DescribeManagedPrefixLists") as hang:
        run = stack.start("up", lists_in_line, *FLAGS, env=metrics.env)
        run.wait_until(lambda: hang.hits and metrics["queued"] == 2)
        run.interrupt()
        state = run.wait(fail=True, timeout=15).state

    assert {entry.id for entry in state.resources} == list_ids(aws)
    assert len(state.resources) == 1 and state.pending_operations == []

    stack.up()
    assert len(list_ids(aws)) == 3

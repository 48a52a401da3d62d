"""Entries of one prefix list are merged into few calls, under AWS's rules for versions and sizes."""

import asyncio

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Hang, Latency
from testbed.engine import resource
from testbed.load import NO_CHECKPOINTS

WIDE = ("--parallel", "256")
MODIFY = "ModifyManagedPrefixList"
HASTY = ResourceOptions(custom_timeouts=CustomTimeouts(create="1s"))


def cidrs(count, network=0):
    return [f"10.{network}.{n}.0/24" for n in range(count)]


def prefix_list(size, blocks=None):
    entries = blocks and [{"cidr": cidr} for cidr in blocks]
    return resource(
        "ec2:ManagedPrefixList", "list", addressFamily="IPv4", maxEntries=size, entries=entries
    )


def entry(list_id, cidr, name=None, opts=None):
    resource("ec2:ManagedPrefixListEntry", name or cidr, opts, prefixListId=list_id, cidr=cidr)


def with_entries(blocks, size=250):
    def program():
        made = prefix_list(size)
        for cidr in blocks:
            entry(made.id, cidr)

    return program


async def after_a_moment(id):
    """Puts an entry behind another in the same batch."""
    await asyncio.sleep(0.2)
    return id


def held(aws):
    """The CIDRs in the only list."""
    ec2 = aws.client("ec2")
    [found] = ec2.describe_managed_prefix_lists()["PrefixLists"]
    pages = ec2.get_paginator("get_managed_prefix_list_entries")
    return set(pages.paginate(PrefixListId=found["PrefixListId"]).search("Entries[].Cidr"))


def test_200_entries_arrive_are_read_and_leave_in_few_calls(aws, stack):
    aws.services.ec2_prefix_lists.in_progress = 1
    stack.env |= NO_CHECKPOINTS

    stack.up(with_entries(cidrs(200)), *WIDE)
    assert held(aws) == set(cidrs(200))
    assert len(aws.calls.where(action=MODIFY)) <= 10

    aws.calls.clear()
    assert stack.refresh(*WIDE).changes.keys() <= {"list"}
    # Each read of the list takes two pages.
    assert len(aws.calls.where(action="GetManagedPrefixListEntries")) <= 40

    aws.calls.clear()
    stack.up(with_entries([]), *WIDE)
    assert held(aws) == set()
    assert len(aws.calls.where(action=MODIFY)) <= 10


def test_bad_entries_fail_alone(aws, stack):
    aws.services.ec2_prefix_lists.in_progress = 0.2
    stack.env |= NO_CHECKPOINTS
    refused, other_family = "10.0.77.0/24", "2001:db8::/32"
    aws.services.ec2_prefix_lists.refused = {refused}
    good = set(cidrs(199)) - {refused}

    program = with_entries([other_family, *cidrs(199)])
    result = stack.up(program, *WIDE, "--continue-on-error", fail=True)

    assert held(aws) == good and result.state.names == good | {"list"}
    assert f"{refused} is not allowed" in result.errors(refused)
    assert "address family" in result.errors(other_family)
    assert len(aws.calls.where(action=MODIFY)) <= 25


def test_a_malformed_cidr_is_refused_before_any_call(aws, stack):
    result = stack.up(lambda: entry("pl-0123abcd", "10.0.0.0/33", "bad"), fail=True)

    assert "cidr" in result.errors("bad")
    assert not aws.calls.where(service="ec2")


def test_a_full_list_takes_what_fits(aws, stack):
    result = stack.up(with_entries(cidrs(5), size=3), *WIDE, "--continue-on-error", fail=True)

    assert len(held(aws)) == 3 and result.state.names == held(aws) | {"list"}
    assert "maxEntries" in result.errors()


def test_two_resources_cannot_own_one_entry(aws, stack):
    def program():
        made = prefix_list(5)
        for name in ("one", "two"):
            entry(made.id, "10.0.0.0/24", name)

    result = stack.up(program, "--continue-on-error", fail=True)

    assert len(result.state.names & {"one", "two"}) == 1
    assert "already exists" in result.errors()


def test_a_list_grows_first_and_shrinks_last(aws, stack):
    aws.services.ec2_prefix_lists.in_progress = 0.1
    stack.up(lambda: prefix_list(120, cidrs(120)))

    def resizes(size, blocks):
        aws.calls.clear()
        stack.up(lambda: prefix_list(size, blocks))
        assert held(aws) == set(blocks)
        assert not aws.calls.where(ok=False)
        return ["MaxEntries" in call.params for call in aws.calls.where(action=MODIFY)]

    assert resizes(150, cidrs(150, network=1)) == [True, False, False]
    assert resizes(2, cidrs(2)) == [False, False, True]


def test_resizing_a_list_leaves_its_separate_entries_alone(aws, stack):
    stack.up(with_entries(cidrs(1), size=1))
    stack.refresh()

    stack.up(with_entries(cidrs(3), size=3))
    stack.up(with_entries(cidrs(3), size=4))

    assert held(aws) == set(cidrs(3))


@pytest.mark.parametrize("action", ["CreateManagedPrefixList", MODIFY])
def test_a_lost_reply_neither_fails_nor_duplicates(aws, stack, action):
    lost = aws.inject(DropReply(), action=action, times=1)

    state = stack.up(with_entries(cidrs(5)), *WIDE).state

    assert lost.hits == 1
    assert held(aws) == set(cidrs(5)) == state.names - {"list"}


def test_a_change_from_outside_between_read_and_write_is_kept(aws, stack):
    def meddle(call):
        aws.services.ec2_prefix_lists.add(call.params["PrefixListId"], "192.168.0.0/24")
        return True

    aws.inject(Latency(0), action=MODIFY, times=1, when=meddle)

    stack.up(with_entries(cidrs(3)))

    assert aws.calls.where(action=MODIFY)[0].error == "PrefixListVersionMismatch"
    assert held(aws) == {*cidrs(3), "192.168.0.0/24"}


def test_the_deadline_of_the_entry_that_leads_a_batch_fails_no_other(aws, stack):
    def program():
        made = prefix_list(5)
        entry(made.id, "10.9.0.0/24", "hasty", HASTY)
        for cidr in cidrs(3):
            entry(made.id.apply(after_a_moment), cidr)

    aws.inject(Hang(), action=MODIFY, times=1)

    result = stack.up(program, *WIDE, "--continue-on-error", fail=True, timeout=25)

    assert "timed out after 1s" in result.errors("hasty")
    assert held(aws) == set(cidrs(3))
    assert not any(result.errors(cidr) for cidr in cidrs(3))


def test_an_entry_that_timed_out_is_not_added_later_by_its_batch(aws, stack):
    def program():
        made = prefix_list(5)
        entry(made.id, "10.0.0.0/24")
        entry(made.id.apply(after_a_moment), "10.9.0.0/24", "hasty", HASTY)

    stack.up(with_entries([], size=5))
    aws.inject(Latency(2.5), action="DescribeManagedPrefixLists", times=1)

    result = stack.up(program, "--continue-on-error", fail=True)

    assert "timed out after 1s" in result.errors("hasty")
    assert held(aws) == {"10.0.0.0/24"} == result.state.names - {"list"}

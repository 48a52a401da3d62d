"""Ways in which the engine asks for a delete that nobody meant."""

import json
from itertools import permutations

import pytest
from pulumi import ResourceOptions

from testbed.baseline import EAST, EUROPE, REGIONS, WEST, baseline, per_region
from testbed.cloud_control import Objects
from testbed.engine import read, resource, session
from testbed.samples import (
    AGGREGATOR,
    DENIED,
    TRUST,
    add_aggregator,
    aggregator,
    aggregators,
    recorder,
)

DELETE_FIRST = ResourceOptions(delete_before_replace=True)
START = "StartConfigurationRecorder"


@pytest.fixture
def member(aws):
    return aws.create_organization(2)[1]


def recording(aws, account=None):
    return {region for region in REGIONS if aws.config(account, region).recording}


def named_baseline(name, regions, opts=None, **props):
    return resource("cfg:Baseline", name, opts, regions=regions, s3BucketName="history", **props)


# 1. The engine probes Diff with unknown inputs when something upstream is replaced delete-first.


@pytest.mark.parametrize("fed", ["roleName", "accountId", "region"])
def test_replacing_what_feeds_a_session_or_region_deletes_nothing_below(aws, stack, member, fed):
    aws.create_role(member, "deploy")

    def program():
        values = {"roleName": "deploy", "accountId": member, "region": WEST}
        values[fed] = aggregator("upstream", DELETE_FIRST, name=values[fed]).name
        into = session("session", accountId=values["accountId"], roleName=values["roleName"])
        aggregator("single", session=into, region=values["region"])
        resource("cfg:Baseline", "many", session=into, region=values["region"], s3BucketName="b-1")

    stack.up(program)
    aws.calls.clear()

    result = stack.up(program, "--replace", stack.urn(AGGREGATOR, "upstream"))

    assert result.ops("upstream")[0] == "delete-replaced"
    assert result.ops("single") == result.ops("many") == ["same"]
    assert aws.calls.where(account=member, writes=True) == []


# 2. Refresh erases init errors, and a failed Update keeps the old inputs with the new outputs.


def test_unfinished_work_outlives_the_refresh_that_erases_its_error(aws, stack):
    with aws.inject(DENIED, action=START, region=WEST):
        assert stack.up(baseline(), fail=True).state["baseline"].init_errors

    assert per_region(stack.refresh(), "status")[WEST] == "unfinished"

    assert stack.up().changes == {"baseline": "update"}
    assert recording(aws) == set(REGIONS)


@pytest.mark.parametrize("refresh", [False, True])
def test_destroy_removes_regions_that_only_a_failed_update_made(aws, stack, refresh):
    stack.up(baseline(regions=[EAST]))
    with aws.inject(DENIED, action=START, region=WEST):
        stack.up(baseline(), fail=True)
    assert recording(aws) == {EAST, EUROPE}
    if refresh:
        stack.refresh()

    stack.destroy()

    assert all(aws.config(region=region).is_empty for region in REGIONS)


def test_after_a_failed_update_the_session_that_last_worked_is_used(aws, stack, member):
    old, new = aws.create_role(member, "old"), aws.create_role(member, "new")
    stack.up(baseline(session=old, regions=[EAST]))
    with aws.inject(DENIED, action=START, region=WEST):
        stack.up(baseline(session=new), fail=True)
    aws.calls.clear()

    stack.destroy()

    assert aws.calls.assumed_roles == [new]
    assert all(aws.config(member, region).is_empty for region in REGIONS)


def test_a_delete_that_failed_halfway_starts_again_and_finishes(aws, stack):
    stack.up(baseline())
    with aws.inject(DENIED, action="DeleteConfigurationRecorder", region=WEST):
        assert "baseline" in stack.destroy(fail=True).state
    assert aws.config(region=EAST).is_empty and not aws.config(region=WEST).is_empty

    assert stack.destroy().state.names == set()
    assert aws.config(region=WEST).is_empty


# 3. The engine may delete the object that it has just created or imported.


def test_forced_replacement_of_an_upsert_does_not_undo_it(aws, stack):
    aws.config().start_recording()
    stack.up(lambda: resource("cfg:RecorderStatus", "it", name="theirs", isEnabled=True))

    result = stack.up(None, "--replace", stack.urn("cfg:RecorderStatus", "it"))

    assert result.changes == {"it": "replace"}
    assert aws.config().recording


def test_forced_replacement_of_an_adopting_baseline_keeps_recording(aws, stack):
    stack.up(baseline(existing="adopt", onDelete="all"))

    result = stack.up(None, "--replace", stack.urn("cfg:Baseline", "baseline"))

    assert "left in place" in result.warnings("baseline")
    assert recording(aws) == set(REGIONS)


def test_forced_replacement_of_a_look_first_type_needs_delete_first(aws, stack):
    stack.up(aggregator)
    before = aggregators(aws)
    replace = ("--replace", stack.urn(AGGREGATOR, "it"))

    assert "already exists" in stack.up(aggregator, *replace, fail=True).errors("it")
    assert aggregators(aws) == before

    stack.up(lambda: aggregator("it", DELETE_FIRST), *replace)
    assert aggregators(aws)["main"] != before["main"]


def test_a_rename_by_import_keeps_the_object(aws, stack):
    stack.up(lambda: aggregator("old"))
    before = aggregators(aws)

    result = stack.up(lambda: aggregator("new", ResourceOptions(import_="main")))

    assert result.changes == {"new": "import", "old": "delete"}
    assert "left in place" in result.warnings("old")
    assert aggregators(aws) == before


ROLE_TYPES = {
    "iam:Role": ("app", {"name": "app", "assumeRolePolicy": TRUST}),
    "cc/iam:Role": ("app", {"roleName": "app", "assumeRolePolicyDocument": TRUST}),
    "cc:Resource": (
        "AWS::IAM::Role|app",
        {
            "typeName": "AWS::IAM::Role",
            "properties": {"RoleName": "app", "AssumeRolePolicyDocument": TRUST},
        },
    ),
}


@pytest.mark.parametrize(("old", "new"), list(permutations(ROLE_TYPES, 2)))
def test_an_import_under_another_type_keeps_the_object(aws, stack, old, new):
    def role(name, token):
        id, inputs = ROLE_TYPES[token]
        return lambda: resource(token, name, ResourceOptions(import_=id), **inputs)

    # The test bed keeps Cloud Control's objects apart from the services' own.
    aws.client("iam").create_role(RoleName="app", AssumeRolePolicyDocument=json.dumps(TRUST))
    roles = Objects(aws.client("cloudcontrol"), "AWS::IAM::Role")
    roles.create(RoleName="app", AssumeRolePolicyDocument=TRUST)
    stack.up(role("old", old))

    result = stack.up(role("new", new))

    assert "left in place" in result.warnings("old") and result.state.names == {"new"}
    assert roles.ids() == ["app"] and aws.client("iam").get_role(RoleName="app")


def test_a_rename_by_adoption_clears_only_the_regions_that_were_not_adopted(aws, stack):
    stack.up(lambda: named_baseline("old", REGIONS))

    result = stack.up(lambda: named_baseline("new", [EAST, WEST], existing="adopt"))

    assert result.state.names == {"new"}
    assert recording(aws) == {EAST, WEST}
    assert aws.config(region=EUROPE).is_empty


def test_a_compound_id_left_in_the_import_option_never_costs_the_object(aws, stack, member):
    add_aggregator(aws, member, WEST)
    before = aggregators(aws, member, WEST)
    opts = ResourceOptions(import_=f"main@{WEST}@{member}")

    for _ in range(4):
        result = stack.up(lambda: aggregator("it", opts, session=member, region=WEST))
        assert aggregators(aws, member, WEST) == before
        assert [entry.id for entry in result.state.resources] == ["main"]


def test_dropping_one_of_two_resources_for_an_object_keeps_it_for_the_other(aws, stack):
    stack.up(lambda: aggregator("first"))
    stack.import_(AGGREGATOR, "second", "main")

    result = stack.up(lambda: aggregator("second"))

    assert "left in place" in result.warnings("first")
    assert "main" in aggregators(aws)


def test_replace_on_changes_still_deletes(aws, stack):
    opts = ResourceOptions(replace_on_changes=["tags"], delete_before_replace=True)
    stack.up(lambda: aggregator("it", opts, tags={"round": "1"}))
    before = aggregators(aws)

    assert stack.up(lambda: aggregator("it", opts, tags={"round": "2"})).changes["it"] == "replace"
    assert aggregators(aws)["main"] != before["main"]


def test_neither_a_refresh_nor_a_get_protects_an_object(aws, stack):
    stack.up(lambda: (aggregator(), recorder("recorder")))

    result = stack.up(lambda: read(AGGREGATOR, "looked-at", "main"), "--refresh")

    assert "left in place" not in result.text
    assert aggregators(aws) == {} and aws.config().is_empty


# 4. Under --continue-on-error, a half-made replacement still gets the old object deleted.


def test_a_half_made_replacement_keeps_the_old_object_until_it_is_whole(aws, stack, member):
    stack.up(baseline())

    with aws.inject(DENIED, action=START, account=member, region=WEST):
        stack.up(baseline(session=member), "--continue-on-error", fail=True)

    assert recording(aws) == set(REGIONS)
    assert recording(aws, member) == {EAST, EUROPE}

    stack.up()
    assert recording(aws, member) == set(REGIONS)
    assert all(aws.config(region=region).is_empty for region in REGIONS)


# 5. Two fan-outs can hand a region over in one run.


def hand_over(existing, first):
    """WEST moves from "giver" to "taker". `first` goes before the other; `None` lets them race."""
    regions = {"giver": [EAST], "taker": [EUROPE, WEST]}

    def program():
        earlier = []
        for name in sorted(regions, key=lambda name: name != first):
            opts = ResourceOptions(depends_on=earlier if first else [])
            props = {"existing": existing} if name == "taker" else {}
            earlier = [named_baseline(name, regions[name], opts, **props)]

    return program


@pytest.fixture
def two_baselines(stack):
    stack.up(lambda: (named_baseline("giver", [EAST, WEST]), named_baseline("taker", [EUROPE])))


@pytest.mark.usefixtures("two_baselines")
@pytest.mark.parametrize("first", ["giver", "taker", None])
def test_a_region_handed_over_ends_up_recording_in_any_order(aws, stack, first):
    result = stack.up(hand_over("adopt", first))

    assert recording(aws) == set(REGIONS)
    assert set(result.state["giver"].outputs["perRegion"]) == {EAST}
    assert stack.refresh().changes == {}


@pytest.mark.usefixtures("two_baselines")
def test_a_recorder_that_this_run_skipped_as_already_there_is_not_deleted(aws, stack):
    result = stack.up(hand_over("skip", "taker"), fail=True)

    assert WEST in result.errors("giver")
    assert recording(aws) == set(REGIONS)


# 6. Old engines refuse an import whose inputs differ.


@pytest.mark.parametrize("spelling", ["role", "session"])
def test_another_spelling_of_the_session_does_not_stop_an_import(aws, stack, member, spelling):
    role = aws.create_role(member, "deploy")
    add_aggregator(aws, member, WEST)

    def program():
        into = role if spelling == "role" else session("session", roleArn=role, region=WEST)
        opts = ResourceOptions(import_=f"main@{WEST}@{member}")
        aggregator("it", opts, session=into, region=WEST if spelling == "role" else None)

    result = stack.up(program)

    assert result.ops("it")[0] == "import"
    assert aws.calls.where(writes=True) == []

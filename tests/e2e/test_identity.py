"""A resource is its partition, account, region and AWS id; never its role or its Session's name."""

import pytest
from pulumi import ResourceOptions

from testbed.aws import Error, ResetConnection, Throttle
from testbed.engine import resource, session
from testbed.samples import (
    AGGREGATOR,
    DENIED,
    add_aggregator,
    aggregator,
    aggregators,
    recorder,
    rule,
)

EAST, WEST, EUROPE, ASIA = "us-east-1", "us-west-2", "eu-west-1", "ap-south-1"


@pytest.fixture
def member(aws):
    return aws.create_organization(2)[1]


def test_another_session_in_the_same_account_only_updates_state(aws, stack, member):
    role = aws.create_role(member, "deploy")
    stack.up(lambda: aggregator(session=member))
    aws.calls.clear()

    result = stack.up(lambda: aggregator(session=role))

    assert result.changes == {"it": "update"}
    assert result.diff("it") == {"session": "update"}
    assert aws.calls.where(writes=True) == []
    aws.calls.clear()
    stack.destroy()
    assert aws.calls.assumed_roles == [role]


def test_renaming_a_session_changes_none_of_its_resources(aws, stack, member):
    stack.up(lambda: aggregator(session=session("old", accountId=member)))

    result = stack.up(lambda: aggregator(session=session("new", accountId=member)))

    assert result.changes == {"new": "create", "old": "delete"}


def test_another_account_replaces_and_creates_first(aws, stack, member):
    stack.up(aggregator)

    result = stack.up(lambda: aggregator(session=member))

    assert result.ops("it") == ["create-replacement", "replace", "delete-replaced"]
    assert result.diff("it")["session"].endswith("replace")
    assert aggregators(aws) == {} and "main" in aggregators(aws, member)


def test_the_region_is_the_resources_its_sessions_the_providers_or_the_environments(aws, stack):
    def program(own, sessions):
        account = aws.management_account
        return lambda: aggregator(
            session=session("s", accountId=account, region=sessions), region=own
        )

    def regions_with_it():
        return [region for region in (EAST, WEST, EUROPE, ASIA) if aggregators(aws, None, region)]

    stack.up(program(None, None))
    assert regions_with_it() == [EAST]

    stack.configure(region=WEST)
    for own, sessions, winner in [(None, None, WEST), (None, EUROPE, EUROPE), (ASIA, EUROPE, ASIA)]:
        result = stack.up(program(own, sessions))
        assert result.changes["it"] == "replace"
        assert result.state["it"].outputs["region"] == winner
        assert regions_with_it() == [winner]


def test_a_change_of_the_environments_region_replaces(aws, stack):
    stack.up(aggregator)

    result = stack.up(env={"AWS_REGION": WEST})

    assert result.diff("it")["region"].endswith("replace")
    assert aggregators(aws) == {} and "main" in aggregators(aws, None, WEST)


def test_refresh_and_destroy_use_the_stored_region_whatever_the_environment_says(aws, stack):
    stack.up(aggregator)
    add_aggregator(aws, None, WEST)
    stack.env["AWS_REGION"] = WEST

    assert stack.refresh().changes == {}
    stack.destroy()

    assert aggregators(aws) == {} and "main" in aggregators(aws, None, WEST)


def test_spelling_out_the_implied_region_is_no_change_either_way(stack):
    stack.up(aggregator)

    assert stack.up(lambda: aggregator(region=EAST)).changes == {}
    assert stack.up(aggregator).changes == {}


def test_no_region_anywhere_is_an_error_that_says_so(aws, stack):
    result = stack.preview(aggregator, env={"AWS_REGION": None}, fail=True)

    assert "region" in result.errors("it")


@pytest.mark.parametrize("operation", ["preview", "up", "refresh", "destroy"])
def test_ambient_credentials_of_another_account_stop_everything(aws, stack, member, operation):
    stack.up(aggregator)
    add_aggregator(aws, member)
    aws.calls.clear()

    result = getattr(stack, operation)(env=aws.new_keys(member).env(), fail=True)

    assert aws.management_account in result.errors() and member in result.errors()
    assert aws.calls.where(service="config") == []
    assert "replace" not in result.ops("it") and "it" in result.state


def test_a_replacement_deletes_first_only_when_it_would_collide(stack):
    stack.up(lambda: (recorder("one-per-region", name="a"), aggregator("many", name="a")))

    result = stack.up(lambda: (recorder("one-per-region", name="b"), aggregator("many", name="b")))

    assert result.ops("one-per-region") == ["delete-replaced", "replace", "create-replacement"]
    assert result.ops("many") == ["create-replacement", "replace", "delete-replaced"]


def test_a_recorder_that_moves_to_another_region_is_created_first(stack):
    stack.up(lambda: recorder(name="a"))

    result = stack.up(lambda: recorder(name="b", region=WEST))

    assert result.ops("it")[0] == "create-replacement"


def test_a_region_newer_than_the_provider_works_with_a_warning(aws, stack):
    result = stack.up(lambda: recorder(region="eu-west-9"))

    assert "eu-west-9" in result.warnings("it") and "eu-west-1" in result.warnings("it")
    assert aws.config(region="eu-west-9").recorder


@pytest.mark.parametrize(
    "fault",
    [DENIED, Throttle(), ResetConnection(), Error("NotFound", "From a proxy", 404)],
    ids=["denied", "throttled", "unreachable", "foreign-not-found"],
)
def test_only_the_services_own_not_found_means_gone(aws, stack, fault):
    stack.configure(timeouts={"read": "1s", "delete": "1s"})
    stack.up(aggregator)
    aws.inject(fault, service="config")

    assert "it" in stack.refresh(fail=True).state
    assert "it" in stack.destroy(fail=True).state


def test_deleting_what_is_already_gone_succeeds(aws, stack):
    stack.up(aggregator)
    aws.client("config").delete_configuration_aggregator(ConfigurationAggregatorName="main")

    assert stack.destroy().state.names == set()


def test_creates_refuse_to_overwrite_and_give_an_import_id_that_works(aws, stack, member):
    add_aggregator(aws, member, WEST)

    error = stack.up(lambda: aggregator(session=member, region=WEST), fail=True).errors("it")

    assert aws.calls.where(writes=True) == []
    assert "aliases" in error
    [word] = {word.strip("`'\".,;()") for word in error.split() if f"main@{WEST}@" in word}
    stack.import_(AGGREGATOR, "it", word)
    assert stack.preview().changes == {}


def test_retention_and_authorizations_are_not_overwritten_either(aws, stack):
    config = aws.client("config")
    config.put_retention_configuration(RetentionPeriodInDays=30)
    config.put_aggregation_authorization(AuthorizedAccountId="2" * 12, AuthorizedAwsRegion=WEST)

    def program():
        resource("cfg:RetentionConfiguration", "retention", retentionPeriodInDays=90)
        resource(
            "cfg:AggregateAuthorization", "grant", accountId="2" * 12, authorizedAwsRegion=WEST
        )

    result = stack.up(program, "--continue-on-error", fail=True)

    assert "default@" in result.errors("retention")
    assert f"{'2' * 12}:{WEST}@" in result.errors("grant")
    assert aws.calls.where(writes=True) == []


def test_a_rename_with_an_alias_calls_nothing(aws, stack):
    stack.up(lambda: aggregator("old"))
    aws.calls.clear()

    opts = ResourceOptions(aliases=[stack.urn(AGGREGATOR, "old")])
    assert stack.up(lambda: aggregator("new", opts)).state.names == {"new"}
    assert aws.calls.where(service="config") == []


def test_an_import_id_may_leave_out_the_region_and_the_handle(aws, stack, member):
    # The `@` in this role's name must not split the id again.
    role = aws.create_role(member, "ops@example")
    places = {
        "main": (aws.management_account, EAST),
        f"main@{WEST}": (aws.management_account, WEST),
        f"main@@{member}": (member, EAST),
        f"main@{WEST}@{role}": (member, WEST),
    }
    for place in places.values():
        add_aggregator(aws, *place)

    state = stack.import_all({f"r{i}": (AGGREGATOR, id) for i, id in enumerate(places)}).state

    for i, place in enumerate(places.values()):
        assert state[f"r{i}"].id == "main"
        assert state[f"r{i}"].outputs["arn"] == aggregators(aws, *place)["main"]


def test_an_at_sign_in_an_imported_id_is_written_as_percent_40(aws, stack):
    aws.config(region=WEST).add_recorder("ops@example")

    result = stack.import_("cfg:Recorder", "it", f"ops%40example@{WEST}")

    assert result.state["it"].id == "ops@example"
    assert stack.refresh().changes == {}


@pytest.mark.parametrize(
    ("id", "named"),
    [("missing", "missing"), ("main@europe", "europe"), (f"main@{EAST}@12345", "12345")],
)
def test_an_import_of_nothing_or_by_a_malformed_id_fails_and_names_the_part(aws, stack, id, named):
    add_aggregator(aws)

    result = stack.import_(AGGREGATOR, "it", id, fail=True)

    assert named in result.errors() and "it" not in result.state


def test_an_error_names_the_call_the_place_the_code_and_the_request(aws, stack, member):
    aws.config(member, WEST).add_recorder()
    aws.inject(Error("InsufficientPermissionsException", "Not allowed."), action="PutConfigRule")
    stack.configure(timeouts={"create": "2s"})

    error = stack.up(lambda: rule(session=member, region=WEST), fail=True).errors("it")

    for fact in ("PutConfigRule", member, WEST, "InsufficientPermissionsException", "Not allowed"):
        assert fact in error
    assert any(call.request_id in error for call in aws.calls.where(action="PutConfigRule"))

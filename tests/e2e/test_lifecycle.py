"""What every type gets from the shared lifecycle: previews, names, `get`, options, configuration."""

import json
import re

import pytest
from pulumi import ResourceOptions

from testbed.engine import engine_version, provider, read, resource, session
from testbed.samples import (
    AGGREGATOR,
    ROLE,
    add_aggregator,
    aggregator,
    aggregators,
    recorder,
    rule,
)

WEST = "us-west-2"


def unknown_values():
    """Returns a function that hides a value until an aggregator, "upstream", has been made."""
    arn = aggregator("upstream", name="upstream").arn
    return lambda value: arn.apply(lambda _: value)


def test_unknowns_at_any_depth_pass_a_preview_and_arrive_in_the_update(aws, stack):
    _, member = aws.create_organization(2)

    def program():
        later = unknown_values()
        source = {"accountIds": [member], "regions": [WEST]}
        for name, props in {
            "object": {"accountAggregationSource": later(source)},
            "list": {"accountAggregationSource": source | {"accountIds": later([member])}},
            "element": {
                "accountAggregationSource": source | {"regions": [WEST, later("eu-west-1")]}
            },
            "tags": {"tags": later({"team": "a"})},
            "tag": {"tags": {"team": later("a")}},
            "name": {"name": later("name")},
            "region": {"region": later(WEST)},
            "handle": {"session": later(member)},
            "session": {"session": session("into", accountId=later(member))},
        }.items():
            aggregator(name, **{"name": name} | props)
        rules = {
            "mfa": {"source": {"owner": "AWS", "sourceIdentifier": later("IAM_PASSWORD_POLICY")}}
        }
        resource("cfg:Baseline", "deep", regions=[later(WEST)], s3BucketName="b-1", rules=rules)

    assert list(stack.preview(program).changes.values()) == ["create"] * 12
    assert set(aws.calls.actions) <= {"GetCallerIdentity"}

    stack.up()
    assert set(aggregators(aws)) == {"upstream", "object", "list", "element", "tags", "tag", "name"}
    assert set(aggregators(aws, None, WEST)) == {"region"}
    assert set(aggregators(aws, member)) == {"handle", "session"}
    assert set(aws.config(region=WEST).rules) == {"mfa"}
    assert stack.preview().changes == {}


def test_a_preview_knows_the_inputs_and_not_what_aws_will_choose(stack):
    seen = {}

    def program():
        made = aggregator(tags={"team": unknown_values()("a")})
        for output in ("name", "region", "session", "arn", "tagsAll"):
            made[output].apply(lambda value, output=output: seen.update({output: value}))

    stack.preview(program)

    assert seen == {"name": "main", "region": "us-east-1", "session": "awsmux1:aws:111111111111"}


def test_an_unknown_is_previewed_as_an_update_unless_it_is_the_identity(stack):
    def program(later):
        recorder("role", roleArn=later(ROLE))
        aggregator("name", name=later("main"))

    stack.up(lambda: program(lambda value: value))

    preview = stack.preview(lambda: program(unknown_values()))
    assert preview.changes == {"upstream": "create", "role": "update", "name": "replace"}
    assert preview.diff("role") == {"roleArn": "update"}
    assert stack.up().changes == {"upstream": "create"}


def test_the_preview_of_an_update_keeps_the_arn_known_and_calls_nothing(aws, stack):
    stack.up(aggregator)
    aws.calls.clear()

    step = stack.preview(lambda: aggregator(tags={"team": "a"})).step("it")

    assert step.op == "update"
    assert step.outputs["arn"] == aggregators(aws)["main"]
    assert aws.calls.where(service="config") == []


def test_a_diff_names_the_leaf_that_changed(stack):
    def program(frequency, **more):
        mode = {"recordingFrequency": frequency}
        return lambda: recorder(recordingMode=mode, **more)

    stack.up(program("DAILY"))

    group = {"allSupported": False, "resourceTypes": ["AWS::S3::Bucket"]}
    diff = stack.preview(program("CONTINUOUS", recordingGroup=group)).diff("it")

    assert diff.pop("recordingMode.recordingFrequency") == "update"
    assert diff and all(path.startswith("recordingGroup") for path in diff)


def test_an_automatic_name_is_kept_until_the_resource_is_replaced(aws, stack):
    stack.up(lambda: aggregator("audit", name=None))
    [first] = aggregators(aws)
    assert re.fullmatch(r"audit-[0-9a-f]{7}", first)

    assert stack.up(lambda: aggregator("audit", name=None, tags={"a": "b"})).ops("audit") == [
        "update"
    ]
    assert list(aggregators(aws)) == [first]

    stack.up(None, "--replace", stack.urn(AGGREGATOR, "audit"))
    [second] = aggregators(aws)
    assert second != first and second.startswith("audit-")


def test_an_automatic_name_fits_awss_limit(aws, stack):
    aws.config().add_recorder()

    stack.up(lambda: rule("x" * 200, name=None))

    [name] = aws.config().rules
    assert len(name) <= 128 and re.fullmatch(r"x+-[0-9a-f]{7}", name)


@pytest.fixture
def autonaming(stack):
    if engine_version() < (3, 147):
        pytest.skip("this engine has no autonaming setting")
    return lambda **setting: stack.config.update({"pulumi:autonaming": setting})


@pytest.mark.parametrize(
    ("setting", "name"),
    [({"mode": "verbatim"}, "audit"), ({"pattern": "${stack}-${name}"}, "test-audit")],
)
def test_the_engines_naming_setting_is_obeyed_where_no_name_is_given(
    aws, stack, autonaming, setting, name
):
    autonaming(**setting)

    stack.up(lambda: (aggregator("audit", name=None), aggregator("named")))

    assert set(aggregators(aws)) == {name, "main"}


def test_with_autonaming_disabled_a_name_is_required(stack, autonaming):
    autonaming(mode="disabled")

    assert "name" in stack.preview(lambda: aggregator(name=None), fail=True).errors("it")


def test_ignored_changes_are_not_applied_even_with_another_change(aws, stack):
    aws.config().add_recorder()
    opts = ResourceOptions(ignore_changes=["description", "scope.tagValue"])

    def program(ignored, key):
        scope = {"tagKey": key, "tagValue": ignored}
        return lambda: rule("it", opts, description=ignored, scope=scope)

    stack.up(program("first", "stage"))
    assert stack.up(program("second", "stage")).changes == {}

    assert stack.up(program("second", "tier")).diff("it") == {"scope.tagKey": "update"}
    found = aws.config().rules["main"]
    assert (found["Description"], found["Scope"]["TagValue"]) == ("first", "first")
    assert found["Scope"]["TagKey"] == "tier"


def test_ignored_drift_is_not_repaired(aws, stack):
    opts = ResourceOptions(ignore_changes=["retentionPeriodInDays"])
    stack.up(lambda: resource("cfg:RetentionConfiguration", "it", opts, retentionPeriodInDays=90))
    aws.client("config").put_retention_configuration(RetentionPeriodInDays=30)
    stack.refresh()

    assert stack.up().changes == {}
    assert aws.config().retention_days == 30


def test_get_reads_in_the_given_place_and_never_writes(aws, stack):
    _, member = aws.create_organization(2)
    add_aggregator(aws, member, WEST)
    arn = aggregators(aws, member, WEST)["main"]

    def program():
        read(AGGREGATOR, "by-state", "main", session=session("s", accountId=member), region=WEST)
        read(AGGREGATOR, "by-id", f"main@{WEST}@{member}")

    for result in (stack.up(program), stack.up(), stack.refresh()):
        assert result.state["by-state"].outputs["arn"] == arn
        assert result.state["by-id"].outputs["arn"] == arn

    stack.destroy()
    assert aws.calls.where(writes=True) == []


def test_get_of_nothing_fails(stack):
    assert "missing" in stack.up(lambda: read(AGGREGATOR, "it", "missing"), fail=True).errors()


@pytest.mark.parametrize("encode", [json.dumps, lambda value: value], ids=["json", "structured"])
def test_nested_provider_settings_arrive_as_json_strings_or_as_values(aws, stack, encode):
    def program():
        explicit = provider(
            "explicit",
            region=WEST,
            defaultTags=encode({"tags": {"team": "a"}}),
            allowedAccountIds=encode([aws.management_account]),
            requireSession=encode(False),
        )
        aggregator("it", ResourceOptions(provider=explicit))

    stack.up(program)

    assert aws.config(region=WEST).tags(aggregators(aws, None, WEST)["main"]) == {"team": "a"}


def test_a_text_setting_that_looks_like_json_stays_text(aws, stack):
    _, member = aws.create_organization(2)
    role = aws.create_role(member, "2024")
    stack.configure(accountRole="2024")

    stack.up(lambda: aggregator(session=member))

    assert aws.calls.assumed_roles == [role]


def test_changing_configuration_never_replaces_the_provider(stack):
    before = stack.up(lambda: aggregator(region=WEST)).state.providers

    stack.configure(region="eu-west-1", accountRole="deploy", timeouts={"read": "1m"})
    result = stack.up()

    assert result.changes == {}
    assert [entry.id for entry in result.state.providers] == [entry.id for entry in before]


def test_moving_to_an_explicit_provider_replaces_nothing(aws, stack):
    if engine_version() <= (3, 125):
        pytest.skip("this engine forces a replacement without asking the provider")
    stack.up(aggregator)
    aws.calls.clear()

    result = stack.up(lambda: aggregator("it", ResourceOptions(provider=provider("explicit"))))

    assert result.changes.get("it") != "replace"
    assert aws.calls.where(writes=True) == []


def test_a_provider_whose_configuration_is_unknown_can_be_previewed(aws, stack):
    def program():
        explicit = provider("explicit", region=unknown_values()(WEST))
        aggregator("it", ResourceOptions(provider=explicit))

    assert stack.preview(program).changes["it"] == "create"
    stack.up()
    assert "main" in aggregators(aws, None, WEST)

"""cfg.Baseline over time: quiet when nothing changed, and precise about drift and failures."""

import json

import pulumi
import pytest

from testbed.aws import DropReply, Error, Hang
from testbed.baseline import EAST, EUROPE, MFA_RULE, REGIONS, WEST, baseline, per_region

FULL = {"rules": {"mfa": MFA_RULE}, "retentionPeriodInDays": 90}
DENIED = Error("AccessDeniedException", "Refused with an explicit deny in a policy")


def statuses(west):
    return {EAST: "ready", WEST: west, EUROPE: "ready"}


def test_a_second_up_changes_nothing_and_does_not_call_config(aws, stack):
    _, member = aws.create_organization(2)
    stack.up(baseline(session=member, **FULL))
    aws.calls.clear()

    assert stack.up().changes == {}
    assert stack.up(baseline(session=member, regions=REGIONS[::-1], **FULL)).changes == {}
    assert set(aws.calls.actions) <= {"GetCallerIdentity"}


def test_refresh_finds_a_stopped_recorder_and_up_repairs_only_that(aws, stack):
    stack.up(baseline(**FULL))
    west = aws.config(region=WEST)
    west.client.stop_configuration_recorder(ConfigurationRecorderName="default")

    refresh = stack.refresh()
    assert per_region(refresh, "status") == statuses("drifted")
    aws.calls.clear()

    up = stack.up()

    assert any(WEST in path for path in up.diff("baseline"))
    assert aws.calls.where(service="config").regions == {WEST}
    assert aws.calls.where(writes=True).actions == ["StartConfigurationRecorder"]
    assert west.recording and per_region(up, "status") == statuses("ready")


def test_each_kind_of_drift_is_found_in_its_region_and_repaired(aws, stack):
    def wipe(client):
        client.delete_config_rule(ConfigRuleName="mfa")
        client.stop_configuration_recorder(ConfigurationRecorderName="default")
        client.delete_delivery_channel(DeliveryChannelName="default")
        client.delete_configuration_recorder(ConfigurationRecorderName="default")

    source = {"Owner": "AWS", "SourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}
    drifts = {
        "us-east-2": lambda client: client.put_configuration_recorder(
            ConfigurationRecorder={"name": "default", "roleARN": "arn:aws:iam::111111111111:role/x"}
        ),
        "us-west-1": lambda client: client.put_delivery_channel(
            DeliveryChannel={"name": "default", "s3BucketName": "elsewhere"}
        ),
        "us-west-2": lambda client: client.put_config_rule(
            ConfigRule={"ConfigRuleName": "mfa", "Source": source, "Description": "edited"}
        ),
        "eu-west-1": lambda client: client.delete_config_rule(ConfigRuleName="mfa"),
        "eu-west-2": lambda client: client.put_retention_configuration(RetentionPeriodInDays=30),
        "eu-west-3": wipe,
    }

    def settings(region):
        config = aws.config(region=region)
        rules = {name: rule.get("Description") for name, rule in config.rules.items()}
        role = config.recorder["roleARN"]
        return role, config.channel, config.recording, rules, config.retention_days

    stack.up(baseline(regions=[EAST, *drifts], **FULL))
    for region, drift in drifts.items():
        drift(aws.client("config", region=region))

    refresh = stack.refresh()
    assert per_region(refresh, "status") == {EAST: "ready"} | dict.fromkeys(drifts, "drifted")

    stack.up()
    for region in drifts:
        assert settings(region) == settings(EAST), region


def test_refresh_and_destroy_work_with_other_base_keys(aws, stack):
    _, member = aws.create_organization(2)
    stack.up(baseline(session=member, **FULL))
    aws.base_keys.revoke()

    assert stack.refresh(env=aws.new_keys().env()).changes == {}
    stack.destroy(env=aws.new_keys().env())

    assert all(aws.config(member, region).is_empty for region in REGIONS)


def test_a_preview_with_a_read_only_role_assumes_only_that_and_shows_no_change(aws, stack):
    _, member = aws.create_organization(2)
    reader = aws.create_role(member, "reader", read_only=True)
    stack.up(baseline(session=member, **FULL))
    aws.calls.clear()
    overrides = json.dumps({"OrganizationAccountAccessRole": "reader"})

    result = stack.preview(None, "--refresh", env={"AWSMUX_ROLE_OVERRIDES": overrides})

    assert result.changes == {}
    assert aws.calls.assumed_roles == [reader]
    assert aws.calls.where(service="config", role="reader").regions == set(REGIONS)
    assert not aws.calls.where(writes=True)


@pytest.mark.parametrize("refresh", [False, True], ids=["directly", "after-refresh"])
@pytest.mark.parametrize("action", ["DescribeConfigurationRecorders", "PutDeliveryChannel"])
def test_a_failed_region_leaves_the_others_and_the_next_up_finishes_it(aws, stack, action, refresh):
    with aws.inject(DENIED, region=WEST, action=action):
        failed = stack.up(baseline(**FULL), fail=True)

    assert WEST in failed.errors("baseline") and EUROPE not in failed.errors("baseline")
    assert per_region(failed, "status") == statuses("unfinished")
    if refresh:
        assert per_region(stack.refresh(), "status") == statuses("unfinished")
    aws.calls.clear()

    finished = stack.up()

    assert aws.calls.where(service="config").regions == {WEST}
    assert aws.config(region=WEST).recording and list(aws.config(region=WEST).rules) == ["mfa"]
    assert per_region(finished, "status") == statuses("ready")
    assert per_region(finished, "origin")[WEST] == "created"


def test_a_half_made_region_is_cleared_by_destroy(aws, stack):
    with aws.inject(DENIED, region=WEST, action="StartConfigurationRecorder"):
        stack.up(baseline(**FULL), fail=True)
    assert aws.config(region=WEST).channel

    stack.destroy()

    assert all(aws.config(region=region).is_empty for region in REGIONS)


def test_a_region_that_hangs_fails_at_the_deadline_and_keeps_what_it_made(aws, stack):
    stack.configure(timeouts={"create": "4s"})
    with aws.inject(Hang(), region=WEST, action="PutDeliveryChannel"):
        failed = stack.up(baseline(), fail=True, timeout=60)

    assert per_region(failed, "status") == statuses("unfinished")

    stack.destroy()
    assert aws.config(region=WEST).is_empty


def test_a_recorder_whose_reply_never_came_is_still_ours(aws, stack):
    stack.configure(timeouts={"create": "4s"})
    with aws.inject(DropReply(), region=WEST, action="PutConfigurationRecorder"):
        stack.up(baseline(), fail=True, timeout=60)
    assert aws.config(region=WEST).recorder

    assert per_region(stack.up(), "origin")[WEST] == "created"


def test_going_back_after_a_failed_update_undoes_the_regions_that_it_reached(aws, stack):
    stack.up(baseline())
    with aws.inject(DENIED, region=WEST, action="PutDeliveryChannel"):
        stack.up(baseline(s3BucketName="new", regions=[*REGIONS, "sa-east-1"]), fail=True)
    assert aws.config(region=EAST).channel["s3BucketName"] == "new"

    stack.up(baseline())

    assert {aws.config(region=region).channel["s3BucketName"] for region in REGIONS} == {"history"}
    assert aws.config(region="sa-east-1").is_empty


def test_a_region_that_could_not_be_dropped_is_dropped_by_the_next_up(aws, stack):
    stack.up(baseline())
    with aws.inject(DENIED, region=WEST, action="DeleteConfigurationRecorder"):
        stack.up(baseline(regions=[EAST, EUROPE]), fail=True)

    result = stack.up(None, "--refresh")

    assert aws.config(region=WEST).is_empty
    assert per_region(result, "status") == {EAST: "ready", EUROPE: "ready"}


def test_a_failed_destroy_can_be_repeated(aws, stack):
    stack.up(baseline(**FULL))
    with aws.inject(DENIED, region=WEST, action="DeleteDeliveryChannel"):
        assert WEST in stack.destroy(fail=True).errors("baseline")
    assert aws.config(region=EAST).is_empty

    assert stack.destroy().state.names == set()
    assert aws.config(region=WEST).is_empty


def test_a_region_that_cannot_be_read_is_an_error_and_stays_in_state(aws, stack):
    stack.up(baseline())
    aws.inject(DENIED, region=WEST)

    result = stack.refresh(fail=True)

    assert WEST in result.errors("baseline")
    assert per_region(result, "status") == statuses("ready")


@pytest.mark.parametrize(
    "names", [("default", "new"), ("new", "default"), ("a", "b")], ids="-".join
)
def test_a_rename_ends_with_recording_on(aws, stack, names):
    stack.up(baseline(regions=[EAST], **FULL))

    stack.up(baseline(regions=[EAST], recorderName=names[0], deliveryChannelName=names[1], **FULL))

    config = aws.config()
    assert (config.recorder["name"], config.channel["name"]) == names
    assert config.recording and list(config.rules) == ["mfa"]


def test_a_rename_that_fails_halfway_says_that_recording_is_off(aws, stack):
    stack.up(baseline(regions=[EAST]))
    with aws.inject(DENIED, action="PutDeliveryChannel"):
        result = stack.up(baseline(regions=[EAST], deliveryChannelName="new"), fail=True)

    assert not aws.config().recording
    assert "recording is off" in result.errors("baseline").lower()

    stack.up()
    assert aws.config().recording and aws.config().channel["name"] == "new"


def test_secret_inputs_stay_secret_through_failure_and_drift(aws, stack):
    def program():
        rule = MFA_RULE | {"description": pulumi.Output.secret("hush-description")}
        baseline(s3KeyPrefix=pulumi.Output.secret("hush-prefix"), rules={"mfa": rule})()

    stack.configure(timeouts={"create": "3s"})
    refusal = Error("InsufficientDeliveryPolicyException")
    with aws.inject(refusal, region=WEST, action="PutDeliveryChannel"):
        failed = stack.up(program, fail=True)
    aws.client("config").delete_config_rule(ConfigRuleName="mfa")

    for result in [failed, stack.refresh(), stack.up()]:
        assert "hush-" not in result.state.text + result.text
    assert aws.config(region=WEST).channel["s3KeyPrefix"] == "hush-prefix"

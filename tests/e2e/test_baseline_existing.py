"""cfg.Baseline where Config is already set up: `existing` and `onDelete`."""

import pytest

from testbed.baseline import EAST, EUROPE, MFA_RULE, REGIONS, WEST, baseline, per_region

CONTROL_TOWER = "aws-controltower-BaselineConfigRecorder"
RULES = {"mfa": MFA_RULE}


def remove_recorder(config):
    name = config.recorder["name"]
    config.client.stop_configuration_recorder(ConfigurationRecorderName=name)
    config.client.delete_delivery_channel(DeliveryChannelName=config.channel["name"])
    config.client.delete_configuration_recorder(ConfigurationRecorderName=name)


@pytest.fixture
def west(aws):
    """A region that someone else has set up."""
    config = aws.config(region=WEST)
    config.start_recording()
    config.add_rule("their-rule")
    return config


def test_by_default_a_region_with_a_recorder_fails_and_is_left_alone(aws, stack, west):
    result = stack.up(baseline(rules=RULES), fail=True)

    for fact in [WEST, "theirs", "existing", "adopt", "skip"]:
        assert fact in result.errors("baseline")
    assert aws.config(region=EAST).recording and aws.config(region=EUROPE).recording

    stack.destroy()

    assert not aws.calls.where(region=WEST, writes=True)
    assert aws.config(region=EAST).is_empty


def test_a_refused_region_is_not_taken_over_by_trying_again(aws, stack):
    aws.config(region=WEST).start_recording("default", "default")
    stack.up(baseline(), fail=True)

    stack.up(None, "--refresh", fail=True)
    assert not aws.calls.where(region=WEST, writes=True)

    result = stack.up(baseline(existing="adopt"))
    assert per_region(result, "origin") == {EAST: "created", WEST: "adopted", EUROPE: "created"}


def test_adopt_keeps_the_names_and_applies_the_settings_with_no_gap(aws, stack, west):
    result = stack.up(baseline(existing="adopt", rules=RULES))

    assert per_region(result, "recorderName")[WEST] == west.recorder["name"] == "theirs"
    assert per_region(result, "deliveryChannelName")[WEST] == "their-channel"
    assert west.channel == {"name": "their-channel", "s3BucketName": "history"}
    assert west.recorder["roleARN"].endswith("AWSServiceRoleForConfig")
    assert west.recording and set(west.rules) == {"mfa", "their-rule"}
    assert not aws.calls.where(action="StopConfigurationRecorder")
    assert stack.up(None, "--refresh").changes == {}


def test_adopt_completes_a_recorder_that_never_ran(aws, stack):
    aws.config().add_recorder()

    stack.up(baseline(regions=[EAST], existing="adopt"))
    assert aws.config().recording

    stack.destroy()
    assert aws.config().recorder["name"] == "theirs"


def test_skip_only_adds_the_rules_and_ignores_what_the_owner_does(aws, stack, west):
    result = stack.up(baseline(existing="skip", rules=RULES))

    assert per_region(result, "origin")[WEST] == "skipped"
    assert aws.calls.where(region=WEST, writes=True).actions == ["PutConfigRule"]

    west.client.stop_configuration_recorder(ConfigurationRecorderName="theirs")
    stack.up(baseline(existing="skip", rules=RULES, s3BucketName="other"), "--refresh")

    assert aws.calls.where(region=WEST, writes=True).actions == ["PutConfigRule"]
    assert aws.config(region=EAST).channel["s3BucketName"] == "other"


def test_a_skipped_recorder_that_is_off_gets_a_warning(aws, stack, west):
    aws.config(region=EAST).add_recorder("idle")

    warnings = stack.up(baseline(existing="skip")).warnings("baseline")

    assert '"idle" is not recording' in warnings and '"theirs" is not' not in warnings
    assert not aws.config(region=EAST).recording


def test_control_towers_recorder_fails_by_default_and_is_skipped_even_by_adopt(aws, stack):
    aws.config(region=WEST).start_recording(CONTROL_TOWER)

    assert "Control Tower" in stack.up(baseline(rules=RULES), fail=True).errors("baseline")
    result = stack.up(baseline(existing="adopt", onDelete="all", rules=RULES))
    assert per_region(result, "origin")[WEST] == "skipped"
    stack.destroy()

    writes = aws.calls.where(region=WEST, writes=True)
    assert writes.actions == ["PutConfigRule", "DeleteConfigRule"]


def test_a_service_linked_recorder_does_not_count_as_existing(aws, stack):
    aws.services.config_recorders.service_linked.add((aws.management_account, EAST))

    result = stack.up(baseline(regions=[EAST]))

    assert per_region(result, "origin") == {EAST: "created"}
    assert aws.config().recording


def test_someone_elses_rule_of_the_same_name_is_refused_or_skipped(aws, stack):
    stack.up(baseline(regions=[EAST]))
    aws.config().add_rule("mfa")
    aws.calls.clear()

    assert "mfa" in stack.up(baseline(regions=[EAST], rules=RULES), fail=True).errors("baseline")
    stack.up(baseline(regions=[EAST], rules=RULES, existing="skip"))
    stack.destroy()

    assert not aws.calls.where(action=["PutConfigRule", "DeleteConfigRule"])


@pytest.mark.parametrize(
    ("existing", "on_delete", "recording", "rules_in_west"),
    [
        ("adopt", None, {WEST}, {"their-rule"}),
        ("adopt", "all", set(), {"their-rule"}),
        ("skip", "all", {WEST}, {"their-rule"}),
        ("adopt", "nothing", set(REGIONS), {"their-rule", "mfa"}),
    ],
    ids=["created", "all", "all-but-skipped", "nothing"],
)
def test_on_delete_decides_what_a_destroy_leaves(
    aws, stack, west, existing, on_delete, recording, rules_in_west
):
    stack.up(baseline(existing=existing, onDelete=on_delete, rules=RULES))

    stack.destroy()

    assert {region for region in REGIONS if aws.config(region=region).recording} == recording
    assert {region for region in REGIONS if aws.config(region=region).recorder} == recording
    assert set(west.rules) == rules_in_west


def test_on_delete_nothing_also_keeps_dropped_regions_and_rules(aws, stack):
    stack.up(baseline(onDelete="nothing", rules=RULES))
    aws.calls.clear()

    result = stack.up(baseline(onDelete="nothing", regions=[EAST]))

    assert per_region(result, "rules").keys() == {EAST}
    assert not per_region(result, "rules")[EAST]
    assert not aws.calls.where(writes=True)


def test_a_change_of_on_delete_alone_is_remembered_without_a_write(aws, stack):
    stack.up(baseline(regions=[EAST]))
    aws.calls.clear()

    assert stack.up(baseline(regions=[EAST], onDelete="nothing")).changes == {"baseline": "update"}
    stack.destroy()

    assert not aws.calls.where(writes=True)


def test_a_retention_period_that_was_there_before_outlives_the_baseline(aws, stack, west):
    west.client.put_retention_configuration(RetentionPeriodInDays=365)
    stack.up(baseline(existing="adopt", retentionPeriodInDays=90))
    assert west.retention_days == 90

    stack.destroy()

    assert west.retention_days is not None
    assert aws.config(region=EAST).is_empty


def test_a_skipped_region_can_be_adopted_later(stack, west):
    stack.up(baseline(existing="skip"))

    result = stack.up(baseline(existing="adopt"))

    assert per_region(result, "origin")[WEST] == "adopted"
    assert west.channel["s3BucketName"] == "history"


def test_a_skipped_region_whose_recorder_has_gone_is_set_up(stack, west):
    stack.up(baseline(existing="skip"))
    remove_recorder(west)

    result = stack.up(None, "--refresh")

    assert per_region(result, "origin")[WEST] == "created"
    assert west.recording


@pytest.mark.parametrize("refresh", [False, True], ids=["directly", "after-refresh"])
def test_a_recorder_that_took_the_place_of_ours_survives_a_destroy(aws, stack, refresh):
    stack.up(baseline(regions=[EAST], onDelete="all"))
    remove_recorder(aws.config())
    aws.config().start_recording(CONTROL_TOWER)
    if refresh:
        assert "Control Tower" in stack.up(None, "--refresh", fail=True).errors("baseline")

    stack.destroy()

    assert aws.config().recording and aws.config().channel["name"] == "their-channel"

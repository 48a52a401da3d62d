"""The ways in which AWS Config surprises its users, one single-region resource at a time."""

import json

import pulumi
import pytest

from testbed.aws import DropReply, Error, ResetConnection, Throttle
from testbed.engine import resource

ROLE = "arn:aws:iam::111111111111:role/config"
CONTROL_TOWER = "aws-controltower-BaselineConfigRecorder"
MFA = {"owner": "AWS", "sourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}
TYPES = ["AWS::EC2::Instance", "AWS::S3::Bucket", "AWS::EC2::VPC"]


def recorder(label="recorder", **props):
    return resource("cfg:Recorder", label, **{"roleArn": ROLE} | props)


def channel(**props):
    return resource("cfg:DeliveryChannel", "channel", **{"s3BucketName": "history"} | props)


def status(**props):
    return resource("cfg:RecorderStatus", "status", isEnabled=True, **props)


def rule(label="rule", **props):
    return resource("cfg:Rule", label, **{"name": "mfa", "source": MFA} | props)


def after(*resources):
    return pulumi.ResourceOptions(depends_on=list(resources))


def recording(recorder_name="default", channel_name="default"):
    def program():
        made = recorder(name=recorder_name)
        status(name=made["name"], opts=after(channel(name=channel_name, opts=after(made))))

    return program


@pytest.mark.parametrize("theirs", ["default", "theirs"])
def test_an_existing_recorder_is_refused_with_the_id_that_imports_it(aws, stack, theirs):
    aws.config(region="eu-west-1").add_recorder(theirs)

    result = stack.up(lambda: recorder(name="default", region="eu-west-1"), fail=True)

    assert f"{theirs}@eu-west-1" in result.errors("recorder")
    assert "aliases" in result.errors("recorder")
    assert not aws.calls.where(writes=True)
    assert "recorder" not in result.state


def test_an_existing_channel_or_rule_is_not_overwritten(aws, stack):
    aws.config().start_recording()
    aws.config().add_rule("mfa")

    result = stack.up(lambda: [channel(), rule()], "--continue-on-error", fail=True)

    assert "their-channel@us-east-1" in result.errors("channel")
    assert "mfa@us-east-1" in result.errors("rule")
    assert not aws.calls.where(writes=True)


def test_recorder_and_channel_names_get_no_random_suffix(aws, stack):
    stack.up(lambda: channel(opts=after(recorder())))

    assert aws.config().recorder["name"] in ("default", "recorder")
    assert aws.config().channel["name"] in ("default", "channel")


def test_control_towers_recorder_is_called_that_and_still_takes_rules(aws, stack):
    aws.config().start_recording(CONTROL_TOWER)

    result = stack.up(lambda: [recorder(), rule()], "--continue-on-error", fail=True)

    assert "Control Tower" in result.errors("recorder")
    assert aws.calls.where(writes=True).actions == ["PutConfigRule"]


def test_an_explicit_deny_is_not_retried(aws, stack):
    message = "User is not authorized with an explicit deny in a service control policy"
    aws.inject(Error("AccessDeniedException", message), action="PutConfigurationRecorder")

    error = stack.up(recorder, fail=True, timeout=60).errors("recorder")

    (put,) = aws.calls.where(writes=True)
    for fact in [aws.management_account, "us-east-1", "AccessDeniedException", put.request_id]:
        assert fact in error


def test_a_service_linked_recorder_is_neither_in_the_way_nor_touched(aws, stack):
    aws.services.config_recorders.service_linked.add((aws.management_account, "us-east-1"))

    stack.up(recording())
    assert aws.config().recording
    assert stack.refresh().changes == {}
    stack.destroy()

    assert aws.config().is_empty
    assert not aws.calls.where(writes=True, when=lambda call: "RecorderFor" in str(call.params))


def test_a_bucket_policy_that_is_slow_to_apply_is_waited_for(aws, stack):
    aws.config().add_recorder()
    aws.inject(Error("InsufficientDeliveryPolicyException"), action="PutDeliveryChannel", times=2)

    stack.up(channel)

    assert aws.config().channel["s3BucketName"] == "history"


def test_a_bucket_policy_that_never_admits_config_is_explained(aws, stack):
    aws.config(region="eu-west-1").add_recorder()
    aws.inject(Error("InsufficientDeliveryPolicyException"), action="PutDeliveryChannel")
    stack.configure(timeouts={"create": "3s"})

    result = stack.up(
        lambda: channel(s3BucketName="audit-logs", s3KeyPrefix="org/all", region="eu-west-1"),
        fail=True,
        timeout=60,
    )

    for fact in ["audit-logs", "org/all", aws.management_account, "eu-west-1", "InsufficientDeliv"]:
        assert fact in result.errors("channel")
    assert len(aws.calls.where(action="PutDeliveryChannel")) > 1
    assert "channel" not in result.state


def test_a_bucket_arn_given_as_the_bucket_name_fails_in_a_preview(stack):
    result = stack.preview(lambda: channel(s3BucketName="arn:aws:s3:::history"), fail=True)

    assert "s3BucketName" in result.errors("channel")


def test_a_dependency_that_is_moments_late_is_waited_for(aws, stack):
    for code, action in [
        ("NoAvailableConfigurationRecorderException", "PutDeliveryChannel"),
        ("NoAvailableDeliveryChannelException", "StartConfigurationRecorder"),
    ]:
        aws.inject(Error(code), action=action, times=1)

    stack.up(recording())

    assert aws.config().recording


def test_a_dependency_that_never_comes_is_named(aws, stack):
    aws.config(region="eu-west-1").add_recorder()
    stack.configure(timeouts={"create": "3s"})

    result = stack.up(
        lambda: [channel(), rule(), status(name="theirs", region="eu-west-1")],
        "--continue-on-error",
        fail=True,
        timeout=60,
    )

    for name, missing in [("channel", "Recorder"), ("rule", "Recorder"), ("status", "Channel")]:
        assert missing in result.errors(name) and "dependsOn" in result.errors(name)


@pytest.mark.parametrize("names", [("default", "new"), ("new", "default")], ids="-".join)
def test_recording_is_on_again_after_a_rename(aws, stack, names):
    stack.up(recording())

    stack.up(recording(*names))

    assert (aws.config().recorder["name"], aws.config().channel["name"]) == names
    assert aws.config().recording


def test_a_channel_rename_restarts_a_recorder_that_the_stack_does_not_manage(aws, stack):
    aws.config().add_recorder()
    stack.up(lambda: channel(name="old"))
    aws.client("config").start_configuration_recorder(ConfigurationRecorderName="theirs")

    stack.up(lambda: channel(name="new"))

    assert aws.config().channel["name"] == "new"
    assert aws.config().recording


def test_a_rename_that_fails_halfway_says_that_recording_is_off(aws, stack):
    stack.up(recording())

    with aws.inject(Error("NoSuchBucketException"), action="PutDeliveryChannel"):
        result = stack.up(recording(channel_name="new"), fail=True)

    assert not aws.config().recording
    assert "recording is off" in result.errors().lower()

    stack.up()
    assert aws.config().recording


def test_deleting_a_channel_does_not_stop_someone_elses_recording(aws, stack):
    aws.config().add_recorder()
    stack.configure(timeouts={"delete": "2s"})
    stack.up(channel)
    aws.client("config").start_configuration_recorder(ConfigurationRecorderName="theirs")

    result = stack.destroy(fail=True, timeout=60)

    assert "LastDeliveryChannelDeleteFailedException" in result.errors("channel")
    assert aws.config().recording


def test_destroy_outlasts_the_moment_in_which_a_stopped_recorder_holds_its_channel(aws, stack):
    stack.up(recording())
    lag = Error("LastDeliveryChannelDeleteFailedException")
    aws.inject(lag, action="DeleteDeliveryChannel", times=2)

    stack.destroy()

    assert aws.config().is_empty


def test_removed_inputs_go_back_to_aws_defaults(aws, stack):
    group = {"allSupported": False, "resourceTypes": TYPES}
    stack.up(lambda: recorder(recordingGroup=group, recordingMode={"recordingFrequency": "DAILY"}))
    assert aws.config().recorder["recordingMode"]["recordingFrequency"] == "DAILY"

    stack.up(recorder)

    assert aws.config().recorder["recordingGroup"]["allSupported"]
    assert aws.config().recorder["recordingMode"]["recordingFrequency"] == "CONTINUOUS"


def test_defaults_reformatting_and_reordering_by_aws_are_no_change(aws, stack):
    exclusion = {
        "allSupported": False,
        "exclusionByResourceTypes": [{"resourceTypes": TYPES}],
        "recordingStrategies": [{"useOnly": "EXCLUSION_BY_RESOURCE_TYPES"}],
    }
    parameters = json.dumps({"tag1Key": "owner", "tag2Key": "cost"}, indent=2)

    def program():
        inclusion = {"allSupported": False, "resourceTypes": TYPES}
        recorder("including", region="us-east-2", recordingGroup=inclusion)
        recorder("excluding", region="us-west-1", recordingGroup=exclusion)
        rule(
            source={"owner": "AWS", "sourceIdentifier": "REQUIRED_TAGS"},
            inputParameters=parameters,
            scope={"complianceResourceTypes": TYPES},
            evaluationModes=[{"mode": "DETECTIVE"}, {"mode": "PROACTIVE"}],
            opts=after(recorder()),
        )

    stack.up(program)
    assert aws.config().rules["mfa"]["InputParameters"] != parameters
    aws.calls.clear()

    result = stack.up(program, "--refresh")

    assert result.changes == {}
    assert result.state["rule"].outputs["inputParameters"] == parameters
    assert not aws.calls.where(writes=True)


def test_contradictory_recording_groups_fail_in_a_preview(stack):
    excluded = [{"resourceTypes": TYPES}]
    for group in [
        {"allSupported": True, "resourceTypes": TYPES},
        {"allSupported": True, "exclusionByResourceTypes": excluded},
    ]:
        result = stack.preview(lambda group=group: recorder(recordingGroup=group), fail=True)
        assert "recordingGroup" in result.errors("recorder"), group


def test_throttling_resets_and_lost_replies_are_ridden_out(aws, stack):
    aws.inject(Throttle(), action="DescribeConfigurationRecorders", times=3)
    aws.inject(ResetConnection(), action="PutDeliveryChannel", times=1)
    for action in ["PutConfigurationRecorder", "DeleteConfigurationRecorder"]:
        aws.inject(DropReply(), action=action, times=1)

    stack.up(recording())
    assert aws.config().recording

    stack.destroy()
    assert aws.config().is_empty


@pytest.mark.parametrize(
    "fault",
    [Error("AccessDeniedException"), Throttle(), ResetConnection()],
    ids=["denied", "throttled", "unreachable"],
)
def test_a_read_that_fails_never_means_gone(aws, stack, fault):
    stack.configure(timeouts={"read": "1s"})
    stack.up(recorder)
    aws.inject(fault, service="config")

    result = stack.refresh(fail=True, timeout=60)

    assert "recorder" in result.state

"""cfg.Baseline: what each input does in AWS, and in which order."""

import json
from itertools import pairwise

import pytest

from testbed.aws import Latency
from testbed.baseline import EAST, EUROPE, MFA_RULE, REGIONS, WEST, baseline, per_region

IAM_TYPES = {"AWS::IAM::Group", "AWS::IAM::Policy", "AWS::IAM::Role", "AWS::IAM::User"}
ROLE = "arn:aws:iam::111111111111:role/config"


def recorded_iam_types(recorder):
    """What AWS makes of a recording group."""
    group = recorder["recordingGroup"]
    if group["allSupported"]:
        return IAM_TYPES if group["includeGlobalResourceTypes"] else set()
    if group["recordingStrategy"]["useOnly"] == "EXCLUSION_BY_RESOURCE_TYPES":
        return IAM_TYPES - set(group["exclusionByResourceTypes"]["resourceTypes"])
    return IAM_TYPES & set(group["resourceTypes"])


def in_order(calls, *actions):
    done = calls.where(action=actions, ok=True)
    return done.actions == list(actions) and all(a.end <= b.start for a, b in pairwise(done))


def test_one_entry_switches_config_on_in_every_region_and_off_again(aws, stack):
    _, member = aws.create_organization(2)
    program = baseline(session=member, rules={"mfa": MFA_RULE}, retentionPeriodInDays=90)
    linked_role = "role/aws-service-role/config.amazonaws.com/AWSServiceRoleForConfig"

    up = stack.up(program)

    assert [entry.id for entry in up.state.resources] == [member]
    names = {"recorderName": "default", "deliveryChannelName": "default", "rules": ["mfa"]}
    outputs = {"status": "ready", "origin": "created", **names}
    assert up.state["baseline"].outputs["perRegion"] == dict.fromkeys(REGIONS, outputs)
    assert len(aws.calls.assumed_roles) == len(aws.calls.where(service="iam", writes=True)) == 1
    for region in REGIONS:
        config, calls = aws.config(member, region), aws.calls.where(region=region)
        assert config.recording and config.retention_days == 90 and list(config.rules) == ["mfa"]
        assert not recorded_iam_types(config.recorder)
        assert config.recorder["roleARN"] == f"arn:aws:iam::{member}:{linked_role}"
        assert in_order(
            calls, "PutConfigurationRecorder", "PutDeliveryChannel", "StartConfigurationRecorder"
        )
        assert in_order(calls, "PutConfigurationRecorder", "PutConfigRule")

    stack.destroy()

    for region in REGIONS:
        calls = aws.calls.where(region=region)
        assert aws.config(member, region).is_empty
        assert in_order(calls, "StopConfigurationRecorder", "DeleteDeliveryChannel")
        assert in_order(calls, "DeleteDeliveryChannel", "DeleteConfigurationRecorder")
        assert in_order(calls, "DeleteConfigRule", "DeleteConfigurationRecorder")
    assert aws.client("iam", member).get_role(RoleName="AWSServiceRoleForConfig")


def test_regions_run_concurrently_with_progress_shown(aws, stack):
    aws.inject(Latency(1), action="PutDeliveryChannel")

    result = stack.up(baseline())

    assert aws.calls.where(action="PutDeliveryChannel").peak_concurrency == len(REGIONS)
    assert any(note.name == "baseline" for note in result.progress)


def test_a_preview_calls_neither_config_nor_iam(aws, stack):
    assert stack.preview(baseline()).changes == {"baseline": "create"}
    assert not aws.calls.where(service=["config", "iam"])


def test_an_existing_service_linked_role_is_used(aws, stack):
    role = aws.client("iam").create_service_linked_role(AWSServiceName="config.amazonaws.com")

    stack.up(baseline(regions=None, region=EUROPE))

    assert aws.config(region=EUROPE).recorder["roleARN"] == role["Role"]["Arn"]
    assert aws.calls.where(service="config").regions == {EUROPE}


def test_every_input_reaches_aws_and_removing_it_restores_the_default(aws, stack):
    key = "arn:aws:kms:us-east-1:111111111111:key/11111111-2222-3333-4444-555555555555"
    topic = "arn:aws:sns:us-east-1:111111111111:changes"
    fixed = {"regions": [EAST], "roleArn": ROLE, "recorderName": "r", "deliveryChannelName": "c"}
    source = {"owner": "AWS", "sourceIdentifier": "ACCESS_KEYS_ROTATED"}
    least = {"source": source, "inputParameters": '{"maxAccessKeyAge": "90"}'}
    full = least | {
        "description": "Rotate keys",
        "maximumExecutionFrequency": "Six_Hours",
        "scope": {"complianceResourceTypes": ["AWS::IAM::User"]},
        "evaluationModes": [{"mode": "PROACTIVE"}],
    }
    stack.configure(defaultTags={"tags": {"org": "acme"}})
    config = aws.config()

    stack.up(
        baseline(
            recordingGroup={"allSupported": False, "resourceTypes": ["AWS::S3::Bucket"]},
            recordingMode={"recordingFrequency": "DAILY"},
            s3KeyPrefix="org",
            s3KmsKeyArn=key,
            snsTopicArn=topic,
            snapshotDeliveryProperties={"deliveryFrequency": "One_Hour"},
            retentionPeriodInDays=90,
            rules={"keys": full},
            tags={"team": "security"},
            **fixed,
        )
    )

    recorder, rule = config.recorder, config.rules["keys"]
    assert (recorder["name"], recorder["roleARN"]) == ("r", ROLE)
    assert recorder["recordingGroup"]["resourceTypes"] == ["AWS::S3::Bucket"]
    assert recorder["recordingMode"]["recordingFrequency"] == "DAILY"
    assert config.channel == {
        "name": "c",
        "s3BucketName": "history",
        "s3KeyPrefix": "org",
        "s3KmsKeyArn": key,
        "snsTopicARN": topic,
        "configSnapshotDeliveryProperties": {"deliveryFrequency": "One_Hour"},
    }
    assert json.loads(rule["InputParameters"]) == {"maxAccessKeyAge": "90"}
    assert (rule["Description"], rule["MaximumExecutionFrequency"]) == ("Rotate keys", "Six_Hours")
    assert rule["Scope"] == {"ComplianceResourceTypes": ["AWS::IAM::User"]}
    assert rule["EvaluationModes"] == [{"Mode": "PROACTIVE"}]
    assert config.tags(rule["ConfigRuleArn"]) == {"org": "acme", "team": "security"}
    assert not aws.calls.where(service="iam")
    assert stack.up(None, "--refresh").changes == {}

    assert stack.up(baseline(rules={"keys": least}, **fixed)).changes == {"baseline": "update"}

    assert config.recorder["recordingGroup"]["allSupported"]
    assert config.recorder["recordingMode"]["recordingFrequency"] == "CONTINUOUS"
    assert config.channel == {"name": "c", "s3BucketName": "history"}
    assert config.retention_days is None
    assert not {"Description", "Scope", "MaximumExecutionFrequency"} & config.rules["keys"].keys()
    assert config.tags(rule["ConfigRuleArn"]) == {"org": "acme"}
    assert not aws.calls.where(action="StopConfigurationRecorder")


def test_an_override_applies_to_its_region_and_changing_it_touches_no_other(aws, stack):
    override = {
        "roleArn": ROLE,
        "recordingMode": {"recordingFrequency": "DAILY"},
        "s3BucketName": "history-eu",
        "retentionPeriodInDays": 30,
    }
    common = {"s3KeyPrefix": "org", "retentionPeriodInDays": 90}
    europe, east = aws.config(region=EUROPE), aws.config(region=EAST)

    stack.up(baseline(regionOverrides={EUROPE: override}, **common))

    assert europe.channel == {"name": "default", "s3BucketName": "history-eu", "s3KeyPrefix": "org"}
    assert europe.recorder["roleARN"] == ROLE != east.recorder["roleARN"]
    assert europe.recorder["recordingMode"]["recordingFrequency"] == "DAILY"
    assert (europe.retention_days, east.retention_days) == (30, 90)
    aws.calls.clear()

    stack.up(baseline(**common))

    assert aws.calls.where(service="config").regions == {EUROPE}
    assert (europe.channel, europe.retention_days) == (east.channel, 90)


def test_rules_go_only_to_their_regions_and_leave_when_dropped(aws, stack):
    stack.up(baseline(rules={"everywhere": MFA_RULE, "east": MFA_RULE | {"regions": [EAST]}}))
    assert set(aws.config(region=EAST).rules) == {"everywhere", "east"}
    assert set(aws.config(region=WEST).rules) == {"everywhere"}
    aws.calls.clear()

    result = stack.up(baseline(rules={"everywhere": MFA_RULE}))

    assert [(call.action, call.region) for call in aws.calls.where(writes=True)] == [
        ("DeleteConfigRule", EAST)
    ]
    assert per_region(result, "rules") == {region: ["everywhere"] for region in REGIONS}


def test_more_rules_than_one_call_can_describe_are_all_kept(aws, stack):
    stack.up(baseline(regions=[EAST], rules={f"rule-{i}": MFA_RULE for i in range(27)}))

    assert len(aws.config().rules) == 27
    assert stack.up(None, "--refresh").changes == {}


@pytest.mark.parametrize(
    "group",
    [
        None,
        {"allSupported": True},
        {"allSupported": False, "resourceTypes": ["AWS::S3::Bucket", *sorted(IAM_TYPES)]},
        {
            "allSupported": False,
            "exclusionByResourceTypes": [{"resourceTypes": ["AWS::S3::Bucket"]}],
            "recordingStrategies": [{"useOnly": "EXCLUSION_BY_RESOURCE_TYPES"}],
        },
    ],
    ids=["omitted", "all", "inclusion", "exclusion"],
)
def test_global_types_are_recorded_in_the_chosen_region_only(aws, stack, group):
    def recorded():
        return [recorded_iam_types(aws.config(region=region).recorder) for region in REGIONS]

    stack.up(baseline(recordingGroup=group, globalResourcesRegion=WEST))
    assert recorded() == [set(), IAM_TYPES, set()]
    aws.calls.clear()

    stack.up(baseline(recordingGroup=group, globalResourcesRegion=EAST), "--refresh")
    assert recorded() == [IAM_TYPES, set(), set()]
    assert aws.calls.where(writes=True).regions == {EAST, WEST}


def test_adding_and_removing_regions_touches_only_those(aws, stack):
    stack.up(baseline(regions=[EAST, WEST], rules={"mfa": MFA_RULE}))
    aws.calls.clear()

    result = stack.up(baseline(regions=[EUROPE, EAST], rules={"mfa": MFA_RULE}))

    assert result.changes == {"baseline": "update"}
    assert per_region(result, "status") == {EAST: "ready", EUROPE: "ready"}
    assert aws.calls.where(service="config").regions == {WEST, EUROPE}
    assert aws.config(region=WEST).is_empty and aws.config(region=EUROPE).recording


def test_a_single_region_grows_into_a_list_without_being_remade(aws, stack):
    stack.up(baseline(regions=None, region=EAST))
    aws.calls.clear()

    result = stack.up(baseline(regions=[EAST, WEST]))

    assert result.changes == {"baseline": "update"}
    assert aws.calls.where(service="config").regions == {WEST}


def test_moving_to_another_account_sets_it_up_and_clears_the_old_one(aws, stack):
    _, old, new = aws.create_organization(3)
    stack.up(baseline(session=old, regions=[EAST]))

    result = stack.up(baseline(session=new, regions=[EAST]))

    assert result.changes == {"baseline": "replace"}
    assert aws.config(old).is_empty and aws.config(new).recording


@pytest.mark.parametrize(
    ("props", "named"),
    [
        ({"region": EAST}, "regions"),
        ({"regions": []}, "regions"),
        ({"regions": [EAST, "US East"]}, "regions[1]"),
        ({"regions": [EAST, "cn-north-1"]}, "cn-north-1"),
        ({"globalResourcesRegion": "sa-east-1"}, "globalResourcesRegion"),
        ({"recordingGroup": {"includeGlobalResourceTypes": True}}, "globalResourcesRegion"),
        ({"regionOverrides": {"sa-east-1": {"s3KeyPrefix": "x"}}}, "regionOverrides"),
        ({"rules": {"mfa": MFA_RULE | {"inputParameters": "{"}}}, "inputParameters"),
        ({"s3BucketName": None}, "s3BucketName"),
        ({"s3BucketName": "arn:aws:s3:::history"}, "s3BucketName"),
        ({"retentionPeriodInDays": 7}, "retentionPeriodInDays"),
        ({"existing": "adpot"}, "adopt"),
    ],
    ids=str,
)
def test_bad_input_is_named_before_any_call(aws, stack, props, named):
    assert named in stack.up(baseline(**props), fail=True).errors("baseline")
    assert not aws.calls.where(service=["config", "iam"])


def test_an_import_is_refused_with_advice_to_adopt(aws, stack):
    result = stack.import_("cfg:Baseline", "baseline", aws.management_account, fail=True)

    assert "adopt" in result.errors()

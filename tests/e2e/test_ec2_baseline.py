"""An account's EC2 settings: a delete never clears one that was made by someone else."""

import pytest

from testbed.aws import DropReply, Error
from testbed.compute import settings
from testbed.engine import resource

FRESH, USED = REGIONS = ["eu-west-1", "us-west-2"]
SAFE = {"Encryption": True, "SnapshotBlock": "block-all-sharing", "HttpTokens": "required"}
EARLIER = {"Encryption": True, "SnapshotBlock": "block-new-sharing", "HttpPutResponseHopLimit": 2}


def baseline(name="safe", **inputs):
    return lambda: resource("ec2:Baseline", name, **{"regions": REGIONS} | inputs)


def encryption(**inputs):
    return lambda: resource("ebs:EncryptionByDefault", "encryption", region=USED, **inputs)


def held(aws):
    return [settings(aws.client("ec2", region=region)) for region in REGIONS]


@pytest.fixture
def used(aws):
    ec2 = aws.client("ec2", region=USED)
    ec2.enable_ebs_encryption_by_default()
    ec2.enable_snapshot_block_public_access(State="block-new-sharing")
    ec2.modify_instance_metadata_defaults(HttpPutResponseHopLimit=2)


@pytest.mark.usefixtures("used")
def test_destroy_clears_only_what_had_no_value_before(aws, stack):
    per_region = stack.up(baseline()).state["safe"].outputs["perRegion"]
    assert held(aws) == [SAFE, EARLIER | SAFE]
    assert per_region[USED]["origins"] == {
        "ebsEncryptionByDefault": "adopted",
        "snapshotBlockPublicAccess": "adopted",
        "httpTokens": "created",
    }
    aws.client("ec2", region=FRESH).modify_instance_metadata_defaults(HttpEndpoint="disabled")
    assert stack.refresh().changes == {}

    stack.destroy()

    assert held(aws) == [
        {"HttpEndpoint": "disabled"},
        EARLIER | {"SnapshotBlock": "block-all-sharing"},
    ]


@pytest.mark.usefixtures("used")
@pytest.mark.parametrize(
    ("inputs", "left"),
    [
        ({"onDelete": "all"}, [{}, {"HttpPutResponseHopLimit": 2}]),
        ({"onDelete": "nothing"}, [SAFE, EARLIER | SAFE]),
        ({"onDelete": "all", "existing": "skip"}, [{}, EARLIER]),
    ],
    ids=["all", "nothing", "skipped"],
)
def test_what_destroy_leaves_can_be_chosen(aws, stack, inputs, left):
    stack.up(baseline(**inputs))
    stack.destroy()
    assert held(aws) == left


@pytest.mark.usefixtures("used")
def test_existing_settings_can_be_an_error(aws, stack):
    errors = stack.up(baseline(existing="fail"), fail=True).errors("safe")
    assert USED in errors and "already exists" in errors
    assert held(aws) == [SAFE, EARLIER]


def test_a_failed_region_is_finished_alone_and_a_dropped_one_is_cleared_alone(aws, stack):
    aws.inject(DropReply(), action="EnableEbsEncryptionByDefault", times=2)
    with aws.inject(Error("InvalidAction"), action="EnableSnapshotBlockPublicAccess", region=USED):
        assert "1 of 2 regions failed" in stack.up(baseline(), fail=True).errors("safe")
    aws.calls.clear()

    stack.up(baseline())
    assert held(aws) == [SAFE, SAFE]
    stack.up(baseline(regions=[FRESH]))
    assert held(aws) == [SAFE, {}]
    assert aws.calls.where(service="ec2").regions == {USED}


def test_a_renamed_baseline_never_turns_anything_off(aws, stack):
    stack.up(baseline())
    aws.calls.clear()

    assert stack.up(baseline("renamed")).changes == {"safe": "delete", "renamed": "create"}

    assert held(aws) == [SAFE, SAFE]
    assert aws.calls.where(writes=True) == []


def test_what_the_organisation_dictates_is_skipped(aws, stack):
    aws.services.ec2_settings.dictated.add((aws.management_account, USED))

    assert "declarative policy" in stack.up(baseline()).warnings("safe")
    assert held(aws) == [SAFE, {"Encryption": True}]
    assert stack.refresh().changes == {}
    stack.destroy()
    assert aws.calls.where(ok=False) == []


@pytest.mark.usefixtures("used")
def test_the_single_resource_refuses_encryption_that_is_on_already(aws, stack):
    result = stack.up(encryption(enabled=False), fail=True)

    assert f"default@{USED}@" in result.errors("encryption")
    assert "encryption" not in result.state
    assert held(aws)[1] == EARLIER


def test_the_single_resource_turns_off_and_hands_over_to_a_baseline(aws, stack):
    stack.up(encryption())
    stack.up(encryption(enabled=False))
    assert held(aws) == [{}, {}]
    stack.up(encryption())

    stack.up(baseline())

    assert held(aws) == [SAFE, SAFE]

"""Buckets: global names, regions, slow starts, and what keeps their objects safe."""

from datetime import UTC, datetime, timedelta

import pytest

from testbed.aws import DropReply, Error, Fault
from testbed.engine import resource

OTHER = "222222222222"


def bucket(name="logs", **props):
    return resource("s3:Bucket", name, **{"bucket": name, **props})


def names(s3):
    return [found["Name"] for found in s3.list_buckets()["Buckets"]]


def versions(s3, name="logs"):
    listed = s3.list_object_versions(Bucket=name)
    return [one["Key"] for one in listed.get("Versions", []) + listed.get("DeleteMarkers", [])]


def tags(s3):
    return {tag["Key"]: tag["Value"] for tag in s3.get_bucket_tagging(Bucket="logs")["TagSet"]}


def keep_versions(s3, name="logs"):
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})


@pytest.fixture
def s3(aws):
    return aws.client("s3")


def test_names_addresses_and_location_constraints(aws, stack, s3):
    def program():
        resource("s3:Bucket", "My Logs_" + "x" * 70)
        bucket(region="eu-west-1")

    state = stack.up(program).state

    # The test bed refuses a constraint in us-east-1, and its absence anywhere else.
    [generated] = set(names(s3)) - {"logs"}
    assert generated.startswith("my-logs-xxx") and len(generated) == 63
    assert s3.get_bucket_location(Bucket=generated)["LocationConstraint"] is None
    assert s3.get_bucket_location(Bucket="logs")["LocationConstraint"] == "eu-west-1"
    outputs = state["logs"].outputs
    assert outputs["bucketDomainName"] == "logs.s3.amazonaws.com"
    assert outputs["bucketRegionalDomainName"] == "logs.s3.eu-west-1.amazonaws.com"
    assert outputs["hostedZoneId"] == "Z1BKCTXD74EZPE"
    assert (outputs["bucketNamespace"], outputs["objectLockEnabled"]) == ("global", False)


def test_a_name_that_is_in_use_is_never_taken_over(aws, stack, s3):
    for name in ["ours", "hidden", "elsewhere"]:
        s3.create_bucket(Bucket=name)
    aws.client("s3", OTHER).create_bucket(Bucket="theirs")
    aws.inject(Error("AccessDenied", status=403), when=lambda c: c.params.get("Bucket") == "hidden")

    def program():
        for name in ["ours", "hidden", "theirs"]:
            bucket(name, forceDestroy=True)
        bucket("elsewhere", region="eu-west-1", forceDestroy=True)

    result = stack.up(program, "--continue-on-error", fail=True, timeout=60)

    assert "import it with the id ours@us-east-1" in result.errors("ours")
    assert "already exists" in result.errors("hidden")
    assert "Another account has the name" in result.errors("theirs")
    assert "in us-east-1" in result.errors("elsewhere")
    assert aws.calls.where(writes=True, ok=True) == []
    assert not any(name in result.state for name in ["ours", "hidden", "theirs", "elsewhere"])


def test_an_import_from_the_wrong_place_says_where_the_bucket_is(aws, stack, s3):
    s3.create_bucket(Bucket="logs")

    result = stack.import_("s3:Bucket", "it", "logs@eu-west-1", fail=True)
    assert "is in us-east-1. Set `region`" in result.errors()

    result = stack.import_("s3:BucketVersioning", "it", f"logs,{OTHER}", fail=True)
    assert f"logs@us-east-1@{OTHER}" in result.errors()


def test_a_bucket_whose_name_another_account_took_is_left_alone(aws, stack, s3):
    def program():
        made = bucket(forceDestroy=True)
        resource("s3:BucketPublicAccessBlock", "block", bucket=made.bucket)

    stack.up(program)
    s3.delete_bucket(Bucket="logs")
    theirs = aws.client("s3", OTHER)
    theirs.create_bucket(Bucket="logs")
    theirs.put_object(Bucket="logs", Key="precious")
    aws.calls.clear()

    assert "belongs to another account" in stack.refresh(fail=True).errors("logs")
    assert "belongs to another account" in stack.destroy(fail=True).errors("block")
    stack.cli("state", "delete", stack.urn("s3:BucketPublicAccessBlock", "block"), "--yes")
    assert "pulumi state delete" in stack.destroy(fail=True).errors("logs")

    assert versions(theirs) == ["precious"]
    assert aws.calls.where(writes=True, ok=True) == []


def test_only_force_destroy_deletes_a_bucket_that_holds_anything(aws, stack, s3):
    stack.up(bucket)
    s3.put_object(Bucket="logs", Key="before-versioning")
    keep_versions(s3)
    for key in ["a b+c%20&<é>", " padded ", "line\rbreak", "bell\x07", *["twice"] * 2]:
        s3.put_object(Bucket="logs", Key=key)
    s3.delete_object(Bucket="logs", Key="twice")

    assert "`forceDestroy`" in stack.destroy(fail=True).errors("logs")
    assert aws.calls.where(action=["DeleteObject", "DeleteObjects"]) == []

    aws.calls.clear()
    stack.up(lambda: bucket(forceDestroy=True))
    assert aws.calls.where(service="s3") == []

    aws.services.s3.page_size = 3
    aws.inject(Error("BucketNotEmpty", status=409), action="DeleteBucket", times=1)
    stack.destroy()
    assert names(s3) == []
    owners = {call.params.get("ExpectedBucketOwner") for call in aws.calls.where(service="s3")}
    assert owners == {aws.management_account}
    assert len(aws.calls.where(action="DeleteObject")) == 2


def test_object_lock_outranks_force_destroy_and_never_replaces(aws, stack, s3):
    stack.up(lambda: bucket(forceDestroy=True, objectLockEnabled=True))
    until = datetime.now(UTC) + timedelta(days=1)
    s3.put_object(
        Bucket="logs", Key="held", ObjectLockMode="GOVERNANCE", ObjectLockRetainUntilDate=until
    )

    result = stack.up(lambda: bucket(forceDestroy=True, objectLockEnabled=False), fail=True)
    assert "cannot be turned off" in result.errors("logs")
    assert result.ops("logs") == ["update"]

    errors = stack.destroy(fail=True).errors("logs")
    assert '"held"' in errors and "Object Lock" in errors
    assert versions(s3) == ["held"]


def test_a_lost_reply_and_a_slow_start_are_overcome(aws, stack, s3):
    aws.inject(DropReply(), action="CreateBucket", times=1)
    writes = ["PutBucketTagging", "PutPublicAccessBlock"]
    for action in writes:
        aws.inject(Error("NoSuchBucket", status=404), action=action, times=2)
        aws.inject(Error("OperationAborted", status=409), action=action, times=3)
    aws.inject(Error("NoSuchBucket", status=404), action="GetBucketTagging", times=2)

    def program():
        made = bucket(region="eu-west-1", tags={"team": "audit"})
        resource("s3:BucketPublicAccessBlock", "block", bucket=made.bucket, region=made.region)

    stack.up(program)

    errors = [call.error for call in aws.calls.where(action="CreateBucket")]
    assert errors == [None, "BucketAlreadyOwnedByYou"]
    assert aws.calls.where(action=writes, ok=True).actions == writes
    assert tags(s3) == {"team": "audit"}


def test_a_bucket_that_someone_else_made_a_moment_ago_is_not_adopted(aws, stack):
    aws.inject(Error("BucketAlreadyOwnedByYou", status=409), action="CreateBucket")

    assert "logs" not in stack.up(lambda: bucket(region="eu-west-1"), fail=True).state


def test_tags_of_others_survive_a_change_of_default_tags(stack, s3):
    stack.configure(defaultTags={"tags": {"stage": "test"}}, ignoreTags={"keys": ["backup"]})
    stack.up(bucket)
    found = [{"Key": "stage", "Value": "test"}, {"Key": "backup", "Value": "daily"}]
    s3.put_bucket_tagging(Bucket="logs", Tagging={"TagSet": found})
    stack.configure(defaultTags={"tags": {"team": "audit"}})

    assert stack.up().changes == {"logs": "update"}
    assert tags(s3) == {"team": "audit", "backup": "daily"}


class NoteHost(Fault):
    def __init__(self):
        self.hosts = set()

    def apply(self, request, proceed, removed):
        self.hosts.add(request.headers["host"].partition(":")[0])
        return Error("InvalidRequest").apply(request, proceed, removed)


@pytest.mark.parametrize(("path_style", "host"), [(True, "localhost"), (None, "logs.localhost")])
def test_path_style_keeps_the_name_out_of_the_host(aws, stack, path_style, host):
    # As the proxy, the test bed gets every request whatever its host.
    endpoint = aws.url.replace("127.0.0.1", "localhost")
    stack.configure(s3UsePathStyle=path_style, endpoints=[{"s3": endpoint}], httpProxy=aws.url)
    aws.inject(seen := NoteHost(), service="s3")

    stack.import_("s3:Bucket", "logs", "logs", fail=True)

    assert seen.hosts == {host}

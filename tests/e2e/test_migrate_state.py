"""What `migrate` does to the graph, what it leaves alone, and why."""

import pytest

from testbed.engine.state import SECRET, SIGNATURE
from testbed.migration import Export, migrate, reference, sealed

A, B, WEST = "111111111111", "222222222222", "us-west-2"
ROLE = f"arn:aws:iam::{A}:role/Deploy"
REFERENCE = "5cf8f73096256a8f31e491e813e4eb8e"


def simple(major=7):
    export = Export(major)
    return export, export.provider("p", ROLE, region=WEST)


def assert_left(export, *facts, arguments=()):
    migrated = migrate(export, *arguments)
    assert migrated.resources == export.resources
    assert all(fact in migrated.report for fact in facts), migrated.report


def test_every_link_follows_a_new_urn_and_the_rest_is_untouched(stack):
    export, provider = simple()
    options = {
        "protect": True,
        "retainOnDelete": True,
        "ignoreChanges": ["roleArn"],
        "customTimeouts": {"create": 60},
        "aliases": ["urn:pulumi:test::test::aws:cfg/recorder:Recorder::before"],
    }
    recorder = export.recorder("a::b", provider, A, **options)
    old = recorder["urn"]
    below = export.provider("below", parent=recorder, region=WEST)
    links = {"dependencies": [old], "propertyDependencies": {"name": [old]}, "deletedWith": old}
    export.resource("sqs:Queue", "queue", below, "q", {"name": "q"}, parent=recorder, **links)
    idle = export.provider("idle")
    other = export.add("my:index:Thing", "thing", outputs={"key": sealed("k"), "é": 2**63})
    other["outputs"]["ratios"] = [n / 7919 for n in range(1, 200)]
    export.root["outputs"] = {"recorder": {SIGNATURE: REFERENCE, "urn": old, "id": "main"}}

    migrated = migrate(export)
    migrated.load_into(stack)

    new, queue = "urn:pulumi:test::test::awsmux:cfg:Recorder::a::b", migrated["queue"]
    assert migrated["a::b"].items() >= (options | {"urn": new}).items()
    assert queue["urn"] == "urn:pulumi:test::test::awsmux:cfg:Recorder$aws:sqs/queue:Queue::queue"
    assert queue["parent"] == queue["deletedWith"] == new
    assert queue["dependencies"] == queue["propertyDependencies"]["name"] == [new]
    assert queue["provider"] == reference(migrated["below"]) != reference(below)
    assert migrated["test-test"]["outputs"]["recorder"]["urn"] == new
    assert (migrated["idle"], migrated["thing"]) == (idle, other)
    assert "p" not in migrated.names
    assert migrate(migrated.text.encode()).text == migrated.text


def test_forget_cuts_the_links_and_migrates_what_no_baseline_adopts(stack):
    export, provider = simple()
    group = export.add("my:index:Audit", "audit")
    recorder = export.recorder("r", provider, A, parent=group)
    links = {"dependencies": [recorder["urn"], group["urn"]], "deletedWith": recorder["urn"]}
    export.resource(
        "s3:Bucket", "b", provider, "logs", {"bucket": "logs"}, parent=recorder, **links
    )

    migrated = migrate(export, "--forget")
    migrated.load_into(stack)

    bucket = migrated["b"]
    assert bucket["urn"] == "urn:pulumi:test::test::my:index:Audit$awsmux:s3:Bucket::b"
    assert [bucket["parent"]] == bucket["dependencies"] == [group["urn"]]
    assert "deletedWith" not in bucket and "r" not in migrated.names
    assert "its parent is forgotten" in migrated.report and "`deletedWith`" in migrated.report


def test_a_provider_stays_while_it_serves_or_is_a_parent(stack):
    export, serving = simple()
    parent = export.provider("parent", ROLE, region=WEST)
    export.recorder("r", serving, A)
    export.resource("sqs:Queue", "queue", serving, "q", {})
    export.channel("c", parent, parent=parent)

    migrated = migrate(export)
    migrated.load_into(stack)

    assert (migrated["p"], migrated["parent"]) == (serving, parent)
    assert 'Keep the provider "parent"' in migrated.report
    assert "1 aws:sqs/queue:Queue: awsmux has no such type" in migrated.report


def test_v6_forms_are_translated():
    export, provider = simple(6)
    defaults = {"acl": "private", "bucket": "b-0a1b2c3", "forceDestroy": False}
    outputs = {"region": WEST, "requestPayer": "BucketOwner", "versioning": {"enabled": False}}
    export.resource("s3:Bucket", "b", provider, "b-0a1b2c3", {}, defaults=defaults, outputs=outputs)
    rule = {"id": "old", "status": "Enabled", "noncurrentVersionExpiration": {"noncurrentDays": 9}}
    written = {"bucket": "b-0a1b2c3", "rules": [rule], "expectedBucketOwner": ""}
    export.resource("s3:BucketLifecycleConfigurationV2", "l", provider, "b-0a1b2c3", written)
    written = {"accountId": B, "region": "eu-west-1"}
    export.resource("cfg:AggregateAuthorization", "a", provider, f"{B}:eu-west-1", written)
    export.resource("ec2:Eip", "ip", provider, "eipalloc-1", {"vpc": True})

    migrated = migrate(export)

    assert migrated["b"]["inputs"]["bucket"] == "b-0a1b2c3" and "acl" not in migrated["b"]["inputs"]
    assert migrated["b"]["outputs"]["bucketRegion"] == WEST
    assert migrated["l"]["type"] == "awsmux:s3:BucketLifecycleConfiguration"
    outputs = migrated["a"]["outputs"]
    assert (outputs["region"], outputs["authorizedAwsRegion"]) == (WEST, "eu-west-1")
    assert migrated["ip"]["type"] == "awsmux:ec2:Eip"
    for advice in ["rename `region`", "remove `expectedBucketOwner`", "remove `vpc`"]:
        assert advice in migrated.report


def test_a_resources_own_region_overrides_its_providers():
    export, provider = simple()
    written = {"retentionPeriodInDays": 90, "region": "eu-west-1"}
    export.resource("cfg:RetentionConfiguration", "r", provider, "default", written)

    assert migrate(export)["r"]["inputs"]["__target"] == f"aws:{A}:eu-west-1"


def test_a_setting_that_only_aws_has_must_be_spelled_out():
    export, provider = simple()
    export.recorder("r", provider, A)["outputs"]["recordingMode"]["recordingFrequency"] = "DAILY"

    assert 'set `recordingMode` to {"recordingFrequency":"DAILY"}' in migrate(export).report


@pytest.mark.parametrize(
    ("token", "written", "fact"),
    [
        ("s3:Bucket", {"bucket": "logs", "versioning": {"enabled": True}}, "s3.BucketVersioning"),
        ("s3:Bucket", {"bucket": "logs", "policy": sealed("{}")}, "`policy`"),
        ("s3:BucketV2", {"bucket": "logs", "versionings": [{"enabled": True}]}, "`versionings`"),
        ("s3:BucketLifecycleConfiguration", {"rules": [{"prefix": "a/"}]}, "`rules[0].prefix`"),
        ("cfg:RetentionConfiguration", {"retentionPeriodInDays": 1}, "at least 30"),
        (
            "cfg:RecorderStatus",
            {"name": "AWSConfigurationRecorderForX", "isEnabled": True},
            "linked",
        ),
        ("iam:RolePolicyAttachment", {"role": "r", "policyArn": sealed("arn")}, "is a secret"),
        ("ec2:Instance", {"userData": "0f" * 20}, "only a hash"),
    ],
)
def test_inputs_that_cannot_be_ported_leave_the_resource(token, written, fact):
    export, provider = simple(6)
    export.resource(token, "x", provider, "logs", written)

    assert_left(export, fact, arguments=["--forget"])


@pytest.mark.parametrize(
    ("mark", "fact"),
    [
        ({"external": True}, "`get`"),
        ({"pendingReplacement": True}, "replacement is unfinished"),
        ({"initErrors": ["timeout"]}, "failed"),
    ],
)
def test_an_unsettled_resource_is_left(mark, fact):
    export, provider = simple()
    export.recorder("r", provider, A, **mark)

    assert_left(export, fact)


def test_a_pending_delete_keeps_its_successor_too():
    export, provider = simple()
    export.recorder("r", provider, A)
    export.recorder("r", provider, A, delete=True)

    assert_left(export, "replacement is unfinished", arguments=["--forget"])


def test_an_unknown_account_is_never_guessed():
    export = Export()
    export.channel("c", export.provider("dev-west", region=WEST, profile="dev"))
    export.recorder("r", export.provider("other", region=WEST, profile="dev"), A, external=True)

    assert_left(export, '--account "dev-west=<id>"')
    migrated = migrate(export, "--account", f"dev-*={B}")
    assert migrated["c"]["outputs"]["session"] == f"awsmux1:aws:{B},profile=dev"


def test_an_unknown_region_is_never_guessed():
    export = Export(6)
    export.channel("c", export.provider("p", allowedAccountIds=[A]))

    assert_left(export, '--region "p=<region>"')
    target = migrate(export, "--region=p=cn-north-1")["c"]["inputs"]["__target"]
    assert target == f"aws-cn:{A}:cn-north-1"


@pytest.mark.parametrize("role", [ROLE, None])
def test_accounts_that_disagree_are_refused(role):
    export = Export()
    provider = export.provider("p", role, region=WEST)
    export.recording("r", provider, B)
    if not role:
        export.recorder("other", provider, A)

    assert_left(export, "in doubt", A, B)


def test_an_option_cannot_overrule_the_state():
    export, provider = simple(6)
    export.recording("r", provider, A)

    assert_left(export, "in doubt", arguments=["--account", f"p={B}"])
    assert_left(export, "in doubt", arguments=["--session", f"p={B}"])
    assert_left(export, "in doubt", arguments=["--region", "p=eu-west-1"])


@pytest.mark.parametrize(
    "secret", [sealed("[]"), {SIGNATURE: SECRET, "plaintext": '[{"externalId": "hunter2"}]'}]
)
def test_a_secret_role_needs_a_session(secret):
    export = Export()
    export.recorder("r", export.provider("p", region=WEST, assumeRoles=secret), A)

    assert_left(export, "`assumeRoles` is a secret", '--session "p=<session>"')
    migrated = migrate(export, "--session", f"p={ROLE}")
    assert migrated["r"]["inputs"]["session"] == ROLE
    assert "hunter2" not in migrated.text + migrated.report


def test_a_web_identity_starts_the_chain():
    export, hub = Export(), f"arn:aws:iam::{B}:role/Hub"
    web = {"roleArn": hub, "webIdentityTokenFile": "/run/token"}
    export.channel("c", export.provider("p", ROLE, region=WEST, assumeRoleWithWebIdentity=web))

    handle = migrate(export)["c"]["outputs"]["session"]
    assert handle == f"awsmux1:aws:{A},role={hub},tokenFile=/run/token,role={ROLE}"


def test_settings_that_differ_are_reported_and_not_chosen():
    export = Export()
    for name in "ab":
        tags = {"tags": {"team": name}}
        export.channel(f"c{name}", export.provider(name, ROLE, region=WEST, defaultTags=tags))

    migrated = migrate(export)

    assert "`defaultTags` differ" in migrated.report and "team" not in migrated.text

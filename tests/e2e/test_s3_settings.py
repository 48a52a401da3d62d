"""A bucket's settings: what is already there, what a delete leaves, and bad input."""

import json

import pytest
from pulumi.runtime.proto import provider_pb2

from testbed.aws import Error
from testbed.engine import resource
from testbed.plugin import Plugin, struct

OTHER = "222222222222"
ARN = "arn:aws:s3:::logs"
STATEMENT = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": [f"{ARN}/*"]}
POLICY = {"Version": "2012-10-17", "Statement": [STATEMENT | {"Principal": {"AWS": [OTHER]}}]}
RULE = {"id": "expire", "status": "Enabled", "expiration": {"days": 30}}
KMS = {"applyServerSideEncryptionByDefault": {"sseAlgorithm": "aws:kms"}}

# By a short name: the type, and inputs that differ from a new bucket's.
SETTINGS = {
    "policy": ("s3:BucketPolicy", {"policy": POLICY}),
    "block": ("s3:BucketPublicAccessBlock", {"blockPublicPolicy": True}),
    "versioning": ("s3:BucketVersioning", {"versioningConfiguration": {"status": "Enabled"}}),
    "encryption": ("s3:BucketServerSideEncryptionConfiguration", {"rules": [KMS]}),
    "lifecycle": ("s3:BucketLifecycleConfiguration", {"rules": [RULE]}),
}


def setting(kind, name=None, **props):
    token, inputs = SETTINGS[kind]
    return resource(token, name or kind, **{"bucket": "logs", **inputs, **props})


def all_settings():
    for kind in SETTINGS:
        setting(kind)


@pytest.fixture
def s3(aws):
    client = aws.client("s3")
    client.create_bucket(Bucket="logs")
    return client


def test_a_new_buckets_defaults_are_overwritten_but_nobodys_choices(aws, new_stack, s3):
    first = new_stack()
    first.up(all_settings)
    aws.calls.clear()

    result = new_stack().up(all_settings, "--continue-on-error", fail=True)

    assert [kind for kind in SETTINGS if "import it" not in result.errors(kind)] == []
    assert aws.calls.where(writes=True) == []

    first.destroy()
    assert new_stack().up(all_settings).changes == dict.fromkeys(SETTINGS, "create")


def test_a_bucket_that_is_elsewhere_or_missing_is_named_and_untouched(aws, stack, s3):
    aws.client("s3", OTHER).create_bucket(Bucket="theirs")
    stack.configure(timeouts={"create": "3s"})

    def program():
        for kind in SETTINGS:
            setting(kind, bucket="theirs")
        setting("policy", "far", region="eu-west-1")
        setting("policy", "missing", bucket="lgos")

    result = stack.up(program, "--continue-on-error", fail=True)

    assert [kind for kind in SETTINGS if "another account" not in result.errors(kind)] == []
    assert "is in us-east-1" in result.errors("far")
    assert 'There is no bucket "lgos"' in result.errors("missing")
    assert aws.calls.where(writes=True, ok=True) == []


def test_settings_of_a_bucket_that_is_gone_are_deleted(stack, s3):
    stack.up(all_settings)
    s3.delete_bucket(Bucket="logs")

    assert stack.destroy().changes == dict.fromkeys(SETTINGS, "delete")


def test_a_policy_waits_for_a_new_role_and_keeps_the_users_text(aws, stack, s3):
    new_role = Error("MalformedPolicy", "Invalid principal in policy")
    aws.inject(new_role, action="PutBucketPolicy", times=2)
    text = "\ufeff" + json.dumps(POLICY, indent=3).replace("\n", "\r\n")
    stack.up(lambda: setting("policy", policy=text))
    assert f"arn:aws:iam::{OTHER}:root" in s3.get_bucket_policy(Bucket="logs")["Policy"]

    result = stack.refresh()

    assert result.changes == {}
    assert result.state["policy"].outputs["policy"] == text
    assert stack.preview(lambda: setting("policy")).changes == {}


def test_a_public_policy_names_the_block_that_refuses_it(stack, s3):
    stack.configure(timeouts={"create": "2s"})
    public = POLICY | {"Statement": [STATEMENT | {"Principal": "*"}]}

    errors = stack.up(lambda: setting("policy", policy=public), fail=True).errors("policy")

    assert "s3.BucketPublicAccessBlock" in errors and "Grant this action" not in errors


def test_what_cannot_or_should_not_be_undone_stays(stack, s3):
    s3.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)

    def program():
        setting("block", skipDestroy=True)
        setting("versioning", "locked", bucket="locked")
        with_mfa = {"status": "Enabled", "mfaDelete": "Enabled"}
        setting("versioning", "mfa", versioningConfiguration=with_mfa, mfa="device 123456")

    assert "device 123456" not in stack.up(program).text
    result = stack.destroy()

    assert "stays enabled" in result.warnings("locked") and "stays enabled" in result.warnings(
        "mfa"
    )
    found = s3.get_bucket_versioning(Bucket="logs")
    assert (found["Status"], found["MFADelete"]) == ("Enabled", "Enabled")
    block = s3.get_public_access_block(Bucket="logs")["PublicAccessBlockConfiguration"]
    assert block["BlockPublicPolicy"]


def test_versioning_cannot_be_disabled_again(stack, s3):
    stack.up(lambda: setting("versioning"))
    disabled = {"status": "Disabled"}

    result = stack.up(lambda: setting("versioning", versioningConfiguration=disabled), fail=True)

    assert "Set `status` to Suspended" in result.errors("versioning")


def rules(**parts):
    return "s3:BucketLifecycleConfiguration", {"rules": [RULE | parts]}


def named(name, **props):
    return "s3:Bucket", {"bucket": name, **props}


AES_WITH_KEY = {"sseAlgorithm": "AES256", "kmsMasterKeyId": "alias/logs"}
# Each is a type with its inputs, and what Check must say.
BAD = [
    (named("Logs"), "lower-case"),
    (named("my_logs"), "lower-case"),
    (named("x" * 64), "63"),
    (named("logs-"), "ends with a letter"),
    (named("a..b"), "two dots"),
    (named("10.0.0.1"), "IP address"),
    (named("xn--logs"), "start with xn--"),
    (named("logs--x-s3"), "end with --x-s3"),
    (named(ARN), "not its ARN"),
    (named("logs", bucketPrefix="logs-"), "not both"),
    (named(None, bucketPrefix="Logs-"), "bucketPrefix: a bucket's name"),
    (named("logs", bucketNamespace="account-regional"), "<account>-<region>-an"),
    (named(f"logs-{OTHER}-eu-west-1-an", bucketNamespace="global"), "<account>-<region>-an"),
    (named("logs", versioning={"enabled": True}), "s3.BucketVersioning"),
    (named("logs", acl="private"), "s3.BucketPolicy"),
    (named("logs", lifecycleRules=[]), "s3.BucketLifecycleConfiguration"),
    (("s3:BucketPolicy", {"policy": '{\n"Version": }'}), "line 2 column 12"),
    (("s3:BucketVersioning", {"versioningConfiguration": {"status": "enabled"}}), "`Enabled`"),
    (("s3:BucketVersioning", {"expectedBucketOwner": OTHER}), "`session`"),
    (
        (
            "s3:BucketVersioning",
            {"versioningConfiguration": {"status": "Disabled", "mfaDelete": "Enabled"}},
        ),
        "other than Disabled",
    ),
    (
        (SETTINGS["encryption"][0], {"rules": [dict.fromkeys(KMS, AES_WITH_KEY)]}),
        "`kmsMasterKeyId` needs",
    ),
    (
        (SETTINGS["encryption"][0], {"rules": [{"blockedEncryptionTypes": ["NONE", "SSE-C"]}]}),
        "either NONE or SSE-C",
    ),
    (("s3:BucketLifecycleConfiguration", {"rules": [RULE, RULE]}), "rules[1].id"),
    (rules(prefix="logs/"), "filter"),
    (rules(expiration=None), "does nothing"),
    (rules(expiration={"days": 1, "date": "2040-01-31"}), "give one of"),
    (rules(expiration={"date": "31.1.2040"}), "2030-01-31"),
    (rules(expiration={"date": "2040-01-31T12:00:00Z"}), "midnight"),
    (rules(transitions=[{"storageClass": "GLACIER", "days": 1, "date": "2040-01-31"}]), "not both"),
    (rules(filter={"prefix": "a", "and": {"prefix": "b"}}), "inside and beside"),
    (rules(filter={"objectSizeGreaterThan": 9, "objectSizeLessThan": 9}), "must be less"),
    (
        rules(
            filter={"tag": {"key": "a", "value": "b"}},
            abortIncompleteMultipartUpload={"daysAfterInitiation": 1},
        ),
        "have no tags",
    ),
]


def test_bad_input_is_explained_in_check(aws, stack):
    """Without the engine, which would stop at the first."""
    with Plugin([], aws.env()) as plugin:
        plugin.rpc.Configure(provider_pb2.ConfigureRequest(args=struct({})))

        def failures(token, inputs):
            news = {k: v for k, v in {"bucket": "logs", **inputs}.items() if v is not None}
            request = provider_pb2.CheckRequest(urn=stack.urn(token, "it"), news=struct(news))
            return " ".join(f"{f.property}: {f.reason}" for f in plugin.rpc.Check(request).failures)

        said = [(fact, failures(*given)) for given, fact in BAD]

    assert [(fact, text) for fact, text in said if fact not in text] == []
    assert aws.calls.where(service="s3") == []

"""S3's buckets and their settings."""

import json
from datetime import UTC, datetime

from botocore.exceptions import ClientError

from testbed.harness import ACCOUNT, OTHER_REGION, REGION, Case, Change, Need, NotApplicable, Ref

BUCKETS = {"first": Need("s3:Bucket", {}), "second": Need("s3:Bucket", {})}
ON_FIRST = {"bucket": Ref("first", "bucket")}
TO_SECOND = {"bucket": Ref("second", "bucket")}
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/history"


def get(at, operation):
    """S3's answer about the bucket, or None if it or the setting does not exist."""
    try:
        return getattr(at.client("s3"), operation)(Bucket=at.id)
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != 404:
            raise
        return None


def do(operation, **params):
    return lambda at: getattr(at.client("s3"), operation)(Bucket=at.id, **params)


def bucket(at):
    if not (head := get(at, "head_bucket")):
        return None
    tags = (get(at, "get_bucket_tagging") or {}).get("TagSet", [])
    return {
        "Name": at.id,
        "Arn": f"arn:aws:s3:::{at.id}",
        "Region": head["BucketRegion"],
        # moto leaves an empty value out.
        "Tags": {tag["Key"]: tag.get("Value", "") for tag in tags},
        "Locked": bool(get(at, "get_object_lock_configuration")),
    }


def policy(at):
    found = get(at, "get_bucket_policy")
    return found and json.loads(found["Policy"])


def reading(*actions):
    statement = {"Effect": "Allow", "Principal": {"AWS": [ACCOUNT]}, "Action": list(actions)}
    return {"Version": "2012-10-17", "Statement": [statement | {"Resource": "*"}]}


def public_access_block(at):
    found = get(at, "get_public_access_block")
    return found and found["PublicAccessBlockConfiguration"]


def versioning(at):
    """Suspended is what deleting leaves."""
    found = get(at, "get_bucket_versioning")
    return found if found and found.get("Status") != "Suspended" else None


def encryption(at):
    """Keys that S3 manages are what deleting leaves."""
    found = get(at, "get_bucket_encryption")
    rule = found and found["ServerSideEncryptionConfiguration"]["Rules"][0]
    by_default = rule and rule["ApplyServerSideEncryptionByDefault"]
    return rule | by_default if rule and by_default["SSEAlgorithm"] != "AES256" else None


def encrypt(algorithm, key=None, **rule):
    by_default = {"sseAlgorithm": algorithm, "kmsMasterKeyId": key}
    return {"rules": [{"applyServerSideEncryptionByDefault": by_default, **rule}]}


def rule(name, **parts):
    return {"id": name, "status": "Enabled", **parts}


SIZES = {"objectSizeGreaterThan": 10, "objectSizeLessThan": 5_000_000_000}
FOUND_SIZES = {"ObjectSizeGreaterThan": 10, "ObjectSizeLessThan": 5_000_000_000}
TAG, FOUND_TAG = {"key": "kind", "value": "log"}, {"Key": "kind", "Value": "log"}
DAY = datetime(2040, 1, 31, tzinfo=UTC)
# Each is a rule, and what S3 holds for it.
RULES = [
    (
        rule(
            "old-versions",
            abortIncompleteMultipartUpload={"daysAfterInitiation": 7},
            expiration={"expiredObjectDeleteMarker": True},
            noncurrentVersionExpiration={"noncurrentDays": 90, "newerNoncurrentVersions": 3},
            noncurrentVersionTransitions=[
                {"noncurrentDays": 30, "storageClass": "GLACIER", "newerNoncurrentVersions": 2}
            ],
        ),
        {
            "Filter": {"Prefix": ""},
            "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 7},
            "Expiration": {"ExpiredObjectDeleteMarker": True},
            "NoncurrentVersionExpiration": {"NoncurrentDays": 90, "NewerNoncurrentVersions": 3},
            "NoncurrentVersionTransitions": [
                {"NoncurrentDays": 30, "StorageClass": "GLACIER", "NewerNoncurrentVersions": 2}
            ],
        },
    ),
    (
        rule(
            "all-conditions",
            filter={"and": {"prefix": "a&b/", "tags": {"kind": "log"}, **SIZES}},
            expiration={"days": 365},
            transitions=[{"storageClass": "GLACIER", "days": 90}, {"storageClass": "GLACIER_IR"}],
        ),
        {
            "Filter": {"And": {"Prefix": "a&b/", "Tags": [FOUND_TAG], **FOUND_SIZES}},
            "Expiration": {"Days": 365},
            "Transitions": [{"StorageClass": "GLACIER", "Days": 90}, {"Days": 0}],
        },
    ),
    (
        rule(
            "several-without-and",
            filter={"prefix": "tmp/", "tag": TAG, **SIZES},
            expiration={"date": "2040-01-31"},
        ),
        {
            "Filter": {"And": {"Prefix": "tmp/", "Tags": [FOUND_TAG], **FOUND_SIZES}},
            "Expiration": {"Date": DAY},
        },
    ),
    (
        rule(
            "one-inside-and",
            filter={"and": {"prefix": "", "tags": {"kind": "log"}}},
            transitions=[{"storageClass": "GLACIER", "date": "2040-01-31T01:00:00+01:00"}],
        ),
        {"Filter": {"Tag": FOUND_TAG}, "Transitions": [{"Date": DAY, "Days": None}]},
    ),
]

CASES = [
    Case(
        token="s3:Bucket",
        read=bucket,
        inputs={"bucketPrefix": "logs-", "tags": {"team": "security", "stage": "test"}},
        expect={"Region": REGION, "Tags": {"team": "security", "stage": "test"}, "Locked": None},
        outputs={"arn": "Arn", "bucket": "Name", "bucketRegion": "Region"},
        update=Change(
            {"tags": {"team": "audit"}, "objectLockEnabled": True, "forceDestroy": True},
            {"Tags": {"team": "audit", "stage": None}, "Locked": True},
        ),
        drift=do("delete_bucket_tagging"),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"region": OTHER_REGION}, {"Region": OTHER_REGION}),
        disappear=do("delete_bucket"),
    ),
    Case(
        token="s3:Bucket",
        variant="named",
        read=bucket,
        inputs={"bucket": f"logs.{ACCOUNT}", "region": "us-east-1", "objectLockEnabled": True},
        expect={"Name": f"logs.{ACCOUNT}", "Region": "us-east-1", "Locked": True},
        update=Change({"tags": {"team": ""}}, {"Tags": {"team": ""}}),
        drift=do("put_bucket_tagging", Tagging={"TagSet": [{"Key": "team", "Value": "x"}]}),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change(
            {"bucket": f"logs-{ACCOUNT}-us-east-1-an", "bucketNamespace": "account-regional"},
            {"Name": f"logs-{ACCOUNT}-us-east-1-an"},
        ),
        disappear=do("delete_bucket"),
    ),
    Case(
        token="s3:BucketPolicy",
        needs=BUCKETS,
        read=policy,
        inputs=ON_FIRST | {"policy": reading("s3:GetObject", "s3:ListBucket")},
        expect={"Statement": [{"Action": ["s3:GetObject", "s3:ListBucket"]}]},
        update=Change(
            {"policy": "\ufeff\r\n" + json.dumps(reading("s3:GetObject"), indent="\t")},
            {"Statement": [{"Action": "s3:GetObject"}]},
        ),
        drift=do("put_bucket_policy", Policy=json.dumps(reading("s3:*"))),
        remove=NotApplicable("both inputs are required"),
        replace=Change(TO_SECOND, {}),
        disappear=do("delete_bucket_policy"),
    ),
    Case(
        token="s3:BucketPublicAccessBlock",
        needs=BUCKETS,
        read=public_access_block,
        inputs=ON_FIRST | {"blockPublicAcls": True, "ignorePublicAcls": True},
        expect={"BlockPublicAcls": True, "IgnorePublicAcls": True, "BlockPublicPolicy": False},
        update=Change(
            {"blockPublicPolicy": True, "restrictPublicBuckets": True},
            {"BlockPublicPolicy": True, "RestrictPublicBuckets": True},
        ),
        drift=do("put_public_access_block", PublicAccessBlockConfiguration={}),
        remove=Change({"blockPublicAcls": None}, {"BlockPublicAcls": False}),
        replace=Change(TO_SECOND, {}),
        disappear=do("delete_public_access_block"),
        tested_elsewhere=("skipDestroy",),
    ),
    Case(
        token="s3:BucketVersioning",
        needs=BUCKETS,
        read=versioning,
        inputs=ON_FIRST | {"versioningConfiguration": {"status": "Disabled"}},
        expect={"Status": None},
        update=Change(
            {"versioningConfiguration": {"status": "Enabled", "mfaDelete": "Disabled"}},
            {"Status": "Enabled", "MFADelete": "Disabled"},
        ),
        drift=do("put_bucket_versioning", VersioningConfiguration={"Status": "Suspended"}),
        remove=NotApplicable("what is left out stays as it is"),
        replace=Change(TO_SECOND, {}),
        disappear=do("delete_bucket"),
        tested_elsewhere=("mfa",),
    ),
    Case(
        token="s3:BucketServerSideEncryptionConfiguration",
        needs=BUCKETS,
        read=encryption,
        inputs=ON_FIRST | encrypt("aws:kms"),
        expect={"SSEAlgorithm": "aws:kms", "BlockedEncryptionTypes": {"EncryptionType": ["SSE-C"]}},
        update=Change(
            encrypt("aws:kms", KEY, bucketKeyEnabled=True, blockedEncryptionTypes=["NONE"]),
            {
                "KMSMasterKeyID": KEY,
                "BucketKeyEnabled": True,
                "BlockedEncryptionTypes": {"EncryptionType": ["NONE"]},
            },
        ),
        drift=do("delete_bucket_encryption"),
        remove=Change(encrypt("aws:kms"), {"KMSMasterKeyID": None, "BucketKeyEnabled": False}),
        replace=Change(TO_SECOND, {"BlockedEncryptionTypes": {"EncryptionType": ["SSE-C"]}}),
        disappear=do("delete_bucket"),
    ),
    Case(
        token="s3:BucketLifecycleConfiguration",
        needs=BUCKETS,
        read=lambda at: get(at, "get_bucket_lifecycle_configuration"),
        inputs=ON_FIRST | {"rules": [given for given, _ in RULES]},
        expect={"Rules": [held | {"ID": given["id"]} for given, held in RULES]},
        update=Change(
            {
                "rules": [RULES[1][0] | {"status": "Disabled", "filter": {"prefix": "logs/"}}],
                "transitionDefaultMinimumObjectSize": "varies_by_storage_class",
            },
            {
                "Rules": [{"Status": "Disabled", "Filter": {"Prefix": "logs/", "And": None}}],
                "TransitionDefaultMinimumObjectSize": "varies_by_storage_class",
            },
        ),
        drift=do(
            "put_bucket_lifecycle_configuration",
            LifecycleConfiguration={
                "Rules": [{"Status": "Enabled", "Prefix": "old/", "Expiration": {"Days": 1}}]
            },
        ),
        remove=Change(
            {"transitionDefaultMinimumObjectSize": None},
            {"TransitionDefaultMinimumObjectSize": "all_storage_classes_128K"},
        ),
        replace=Change(TO_SECOND, {}),
        disappear=do("delete_bucket_lifecycle"),
    ),
]

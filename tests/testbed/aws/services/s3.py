"""S3's buckets: owners, regions, what a new one starts with, and the settings that moto garbles.

Any account may use any bucket, as if its policy were wide open. So only the expected owner keeps
a client out of another account's bucket.
"""

import json
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote_plus
from xml.etree import ElementTree

from moto.s3.models import FakeKey, s3_backends

from .. import wire
from ..accounts import Accounts
from ..wire import AwsError, Document, Reply
from . import s3_policy
from .base import Context, Rule, Service, handles

_MINIMUM_SIZE = "x-amz-transition-default-minimum-object-size"
_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
_ALL_BLOCKED = "<PublicAccessBlockConfiguration>{}</PublicAccessBlockConfiguration>".format(
    "".join(f"<{name}>true</{name}>" for name in _BLOCKS)
).encode()
_DEFAULT_ENCRYPTION = (
    b"<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault>"
    b"<SSEAlgorithm>AES256</SSEAlgorithm></ApplyServerSideEncryptionByDefault>"
    b"<BucketKeyEnabled>false</BucketKeyEnabled><BlockedEncryptionTypes>"
    b"<EncryptionType>SSE-C</EncryptionType></BlockedEncryptionTypes></Rule>"
    b"</ServerSideEncryptionConfiguration>"
)
_NOT_FOUND = {
    "GetBucketLifecycleConfiguration": "NoSuchLifecycleConfiguration",
    "GetBucketPolicy": "NoSuchBucketPolicy",
    "GetPublicAccessBlock": "NoSuchPublicAccessBlockConfiguration",
}
# These go to moto, once the bucket's owner and region have been checked.
_FORWARDED = (
    "DeleteBucketTagging",
    "DeleteObject",
    "DeleteObjects",
    "GetBucketTagging",
    "HeadBucket",
    "PutBucketTagging",
    "PutObjectLockConfiguration",
)


@dataclass
class _Settings:
    """Documents as they were put, by the query parameter that names them."""

    documents: dict[str, bytes] = field(
        default_factory=lambda: {
            "publicAccessBlock": _ALL_BLOCKED,
            "encryption": _DEFAULT_ENCRYPTION,
        }
    )
    minimum_size: str = ""
    mfa_delete: str | None = None


class S3(Service):
    name = "s3"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # The most versions in one page of a list.
        self.page_size = 1000
        self._settings: dict[str, _Settings] = {}

    def rules(self) -> dict[str, Rule]:
        rules = {**dict.fromkeys(_FORWARDED, Context.forward_raw), **super().rules()}
        return {
            action: rule if action in ("CreateBucket", "ListBuckets") else partial(_guarded, rule)
            for action, rule in rules.items()
        }

    def policy_of(self, bucket: str) -> Document | None:
        """The policy of a bucket, empty if it has none. `None` if there is no such bucket."""
        if bucket not in self._settings:
            return None
        return dict(json.loads(self._settings[bucket].documents.get("policy", b"{}")))

    @handles("CreateBucket")
    def create_bucket(self, call: Context) -> Reply:
        reply = call.forward_raw()
        if reply.status == 200:
            self._settings.setdefault(call.params["Bucket"], _Settings())
        return reply

    @handles("DeleteBucket")
    def delete_bucket(self, call: Context) -> Reply:
        reply = call.forward_raw()
        if reply.status < 300:
            del self._settings[call.params["Bucket"]]
        return reply

    @handles("ListBuckets")
    def list_buckets(self, call: Context) -> Reply:
        listed = [
            {"Name": name, "BucketRegion": bucket.region_name}
            for name, bucket in s3_backends[call.account][call.partition].buckets.items()
            if name.startswith(call.params.get("prefix", ""))
        ]
        buckets = "".join(_element("Bucket", bucket) for bucket in listed)
        return _document("ListAllMyBucketsResult", f"<Buckets>{buckets}</Buckets>")

    @handles("ListObjectVersions")
    def list_versions(self, call: Context) -> Reply:
        """The first page only. moto ignores the encoding, and so cannot list every key."""
        if call.params.get("encoding-type") != "url" or call.caller.is_inspector:
            return call.forward_raw()
        versions = [one for _, of_key in _bucket(call).keys.iterlists() for one in of_key]
        entries = [
            _element(
                "Version" if isinstance(one, FakeKey) else "DeleteMarker",
                {"Key": quote_plus(one.name, safe="/"), "VersionId": one.version_id or "null"},
            )
            for one in versions[: self.page_size]
        ]
        more = str(len(versions) > self.page_size).lower()
        head = f"<EncodingType>url</EncodingType><IsTruncated>{more}</IsTruncated>"
        return _document("ListVersionsResult", head + "".join(entries))

    @handles("GetObjectLockConfiguration")
    def get_object_lock(self, call: Context) -> Reply:
        if not _bucket(call).object_lock_enabled:
            raise AwsError("ObjectLockConfigurationNotFoundError", "There is none.", 404)
        return call.forward_raw()

    @handles("PutBucketVersioning")
    def put_versioning(self, call: Context) -> Reply:
        settings, body = self._of(call), call.request.body.decode()
        mfa_delete = re.search(r"<MfaDelete>(\w+)<", body)
        needs_code = "Enabled" in (settings.mfa_delete, mfa_delete and mfa_delete[1])
        if not re.search("<Status>(Enabled|Suspended)<", body):
            raise _malformed()
        if needs_code and "x-amz-mfa" not in call.request.headers:
            raise AwsError("AccessDenied", "Mfa Authentication must be used for this request", 403)
        if "Suspended" in body and _bucket(call).object_lock_enabled:
            raise AwsError("InvalidBucketState", "An Object Lock configuration is present.", 409)
        settings.mfa_delete = mfa_delete[1] if mfa_delete else settings.mfa_delete
        return call.forward_raw()

    @handles("GetBucketVersioning")
    def get_versioning(self, call: Context) -> Reply:
        fields = {"Status": _bucket(call).versioning_status, "MfaDelete": self._of(call).mfa_delete}
        return Reply(200, _element("VersioningConfiguration", fields).encode())

    @handles("PutBucketPolicy")
    def put_policy(self, call: Context) -> Reply:
        """Kept from moto, which would apply a Deny without looking at its conditions."""
        if not call.request.body.startswith(b"{"):
            raise AwsError("MalformedPolicy", "The first byte must be '{'")
        documents, policy = self._of(call).documents, json.loads(call.request.body)
        blocks = b"<BlockPublicPolicy>true" in documents.get("publicAccessBlock", b"")
        if blocks and s3_policy.is_public(policy):
            reason = "public policies are prevented by the BlockPublicPolicy setting"
            raise wire.access_denied(call.request, f"Not authorized, because {reason}.")
        documents["policy"] = json.dumps(s3_policy.rewritten(policy, call.partition)).encode()
        return Reply(204, b"")

    @handles("PutBucketLifecycleConfiguration")
    def put_lifecycle(self, call: Context) -> Reply:
        for rule in ElementTree.fromstring(call.request.body):
            conditions, bare_prefix = rule.find("{*}Filter"), rule.find("{*}Prefix")
            several = rule.find("{*}Filter/{*}And")
            if (
                (conditions is None) == (bare_prefix is None)
                or (conditions is not None and len(conditions) > 1)
                or (several is not None and len(several) < 2)
            ):
                raise _malformed()
        given = call.request.headers.get(_MINIMUM_SIZE)
        self._of(call).minimum_size = given or "all_storage_classes_128K"
        return self.put_document(call)

    @handles("PutBucketEncryption", "PutPublicAccessBlock")
    def put_document(self, call: Context) -> Reply:
        self._of(call).documents[_document_name(call)] = call.request.body
        return Reply(200, b"")

    @handles("GetBucketEncryption", *_NOT_FOUND)
    def get_document(self, call: Context) -> Reply:
        settings, name = self._of(call), _document_name(call)
        if name not in settings.documents:
            raise AwsError(_NOT_FOUND[call.request.action], "The bucket has none.", 404)
        headers = {_MINIMUM_SIZE: settings.minimum_size} if name == "lifecycle" else {}
        return Reply(200, settings.documents[name], headers)

    @handles(
        "DeleteBucketEncryption",
        "DeleteBucketLifecycle",
        "DeleteBucketPolicy",
        "DeletePublicAccessBlock",
    )
    def delete_document(self, call: Context) -> Reply:
        documents = self._of(call).documents
        documents.pop(_document_name(call), None)
        documents.setdefault("encryption", _DEFAULT_ENCRYPTION)
        return Reply(204, b"")

    def _of(self, call: Context) -> _Settings:
        return self._settings[call.params["Bucket"]]


def _guarded(rule: Rule, call: Context) -> Document | Reply:
    bucket = _bucket(call)
    if bucket.region_name != call.region and not call.caller.is_inspector:
        raise AwsError("PermanentRedirect", "The bucket must be addressed at its endpoint.", 301)
    if call.params.get("ExpectedBucketOwner", bucket.account_id) != bucket.account_id:
        raise wire.access_denied(call.request, "Access Denied")
    return rule(call)


def _bucket(call: Context) -> Any:
    name = call.params["Bucket"]
    if name not in s3_backends.bucket_accounts:
        raise AwsError("NoSuchBucket", "The specified bucket does not exist", 404)
    partition, account = s3_backends.bucket_accounts[name]
    return s3_backends[account][partition].buckets[name]


def _document_name(call: Context) -> str:
    [name] = {"encryption", "lifecycle", "policy", "publicAccessBlock"} & set(call.params)
    return name


def _element(name: str, fields: Document) -> str:
    content = "".join(f"<{key}>{value}</{key}>" for key, value in fields.items() if value)
    return f"<{name}>{content}</{name}>"


def _document(name: str, content: str) -> Reply:
    return Reply(200, f"<{name}>{content}</{name}>".encode())


def _malformed() -> AwsError:
    return AwsError("MalformedXML", "The XML did not validate against our published schema")

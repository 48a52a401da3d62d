"""What the manual says about permissions and CI is enough."""

import json
import subprocess
from fnmatch import fnmatchcase

from testbed.baseline import MFA_RULE
from testbed.manual import snippets
from testbed.organization_rollout import recording, rollout

# S3's calls whose permission has another name.
S3_PERMISSIONS = {
    "HeadBucket": "ListBucket",
    "ListObjectVersions": "ListBucketVersions",
    "DeleteObjects": "DeleteObjectVersion",
    "GetObjectLockConfiguration": "GetBucketObjectLockConfiguration",
    "GetBucketEncryption": "GetEncryptionConfiguration",
    "GetPublicAccessBlock": "GetBucketPublicAccessBlock",
    **dict.fromkeys(
        ["PutBucketEncryption", "DeleteBucketEncryption"], "PutEncryptionConfiguration"
    ),
    **dict.fromkeys(
        ["PutPublicAccessBlock", "DeletePublicAccessBlock"], "PutBucketPublicAccessBlock"
    ),
}


def test_the_documented_permissions_cover_every_call_of_the_rollout(aws, stack):
    management, logs, audit, _ = aws.create_organization(4)
    settings = {
        "bucket": {"accountId": logs, "forceDestroy": True},
        "delegatedAdministratorAccountId": audit,
        "baseline": {"rules": {"mfa": MFA_RULE}, "retentionPeriodInDays": 90},
        "regions": None,
    }
    for tag in ("first", "second"):
        stack.configure(defaultTags={"tags": {tag: "yes"}})
        bucket = stack.up(rollout(**settings)).outputs["bucketName"]
    aws.client("s3", logs).put_object(Bucket=bucket, Key="history")
    stack.refresh()
    stack.destroy()

    policies = {
        snippet.heading: [a for s in json.loads(snippet.code)["Statement"] for a in s["Action"]]
        for snippet in snippets("json", "permissions")
    }
    further = {
        management: policies["The management account"],
        logs: policies["The bucket's account"],
        audit: policies["The aggregator's account"],
    }
    denied = set()
    for call in aws.calls:
        allowed = [
            "sts:GetCallerIdentity",
            *policies["Every account"],
            *further.get(call.account, []),
        ]
        needed = f"{call.service}:{S3_PERMISSIONS.get(call.action, call.action)}"
        if not any(fnmatchcase(needed, action) for action in allowed):
            denied.add((call.account, needed))
    assert aws.calls and denied == set()


def test_the_ci_jobs_run_with_a_token_alone(aws, stack):
    accounts = management, member = aws.create_organization(2)
    issuer = f"arn:aws:iam::{management}:oidc-provider/token.actions.githubusercontent.com"
    aws.create_role(management, "ci", trusts=issuer)
    aws.create_role(management, "ci-preview", trusts=issuer, read_only=True)
    aws.create_role(member, "ReadOnly", read_only=True)
    aws.services.sts.web_identity_tokens.add("ci-token")
    (stack.directory / "token").write_text("ci-token")
    stack.env |= {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}

    for job, roles in zip(
        snippets("sh", "ci"),
        [{"ci", "OrganizationAccountAccessRole"}, {"ci-preview", "ReadOnly"}],
        strict=True,
    ):
        *exports, command = job.code.splitlines()
        script = "\n".join([*exports, "env"])
        shown = subprocess.check_output(
            ["/bin/sh", "-c", script], cwd=stack.directory, env={}, text=True
        )
        stack.env |= dict(
            line.split("=", 1) for line in shown.splitlines() if line.startswith("AWS")
        )
        _, operation, *flags = command.split()
        aws.calls.clear()

        result = stack.start(operation, rollout(), *flags).wait()

        assert {call.role for call in aws.calls.where(service="config")} == roles
        assert recording(aws, accounts) == accounts
    assert result.changes == {}

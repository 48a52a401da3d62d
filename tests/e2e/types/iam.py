"""IAM's roles and policies."""

import json

from e2e.types._iam import (
    AUDIT,
    FOR_ORGANIZATIONS,
    READ_ONLY,
    add_version,
    allow,
    find_policy,
    find_role,
    put_inline,
    trust,
)
from testbed.harness import ACCOUNT, Case, Change, Need, NotApplicable, Ref

NEEDS_ROLE = {"role": Need("iam:Role", {"name": "app", "assumeRolePolicy": trust()})}
LAMBDA = trust(Service="lambda.amazonaws.com")
WRITE = allow("s3:PutObject")
# A prefix makes a name that a second stack cannot know.
PREFIX = ("namePrefix",)


def role(at):
    return find_role(at.client("iam"), at.id.rpartition("/")[2])


def inline_policy(at):
    name, policy = at.id.split(":")
    found = find_role(at.client("iam"), name)
    return {"Document": found["Inline"][policy]} if found and policy in found["Inline"] else None


def attachment(at):
    name, arn = at.id.split("/", 1)
    found = find_role(at.client("iam"), name)
    return found if found and arn in found["Attached"] else None


def delete_role(at):
    iam, found = at.client("iam"), role(at)
    for arn in found["Attached"]:
        iam.detach_role_policy(RoleName=at.id, PolicyArn=arn)
    for name in found["Inline"]:
        iam.delete_role_policy(RoleName=at.id, PolicyName=name)
    iam.delete_role(RoleName=at.id)


def add_strays(at):
    put_inline(at.client("iam"), at.id, "stray", WRITE)
    at.client("iam").attach_role_policy(RoleName=at.id, PolicyArn=FOR_ORGANIZATIONS)


CASES = [
    Case(
        token="iam:Role",
        read=role,
        inputs={
            "name": "ci@team=a,b+c",
            "path": "/team/",
            "assumeRolePolicy": json.dumps(trust(AWS=["111111111111"])),
            "description": "Deploys",
            "maxSessionDuration": 7200,
            "permissionsBoundary": READ_ONLY,
            "tags": {"Team": "a", "stage": "trial"},
        },
        expect={
            "Path": "/team/",
            "AssumeRolePolicyDocument": trust(AWS="arn:aws:iam::111111111111:root"),
            "Description": "Deploys",
            "MaxSessionDuration": 7200,
            "PermissionsBoundary": {"PermissionsBoundaryArn": READ_ONLY},
            "Tags": {"Team": "a", "stage": "trial"},
        },
        id="ci@team=a,b+c",
        outputs={"arn": "Arn", "uniqueId": "RoleId", "name": "RoleName"},
        update=Change(
            {
                "assumeRolePolicy": LAMBDA,
                "maxSessionDuration": 43200,
                "permissionsBoundary": AUDIT,
                "forceDetachPolicies": True,
                "tags": {"team": "b"},
            },
            {
                "AssumeRolePolicyDocument": LAMBDA,
                "MaxSessionDuration": 43200,
                "PermissionsBoundary": {"PermissionsBoundaryArn": AUDIT},
                "Tags": {"team": "b", "Team": None, "stage": None},
            },
        ),
        drift=lambda at: at.client("iam").update_assume_role_policy(
            RoleName=at.id, PolicyDocument=json.dumps(trust(AWS="*"))
        ),
        remove=Change(
            dict.fromkeys(["description", "maxSessionDuration", "permissionsBoundary", "tags"]),
            dict.fromkeys(["Description", "PermissionsBoundary", "Tags"])
            | {"MaxSessionDuration": 3600},
        ),
        replace=Change({"path": None}, {"Path": "/"}),
        disappear=delete_role,
        tested_elsewhere=PREFIX,
    ),
    Case(
        token="iam:Role",
        variant="policies",
        read=role,
        inputs={
            "name": "app",
            "assumeRolePolicy": trust(),
            "managedPolicyArns": [READ_ONLY, AUDIT],
            "inlinePolicies": [
                {"name": "write", "policy": json.dumps(WRITE)},
                {"name": "read", "policy": allow()},
            ],
        },
        expect={"Attached": [READ_ONLY, AUDIT], "Inline": {"write": WRITE, "read": allow()}},
        update=Change(
            {"managedPolicyArns": [AUDIT], "inlinePolicies": [{"name": "read", "policy": WRITE}]},
            {"Attached": [AUDIT], "Inline": {"read": WRITE, "write": None, "stray": None}},
        ),
        drift=add_strays,
        remove=NotApplicable("a list that is left out is no longer managed"),
        replace=Change({"name": "renamed"}, {"RoleName": "renamed"}),
        disappear=delete_role,
    ),
    Case(
        token="iam:Policy",
        read=lambda at: find_policy(at.client("iam"), at.id),
        inputs={
            "name": "read",
            "path": "/team/",
            "description": "Reads",
            "policy": allow(),
            "tags": {"team": "a", "stage": "trial"},
        },
        expect={
            "Description": "Reads",
            "Document": allow(),
            "Tags": {"team": "a", "stage": "trial"},
        },
        outputs={"arn": "Arn", "policyId": "PolicyId", "attachmentCount": "AttachmentCount"},
        update=Change(
            {"policy": WRITE, "delayAfterPolicyCreationInMs": 50, "tags": {"team": "b"}},
            {"Document": WRITE, "Tags": {"team": "b", "stage": None}},
        ),
        drift=lambda at: add_version(at.client("iam"), at.id, allow("*")),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change(
            {"description": None},
            {"Description": None, "Arn": f"arn:aws:iam::{ACCOUNT}:policy/team/read"},
        ),
        disappear=lambda at: at.client("iam").delete_policy(PolicyArn=at.id),
        tested_elsewhere=PREFIX,
    ),
    Case(
        token="iam:RolePolicy",
        needs=NEEDS_ROLE,
        read=inline_policy,
        inputs={"role": Ref("role"), "name": "read", "policy": json.dumps(allow(), indent=2)},
        expect={"Document": allow()},
        id="app:read",
        update=Change({"policy": WRITE}, {"Document": WRITE}),
        drift=lambda at: put_inline(at.client("iam"), "app", "read", allow("*")),
        remove=NotApplicable("no optional input has a value in AWS"),
        replace=Change({"name": "renamed"}, {}),
        disappear=lambda at: at.client("iam").delete_role_policy(
            RoleName="app", PolicyName="renamed"
        ),
        tested_elsewhere=PREFIX,
    ),
    Case(
        token="iam:RolePolicyAttachment",
        needs=NEEDS_ROLE,
        read=attachment,
        inputs={"role": Ref("role", "name"), "policyArn": FOR_ORGANIZATIONS},
        expect={"Attached": [FOR_ORGANIZATIONS]},
        id=f"app/{FOR_ORGANIZATIONS}",
        update=NotApplicable("both inputs replace"),
        drift=NotApplicable("it can only disappear"),
        remove=NotApplicable("both inputs are required"),
        replace=Change({"policyArn": AUDIT}, {"Attached": [AUDIT]}),
        disappear=lambda at: at.client("iam").detach_role_policy(RoleName="app", PolicyArn=AUDIT),
    ),
    Case(
        token="iam:ServiceLinkedRole",
        read=role,
        inputs={
            "awsServiceName": "autoscaling.amazonaws.com",
            "customSuffix": "blue_1",
            "description": "Scales",
            "tags": {"team": "a"},
        },
        expect={
            "RoleName": "AWSServiceRoleForAutoScaling_blue_1",
            "Description": "Scales",
            "Tags": {"team": "a"},
        },
        outputs={"arn": "Arn", "name": "RoleName", "path": "Path", "uniqueId": "RoleId"},
        update=Change(
            {"description": "Grows", "tags": {"stage": "live"}},
            {"Description": "Grows", "Tags": {"stage": "live", "team": None}},
        ),
        drift=lambda at: at.client("iam").update_role(
            RoleName=role(at)["RoleName"], Description="Other"
        ),
        remove=Change({"description": None, "tags": None}, {"Description": None, "Tags": None}),
        replace=Change({"customSuffix": None}, {"RoleName": "AWSServiceRoleForAutoScaling"}),
        disappear=lambda at: at.client("iam").delete_service_linked_role(
            RoleName=role(at)["RoleName"]
        ),
    ),
]

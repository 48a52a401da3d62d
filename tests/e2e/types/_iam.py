"""Policies and look-ups that the tests of IAM share."""

import json

from botocore.exceptions import ClientError

READ_ONLY = "arn:aws:iam::aws:policy/ReadOnlyAccess"
AUDIT = "arn:aws:iam::aws:policy/SecurityAudit"
FOR_ORGANIZATIONS = "arn:aws:iam::aws:policy/service-role/AWSConfigRoleForOrganizations"


def document(**statement):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}


def allow(action="s3:GetObject", resource="*", **more):
    return document(Action=action, Resource=resource, **more)


def trust(**principal):
    principal = principal or {"Service": "config.amazonaws.com"}
    return document(Action="sts:AssumeRole", Principal=principal)


def unless_gone(read):
    def wrapped(*arguments):
        try:
            return read(*arguments)
        except ClientError as error:
            if error.response["Error"]["Code"] != "NoSuchEntity":
                raise
            return None

    return wrapped


def _with_tag_map(found):
    return found | {"Tags": {tag["Key"]: tag["Value"] for tag in found.get("Tags", [])}}


@unless_gone
def find_role(iam, name):
    """With the ARNs of its managed policies under "Attached", and its inline ones under "Inline"."""
    role = iam.get_role(RoleName=name)["Role"]
    attached = iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]
    role["Attached"] = [policy["PolicyArn"] for policy in attached]
    role["Inline"] = {
        policy: iam.get_role_policy(RoleName=name, PolicyName=policy)["PolicyDocument"]
        for policy in iam.list_role_policies(RoleName=name)["PolicyNames"]
    }
    return _with_tag_map(role)


@unless_gone
def find_policy(iam, arn):
    """With the document in force under "Document", and the ids of all under "Versions"."""
    policy = iam.get_policy(PolicyArn=arn)["Policy"]
    version = iam.get_policy_version(PolicyArn=arn, VersionId=policy["DefaultVersionId"])
    policy["Document"] = version["PolicyVersion"]["Document"]
    versions = iam.list_policy_versions(PolicyArn=arn)["Versions"]
    policy["Versions"] = sorted(version["VersionId"] for version in versions)
    return _with_tag_map(policy)


def add_version(iam, arn, policy, *, default=True):
    iam.create_policy_version(
        PolicyArn=arn, PolicyDocument=json.dumps(policy), SetAsDefault=default
    )


def put_inline(iam, role, name, policy):
    iam.put_role_policy(RoleName=role, PolicyName=name, PolicyDocument=json.dumps(policy))

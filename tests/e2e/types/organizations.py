"""Organizations. Each case manages an organisation of its own."""

import json
from dataclasses import replace

from botocore.exceptions import ClientError

from testbed.harness import ACCOUNT, Case, Change, Need, NotApplicable, Ref

CONFIG, BACKUP = "config.amazonaws.com", "backup.amazonaws.com"
SCP, TAG_POLICY = "SERVICE_CONTROL_POLICY", "TAG_POLICY"
ROOT, UNIT, MEMBER, OTHER_MEMBER = "<root>", "<unit>", "<member>", "<other member>"
FIXED = NotApplicable("all that AWS knows of it replaces it")
NEVER = NotApplicable("nothing replaces it")


def deny(action):
    return {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Deny", "Action": action, "Resource": "*"}],
    }


def populated(aws, account):
    client = aws.client("organizations", account)
    client.create_organization()
    root = client.list_roots()["Roots"][0]["Id"]
    client.enable_policy_type(RootId=root, PolicyType=SCP)
    unit = client.create_organizational_unit(ParentId=root, Name="existing")
    values = {ROOT: root, UNIT: unit["OrganizationalUnit"]["Id"]}
    for number, placeholder in enumerate([MEMBER, OTHER_MEMBER]):
        made = client.create_account(AccountName="member", Email=f"{number}@{account}.example")
        values[placeholder] = made["CreateAccountStatus"]["AccountId"]
    return values


def api(at):
    return at.client("organizations")


def unless_gone(read):
    def guarded(at):
        try:
            return read(at)
        except ClientError as error:
            if error.response["Error"]["Code"].endswith(("NotFoundException", "NotInUseException")):
                return None
            raise

    return guarded


def tags(at):
    listed = api(at).list_tags_for_resource(ResourceId=at.id)["Tags"]
    return {"Tags": {tag["Key"]: tag["Value"] for tag in listed}}


def parent(at):
    return {"Parent": api(at).list_parents(ChildId=at.id)["Parents"][0]["Id"]}


def trusted(at):
    listed = api(at).list_aws_service_access_for_organization()["EnabledServicePrincipals"]
    return [service["ServicePrincipal"] for service in listed]


@unless_gone
def organization(at):
    [root] = api(at).list_roots()["Roots"]
    types = [enabled["Type"] for enabled in root["PolicyTypes"]]
    return api(at).describe_organization()["Organization"] | {"Types": types, "Trusts": trusted(at)}


@unless_gone
def unit(at):
    found = api(at).describe_organizational_unit(OrganizationalUnitId=at.id)
    return found["OrganizationalUnit"] | parent(at) | tags(at)


@unless_gone
def account(at):
    return api(at).describe_account(AccountId=at.id)["Account"] | parent(at) | tags(at)


def move_to_root(at):
    root = api(at).list_roots()["Roots"][0]["Id"]
    source = parent(at)["Parent"]
    api(at).move_account(AccountId=at.id, SourceParentId=source, DestinationParentId=root)


@unless_gone
def policy(at):
    found = api(at).describe_policy(PolicyId=at.id)["Policy"]
    return found["PolicySummary"] | {"Content": json.loads(found["Content"])} | tags(at)


def attachment(at):
    target, policy_id = at.id.split(":")
    attached = api(at).list_policies_for_target(TargetId=target, Filter=SCP)["Policies"]
    return next(
        (found | {"Target": target} for found in attached if found["Id"] == policy_id), None
    )


def detach(at):
    target, policy_id = at.id.split(":")
    api(at).detach_policy(TargetId=target, PolicyId=policy_id)


def administrator(at):
    member, service = at.id.split("/")
    listed = api(at).list_delegated_administrators(ServicePrincipal=service)
    return next(
        (found for found in listed["DelegatedAdministrators"] if found["Id"] == member), None
    )


def deregister(at):
    member, service = at.id.split("/")
    api(at).deregister_delegated_administrator(AccountId=member, ServicePrincipal=service)


_IN_AN_ORGANIZATION = [
    Case(
        token="organizations:OrganizationalUnit",
        read=unit,
        inputs={"parentId": ROOT, "name": "workloads", "tags": {"team": "web"}},
        expect={"Name": "workloads", "Parent": ROOT, "Tags": {"team": "web"}},
        outputs={"arn": "Arn"},
        update=Change({"name": "Prüfung & Co"}, {"Name": "Prüfung & Co"}),
        drift=lambda at: api(at).update_organizational_unit(OrganizationalUnitId=at.id, Name="x"),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"parentId": UNIT}, {"Parent": UNIT}),
        disappear=lambda at: api(at).delete_organizational_unit(OrganizationalUnitId=at.id),
    ),
    Case(
        token="organizations:Account",
        read=account,
        inputs={"email": "Prod@example.com", "name": "Prod", "tags": {"team": "web"}},
        expect={"Email": "Prod@example.com", "Parent": ROOT, "Tags": {"team": "web"}},
        outputs={"arn": "Arn", "state": "State", "parentId": "Parent", "name": "Name"},
        update=Change(
            {"parentId": UNIT, "tags": {"team": "data"}}, {"Parent": UNIT, "Tags": {"team": "data"}}
        ),
        drift=move_to_root,
        remove=Change({"tags": None}, {"Tags": None}),
        replace=NEVER,
        disappear=NotApplicable("its address stays taken, so it cannot be created again"),
        tested_elsewhere=(
            "closeOnDeletion",
            "createGovcloud",
            "iamUserAccessToBilling",
            "roleName",
        ),
    ),
    Case(
        token="organizations:Policy",
        read=policy,
        inputs={
            "name": "guard",
            "content": "\ufeff" + json.dumps(deny("s3:*"), indent=4).replace("\n", "\r\n"),
            "description": "No storage",
            "tags": {"team": "security"},
        },
        expect={"Type": SCP, "Content": deny("s3:*"), "Description": "No storage"},
        outputs={"arn": "Arn", "type": "Type"},
        update=Change({"content": deny("ec2:*")}, {"Content": deny("ec2:*")}),
        drift=lambda at: api(at).update_policy(PolicyId=at.id, Content=json.dumps(deny("iam:*"))),
        remove=Change({"description": None, "tags": None}, {"Description": None, "Tags": None}),
        replace=Change(
            {"type": TAG_POLICY, "name": "tagging", "content": {"tags": {"team": {}}}},
            {"Type": TAG_POLICY, "Content": {"tags": {"team": {}}}},
        ),
        disappear=lambda at: api(at).delete_policy(PolicyId=at.id),
        tested_elsewhere=("skipDestroy",),
    ),
    Case(
        token="organizations:PolicyAttachment",
        needs={"policy": Need("organizations:Policy", {"content": deny("s3:*")})},
        read=attachment,
        inputs={"policyId": Ref("policy"), "targetId": UNIT},
        expect={"Id": Ref("policy"), "Target": UNIT},
        update=FIXED,
        drift=FIXED,
        remove=FIXED,
        replace=Change({"targetId": MEMBER}, {"Target": MEMBER}),
        disappear=detach,
        tested_elsewhere=("skipDestroy",),
    ),
    Case(
        token="organizations:AwsServiceAccess",
        read=lambda at: {"Trusts": trusted(at)} if at.id in trusted(at) else None,
        inputs={"servicePrincipal": CONFIG},
        expect={"Trusts": [CONFIG]},
        id=CONFIG,
        update=FIXED,
        drift=FIXED,
        remove=FIXED,
        replace=Change({"servicePrincipal": BACKUP}, {"Trusts": [BACKUP]}),
        disappear=lambda at: api(at).disable_aws_service_access(ServicePrincipal=at.id),
    ),
    Case(
        token="organizations:DelegatedAdministrator",
        needs={"access": Need("organizations:AwsServiceAccess", {"servicePrincipal": CONFIG})},
        read=administrator,
        inputs={"accountId": MEMBER, "servicePrincipal": CONFIG},
        expect={"Id": MEMBER},
        id=f"{MEMBER}/{CONFIG}",
        outputs={"arn": "Arn", "email": "Email", "name": "Name", "status": "State"},
        update=FIXED,
        drift=FIXED,
        remove=FIXED,
        replace=Change({"accountId": OTHER_MEMBER}, {"Id": OTHER_MEMBER}),
        disappear=deregister,
    ),
]

CASES = [
    *(replace(case, standalone=populated) for case in _IN_AN_ORGANIZATION),
    Case(
        token="organizations:Organization",
        standalone=lambda aws, account: {},
        read=organization,
        inputs={"featureSet": "ALL"},
        expect={"FeatureSet": "ALL", "MasterAccountId": ACCOUNT, "Trusts": None},
        outputs={"arn": "Arn", "masterAccountId": "MasterAccountId"},
        update=Change(
            {"awsServiceAccessPrincipals": [CONFIG, BACKUP], "enabledPolicyTypes": [TAG_POLICY]},
            {"Trusts": [CONFIG, BACKUP], "Types": [TAG_POLICY]},
        ),
        drift=lambda at: api(at).disable_aws_service_access(ServicePrincipal=BACKUP),
        remove=Change(
            {"awsServiceAccessPrincipals": None, "enabledPolicyTypes": None},
            {"Trusts": None, "Types": None},
        ),
        replace=NEVER,
        disappear=lambda at: api(at).delete_organization(),
        tested_elsewhere=("returnOrganizationOnly",),
    ),
]

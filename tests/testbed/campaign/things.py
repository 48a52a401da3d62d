"""The single resources of a campaign. Each carries a tag that says which revision it is at."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from ..aws.wire import Document
from ..cloud_control import Objects
from ..samples import TRUST

QUEUE = "AWS::SQS::Queue"

# Every object of a type that a client can see: its id, and its tags as AWS lists them.
Listing = Iterator[tuple[str, list[Document]]]


@dataclass(frozen=True)
class Thing:
    token: str
    service: str
    inputs: Document
    list_all: Callable[[Any], Listing]
    # Makes someone else's object of the same type.
    add_foreign: Callable[[Any], object]
    create_timeout: str | None = None

    def objects(self, client: Any) -> dict[str, dict[str, str]]:
        """Tags by id."""
        return {id: {t["Key"]: t["Value"] for t in tags} for id, tags in self.list_all(client)}


def _roles(iam: Any) -> Listing:
    for role in iam.list_roles()["Roles"]:
        if not role["Path"].startswith("/aws-service-role/"):
            yield role["RoleName"], iam.list_role_tags(RoleName=role["RoleName"])["Tags"]


def _buckets(s3: Any) -> Listing:
    for bucket in s3.list_buckets()["Buckets"]:
        try:
            yield bucket["Name"], s3.get_bucket_tagging(Bucket=bucket["Name"])["TagSet"]
        except ClientError as error:
            if error.response["Error"]["Code"] != "NoSuchTagSet":
                raise
            yield bucket["Name"], []


def _authorizations(config: Any) -> Listing:
    for found in config.describe_aggregation_authorizations()["AggregationAuthorizations"]:
        tags = config.list_tags_for_resource(ResourceArn=found["AggregationAuthorizationArn"])
        yield f"{found['AuthorizedAccountId']}:{found['AuthorizedAwsRegion']}", tags["Tags"]


def _prefix_lists(ec2: Any) -> Listing:
    for found in ec2.describe_managed_prefix_lists()["PrefixLists"]:
        if found["OwnerId"].isdigit() and not found["State"].startswith("delete"):
            yield found["PrefixListId"], found.get("Tags", [])


def _vpcs(ec2: Any) -> Listing:
    for found in ec2.describe_vpcs()["Vpcs"]:
        yield found["VpcId"], found.get("Tags", [])


def _queues(cloud_control: Any) -> Listing:
    queues = Objects(cloud_control, QUEUE)
    for id in queues.ids():
        yield id, (queues.get(id) or {}).get("Tags", [])


THINGS = {
    "role": Thing(
        "iam:Role",
        "iam",
        {"name": "ours", "assumeRolePolicy": TRUST},
        _roles,
        lambda iam: iam.create_role(RoleName="theirs", AssumeRolePolicyDocument=json.dumps(TRUST)),
    ),
    "bucket": Thing(
        "s3:Bucket",
        "s3",
        {"bucket": "ours"},
        _buckets,
        lambda s3: s3.create_bucket(Bucket="theirs"),
    ),
    "authorization": Thing(
        "cfg:AggregateAuthorization",
        "config",
        {"accountId": "999999999999", "authorizedAwsRegion": "us-east-1"},
        _authorizations,
        lambda config: config.put_aggregation_authorization(
            AuthorizedAccountId="999999999999", AuthorizedAwsRegion="eu-west-1"
        ),
    ),
    # Its create takes no client token.
    "vpc": Thing(
        "ec2:Vpc",
        "ec2",
        {"cidrBlock": "10.0.0.0/16"},
        _vpcs,
        lambda ec2: ec2.create_vpc(CidrBlock="10.0.0.0/16"),
        # After a reset it looks for the VPC for half of this, or else for two minutes.
        create_timeout="40s",
    ),
    "prefix-list": Thing(
        "ec2:ManagedPrefixList",
        "ec2",
        {"name": "offices", "addressFamily": "IPv4", "maxEntries": 5},
        _prefix_lists,
        lambda ec2: ec2.create_managed_prefix_list(
            PrefixListName="offices", AddressFamily="IPv4", MaxEntries=5
        ),
    ),
    # Its writes go on in AWS after they are answered, and AWS chooses its identifier.
    "queue": Thing(
        "cc/sqs:Queue",
        "cloudcontrol",
        {"queueName": "ours"},
        _queues,
        lambda cloud_control: Objects(cloud_control, QUEUE).create(QueueName="theirs"),
    ),
}

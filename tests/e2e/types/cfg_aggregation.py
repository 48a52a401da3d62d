"""Config's aggregators and their authorizations."""

from e2e.types._config import with_tags
from testbed.harness import ACCOUNT, OTHER_REGION, Case, Change

ROLE = f"arn:aws:iam::{ACCOUNT}:role/aggregator"
SOURCES = ["222222222222", "333333333333"]
REGIONS = ["eu-west-1", "us-west-2"]


def aggregator(at):
    found = at.client("config").describe_configuration_aggregators()["ConfigurationAggregators"]
    named = [item for item in found if item["ConfigurationAggregatorName"] == at.id]
    return with_tags(at, named, "ConfigurationAggregatorArn")


def redirect_aggregator(at):
    at.client("config").put_configuration_aggregator(
        ConfigurationAggregatorName=at.id,
        AccountAggregationSources=[{"AccountIds": ["999999999999"], "AllAwsRegions": True}],
    )


def delete_aggregator(at):
    at.client("config").delete_configuration_aggregator(ConfigurationAggregatorName=at.id)


def authorization(at):
    found = at.client("config").describe_aggregation_authorizations()["AggregationAuthorizations"]
    ours = [a for a in found if f"{a['AuthorizedAccountId']}:{a['AuthorizedAwsRegion']}" == at.id]
    return with_tags(at, ours, "AggregationAuthorizationArn")


def delete_authorization(at):
    account, region = at.id.split(":")
    at.client("config").delete_aggregation_authorization(
        AuthorizedAccountId=account, AuthorizedAwsRegion=region
    )


CASES = [
    Case(
        token="cfg:ConfigurationAggregator",
        variant="accounts",
        read=aggregator,
        inputs={
            "name": "all",
            "accountAggregationSource": {"accountIds": SOURCES, "regions": REGIONS},
            "tags": {"team": "security"},
        },
        expect={
            "AccountAggregationSources": [{"AccountIds": SOURCES, "AwsRegions": REGIONS}],
            "Tags": {"team": "security"},
        },
        id="all",
        outputs={"arn": "ConfigurationAggregatorArn"},
        update=Change(
            {"accountAggregationSource": {"accountIds": SOURCES[:1], "allRegions": True}},
            {
                "AccountAggregationSources": [
                    {"AccountIds": SOURCES[:1], "AllAwsRegions": True, "AwsRegions": None}
                ]
            },
        ),
        drift=redirect_aggregator,
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"name": "renamed"}, {"ConfigurationAggregatorName": "renamed"}),
        disappear=delete_aggregator,
    ),
    Case(
        token="cfg:ConfigurationAggregator",
        variant="organization",
        read=aggregator,
        inputs={
            "name": "all",
            "organizationAggregationSource": {"roleArn": ROLE, "allRegions": True},
            "tags": {"team": "security"},
        },
        expect={"OrganizationAggregationSource": {"RoleArn": ROLE, "AllAwsRegions": True}},
        update=Change(
            {"organizationAggregationSource": {"roleArn": ROLE, "regions": REGIONS}},
            {"OrganizationAggregationSource": {"AllAwsRegions": None, "AwsRegions": REGIONS}},
        ),
        drift=lambda at: at.client("config").put_configuration_aggregator(
            ConfigurationAggregatorName=at.id,
            OrganizationAggregationSource={
                "RoleArn": ROLE.replace(ACCOUNT, at.account),
                "AwsRegions": REGIONS[:1],
            },
        ),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"region": OTHER_REGION}, {}),
        disappear=delete_aggregator,
    ),
    Case(
        token="cfg:AggregateAuthorization",
        read=authorization,
        inputs={
            "accountId": SOURCES[0],
            "authorizedAwsRegion": "us-west-2",
            "tags": {"team": "security"},
        },
        expect={"AuthorizedAwsRegion": "us-west-2", "Tags": {"team": "security"}},
        id=f"{SOURCES[0]}:us-west-2",
        outputs={"arn": "AggregationAuthorizationArn"},
        update=Change({"tags": {"team": "audit"}}, {"Tags": {"team": "audit"}}),
        drift=lambda at: at.client("config").untag_resource(
            ResourceArn=authorization(at)["AggregationAuthorizationArn"], TagKeys=["team"]
        ),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change({"authorizedAwsRegion": "eu-west-1"}, {"AuthorizedAwsRegion": "eu-west-1"}),
        disappear=delete_authorization,
    ),
]

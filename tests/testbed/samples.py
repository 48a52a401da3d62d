"""Small valid resources, for tests that are about the lifecycle and not about a type."""

from typing import Any

import pulumi

from .aws import Error, FakeAws
from .engine import resource
from .engine.program import Resource

AGGREGATOR = "cfg:ConfigurationAggregator"
ROLE = "arn:aws:iam::111111111111:role/config"
TRUST = {
    "Version": "2012-10-17",
    "Statement": [
        {
            "Effect": "Allow",
            "Principal": {"Service": "ec2.amazonaws.com"},
            "Action": "sts:AssumeRole",
        }
    ],
}
# Never retried, so a test need not wait.
DENIED = Error("AccessDeniedException", "Refused with an explicit deny in a policy")

Options = pulumi.ResourceOptions | None


def aggregator(name: str = "it", /, opts: Options = None, **props: Any) -> Resource:
    """Needs nothing, takes tags, and is called "main" in AWS unless `name` is given or `None`."""
    source = {"accountIds": ["222222222222"], "allRegions": True}
    defaults = {"name": "main", "accountAggregationSource": source}
    return resource(AGGREGATOR, name, opts, **defaults | props)


def recorder(name: str = "it", /, opts: Options = None, **props: Any) -> Resource:
    return resource("cfg:Recorder", name, opts, **{"roleArn": ROLE} | props)


def rule(name: str = "it", /, opts: Options = None, **props: Any) -> Resource:
    """Needs a recorder in its region."""
    source = {"owner": "AWS", "sourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}
    return resource("cfg:Rule", name, opts, **{"name": "main", "source": source} | props)


def aggregators(
    aws: FakeAws, account: str | None = None, region: str = "us-east-1"
) -> dict[str, str]:
    """The aggregators that boto3 finds: name to ARN. An ARN is new each time one is made."""
    found = aws.client("config", account, region).describe_configuration_aggregators()
    return {
        item["ConfigurationAggregatorName"]: item["ConfigurationAggregatorArn"]
        for item in found["ConfigurationAggregators"]
    }


def add_aggregator(aws: FakeAws, account: str | None = None, region: str = "us-east-1") -> None:
    """Makes with boto3 what `aggregator()` describes."""
    aws.client("config", account, region).put_configuration_aggregator(
        ConfigurationAggregatorName="main",
        AccountAggregationSources=[{"AccountIds": ["222222222222"], "AllAwsRegions": True}],
    )

"""Switches AWS Config on in 16 regions of every account. Run it as the management account."""

import pulumi
import pulumi_awsmux as aws

REGIONS = [
    "us-east-1",
    "us-east-2",
    "us-west-1",
    "us-west-2",
    "ca-central-1",
    "sa-east-1",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "eu-central-1",
    "eu-north-1",
    "ap-south-1",
    "ap-northeast-1",
    "ap-northeast-2",
    "ap-southeast-1",
    "ap-southeast-2",
]

bucket = pulumi.Config().require("bucket")
organization = aws.organizations.get_accounts()

for account in organization.accounts:
    session = aws.Session(account.id, account_id=account.id)
    aws.cfg.Baseline(
        f"config-{account.id}",
        session=session,
        regions=REGIONS,
        global_resources_region="us-east-1",
        s3_bucket_name=bucket,
    )

pulumi.export("accounts", organization.ids)

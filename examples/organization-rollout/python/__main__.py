"""Sets AWS Config up in a whole organisation. Run it as the management account."""

import pulumi
import pulumi_awsmux as aws

config = pulumi.Config()

rollout = aws.cfg.OrganizationRollout(
    "org",
    regions=["us-east-1", "eu-west-1"],
    baseline={"global_resources_region": "us-east-1"},
    bucket={"account_id": config.require("logAccount")},
    waves=[[config.require("canary")]],
    failure_tolerance=2,
)

pulumi.export("bucket", rollout.bucket_name)
pulumi.export("waves", rollout.accounts.apply(lambda all: {k: v.wave for k, v in all.items()}))

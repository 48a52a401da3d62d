"""The Config rollout without fan-out: a recorder, a channel and a status per account and region."""

import pulumi
import pulumi_awsmux as aws

config = pulumi.Config()

for account in aws.organizations.get_accounts().accounts:
    session = aws.Session(account.id, account_id=account.id)
    for region in config.require_object("regions"):
        name = f"{account.id}-{region}"
        recorder = aws.cfg.Recorder(
            name, session=session, region=region, role_arn=f"arn:aws:iam::{account.id}:role/config"
        )
        channel = aws.cfg.DeliveryChannel(
            name,
            session=session,
            region=region,
            s3_bucket_name=config.require("bucket"),
            opts=pulumi.ResourceOptions(depends_on=[recorder]),
        )
        aws.cfg.RecorderStatus(
            name,
            session=session,
            region=region,
            name=recorder.name,
            is_enabled=True,
            opts=pulumi.ResourceOptions(depends_on=[channel]),
        )

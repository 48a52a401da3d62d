"""Gives `session` in each form, to a resource in a region of its own and to a function."""

import pulumi
import pulumi_awsmux as aws

config = pulumi.Config()
account, role = config.require("account"), config.require("role")
session = aws.Session("member", account_id=account, role_name=role)

forms: dict[str, pulumi.Input[str] | aws.Session] = {
    "us-east-1": session,
    "us-east-2": session.handle,
    "us-west-1": f"arn:aws:iam::{account}:role/{role}",
}
for region, form in forms.items():
    aws.cfg.RetentionConfiguration(region, session=form, region=region, retention_period_in_days=90)
    pulumi.export(region, aws.get_caller_identity_output(session=form).arn)

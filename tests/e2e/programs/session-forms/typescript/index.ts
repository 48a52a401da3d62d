// Gives `session` in each form, to a resource in a region of its own and to a function.

import * as pulumi from "@pulumi/pulumi";
import * as aws from "pulumi-awsmux";

const config = new pulumi.Config();
const accountId = config.require("account");
const roleName = config.require("role");
const member = new aws.Session("member", { accountId, roleName });

const forms = {
  "us-east-1": member,
  "us-east-2": member.handle,
  "us-west-1": `arn:aws:iam::${accountId}:role/${roleName}`,
};
const callers: Record<string, pulumi.Output<string>> = {};
for (const [region, session] of Object.entries(forms)) {
  new aws.cfg.RetentionConfiguration(region, { session, region, retentionPeriodInDays: 90 });
  callers[region] = aws.getCallerIdentityOutput({ session }).arn;
}

// @ts-expect-error The compiler must refuse what is neither a Session nor a string.
void ({ session: 222222222222 } satisfies Partial<aws.cfg.RetentionConfigurationArgs>);

export = callers;

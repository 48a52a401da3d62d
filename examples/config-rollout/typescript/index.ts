// Switches AWS Config on in 16 regions of every account. Run it as the management account.

import * as pulumi from "@pulumi/pulumi";
import * as aws from "pulumi-awsmux";

const regions = [
  "us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1",
  "eu-west-1", "eu-west-2", "eu-west-3", "eu-central-1", "eu-north-1",
  "ap-south-1", "ap-northeast-1", "ap-northeast-2", "ap-southeast-1", "ap-southeast-2",
];

export = async () => {
  const bucket = new pulumi.Config().require("bucket");
  const organization = await aws.organizations.getAccounts();

  for (const account of organization.accounts) {
    const session = new aws.Session(account.id, { accountId: account.id });
    new aws.cfg.Baseline(`config-${account.id}`, {
      session,
      regions,
      globalResourcesRegion: "us-east-1",
      s3BucketName: bucket,
    });
  }

  return { accounts: organization.ids };
};

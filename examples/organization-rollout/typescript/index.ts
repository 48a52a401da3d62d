// Sets AWS Config up in a whole organisation. Run it as the management account.

import * as pulumi from "@pulumi/pulumi";
import * as aws from "pulumi-awsmux";

const config = new pulumi.Config();

const rollout = new aws.cfg.OrganizationRollout("org", {
  regions: ["us-east-1", "eu-west-1"],
  baseline: { globalResourcesRegion: "us-east-1" },
  bucket: { accountId: config.require("logAccount") },
  waves: [[config.require("canary")]],
  failureTolerance: 2,
});

export const bucket = rollout.bucketName;
export const waves = rollout.accounts.apply((all) =>
  Object.fromEntries(Object.entries(all).map(([name, account]) => [name, account.wave])),
);

// Uses `lambda`, and reports which of the SDK's services were loaded.

import * as pulumi from "@pulumi/pulumi";
import * as aws from "pulumi-awsmux";

const session = new aws.Session("member", { accountId: new pulumi.Config().require("account") });
const args: aws.cc.lambda.FunctionArgs = {
  session,
  region: "eu-west-1",
  role: "arn:aws:iam::111111111111:role/app",
  code: { s3Bucket: "builds", s3Key: "hello.zip" },
  environment: { variables: { LOG_LEVEL: "info", snake_case: "a", camelCase: "b" } },
  tags: { cost_centre: "7" },
};
const hello: aws.cc.lambda.Function = new aws.cc.lambda.Function("hello", args);
const found = aws.cc.getResourceOutput({
  session,
  region: "eu-west-1",
  typeName: "AWS::Lambda::Function",
  identifier: hello.id,
});

const services = Object.keys(require.cache).flatMap((file) => /awsmux\/cc\/(\w+)\//.exec(file)?.[1] ?? []);

export = {
  arn: hello.arn,
  variables: hello.environment.apply((environment) => environment?.variables),
  memory: found.properties.apply((properties) => properties.MemorySize),
  loaded: [...new Set(services)],
};

"""Uses `lambda`, which is a keyword, and reports which of the SDK's services were loaded."""

import sys

import pulumi
import pulumi_awsmux as aws

session = aws.Session("member", account_id=pulumi.Config().require("account"))
function = aws.cc.lambda_.Function(
    "hello",
    session=session,
    region="eu-west-1",
    role="arn:aws:iam::111111111111:role/app",
    code=aws.cc.lambda_.FunctionCodeArgs(s3_bucket="builds", s3_key="hello.zip"),
    environment={"variables": {"LOG_LEVEL": "info", "snake_case": "a", "camelCase": "b"}},
    tags={"cost_centre": "7"},
)
found = aws.cc.get_resource_output(
    session=session, region="eu-west-1", type_name="AWS::Lambda::Function", identifier=function.id
)
pulumi.export("arn", function.arn)
pulumi.export("variables", function.environment.apply(lambda it: it and it.variables))
pulumi.export("memory", found.properties["MemorySize"])

# A service that is not loaded yet has a placeholder here, and no modules below it.
paths = [name.split(".") for name in sys.modules if name.startswith("pulumi_awsmux.cc.")]
pulumi.export("loaded", sorted({path[2].rstrip("_") for path in paths if len(path) > 3}))

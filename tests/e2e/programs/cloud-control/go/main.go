// Uses the Cloud Control service `lambda`.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"awsmux/sdk/go/awsmux"
	"awsmux/sdk/go/awsmux/cc"
	"awsmux/sdk/go/awsmux/cc/lambda"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		session, err := awsmux.NewSession(ctx, "member", &awsmux.SessionArgs{
			AccountId: pulumi.String(config.Require(ctx, "account")),
		})
		if err != nil {
			return err
		}
		function, err := lambda.NewFunction(ctx, "hello", &lambda.FunctionArgs{
			Session: session,
			Region:  pulumi.String("eu-west-1"),
			Role:    pulumi.String("arn:aws:iam::111111111111:role/app"),
			Code:    lambda.FunctionCodeArgs{S3Bucket: pulumi.String("builds"), S3Key: pulumi.String("hello.zip")},
			Environment: lambda.FunctionEnvironmentArgs{
				Variables: pulumi.ToMap(map[string]any{"LOG_LEVEL": "info", "snake_case": "a", "camelCase": "b"}),
			},
			Tags: pulumi.StringMap{"cost_centre": pulumi.String("7")},
		})
		if err != nil {
			return err
		}
		found := cc.LookupResourceOutput(ctx, cc.LookupResourceOutputArgs{
			Session:    session,
			Region:     pulumi.String("eu-west-1"),
			TypeName:   pulumi.String("AWS::Lambda::Function"),
			Identifier: function.ID(),
		})
		ctx.Export("arn", function.Arn)
		ctx.Export("variables", function.Environment.Variables())
		ctx.Export("memory", found.Properties().MapIndex(pulumi.String("MemorySize")))
		return nil
	})
}

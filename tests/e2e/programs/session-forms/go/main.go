// Gives `session` in each form, to a resource in a region of its own and to a function.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"awsmux/sdk/go/awsmux"
	"awsmux/sdk/go/awsmux/cfg"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		account, role := config.Require(ctx, "account"), config.Require(ctx, "role")
		session, err := awsmux.NewSession(ctx, "member", &awsmux.SessionArgs{
			AccountId: pulumi.String(account),
			RoleName:  pulumi.String(role),
		})
		if err != nil {
			return err
		}

		for region, form := range map[string]pulumi.Input{
			"us-east-1": session,
			"us-east-2": session.Handle,
			"us-west-1": pulumi.String("arn:aws:iam::" + account + ":role/" + role),
		} {
			_, err := cfg.NewRetentionConfiguration(ctx, region, &cfg.RetentionConfigurationArgs{
				Session:               form,
				Region:                pulumi.String(region),
				RetentionPeriodInDays: pulumi.Int(90),
			})
			if err != nil {
				return err
			}
			caller := awsmux.GetCallerIdentityOutput(ctx, awsmux.GetCallerIdentityOutputArgs{Session: form})
			ctx.Export(region, caller.Arn())
		}
		return nil
	})
}

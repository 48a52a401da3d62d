// Sets AWS Config up in a whole organisation. Run it as the management account.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"awsmux/sdk/go/awsmux/cfg"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		rollout, err := cfg.NewOrganizationRollout(ctx, "org", &cfg.OrganizationRolloutArgs{
			Regions: pulumi.ToStringArray([]string{"us-east-1", "eu-west-1"}),
			Baseline: &cfg.OrganizationRolloutBaselineArgs{
				GlobalResourcesRegion: pulumi.String("us-east-1"),
			},
			Bucket: &cfg.OrganizationRolloutBucketArgs{
				AccountId: pulumi.String(config.Require(ctx, "logAccount")),
			},
			Waves:            pulumi.ToStringArrayArray([][]string{{config.Require(ctx, "canary")}}),
			FailureTolerance: pulumi.Int(2),
		})
		if err != nil {
			return err
		}

		ctx.Export("bucket", rollout.BucketName)
		ctx.Export("waves", rollout.Accounts.ApplyT(waves))
		return nil
	})
}

func waves(all map[string]cfg.OrganizationRolloutAccount) map[string]int {
	byName := map[string]int{}
	for name, account := range all {
		byName[name] = account.Wave
	}
	return byName
}

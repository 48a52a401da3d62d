// Switches AWS Config on in 16 regions of every account. Run it as the management account.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"awsmux/sdk/go/awsmux"
	"awsmux/sdk/go/awsmux/cfg"
	"awsmux/sdk/go/awsmux/organizations"
)

var regions = []string{
	"us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1",
	"eu-west-1", "eu-west-2", "eu-west-3", "eu-central-1", "eu-north-1",
	"ap-south-1", "ap-northeast-1", "ap-northeast-2", "ap-southeast-1", "ap-southeast-2",
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		bucket := config.Require(ctx, "bucket")
		organization, err := organizations.GetAccounts(ctx, nil)
		if err != nil {
			return err
		}

		for _, account := range organization.Accounts {
			session, err := awsmux.NewSession(ctx, account.Id, &awsmux.SessionArgs{
				AccountId: pulumi.String(account.Id),
			})
			if err != nil {
				return err
			}
			_, err = cfg.NewBaseline(ctx, "config-"+account.Id, &cfg.BaselineArgs{
				Session:               session,
				Regions:               pulumi.ToStringArray(regions),
				GlobalResourcesRegion: pulumi.String("us-east-1"),
				S3BucketName:          pulumi.String(bucket),
			})
			if err != nil {
				return err
			}
		}

		ctx.Export("accounts", pulumi.ToStringArray(organization.Ids))
		return nil
	})
}

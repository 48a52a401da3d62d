// Orders another provider's resources. Steps 2 and 3 of 0 to 7 hold nothing to wait for.
package main

import (
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"awsmux/sdk/go/awsmux"
)

type task struct{ pulumi.CustomResourceState }

type group struct{ pulumi.ResourceState }

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var failures []error
		newTask := func(name string, opts ...pulumi.ResourceOption) pulumi.Resource {
			var made task
			failures = append(failures, ctx.RegisterResource("other:index:Task", name, nil, &made, opts...))
			return &made
		}

		sequence, err := awsmux.NewSequence(config.RequireInt(ctx, "width"))
		if err != nil {
			return err
		}
		first := sequence.Step()
		elder := newTask("0-a", first.Options(), pulumi.DependsOn([]pulumi.Resource{newTask("own-dependency")}))
		for index := 1; index < 8; index++ {
			step := sequence.Step()
			if index == 2 {
				continue
			}
			var parent group
			err := ctx.RegisterComponentResource("test:index:Group", fmt.Sprint("group-", index), &parent, step.Options())
			if err != nil {
				return err
			}
			if index != 3 {
				newTask(fmt.Sprint(index, "-a"), step.Options())
				newTask(fmt.Sprint(index, "-b"), pulumi.Parent(&parent))
			}
		}

		newTask("late-child", pulumi.Parent(elder))
		if config.GetBool(ctx, "late") {
			newTask("late-member", first.Options())
		}
		return errors.Join(failures...)
	})
}

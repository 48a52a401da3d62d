"""Orders another provider's resources. Steps 2 and 3 of 0 to 7 hold nothing to wait for."""

import pulumi
import pulumi_awsmux as aws


def task(name: str, opts: pulumi.ResourceOptions | None = None) -> pulumi.Resource:
    return pulumi.CustomResource("other:index:Task", name, {}, opts)


config = pulumi.Config()
sequence = aws.Sequence(width=config.require_int("width"))
first = sequence.step()
elder = task("0-a", first.options(pulumi.ResourceOptions(depends_on=[task("own-dependency")])))
for index in range(1, 8):
    step = sequence.step()
    if index == 2:
        continue
    group = pulumi.ComponentResource("test:index:Group", f"group-{index}", {}, step.options())
    if index != 3:
        task(f"{index}-a", step.options())
        task(f"{index}-b", pulumi.ResourceOptions(parent=group))

task("late-child", pulumi.ResourceOptions(parent=elder))
if config.get_bool("late"):
    task("late-member", first.options())

// Orders another provider's resources. Steps 2 and 3 of 0 to 7 hold nothing to wait for.

import * as pulumi from "@pulumi/pulumi";
import * as aws from "pulumi-awsmux";

class Task extends pulumi.CustomResource {
  constructor(name: string, opts?: pulumi.CustomResourceOptions) {
    super("other:index:Task", name, {}, opts);
  }
}

const config = new pulumi.Config();
const sequence = new aws.Sequence({ width: config.requireNumber("width") });
const first = sequence.step();
const elder = new Task("0-a", first.options({ dependsOn: [new Task("own-dependency")] }));
for (let index = 1; index < 8; index++) {
  const step = sequence.step();
  if (index === 2) {
    continue;
  }
  const group = new pulumi.ComponentResource("test:index:Group", `group-${index}`, {}, step.options({ providers: [] }));
  if (index !== 3) {
    new Task(`${index}-a`, step.options());
    new Task(`${index}-b`, { parent: group });
  }
}

new Task("late-child", { parent: elder });
if (config.getBoolean("late")) {
  new Task("late-member", first.options());
}

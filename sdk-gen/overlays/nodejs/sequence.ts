// Orders resources of any provider, by adding edges to the resource graph.

import * as pulumi from "@pulumi/pulumi";

export interface SequenceArgs {
  /** How many steps may run at once. Defaults to 1. */
  width?: number;
}

/** The resources that take one turn in a {@link Sequence}. */
export interface SequenceStep {
  /** Returns `opts`, with what puts a resource and its children in this step. */
  options(opts?: pulumi.CustomResourceOptions): pulumi.CustomResourceOptions;
  options(opts: pulumi.ComponentResourceOptions): pulumi.ComponentResourceOptions;
}

class Step implements SequenceStep {
  private readonly members = new Set<pulumi.Resource>();
  private closed = false;

  constructor(private readonly waitsFor: pulumi.Resource[]) {}

  options(opts?: pulumi.ResourceOptions): pulumi.ResourceOptions {
    return pulumi.mergeOptions(opts, { dependsOn: this.waitsFor, transformations: [(args) => this.join(args)] });
  }

  close(): pulumi.Resource[] {
    this.closed = true;
    return Array.from(this.members);
  }

  private join({ resource, name, opts }: pulumi.ResourceTransformationArgs): undefined {
    // Children inherit this transformation, so one that is declared late did not ask to join.
    if (this.closed && !(opts.parent && this.members.has(opts.parent))) {
      throw new Error(
        `"${name}" joins a step of a Sequence after the next step has begun, so nothing would wait for it. ` +
          "Declare each step's resources before the next step, and not inside `apply`.",
      );
    }
    this.members.add(resource);
    return undefined;
  }
}

/**
 * Runs steps in order, at most `width` at a time. A destroy runs them in reverse.
 *
 * ```typescript
 * const sequence = new Sequence();
 * for (let index = 0; index < 12; index++) {
 *   const step = sequence.step();
 *   new ec2.Eip(`address-${index}`, {}, step.options());
 * }
 * ```
 */
export class Sequence {
  private readonly width: number;
  private readonly finished: pulumi.Resource[][] = [];
  private current?: Step;

  constructor({ width = 1 }: SequenceArgs = {}) {
    if (!Number.isInteger(width) || width < 1) {
      throw new RangeError(`a Sequence's width is a whole number from 1 up, not ${width}`);
    }
    this.width = width;
  }

  /** Begins the next step. It waits for all earlier ones but the last `width - 1`. */
  step(): SequenceStep {
    if (this.current) {
      this.finished.push(this.current.close());
    }
    this.current = new Step(this.predecessors());
    return this.current;
  }

  // Edges to `width` steps are enough, as those wait for the rest. A step without a custom resource
  // does not count: an edge to an empty component is no edge.
  private predecessors(): pulumi.Resource[] {
    const found: pulumi.Resource[] = [];
    let needed = this.width;
    for (let index = this.finished.length - this.width; index >= 0 && needed > 0; index--) {
      const members = this.finished[index] ?? [];
      found.push(...members);
      if (members.some((member) => pulumi.CustomResource.isInstance(member))) {
        needed--;
      }
    }
    return found;
  }
}

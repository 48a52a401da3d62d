"""Orders resources of any provider, by adding edges to the resource graph."""

import pulumi

__all__ = ["Sequence", "SequenceStep"]


class SequenceStep:
    """The resources that take one turn in a `Sequence`. `Sequence.step` makes it."""

    def __init__(self, waits_for: list[pulumi.Resource]) -> None:
        self._waits_for = waits_for
        self._members: list[pulumi.Resource] = []
        self._closed = False

    def options(self, opts: pulumi.ResourceOptions | None = None) -> pulumi.ResourceOptions:
        """Returns `opts`, with what puts a resource and its children in this step."""
        own = pulumi.ResourceOptions(depends_on=self._waits_for, transformations=[self._join])
        return pulumi.ResourceOptions.merge(opts, own)

    def _close(self) -> list[pulumi.Resource]:
        self._closed = True
        return list(self._members)

    def _join(self, args: pulumi.ResourceTransformationArgs) -> None:
        # Children inherit this transformation, so one that is declared late did not ask to join.
        if self._closed and args.opts.parent not in self._members:
            raise RuntimeError(
                f"{args.name!r} joins a step of a Sequence after the next step has begun, so "
                "nothing would wait for it. Declare each step's resources before the next step, "
                "and not inside `apply`."
            )
        self._members.append(args.resource)


class Sequence:
    """Runs steps in order, at most `width` at a time. A destroy runs them in reverse.

    ```python
    sequence = Sequence()
    for index in range(12):
        step = sequence.step()
        ec2.Eip(f"address-{index}", opts=step.options())
    ```
    """

    def __init__(self, *, width: int = 1) -> None:
        if isinstance(width, bool) or not isinstance(width, int) or width < 1:
            raise ValueError(f"a Sequence's width is a whole number from 1 up, not {width!r}")
        self._width = width
        self._current: SequenceStep | None = None
        self._finished: list[list[pulumi.Resource]] = []

    def step(self) -> SequenceStep:
        """Begins the next step. It waits for all earlier ones but the last `width - 1`."""
        if self._current:
            self._finished.append(self._current._close())
        self._current = SequenceStep(self._predecessors())
        return self._current

    def _predecessors(self) -> list[pulumi.Resource]:
        # Edges to `width` steps are enough, as those wait for the rest. A step without a custom
        # resource does not count: an edge to an empty component is no edge.
        found: list[pulumi.Resource] = []
        needed = self._width
        for index in range(len(self._finished) - self._width, -1, -1):
            members = self._finished[index]
            found += members
            needed -= any(isinstance(member, pulumi.CustomResource) for member in members)
            if not needed:
                break
        return found

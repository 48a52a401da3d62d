"""A Sequence keeps its order with any number of workers, and holds up nothing else."""

import itertools
import threading

import pytest

from testbed.aws import Fault, Latency
from testbed.engine import sample_program


class Meet(Fault):
    """Holds calls until `parties` of them are in flight together."""

    def __init__(self, parties):
        self.barrier = threading.Barrier(parties, timeout=25)

    def apply(self, request, proceed, removed):
        self.barrier.wait()
        return proceed()


def index_of(call):
    [key] = [key for key, value in call.params.items() if value == "index"]
    return int(call.params[key.removesuffix("Key") + "Value"])


@pytest.mark.parametrize("parallel", [1, 8, 256])
def test_twelve_addresses_are_allocated_in_order_and_released_in_reverse(aws, stack_of, parallel):
    stack = stack_of(sample_program("ordered-addresses", "python"))
    aws.inject(Latency(0.03), action=["AllocateAddress", "ReleaseAddress"])
    meeting = Meet(4)
    if parallel > 1:
        aws.inject(meeting, action="CreateVolume")
        aws.inject(meeting, action="AllocateAddress", when=lambda call: index_of(call) == 3)

    state = stack.up(None, "--parallel", str(parallel)).state
    allocations = aws.calls.where(action="AllocateAddress")
    assert [index_of(call) for call in allocations] == list(range(12))
    assert all(first.end < second.start for first, second in itertools.pairwise(allocations))
    together = aws.calls.where(action=["AllocateAddress", "CreateVolume"]).peak_concurrency
    assert together == (4 if parallel > 1 else 1)

    stack.destroy("--parallel", str(parallel))
    released = [call.params["AllocationId"] for call in aws.calls.where(action="ReleaseAddress")]
    assert released == [state[f"address-{index}"].id for index in reversed(range(12))]

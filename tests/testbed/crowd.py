"""Many cheap resources, and ways to hold and count their calls, for tests of concurrency."""

from collections.abc import Callable
from typing import Any

from .aws import Call, Calls, Latency
from .engine import resource
from .engine.program import Resource

PUT = "PutAggregationAuthorization"
DELETE = "DeleteAggregationAuthorization"
WIDE = ("--parallel", "256")
# The call goes ahead once the injection is removed.
HOLD = Latency(600)


def grant(number: int, **props: Any) -> Resource:
    """A resource that takes one write to create, and one to delete."""
    return resource(
        "cfg:AggregateAuthorization",
        f"grant-{number}",
        accountId=f"9{number:011}",
        authorizedAwsRegion="us-east-1",
        **props,
    )


def grants(count: int, first: int = 0, **props: Any) -> Callable[[], object]:
    return lambda: [grant(number, **props) for number in range(first, first + count)]


def number_of(call: Call) -> int:
    """Which grant a put or a delete is for."""
    return int(call.params["AuthorizedAccountId"][1:])


def in_flight(calls: Calls) -> Calls:
    return calls.where(when=lambda call: call.end is None)

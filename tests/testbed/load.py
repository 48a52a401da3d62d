"""Large runs, shared by tests and benchmarks: cheap resources, and a create that never ends."""

import asyncio
import socket
import threading
import time
import urllib.request
import weakref
from dataclasses import dataclass

import pulumi
from pulumi import CustomTimeouts, ResourceOptions

from .aws import DEFAULT_REGIONS, FakeAws, Hang
from .engine import Result, Stack, read, resource

# Rewriting the whole state at every step would take most of a large run's time.
NO_CHECKPOINTS = {"PULUMI_SKIP_CHECKPOINTS": "true", "PULUMI_EXPERIMENTAL": "true"}
PUT = "PutAggregationAuthorization"
_TOKEN = "cfg:AggregateAuthorization"
_HANGING = 999_999


def _account(number: int) -> str:
    return str(500_000_000_000 + number)


def authorization(
    name: str, number: int, opts: ResourceOptions | None = None, **props: object
) -> None:
    """A resource that needs no other, and of which one region can hold many."""
    resource(
        _TOKEN, name, opts, accountId=_account(number), authorizedAwsRegion="us-west-2", **props
    )


class Metrics:
    """What a run's provider serves, if the run is given `env`."""

    def __init__(self) -> None:
        # Bound but not listening, the port is kept from other sockets and the provider can share it.
        reserved = socket.socket()
        weakref.finalize(self, reserved.close)
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        self.port = reserved.getsockname()[1]
        self._address = f"127.0.0.1:{self.port}"
        self.env = {"AWSMUX_METRICS_ADDR": self._address}

    def __getitem__(self, name: str) -> float:
        """The sum over all labels."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self._address}/metrics", timeout=10) as reply:
            samples = [line.split() for line in reply.read().decode().splitlines()]
        return sum(float(s[-1]) for s in samples if s[0].partition("{")[0] == f"awsmux_{name}")


@dataclass(frozen=True)
class Sample:
    live_generations: float
    generations: float
    # The heap and the stacks. Pages of the binary are left out: they load as code first runs.
    private_mib: float


@dataclass(frozen=True)
class Hung:
    result: Result
    # From the arrival of the hanging call until its operation ended.
    seconds: float
    # With only the hanging call in flight, when the others had finished, and after it had failed.
    before: Sample
    during: Sample
    after: Sample
    peak_mib: float


def beside_a_hanging_create(aws: FakeAws, stack: Stack, others: int, deadline: int) -> Hung:
    """Runs `others` operations, a quarter each of updates and reads, while one create hangs."""
    quarter, metrics = others // 4, Metrics()
    begin, end, peak = threading.Event(), threading.Event(), 0.0
    stack.env |= NO_CHECKPOINTS
    stack.configure(clients={"maxCalls": others // 2}, timeouts={"attempt": "1h"})

    def place(number: int) -> dict[str, str]:
        return {"region": DEFAULT_REGIONS[number % len(DEFAULT_REGIONS)]}

    def existing(round: str) -> None:
        for n in range(quarter):
            authorization(f"updated-{n}", n, None, tags={"round": round}, **place(n))

    def program() -> None:
        limit = ResourceOptions(custom_timeouts=CustomTimeouts(create=f"{deadline}s"))
        authorization("hanging", _HANGING, limit)
        begun: pulumi.Input[bool] = asyncio.to_thread(begin.wait, 120)
        pulumi.Output.from_input(begun).apply(lambda _: the_others())
        # Keeps the provider alive for the last sample.
        pulumi.export("ended", asyncio.to_thread(end.wait, deadline + 120))

    def the_others() -> None:
        existing("second")
        for n in range(quarter):
            read(_TOKEN, f"read-{n}", f"{_account(n)}:us-west-2", **place(n))
        for n in range(quarter, others - quarter):
            authorization(f"created-{n}", n, None, **place(n))

    def ended() -> float:
        nonlocal peak
        peak = max(peak, memory())
        time.sleep(0.1)
        return metrics["operation_duration_seconds_count"]

    def memory() -> float:
        info = provider.memory_info()
        return float(info.rss - getattr(info, "shared", 0)) / 2**20

    def sample() -> Sample:
        return Sample(metrics["live_generations"], metrics["generations_total"], memory())

    stack.up(lambda: existing("first"), "--parallel", "64")
    aws.calls.clear()
    hang = aws.inject(
        Hang(), action=PUT, when=lambda c: c.params["AuthorizedAccountId"] == _account(_HANGING)
    )
    run = stack.start("up", program, "--parallel", "64", "--continue-on-error", env=metrics.env)
    try:
        run.wait_until(lambda: hang.hits)
        started, [provider] = time.monotonic(), run.providers()
        before = sample()
        begin.set()
        run.wait_until(lambda: ended() >= others, timeout=deadline)
        during = sample()
        run.wait_until(lambda: ended() > others, timeout=deadline + 10)
        seconds = time.monotonic() - started
        time.sleep(1)
        after = sample()
    finally:
        begin.set()
        end.set()
    return Hung(run.wait(fail=True), seconds, before, during, after, peak)

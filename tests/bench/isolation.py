"""Measures what a throttled account costs the others, and what a hanging create costs in memory."""

import argparse
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.aws import FakeAws, Latency, Throttle
from testbed.engine import Stack
from testbed.load import NO_CHECKPOINTS, PUT, Metrics, authorization, beside_a_hanging_create
from testbed.paths import provider_binary

ACCOUNTS = 5
PER_ACCOUNT = 20
LATENCY = 1.0


def others_seconds(aws: FakeAws, directory: Path, throttled: bool) -> float:
    """From the first call in any account to the end of the last in the unaffected ones."""
    aws.reset()
    _, victim, *others = aws.create_organization(ACCOUNTS + 1)
    if throttled:
        aws.inject(Throttle(), account=victim)
    aws.inject(Latency(LATENCY), service="config")

    def program() -> None:
        for account in (victim, *others):
            for n in range(PER_ACCOUNT):
                authorization(f"{account}-{n}", n, session=account)

    with Stack(directory, aws.env() | NO_CHECKPOINTS) as stack:
        metrics = Metrics()
        run = stack.start("up", program, "--parallel", "256", env=metrics.env)
        wanted = len(others) * PER_ACCOUNT
        run.wait_until(lambda: len(aws.calls.where(action=PUT, account=others, ok=True)) == wanted)
        if throttled:
            run.wait_until(lambda: metrics["operation_duration_seconds_count"] >= wanted)
            run.interrupt()
        result = run.wait(fail=throttled)
    made = [e for e in result.state.resources if e.name[:12] in others and not e.init_errors]
    if len(made) != wanted or throttled == bool(aws.calls.where(account=victim, ok=True)):
        sys.exit(f"the run did not go as planned\n{result.console}")
    last = max(call.end or 0 for call in aws.calls.where(account=others))
    return last - aws.calls.where(service="config")[0].start


def throttling(aws: FakeAws, directory: Path, pairs: int) -> None:
    times: dict[bool, list[float]] = {False: [], True: []}
    for pair in range(pairs):
        # Alternating the order spreads a change in the machine's load over both sides.
        for throttled in (False, True) if pair % 2 else (True, False):
            times[throttled].append(
                others_seconds(aws, directory / f"{pair}-{throttled}", throttled)
            )
    print("\n| One account | The others' time in each run | Median |\n|---|---|---|")
    for throttled, seconds in times.items():
        each = ", ".join(f"{value:.2f}" for value in seconds)
        label = "throttled on every call" if throttled else "healthy"
        print(f"| {label} | {each} s | {statistics.median(seconds):.2f} s |")
    ratio = statistics.median(times[True]) / statistics.median(times[False])
    print(f"\nRatio: {ratio:.2f} (target: at most 1.1)")


def hanging(aws: FakeAws, directory: Path, deadline: int) -> None:
    aws.reset()
    with Stack(directory / "hanging", aws.env()) as stack:
        hung = beside_a_hanging_create(aws, stack, others=1000, deadline=deadline)
    print("\n| Moment | Private memory | Live generations | Generations made |\n|---|---|---|---|")
    for moment, sample in {
        "one create hangs": hung.before,
        "1,000 others have finished": hung.during,
        "the create has timed out": hung.after,
    }.items():
        counts = f"{sample.live_generations:.0f} | {sample.generations:.0f}"
        print(f"| {moment} | {sample.private_mib:.1f} MiB | {counts} |")
    print(f"\nPeak: {hung.peak_mib:.1f} MiB. The create ended after {hung.seconds:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3, help="runs with and without throttling")
    parser.add_argument("--deadline", type=int, default=60, help="the hanging create's, in seconds")
    options = parser.parse_args()
    print(f"Provider: {provider_binary()}")
    with FakeAws() as aws, TemporaryDirectory() as directory:
        throttling(aws, Path(directory), options.pairs)
        hanging(aws, Path(directory), options.deadline)


if __name__ == "__main__":
    main()

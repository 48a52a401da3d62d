"""Measures what Cloud Control costs a run that does not use it, against a build without it."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.aws import DEFAULT_REGIONS, FakeAws
from testbed.engine import Stack
from testbed.load import authorization
from testbed.measure import measure
from testbed.paths import provider_binary
from testbed.plugin import Plugin

STARTS = 101
RUNS = 5


def start_up_ms(aws: FakeAws) -> float:
    """From starting the process until it names its port, by when every type is registered."""
    start = time.perf_counter()
    with Plugin([], aws.env()) as plugin:
        assert plugin.first_line.strip().isdigit()
        return (time.perf_counter() - start) * 1000


def peak_mib(aws: FakeAws) -> float:
    aws.reset()

    def program() -> None:
        for number in range(4 * len(DEFAULT_REGIONS)):
            region = DEFAULT_REGIONS[number % len(DEFAULT_REGIONS)]
            authorization(f"grant-{number}", number, region=region)

    with TemporaryDirectory() as directory, Stack(Path(directory), aws.env()) as stack:
        return measure(stack.start("up", program))[1].peak_pss_mib


def medians(sample: Callable[[], float], binaries: list[Path], times: int) -> list[float]:
    samples: dict[Path, list[float]] = {binary: [] for binary in binaries}
    for round in range(times):
        # Alternating the order spreads a change in the machine's load over both sides.
        for binary in binaries if round % 2 else binaries[::-1]:
            os.environ["AWSMUX_TEST_BINARY"] = str(binary)
            samples[binary].append(sample())
    return [statistics.median(samples[binary]) for binary in binaries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("without", type=Path, help="a build without the cloudcontrol feature")
    binaries = [parser.parse_args().without.absolute(), provider_binary()]
    print("| Median | Without | With | Added | Target |\n|---|---|---|---|---|")
    with FakeAws() as aws:
        for title, unit, target, (before, after) in (
            ("start-up", "ms", 5, medians(lambda: start_up_ms(aws), binaries, STARTS)),
            ("peak PSS", "MiB", 2, medians(lambda: peak_mib(aws), binaries, RUNS)),
        ):
            cells = [f"{value:.1f} {unit}" for value in (before, after, after - before)]
            print(f"| {title} | {' | '.join(cells)} | at most {target} {unit} |")


if __name__ == "__main__":
    main()

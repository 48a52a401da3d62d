"""Measures the Config rollout: side by side with its peers, at ten times the size, and over TLS."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.aws import FakeAws
from testbed.engine import engine_version
from testbed.paths import provider_binary

from . import peer
from .report import Report
from .sections import SECTIONS, Bench


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--accounts", type=int, default=50)
    options = parser.parse_args()

    major, minor = engine_version()
    print(f"Pulumi {major}.{minor}; {os.cpu_count()} cores; {provider_binary()}")
    if not peer.is_installed():
        print(
            f"Skipping OpenTofu, which is not in {peer.HOME}. docs/performance.md has the recipe."
        )
    report = Report()
    with FakeAws() as aws, TemporaryDirectory(prefix="awsmux-bench-") as directory:
        bench = Bench(aws, Path(directory), options.accounts, report)
        for name in options.only:
            SECTIONS[name](bench)
    report.print_targets()


if __name__ == "__main__":
    main()

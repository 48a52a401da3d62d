"""Runs the Config rollout example on a fake organisation, and checks the result with boto3."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.aws import FakeAws
from testbed.measure import measure
from testbed.paths import ROOT
from testbed.rollout import EXAMPLE, REGIONS, recorders, rollout_stack


def say(message: str) -> None:
    print(f"==> {message}", flush=True)


def demonstrate(aws: FakeAws, directory: Path, size: int) -> None:
    wanted = size * len(REGIONS)

    def count(action: str, verb: str) -> None:
        done = len(aws.calls.where(action=action, ok=True))
        print(f"    {done} of {wanted} recorders {verb}", flush=True)

    say(f"Making an organisation of {size} accounts in moto at {aws.url}")
    accounts = aws.create_organization(size)
    with rollout_stack(aws, directory) as stack:
        say(f"Running pulumi up on {EXAMPLE.directory.relative_to(ROOT)}, with checkpoints on")
        _, usage = measure(
            stack.start("up", EXAMPLE), lambda: count("StartConfigurationRecorder", "started")
        )

        say("Asking boto3 about every account and region")
        recording = sum(recorders(aws, accounts))
        print(f"""
    Recorders recording   {recording} of {wanted} ({size} accounts x {len(REGIONS)} regions)
    Provider processes    {usage.processes}
    Their peak memory     {usage.peak_pss_mib:.0f} MiB (PSS)
    AssumeRole calls      {len(aws.calls.assumed_roles)}
    Time of pulumi up     {usage.wall_seconds:.0f} s
""")
        if recording != wanted:
            sys.exit(f"{wanted - recording} recorders are not recording")

        say("Cleaning up with pulumi destroy")
        measure(stack.start("destroy"), lambda: count("DeleteConfigurationRecorder", "deleted"))
        if left := len(recorders(aws, accounts)):
            sys.exit(f"{left} recorders are left")
    say("Done: no recorder is left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=50)
    size = parser.parse_args().accounts
    with FakeAws() as aws, TemporaryDirectory(prefix="awsmux-demo-") as directory:
        demonstrate(aws, Path(directory), size)


if __name__ == "__main__":
    main()

"""Measures the Config rollout over 16 regions, as Baselines and as single resources."""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.aws import FakeAws
from testbed.engine import Project, engine_version
from testbed.measure import measure
from testbed.paths import provider_binary
from testbed.rollout import EXAMPLE, REGIONS, recorders, rollout_stack

FORMS = {
    "baselines": EXAMPLE,
    "singles": Project(Path(__file__).parent / "programs" / "single-resources"),
}
OPERATIONS = ["up", "preview", "refresh", "destroy"]
COLUMNS = [
    "Form",
    "Operation",
    "Resources",
    "Processes",
    "AssumeRole",
    "Peak PSS",
    "Provider CPU",
    "AWS calls",
    "Wall",
]


def rows(
    aws: FakeAws, directory: Path, form: str, size: int, operations: list[str]
) -> Iterator[list[object]]:
    aws.reset()
    accounts = aws.create_organization(size)
    with rollout_stack(aws, directory, FORMS[form]) as stack:
        if form == "singles":
            stack.config[f"{stack.project}:regions"] = REGIONS
            # Rewriting thousands of entries at every step would measure only the engine.
            stack.env |= {"PULUMI_SKIP_CHECKPOINTS": "true", "PULUMI_EXPERIMENTAL": "true"}
        for operation in operations:
            aws.calls.clear()
            print(f"==> {form}: pulumi {operation}", file=sys.stderr)
            result, usage = measure(
                stack.start(operation, FORMS[form]),
                lambda: print(f"    {len(aws.calls)} AWS calls so far", file=sys.stderr),
            )
            wanted = 0 if operation == "destroy" else size * len(REGIONS)
            if (found := recorders(aws, accounts)) != [True] * wanted:
                sys.exit(f"{sum(found)} of {len(found)} recorders are recording, not {wanted}")
            if operation in ("preview", "refresh") and result.changes:
                sys.exit(f"{operation} found changes: {result.changes}")
            yield [
                form,
                operation,
                len({step.urn for step in result.steps if step.type.startswith("awsmux:cfg:")}),
                usage.processes,
                len(aws.calls.assumed_roles),
                f"{usage.peak_pss_mib:.1f} MiB",
                f"{usage.cpu_seconds:.1f} s",
                len(aws.calls),
                f"{usage.wall_seconds:.1f} s",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="the provider (default: the one in bin/)")
    parser.add_argument("--accounts", type=int, default=50)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--up-only", action="store_true", help="skip preview, refresh and destroy")
    options = parser.parse_args()
    if options.binary:
        os.environ["AWSMUX_TEST_BINARY"] = options.binary
    operations = OPERATIONS[:1] if options.up_only else OPERATIONS

    table: list[list[object]] = [[*COLUMNS], ["---"] * len(COLUMNS)]
    with FakeAws() as aws, TemporaryDirectory(prefix="awsmux-bench-") as directory:
        for form in options.forms:
            table += rows(aws, Path(directory) / form, form, options.accounts, operations)

    major, minor = engine_version()
    print(
        f"\n{options.accounts} accounts x {len(REGIONS)} regions; Pulumi {major}.{minor}; ", end=""
    )
    print(f"{os.cpu_count()} cores; {provider_binary()}\n")
    for row in table:
        print("|", " | ".join(map(str, row)), "|")


if __name__ == "__main__":
    main()

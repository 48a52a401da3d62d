"""Records what this version promises. An earlier version's record is never written again."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.aws import FakeAws
from testbed.engine import Stack
from testbed.engine.program import schema
from testbed.harness import Case
from testbed.harness.subject import SETTINGS, Subject
from testbed.harness.tables import tables

from . import RELEASES, stacks, surface


def record_table(aws: FakeAws, stack: Stack, cases: list[Case], file: Path) -> None:
    subjects = Subject.for_each(cases, aws, stack)

    def program() -> None:
        for subject in subjects:
            subject.declare()

    stack.up(program)
    stack.configure(**dict.fromkeys(SETTINGS))
    given = {case.name: set(case.inputs) for case in cases}
    for case in cases:
        given |= {f"{case.name}/{key}": set(need.inputs) for key, need in case.needs.items()}
    stacks.save(stack, {name: keys | {"session", "region"} for name, keys in given.items()}, file)


def main() -> None:
    folder = RELEASES / schema()["version"]
    if folder.exists():
        sys.exit(f"{folder} is a promise already made. Raise the version in Cargo.toml first.")
    (folder / "stacks").mkdir(parents=True)
    surface.save(surface.current(), folder)
    with FakeAws() as aws, TemporaryDirectory() as directory:
        with Stack(Path(directory) / "rollout", aws.env()) as stack:
            stacks.prepare_rollout(aws)
            stack.up(stacks.rollout)
            stacks.save(stack, {}, folder / "rollout.json")
        for table, cases in tables().items():
            aws.reset()
            with Stack(Path(directory) / table, aws.env()) as stack:
                record_table(aws, stack, cases, folder / "stacks" / f"{table}.json")


if __name__ == "__main__":
    main()

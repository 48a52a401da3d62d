"""Stored stacks: an export, and which of each resource's inputs its program gave."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pulumi

from testbed.aws import FakeAws
from testbed.baseline import EAST, EUROPE
from testbed.engine import Program, Secret, Stack, resource, session

MEMBER = "222222222222"


def save(stack: Stack, given: Mapping[str, Collection[str]], file: Path) -> None:
    export = stack.export()
    deployment = export["deployment"]
    # These name the machine that made the stack.
    deployment["manifest"].pop("plugins", None)
    for entry in deployment["resources"]:
        for key in ("sourcePosition", "stackTrace"):
            entry.pop(key, None)
    stored = {"given": {name: sorted(keys) for name, keys in given.items()}, "export": export}
    file.write_text(json.dumps(stored, separators=(",", ":"), sort_keys=True) + "\n")


def restore(stack: Stack, file: Path) -> Program:
    """Imports a stored stack, and returns a program that asks for what it holds."""
    stored = json.loads(file.read_text())
    (stack.directory / "export.json").write_text(json.dumps(stored["export"]))
    stack.cli("stack", "import", "--file", "export.json")
    entries = stack.state.resources

    def program() -> None:
        for entry in entries:
            keys = stored["given"].get(entry.name, entry.inputs)
            inputs = {key: _input(entry.inputs.get(key)) for key in keys if key[:2] != "__"}
            resource(entry.type, entry.name, **inputs)

    return program


def _input(value: Any) -> Any:
    match value:
        case Secret():
            return pulumi.Output.secret(value.value)
        case dict():
            return {key: _input(item) for key, item in value.items()}
        case list():
            return [_input(item) for item in value]
    return value


def prepare_rollout(aws: FakeAws) -> None:
    aws.create_role(MEMBER, "Deploy", external_id="plain")
    aws.config(MEMBER, EUROPE).start_recording()


def rollout() -> None:
    """A handle with options, and a Baseline with a secret that has created and adopted objects."""
    member = session("member", accountId=MEMBER, roleName="Deploy", externalId="plain")
    rule = {
        "source": {"owner": "AWS", "sourceIdentifier": "REQUIRED_TAGS"},
        "inputParameters": pulumi.Output.secret('{"tag1Key": "owner"}'),
    }
    resource(
        "cfg:Baseline",
        "baseline",
        session=member,
        regions=[EAST, EUROPE],
        s3BucketName="history",
        existing="adopt",
        rules={"tagged": rule},
    )

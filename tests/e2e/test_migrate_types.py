"""Every case of the table of types is created, put in pulumi-aws's form, and migrated back."""

import json

from testbed.engine.program import schema
from testbed.harness.subject import Subject
from testbed.harness.tables import tables
from testbed.migration import Export, migrate, reference, their_token

CASES = [case for cases in tables().values() for case in cases]
# Where pulumi-aws's state holds another id than its import takes.
IDS = {
    "iam:RolePolicyAttachment": "role-20240101000000000000000001",
    "ec2:Route": "r-rtb-0123456789abcdef01080289494",
    "ec2:VolumeAttachment": "vai-1234567890",
    "ebs:EncryptionByDefault": "terraform-20240101000000000000000001",
}
ONLY_OURS = {"session", "region", "concurrency", "alreadyEnabled"}
ZEROS = {"string": "", "integer": 0, "array": [], "object": {}}


def is_migrated(token):
    """Sessions, Baselines and Cloud Control's types have no counterpart."""
    is_by_hand = token.startswith("awsmux:") and not token.startswith("awsmux:cc")
    return is_by_hand and not token.endswith((":Session", ":Baseline"))


def as_theirs(export, entry):
    """Rewrites one entry in place, but for the URNs in it."""
    short, inputs, outputs = (
        entry["type"].removeprefix("awsmux:"),
        entry["inputs"],
        entry["outputs"],
    )
    _, account, region = inputs["__target"].split(":")
    role = f"arn:aws:iam::{account}:role/OrganizationAccountAccessRole"
    name = f"p{len(export.resources)}"
    provider = export.provider(name, role, region=region or "us-east-1", s3UsePathStyle=True)
    declared = schema()["resources"][entry["type"]]["properties"]
    zeros = {name: ZEROS.get(shape.get("type")) for name, shape in declared.items()}
    zeros.pop("associationId", None)

    def theirs(values):
        return {k: v for k, v in values.items() if k not in ONLY_OURS and not k.startswith("__")}

    is_association = short == "ec2:RouteTableAssociation"
    entry["id"] = outputs.pop("associationId") if is_association else IDS.get(short, entry["id"])
    entry["inputs"] = theirs(inputs) | {"__defaults": []}
    entry["outputs"] = theirs(zeros | outputs) | {"id": entry["id"]}
    entry["provider"] = reference(provider)


def test_every_type_comes_back_with_no_change_and_no_write(aws, stack):
    cases = [case for case in CASES if is_migrated(f"awsmux:{case.token}")]
    subjects = Subject.for_each(cases, aws, stack)
    stack.env["PULUMI_SKIP_CHECKPOINTS"] = stack.env["PULUMI_EXPERIMENTAL"] = "true"
    before = stack.up(lambda: [s.declare() for s in subjects], "--parallel=64", timeout=400).state

    export, tokens = Export(6), set()
    export.resources.clear()
    for entry in stack.export()["deployment"]["resources"]:
        if is_migrated(entry["type"]):
            as_theirs(export, entry)
            tokens.add(entry["type"])
        export.resources.append(entry)
    text = export.text
    for token in tokens:
        theirs = their_token(token.removeprefix("awsmux:"))
        text = text.replace(f"{token}::", f"{theirs}::").replace(
            json.dumps(token), json.dumps(theirs)
        )
    migrated = migrate(text.encode())
    migrated.load_into(stack)
    aws.calls.clear()

    assert " 0 left" in migrated.report and "Change these" not in migrated.report, migrated.report
    assert {e.urn: e.id for e in stack.state.resources} == {e.urn: e.id for e in before.resources}
    # The program names each account by its id and not by the role, which changes only the state.
    result = stack.up()
    assert {path for name in result.changes for path in result.diff(name)} == {"session"}
    assert set(result.changes.values()) == {"update"}
    assert not aws.calls.where(writes=True)
    for subject in subjects:
        subject.assert_as_expected()

"""The files and arguments that `migrate` is given."""

import codecs
import gzip
import json

import pytest

from testbed.migration import Export, migrate

ACCOUNT = "111111111111"


def sample():
    export = Export()
    provider = export.provider("p", f"arn:aws:iam::{ACCOUNT}:role/Deploy", region="us-west-2")
    export.recording("größe-\U0001f30d", provider, ACCOUNT)
    return export


TEXT = sample().text


def edited(change):
    export = sample()
    change(export)
    return export.text.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "bom"])
def test_an_export_is_read_as_shells_save_it(encoding, mark):
    saved = (mark + TEXT.replace("\n", "\r\n") + "\r\n").encode(encoding)

    assert migrate(saved) == migrate(TEXT.encode())
    assert "größe-\U0001f30d" in migrate(saved).names


BROKEN = {
    "is empty": b"",
    "cut short": TEXT.encode()[:400],
    "damaged UTF-16": codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le")[:-1],
    "neither UTF-8 nor UTF-16 (line": TEXT.encode("cp1252", "replace"),
    "other text mixed in": b"warning: A new version of Pulumi is available.\n" + TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "no `deployment`": b"[]",
    "backend's own state file": b'{"version": 3, "checkpoint": {}}',
    "`version` is 9": b'{"version": 9, "deployment": {}}',
    "not a list": b'{"version": 3, "deployment": {"resources": {}}}',
    "no valid `urn`": b'{"version": 3, "deployment": {"resources": [7]}}',
    "a provider that does not come before": edited(lambda e: e.resources.pop(1)),
    "a parent that does not come before": edited(lambda e: e.resources.pop(0)),
    "not an object": edited(lambda e: e.resources[2].update(inputs="x")),
    "pulumi refresh": edited(
        lambda e: e.deployment.update(
            pending_operations=[{"type": "creating", "resource": e.resources[2]}]
        )
    ),
    "the same URN": edited(
        lambda e: [
            e.resource(token, "b", e.resources[1], "logs", {"bucket": "logs"})
            for token in ["s3:Bucket", "s3:BucketV2"]
        ]
    ),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_export_gives_its_cause_and_no_output(cause):
    assert cause in migrate(BROKEN[cause], fail=True).report


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--froget"], "unknown argument"),
        (["--forget=false"], "unknown argument"),
        (["--account"], "needs a value"),
        (["--account", ACCOUNT], "PROVIDER=VALUE"),
        (["--account", "p=123"], "12 digits"),
        (["--account", f"q={ACCOUNT}"], 'no pulumi-aws provider "q"'),
        (["--region", "p=us-west-2", "--region", "*=eu-west-1"], "two different values"),
        (["--session", "p=Deploy"], "a role's ARN"),
        (["missing.json"], 'cannot read "missing.json"'),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    assert cause in migrate(TEXT.encode(), *arguments, fail=True).report


def test_a_name_that_two_providers_share_is_refused():
    export = sample()
    export.provider("p", parent=export.add("my:index:Group", "group"))

    assert "give a URN" in migrate(export, "--account", f"p={ACCOUNT}", fail=True).report
    migrate(export, "--account", f"{export.resources[1]['urn']}={ACCOUNT}")


def test_files_can_be_named_and_none_is_overwritten(tmp_path):
    export, out = tmp_path / "export.json", tmp_path / "migrated.json"
    export.write_bytes(TEXT.encode("utf-16"))

    assert migrate(b"", str(export), "--out", str(out)).text == ""
    assert out.read_text(encoding="utf-8") == migrate(TEXT.encode()).text
    assert "new file" in migrate(b"", str(export), "--out", str(export), fail=True).report
    assert export.read_text(encoding="utf-16") == TEXT


def test_the_export_of_an_empty_stack_passes_through(stack):
    exported = stack.export()

    migrated = migrate(json.dumps(exported).encode())

    assert json.loads(migrated.text) == exported and "Nothing changed" in migrated.report


def test_help_needs_no_input():
    assert "--forget" in migrate(b"", "--help").text

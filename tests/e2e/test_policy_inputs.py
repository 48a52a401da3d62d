"""Policies as people write them: text from any editor, or objects with unknowns and secrets."""

import json

import pytest
from pulumi import Output

from e2e.types._iam import add_version, allow, find_policy, find_role, put_inline, trust
from testbed.engine import Project, Secret, resource

HUSH = 'hush-"7f3a'
# Holds what URL-encoding, escaping or dropping white space could damage.
AWKWARD = allow(
    ["s3:GetObject", "s3:PutObject"],
    'arn:aws:s3:::b/a+b %20 100% "é" 日本 🙂\\/${aws:username}',
    Condition={"Bool": {"aws:SecureTransport": True}, "NumericLessThan": {"s3:max-keys": 10}},
)
SPELLINGS = {
    "object": AWKWARD,
    "compact": json.dumps(AWKWARD, separators=(",", ":")),
    "notepad": "\ufeff" + json.dumps(AWKWARD, indent=4, ensure_ascii=False).replace("\n", "\r\n"),
    "tabs": json.dumps(AWKWARD, indent="\t", sort_keys=True) + "\n",
    "heredoc": "\n\n    " + json.dumps(AWKWARD, indent=2).replace("\n", "\n    ") + "\n  ",
}

PROGRAM = """
import pulumi
import pulumi_awsmux as aws

role = aws.iam.Role("role", name="app", assume_role_policy=%r)
statement = {
    "Effect": "Allow",
    "Action": "iam:PassRole",
    "Resource": role.arn,
    "Sid": None,
    "Condition": {"StringEquals": {"aws:PrincipalTag/cost_center": "a", "name_prefix": "b"}},
}
document = {"Version": "2012-10-17", "Statement": [statement]}
policy = aws.iam.Policy("policy", policy=document)
aws.iam.Role(
    "other",
    name="other",
    assume_role_policy=role.assume_role_policy,
    inline_policies=[{"name": "own", "policy": document}],
)
pulumi.export("policy", policy.policy)
"""


def policy(name, document):
    return resource("iam:Policy", name, name=name, policy=document)


def policies(documents):
    return lambda: [policy(name, document) for name, document in documents.items()]


def test_every_spelling_means_the_same_and_is_kept_until_it_really_drifts(aws, stack):
    iam, state = aws.client("iam"), stack.up(policies(SPELLINGS)).state
    for name in SPELLINGS:
        [statement] = find_policy(iam, state[name].id)["Document"]["Statement"]
        assert statement["Resource"] == AWKWARD["Statement"][0]["Resource"]
        assert statement["Condition"]["NumericLessThan"] == {"s3:max-keys": "10"}

    add_version(iam, state["tabs"].id, allow("*"))
    refreshed = stack.refresh()
    assert refreshed.changes == {"tabs": "update"}
    assert json.loads(refreshed.state["tabs"].outputs["policy"]) == allow("*")
    for name in SPELLINGS.keys() - {"tabs"}:
        entry = refreshed.state[name]
        assert entry.inputs["policy"] == entry.outputs["policy"] == SPELLINGS[name]

    swapped = dict(zip(SPELLINGS, reversed(SPELLINGS.values()), strict=True))
    assert stack.up(policies(swapped)).changes == {"tabs": "update"}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ('\ufeff{\r\n  "Version": "2012-10-17",\r\n}', "line 3 column 1"),
        (json.dumps(json.dumps(allow())), "encode the policy once"),
        ({"Version": "2012-10-17", "statement": []}, "write `Statement`"),
    ],
    ids=["trailing-comma", "encoded-twice", "lower-case"],
)
def test_a_broken_policy_fails_in_check(aws, stack, document, cause):
    result = stack.up(lambda: policy("it", document), fail=True)

    assert cause in result.errors("it")
    assert aws.calls.where(service="iam") == []


def test_the_python_sdk_passes_objects_as_they_are_written(aws, stack, tmp_path):
    folder = tmp_path / "program"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("name: test\nruntime: python\n")
    (folder / "__main__.py").write_text(PROGRAM % trust())
    assert set(stack.preview(Project(folder)).changes.values()) == {"create"}

    result = stack.up()

    iam = aws.client("iam")
    condition = {"StringEquals": {"aws:PrincipalTag/cost_center": "a", "name_prefix": "b"}}
    expected = allow("iam:PassRole", find_role(iam, "app")["Arn"], Condition=condition)
    assert find_policy(iam, result.state["policy"].id)["Document"] == expected
    assert find_role(iam, "other")["Inline"] == {"own": expected}
    assert find_role(iam, "other")["AssumeRolePolicyDocument"] == trust()
    assert result.outputs["policy"]["Statement"][0]["Condition"] == condition
    assert stack.refresh().changes == stack.preview().changes == {}


def test_a_secret_inside_an_object_stays_secret_when_drift_turns_it_into_text(aws, stack):
    def guarded(value):
        return allow(Condition={"StringEquals": {"aws:Referer": value}})

    def program():
        document = guarded(Output.secret(HUSH))
        resource("iam:RolePolicy", "it", role="app", name="own", policy=document)

    iam = aws.client("iam")
    aws.create_role(aws.management_account, "app")
    created = stack.up(program, "--diff")
    assert find_role(iam, "app")["Inline"]["own"] == guarded(HUSH)
    put_inline(iam, "app", "own", guarded([HUSH, "other"]))

    refreshed = stack.refresh("--diff")

    assert isinstance(refreshed.state["it"].outputs["policy"], Secret)
    for result in (created, refreshed, stack.up(None, "--diff")):
        assert "7f3a" not in result.state.text + result.text + json.dumps(result.events)
    assert find_role(iam, "app")["Inline"]["own"] == guarded(HUSH)

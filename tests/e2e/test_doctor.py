"""`pulumi-resource-awsmux doctor`, and the binary's other words for people."""

import json
import os
import pty
import subprocess

import pytest

from testbed.aws import DEFAULT_REGIONS, Error, Hang, SharedFiles, Throttle
from testbed.engine.program import schema
from testbed.paths import provider_binary

ONE_REGION = ("--regions", "eu-west-1")
SCP = "not authorized with an explicit deny in a service control policy"


@pytest.fixture
def plugin(aws, tmp_path):
    """Runs the binary, checks its exit status, and checks that it wrote nothing to AWS."""

    def run(*arguments, status=0, env=None, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        done = subprocess.run(
            [provider_binary(), *arguments],
            env=aws.env() | {"HOME": str(tmp_path)} | (env or {}),
            stdout=stdout,
            stderr=stderr,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == status, f"{done.stdout}{done.stderr}"
        assert aws.calls.where(writes=True) == []
        return done

    return run


@pytest.fixture
def report(plugin):
    def run(*arguments, ok=True, env=None):
        found = json.loads(
            plugin("doctor", "--json", *arguments, status=int(not ok), env=env).stdout
        )
        assert found["ok"] is ok
        return found

    return run


def by_id(report):
    return {account["id"]: account for account in report["accounts"]}


def rows(text):
    table = text.split("\n\n")[0].splitlines()[1:]
    return {line.split()[0]: " ".join(line.split()[1:]) for line in table}


def test_the_organisation_is_surveyed_with_one_role_for_each_member(aws, plugin, report):
    accounts = management, busy, governed = aws.create_organization(3)
    aws.opt_in(busy, "af-south-1")
    aws.config(busy, "eu-west-1").start_recording()
    aws.config(busy, "us-east-1").start_recording()
    aws.config(busy, "af-south-1").add_recorder("idle")
    aws.config(governed).start_recording("aws-controltower-BaselineConfigRecorder")

    found = report()
    assert list(by_id(found)) == sorted(accounts)
    theirs = {"name": "theirs", "recording": True, "owner": None}
    idle = {"name": "idle", "recording": False, "owner": None}
    assert by_id(found)[busy] == {
        "id": busy,
        "session": busy,
        "name": "member-1",
        "state": "ACTIVE",
        "entered": True,
        "enabledRegions": sorted([*DEFAULT_REGIONS, "af-south-1"]),
        "recorders": dict.fromkeys(DEFAULT_REGIONS)
        | {"eu-west-1": theirs, "us-east-1": theirs, "af-south-1": idle},
        "problems": [],
    }
    assert by_id(found)[management]["recorders"] == dict.fromkeys(DEFAULT_REGIONS)
    assert sorted(aws.calls.assumed_roles) == sorted(
        f"arn:aws:iam::{member}:role/OrganizationAccountAccessRole" for member in accounts[1:]
    )

    done = plugin("doctor")
    assert rows(done.stdout)[busy] == "yes 18 3 of 18 2 0 member-1"
    assert rows(done.stdout)[governed] == "yes 17 1 of 17 1 0 member-2"
    for line in [
        f"all: {' '.join(sorted(DEFAULT_REGIONS))}",
        f"{busy}: af-south-1",
        f'{busy}: "theirs" (recording) in eu-west-1 us-east-1',
        f'{busy}: "idle" (stopped) in af-south-1',
        "(recording, AWS Control Tower) in us-east-1",
        "Entered 3 of 3 accounts, and found no problems. Nothing was changed.",
    ]:
        assert f"{line}\n" in done.stdout
    assert '`existing` is "adopt"' in done.stdout
    assert done.stderr.splitlines()[-4:] == [f"Examined {n} of 3 accounts" for n in range(4)]


def test_every_page_of_a_large_organisation_is_read(aws, report):
    accounts = aws.create_organization(23)
    found = report(*ONE_REGION)["accounts"]
    assert [account["id"] for account in found if account["entered"]] == sorted(accounts)


def test_a_missing_role_fails_alone_and_a_closed_account_is_not_tried(aws, plugin, report):
    management, first, second, closed = aws.create_organization(4)
    for account in (first, second):
        aws.client("iam", account).delete_role(RoleName="OrganizationAccountAccessRole")
    aws.close_account(closed)

    found = by_id(report(*ONE_REGION, ok=False))
    assert [id for id, account in found.items() if account["entered"]] == [management]
    [problem] = found[first]["problems"]
    assert (problem["step"], problem["code"]) == ("enter", "AccessDenied")
    assert f"{first}:role/OrganizationAccountAccessRole" in problem["error"]
    assert found[closed]["state"] != "ACTIVE" and found[closed]["problems"] == []
    assert sorted(role.split(":")[4] for role in aws.calls.assumed_roles) == sorted([first, second])

    text = plugin("doctor", *ONE_REGION, status=1).stdout
    assert rows(text)[first] == "no - - - 1 member-1"
    assert rows(text)[closed].startswith(found[closed]["state"].lower())
    assert text.count("Remedy:") == 1 and "--account-role" in text
    assert "Entered 1 of 3 accounts, and found 2 problems" in text

    # The remedy works.
    for account in (first, second):
        aws.create_role(account, "Audit", read_only=True)
    assert by_id(report(*ONE_REGION, "--account-role", "Audit"))[first]["entered"]


def test_ids_roles_and_handles_are_examined_in_order_without_the_organisation(aws, report):
    plain, other, chained = (aws.create_standalone_account() for _ in range(3))
    role = aws.create_role(other, "a,b")
    last = aws.create_role(chained, "Last", trusts=plain, external_id="x")
    handle = f"awsmux1:aws:{chained},account={plain},role={last},externalId=x"
    dashed = "-".join([plain[:4], plain[4:8], plain[8:]])

    found = report(handle, f"\ufeff{role}\r\n{plain},{dashed}\r\n", *ONE_REGION)["accounts"]
    assert [(account["id"], account["session"], account["entered"]) for account in found] == [
        (chained, handle, True),
        (other, role, True),
        (plain, plain, True),
    ]
    assert aws.calls.where(service="organizations") == []
    assert aws.calls.where(service="config").regions == {"eu-west-1"}


def test_a_profile_and_the_overrides_apply_as_in_a_stack(aws, report, tmp_path):
    hub, spoke = aws.create_standalone_account(), aws.create_standalone_account()
    role = aws.create_role(spoke, "ReadOnly", trusts=hub, read_only=True)
    files = SharedFiles(tmp_path)
    files.keys("hub", aws.new_keys(hub))
    env = files.env() | {"AWSMUX_ROLE_OVERRIDES": '{"OrganizationAccountAccessRole": "ReadOnly"}'}
    report(spoke, "--profile=hub", *ONE_REGION, env=env)
    assert aws.calls.assumed_roles == [role]
    assert aws.calls.where(action="AssumeRole")[0].account == hub


def test_a_denied_region_is_a_problem_and_never_counts_as_empty(aws, plugin, report):
    account, denied = aws.management_account, ["ap-south-1", "sa-east-1"]
    aws.inject(Error("AccessDeniedException", SCP), service="config", region=denied)
    aws.inject(Error("AccessDeniedException"), service="config", region="us-west-1")

    [found] = report(account, ok=False)["accounts"]
    assert set(DEFAULT_REGIONS) - set(found["recorders"]) == {*denied, "us-west-1"}
    remedies = {problem["region"]: problem["remedy"] for problem in found["problems"]}
    assert "leave the region out" in remedies["sa-east-1"]
    assert "config:DescribeConfigurationRecorders" in remedies["us-west-1"]

    text = plugin("doctor", account, status=1).stdout
    assert rows(text)[account] == f"yes 17 0 of 14 0 3 {account}"
    assert f"{account} ap-south-1 sa-east-1: DescribeConfigurationRecorders answered" in text


def test_a_region_that_is_not_enabled_is_named_and_not_called(aws, report):
    regions = "eu-west-1, af-south-1,eu-wets-1"
    [found] = report(aws.management_account, "--regions", regions, ok=False)["accounts"]
    remedies = {problem["region"]: problem["remedy"] for problem in found["problems"]}
    assert "enable-region" in remedies.pop("af-south-1")
    assert remedies == {"eu-wets-1": 'Did you mean "eu-west-1"?'}
    assert aws.calls.where(service="config").regions == {"eu-west-1"}


def test_named_regions_stand_in_for_a_list_that_is_denied(aws, report):
    aws.inject(Error("UnauthorizedOperation", status=403), service="ec2")
    [found] = report(aws.management_account, ok=False)["accounts"]
    [problem] = found["problems"]
    assert "ec2:DescribeRegions" in problem["remedy"] and "--regions" in problem["remedy"]
    [found] = report(aws.management_account, *ONE_REGION)["accounts"]
    assert (found["enabledRegions"], found["recorders"]) == (None, {"eu-west-1": None})


def test_an_account_in_no_organisation_is_examined_alone(aws, report):
    found = report(*ONE_REGION)
    assert list(by_id(found)) == [aws.management_account]
    assert "no organisation" in found["notes"][0]


def test_a_member_is_told_who_may_list_the_organisation(aws, report):
    member = aws.create_organization(2)[1]
    found = report(*ONE_REGION, ok=False, env=aws.new_keys(member).env())
    [problem] = found["problems"]
    assert problem["step"] == "organization" and "management account" in problem["remedy"]
    assert list(by_id(found)) == [member] and by_id(found)[member]["entered"]


@pytest.mark.parametrize(
    ("arguments", "env", "error", "remedy"),
    [
        ((), {"AWS_ACCESS_KEY_ID": "AKIAUNKNOWN"}, "InvalidClientTokenId", "keys are current"),
        (("--profile", "typo"), {}, 'the profile "typo"', "There is no profile"),
        ((), {"AWSMUX_ROLE_OVERRIDES": "{"}, "AWSMUX_ROLE_OVERRIDES", "Correct the setting"),
    ],
)
def test_unusable_credentials_give_one_problem(report, arguments, env, error, remedy):
    found = report(*arguments, ok=False, env=env)
    [problem] = found["problems"]
    assert problem["step"] == "credentials" and found["accounts"] == []
    assert error in problem["error"] and remedy in problem["remedy"]


def test_accounts_that_fail_for_one_cause_share_a_line(plugin):
    text = plugin("doctor", "222222222222", "333333333333", "--profile", "typo", status=1).stdout
    assert "222222222222 333333333333: cannot get credentials" in text


def test_throttling_is_retried_and_shown(aws, plugin):
    aws.inject(Throttle(), service="config", times=2)
    done = plugin("doctor", aws.management_account, *ONE_REGION)
    assert done.stderr.count(f"{aws.management_account}: retrying") == 1
    assert [call.ok for call in aws.calls.where(service="config")] == [False, False, True]


def test_a_hanging_region_ends_at_the_timeout_and_spares_the_rest(aws, report):
    aws.inject(Hang(), service="config", region="us-east-2")
    arguments = (*ONE_REGION, "--regions", "us-east-2", "--timeout", "9s")
    [found] = report(aws.management_account, *arguments, ok=False)["accounts"]
    [problem] = found["problems"]
    assert problem["region"] == "us-east-2" and "--timeout" in problem["remedy"]
    assert found["recorders"] == {"eu-west-1": None}


def test_text_from_aws_cannot_move_the_cursor(aws, plugin):
    aws.inject(Error("ValidationException", "one\x1b[2J\ntwo"), service="config")
    text = plugin("doctor", aws.management_account, *ONE_REGION, status=1).stdout
    assert "one [2J two" in text and "Remedy: Run again" in text


def test_progress_on_a_terminal_is_one_line_that_is_cleared(aws, plugin):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as screen, open(terminal, "wb") as terminal:
        plugin("doctor", aws.management_account, *ONE_REGION, stderr=terminal)
        shown = b""
        while not shown.endswith(b" " * 79 + b"\r"):
            shown += screen.read(4096)
    assert b"\rExamined 1 of 1 account" in shown and b"\n" not in shown


def test_a_reader_that_has_left_is_no_failure(aws, plugin):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as stdout:
        done = plugin("doctor", aws.management_account, *ONE_REGION, stdout=stdout)
    assert "pipe" not in done.stderr.lower()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["12345678901"], "exactly 12 digits"),
        (["prod"], "a role's ARN or a 12-digit account id"),
        ([""], "a role's ARN or a 12-digit account id"),
        (["arn:aws:iam::111111111111:user/me"], "role/"),
        (["--jsno"], "--jsno"),
        (["--profile"], "missing argument for option '--profile'"),
        (["--profile", "--json"], "missing argument for option '--profile'"),
        (["--regions", "eu-west1"], 'did you mean "eu-west-1"?'),
        (["--regions", ","], "at least one region"),
        (["--timeout", "30"], "has a unit"),
        (["--account-role", "arn:aws:iam::111111111111:role/A"], "a role's name"),
    ],
)
def test_wrong_usage_is_explained_before_any_call(aws, plugin, arguments, message):
    done = plugin("doctor", *arguments, status=2)
    assert message in done.stderr and "doctor --help" in done.stderr
    assert done.stdout == "" and aws.calls == []


def test_help_and_version_need_no_aws(aws, plugin):
    assert plugin("--version").stdout == f"{schema()['version']}\n"
    for command in ("doctor", "migrate [--forget]", "schema", "--version"):
        assert f"pulumi-resource-awsmux {command}" in plugin("--help").stdout
    assert "--account-role" in plugin("doctor", "--help").stdout
    assert "pulumi-resource-awsmux doctor" in plugin("docter", status=1).stderr
    assert aws.calls == []

"""Everything in AWS's standard chain works as a base, and so does the provider's configuration."""

import json
from datetime import timedelta

import pytest

from testbed.aws import SharedFiles
from testbed.engine import Secret, resource, session

OTHER = "222222222222"
OIDC_PROVIDER = "arn:aws:iam::111111111111:oidc-provider/ci.invalid"
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


def retention(name="retention", **props):
    return resource("cfg:RetentionConfiguration", name, retentionPeriodInDays=30, **props)


def retention_with(profile):
    return lambda: retention(session=session("session", profile=profile))


def writers(aws):
    return {(call.account, call.role) for call in aws.calls.where(writes=True, ok=True)}


@pytest.fixture
def files(stack):
    files = SharedFiles(stack.home)
    stack.env |= files.env()
    return files


@pytest.fixture
def token_file(aws, tmp_path):
    aws.services.sts.web_identity_tokens.add("ci-token")
    file = tmp_path / "token"
    file.write_text("ci-token")
    return str(file)


def test_profiles_of_every_kind_work_side_by_side(aws, stack, files, tmp_path):
    static, process, assumed, sso = accounts = [str(digit) * 12 for digit in range(2, 6)]
    files.keys("static", aws.new_keys(static))
    keys = aws.new_keys(process)
    printed = tmp_path / "keys.json"
    printed.write_text(
        json.dumps(
            {"Version": 1, "AccessKeyId": keys.access_key, "SecretAccessKey": keys.secret_key}
        )
    )
    files.profile("process", credential_process=f"cat '{printed}'")
    role = aws.create_role(assumed, "deploy", trusts=static)
    files.profile("assumed", role_arn=role, source_profile="static")
    aws.services.sso.access_tokens.add("sso-token")
    files.sso_login("corp", "sso-token", valid_for=timedelta(hours=8))
    files.profile("sso", sso_session="corp", sso_account_id=sso, sso_role_name="Admin")

    def program():
        for name in ["static", "process", "assumed", "sso"]:
            retention(f"{name}-retention", session=session(name, profile=name))

    up = stack.up(program)

    assert [aws.config(account).retention_days for account in accounts] == [30] * 4
    assert up.state["process"].outputs["accountId"] == process
    assert keys.access_key not in up.state.text and "sso-token" not in up.state.text

    stack.destroy()
    assert all(aws.config(account).is_empty for account in accounts)


def test_a_profile_is_the_base_of_a_sessions_role(aws, stack, files):
    hub = aws.new_keys("333333333333")
    files.keys("hub", hub)
    role = aws.create_role(OTHER, "deploy", trusts=hub.account)

    stack.up(
        lambda: retention(session=session("session", profile="hub", roleArn=role)), env=NO_KEYS
    )

    assert writers(aws) == {(OTHER, "deploy")}


def test_a_profile_that_now_belongs_to_another_account_stops_everything(aws, stack, files):
    files.keys("work", aws.new_keys(OTHER))
    stack.up(retention_with("work"))
    files.keys("work", aws.new_keys("333333333333"))
    aws.calls.clear()

    for result in [stack.up(fail=True), stack.destroy(fail=True)]:
        assert OTHER in result.errors() and "333333333333" in result.errors()
        assert "retention" in result.state
    assert not aws.calls.where(service="config")


def test_a_missing_profile_is_named(aws, stack, files):
    files.keys("work", aws.new_keys(OTHER))

    result = stack.up(retention_with("wrok"), fail=True, timeout=60)

    assert "wrok" in result.errors()
    assert not aws.calls.where(writes=True)


def test_a_profile_that_needs_mfa_fails_without_prompting(aws, stack, files):
    files.keys("user", aws.new_keys())
    files.profile(
        "guarded",
        role_arn=aws.create_role(OTHER, "admin"),
        source_profile="user",
        mfa_serial="arn:aws:iam::111111111111:mfa/tester",
    )

    error = stack.up(retention_with("guarded"), fail=True, timeout=60).errors()

    assert "guarded" in error and "mfa" in error.lower()
    assert not aws.calls.assumed_roles


@pytest.mark.parametrize("hours", [-1, 8], ids=["expired", "ended-by-the-portal"])
def test_a_lapsed_sso_login_names_the_profile_and_the_remedy(stack, files, hours):
    files.sso_login("corp", "old-token", valid_for=timedelta(hours=hours))
    files.profile("payroll", sso_session="corp", sso_account_id=OTHER, sso_role_name="Admin")

    result = stack.up(retention_with("payroll"), fail=True, timeout=60)

    assert "payroll" in result.errors() and "aws sso login" in result.errors()
    assert "old-token" not in result.text


def test_fifty_sso_profiles_stay_within_the_portals_rate(aws, stack, files):
    aws.services.sso.access_tokens.add("sso-token")
    files.sso_login("corp", "sso-token", valid_for=timedelta(hours=8))
    accounts = [f"{200000000000 + i}" for i in range(50)]
    for account in accounts:
        files.profile(account, sso_session="corp", sso_account_id=account, sso_role_name="Admin")

    def program():
        for account in accounts:
            retention(account, session=f"awsmux1:aws:{account},profile={account}")

    fast = {"PULUMI_SKIP_CHECKPOINTS": "true", "PULUMI_EXPERIMENTAL": "true"}
    stack.up(program, "--parallel=64", env=fast)
    # Only here do all fifty start at once: an `up` meets them one by one, in Check.
    stack.refresh("--parallel=64", env=fast)

    assert [call.status for call in aws.calls.where(service="sso")] == [200] * 100


def test_the_environment_can_name_a_profile(aws, stack, files):
    files.keys("work", aws.new_keys(OTHER))
    files.profile("work", region="eu-west-1")

    stack.up(retention, env=NO_KEYS | {"AWS_PROFILE": "work", "AWS_REGION": None})

    assert aws.config(OTHER, "eu-west-1").retention_days == 30


def test_the_environment_can_name_a_web_identity(aws, stack, token_file):
    role = aws.create_role(OTHER, "ci", trusts=OIDC_PROVIDER)

    stack.up(
        retention, env=NO_KEYS | {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": token_file}
    )

    assert writers(aws) == {(OTHER, "ci")}


def test_a_container_role_is_a_base(aws, stack):
    role = aws.create_role(OTHER, "task")
    aws.services.container.keys = aws.accounts.add_temporary(role, "task", 3600)
    endpoint = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{aws.url}/container-credentials"}

    stack.up(retention, env=NO_KEYS | endpoint)

    assert writers(aws) == {(OTHER, "task")}


def test_no_credentials_at_all_is_a_quick_error(aws, stack):
    result = stack.up(retention, env=NO_KEYS, fail=True, timeout=60)

    assert "credentials" in result.errors()
    assert not aws.calls


def test_configured_keys_win_over_the_environment_and_stay_secret(aws, stack):
    keys = aws.accounts.add_temporary(aws.create_role(OTHER, "ci"), "job", 3600)
    stack.configure(
        accessKey=Secret(keys.access_key),
        secretKey=Secret(keys.secret_key),
        token=Secret(keys.token),
    )

    result = stack.up(retention)

    assert writers(aws) == {(OTHER, "ci")}
    assert keys.secret_key not in result.state.text + result.text


def test_the_provider_can_name_a_profile_and_its_files(aws, stack, tmp_path):
    files = SharedFiles(tmp_path / "elsewhere")
    files.keys("user", aws.new_keys())
    files.profile("work", role_arn=aws.create_role(OTHER, "deploy"), source_profile="user")
    stack.configure(
        profile="work",
        sharedConfigFiles=[str(files.config_file)],
        sharedCredentialsFiles=[str(files.credentials_file)],
    )

    stack.up(retention)

    assert writers(aws) == {(OTHER, "deploy")}


def test_the_providers_roles_are_assumed_in_order_and_are_the_base_of_sessions(aws, stack):
    hub = aws.create_role(OTHER, "hub", external_id="word")
    deploy = aws.create_role("333333333333", "deploy", trusts=hub)
    spoke = aws.create_role("444444444444", "spoke", trusts=deploy)
    stack.configure(
        assumeRoles=[{"roleArn": hub, "externalId": "word"}, {"roleArn": deploy}],
        stsRegion="eu-west-1",
    )

    stack.up(lambda: [retention("own"), retention("spoke", session=spoke)])

    assert aws.calls.assumed_roles == [hub, deploy, spoke]
    assert aws.calls.where(service="sts").regions == {"eu-west-1"}
    assert writers(aws) == {("333333333333", "deploy"), ("444444444444", "spoke")}


def test_the_provider_can_start_from_a_web_identity(aws, stack, token_file):
    role = aws.create_role(OTHER, "ci", trusts=OIDC_PROVIDER)
    stack.configure(assumeRoleWithWebIdentity={"roleArn": role, "webIdentityTokenFile": token_file})

    stack.up(retention, env=NO_KEYS)

    assert writers(aws) == {(OTHER, "ci")}

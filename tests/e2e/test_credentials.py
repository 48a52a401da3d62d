"""Credentials over time: expiry, renewal, and accounts that are new, closed or far away."""

import json

import pulumi
import pytest

from testbed.aws import DEFAULT_REGIONS, Error, Latency
from testbed.engine import resource, session

OIDC_PROVIDER = "arn:aws:iam::111111111111:oidc-provider/ci.invalid"


def retention(name="retention", **props):
    return resource("cfg:RetentionConfiguration", name, retentionPeriodInDays=30, **props)


def retention_in(account, **props):
    return lambda: retention(session=session("member", accountId=account), **props)


def one_after_another(member, regions):
    before = []
    for region in regions:
        options = pulumi.ResourceOptions(depends_on=before)
        before = [retention(region, opts=options, session=member, region=region)]


@pytest.fixture
def member(aws):
    return aws.create_organization(2)[1]


def test_destroy_works_with_new_keys_because_state_holds_none(aws, stack, member):
    ci_role = aws.create_role(aws.management_account, "ci")
    first, second = (aws.accounts.add_temporary(ci_role, "job", 900) for _ in range(2))
    up = stack.up(retention_in(member), env=first.env())

    for keys in aws.accounts.keys.values():
        for value in keys.env().values():
            assert value not in up.state.text + up.text
        keys.revoked = keys is not second
    assert aws.config(member).retention_days == 30

    stack.destroy(env=second.env())
    assert aws.config(member).is_empty


def test_a_session_and_its_resources_leave_the_program_together(aws, stack, member):
    stack.up(retention_in(member))

    result = stack.up(lambda: None)

    assert result.changes == {"member": "delete", "retention": "delete"}
    assert aws.config(member).is_empty


def test_a_hundred_resources_in_sixteen_regions_share_one_assume_role(aws, stack, member):
    def program():
        shared = session("member", accountId=member)
        for i in range(100):
            resource(
                "cfg:AggregateAuthorization",
                f"authorization-{i}",
                session=shared,
                region=DEFAULT_REGIONS[i % 16],
                accountId=f"{200000000000 + i}",
                authorizedAwsRegion="us-east-1",
            )

    fast = {"PULUMI_SKIP_CHECKPOINTS": "true", "PULUMI_EXPERIMENTAL": "true"}
    stack.up(program, "--parallel=32", env=fast)

    puts = aws.calls.where(action="PutAggregationAuthorization", account=member, ok=True)
    assert (len(puts), len(puts.regions)) == (100, 16)
    assert len(aws.calls.assumed_roles) == 1
    assert len(aws.calls.where(action="GetCallerIdentity")) == 1


def test_requests_that_arrive_together_wait_for_one_assume_role(aws, stack, member):
    aws.inject(Latency(1), action="AssumeRole")

    def program():
        for region in DEFAULT_REGIONS[:6]:
            retention(region, session=member, region=region)

    stack.up(program, "--parallel=8")

    assert len(aws.calls.where(writes=True, account=member).regions) == 6
    assert len(aws.calls.assumed_roles) == 1


def test_credentials_are_renewed_before_they_expire(aws, stack, member):
    aws.services.sts.lifetime = 3
    aws.inject(Latency(1), action="PutRetentionConfiguration")

    stack.up(lambda: one_after_another(member, DEFAULT_REGIONS[:4]))

    assert len({call.access_key for call in aws.calls.where(writes=True)}) > 1
    assert not aws.calls.where(when=lambda call: call.error == "ExpiredTokenException")


def test_a_rotated_web_identity_token_is_read_again_at_renewal(aws, stack, member, tmp_path):
    role = aws.create_role(member, "ci", trusts=OIDC_PROVIDER)
    token_file = tmp_path / "token"
    token_file.write_text("first-token")
    aws.services.sts.web_identity_tokens = {"first-token", "second-token"}
    aws.services.sts.lifetime = 3

    def rotate(_call):
        token_file.write_text("second-token")
        return True

    aws.inject(Latency(1), action="PutRetentionConfiguration", when=rotate)

    def program():
        ci = session("ci", roleArn=role, webIdentityTokenFile=str(token_file))
        one_after_another(ci, DEFAULT_REGIONS[:4])

    result = stack.up(program)

    exchanges = aws.calls.where(action="AssumeRoleWithWebIdentity")
    tokens = [call.params["WebIdentityToken"] for call in exchanges]
    assert (tokens[0], tokens[-1]) == ("first-token", "second-token")
    assert "first-token" not in result.state.text


@pytest.mark.parametrize("provider_region", ["us-east-1", "af-south-1"])
def test_a_region_that_only_the_target_opted_in_to_works(aws, stack, member, provider_region):
    aws.opt_in(member, "af-south-1")
    stack.configure(region=provider_region)

    stack.up(retention_in(member, region="af-south-1"))

    assert aws.config(member, "af-south-1").retention_days == 30
    assert aws.calls.where(service="sts").regions == {"us-east-1"}


def test_a_region_that_is_not_opted_in_to_is_explained(aws, stack, member):
    stack.configure(timeouts={"create": "3s"})

    error = stack.up(retention_in(member, region="af-south-1"), fail=True).errors("retention")

    assert member in error and "af-south-1" in error and "UnrecognizedClientException" in error
    assert "enabled" in error


@pytest.mark.parametrize(
    "code", ["AccessDenied", "OptInRequired", "SubscriptionRequiredException", "NotSignedUp"]
)
def test_a_new_account_is_waited_for_with_progress_shown(aws, stack, member, code):
    aws.deny_as_new(member, seconds=1, code=code)

    result = stack.up(retention_in(member))

    assert code in {call.error for call in aws.calls}
    assert aws.config(member).retention_days == 30
    assert any(member in note.message or code in note.message for note in result.progress)


def test_the_wait_for_a_new_account_ends_with_what_aws_said(aws, stack, member):
    aws.deny_as_new(member, seconds=600)
    stack.configure(timeouts={"create": "2s"})

    result = stack.up(retention_in(member), fail=True, timeout=60)

    attempts = aws.calls.where(action="AssumeRole")
    error = result.errors("member")
    assert member in error and "AccessDenied" in error
    assert any(call.request_id in error for call in attempts)
    assert result.state.names == set()


def test_an_explicit_deny_of_a_role_is_not_waited_for(aws, stack, member):
    denial = Error("AccessDenied", "not authorized with an explicit deny in a policy", 403)
    aws.inject(denial, action="AssumeRole")

    result = stack.up(retention_in(member), fail=True, timeout=60)

    assert "explicit deny" in result.errors("member")
    assert len(aws.calls.assumed_roles) == 1


def test_a_closed_account_is_an_error_for_that_account_and_never_gone(aws, stack):
    _, closed, still_open = aws.create_organization(3)
    stack.up(lambda: [retention(account, session=account) for account in (closed, still_open)])
    aws.close_account(closed)

    refresh = stack.refresh(fail=True, timeout=60)

    assert closed in refresh.errors(closed) and "AccessDenied" in refresh.errors(closed)
    assert not refresh.errors(still_open)
    assert refresh.state.names == {closed, still_open}

    destroy = stack.destroy("--continue-on-error", fail=True, timeout=60)

    assert "AWSMUX_FORGET_ACCOUNTS" in destroy.errors(closed)
    assert destroy.state.names == {closed}


def test_revoked_base_keys_fail_before_anything_is_written(aws, stack):
    aws.base_keys.revoke()

    result = stack.up(retention, fail=True, timeout=60)

    assert "InvalidClientTokenId" in result.errors()
    assert aws.base_keys.secret_key not in result.text + json.dumps(result.events)
    assert not aws.calls.where(writes=True)

"""Where calls go: configured endpoints and proxies, and an endpoint that does not answer."""

import socket

import pytest

from testbed.aws import Hang, SharedFiles
from testbed.engine import resource

OTHER = "222222222222"


def retention(name="retention", **props):
    return resource("cfg:RetentionConfiguration", name, retentionPeriodInDays=30, **props)


@pytest.fixture
def dead_end(stack):
    """The URL of a loopback port that refuses connections."""
    stack.configure(timeouts={"create": "5s"})
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{not_listening.getsockname()[1]}"


def test_configured_endpoints_win_over_the_environment(aws, stack, dead_end):
    stack.configure(endpoints=[{"sts": aws.url, "configservice": aws.url}])

    stack.up(retention, env={"AWS_ENDPOINT_URL": dead_end})

    assert aws.config().retention_days == 30


def test_a_profiles_role_is_assumed_at_the_configured_endpoint(aws, stack, dead_end):
    files = SharedFiles(stack.home)
    files.keys("user", aws.new_keys())
    files.profile("work", role_arn=aws.create_role(OTHER, "deploy"), source_profile="user")
    stack.configure(profile="work", endpoints=[{"sts": aws.url, "configservice": aws.url}])

    stack.up(retention, env=files.env() | {"AWS_ENDPOINT_URL": dead_end})

    assert aws.config(OTHER).retention_days == 30


def test_a_services_own_variable_wins_over_the_general_one(aws, stack, dead_end):
    own = {"AWS_ENDPOINT_URL_STS": aws.url, "AWS_ENDPOINT_URL_CONFIG_SERVICE": aws.url}

    stack.up(retention, env=own | {"AWS_ENDPOINT_URL": dead_end})

    assert aws.config().retention_days == 30


def test_calls_go_through_the_configured_proxy(aws, stack, dead_end):
    stack.configure(httpProxy=aws.url)

    stack.up(retention, env={"AWS_ENDPOINT_URL": dead_end})

    assert aws.config().retention_days == 30


def test_no_proxy_exempts_a_host(aws, stack, dead_end):
    stack.configure(httpProxy=dead_end, noProxy="127.0.0.1")

    stack.up(retention)

    assert aws.config().retention_days == 30


def test_an_identity_look_up_that_hangs_fails_soon(aws, stack):
    aws.inject(Hang(), action="GetCallerIdentity")

    result = stack.preview(retention, fail=True, timeout=45)

    assert "STS" in result.errors("retention")

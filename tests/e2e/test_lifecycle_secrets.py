"""Secrets stay secret from input to output, and out of errors."""

import json

import pulumi
import pytest
from pulumi import Output

from testbed.aws import Error
from testbed.engine import Secret, resource
from testbed.samples import DENIED, aggregator, aggregators, recorder, rule

HUSH = "hush-7f3a"


def assert_hidden(result):
    assert HUSH not in result.state.text
    assert HUSH not in result.text
    assert HUSH not in json.dumps(result.events)


@pytest.fixture
def config(aws):
    aws.config().add_recorder()
    return aws.config()


def test_secrets_reach_aws_and_stay_secret_through_every_operation(stack, config):
    def program(value):
        def declare():
            hidden = Output.secret(value)
            scope = {"tagKey": "stage", "tagValue": hidden}
            made = rule(description=hidden, scope=scope, tags={"owner": hidden, "team": "a"})
            pulumi.export("description", made.description)
            pulumi.export("name", made.name)

        return declare

    assert_hidden(stack.preview(program(HUSH), "--diff"))
    created = stack.up()
    assert_hidden(created)
    assert created.outputs == {"description": Secret(HUSH), "name": "main"}
    found = config.rules["main"]
    assert found["Description"] == found["Scope"]["TagValue"] == HUSH
    assert config.tags(found["ConfigRuleArn"])["owner"] == HUSH

    refreshed = stack.refresh("--diff")
    assert_hidden(refreshed)
    assert refreshed.changes == stack.up().changes == {}

    assert_hidden(stack.up(program(f"{HUSH}-2"), "--diff"))
    assert config.rules["main"]["Description"] == f"{HUSH}-2"


def test_a_drifted_secret_is_still_secret(stack, config):
    stack.up(lambda: rule(description=Output.secret("before")))
    source = config.rules["main"]["Source"]
    config.client.put_config_rule(
        ConfigRule={"ConfigRuleName": "main", "Source": source, "Description": HUSH}
    )

    result = stack.refresh("--diff")

    assert_hidden(result)
    assert result.state["it"].outputs["description"] == Secret(HUSH)


def test_a_value_that_becomes_secret_leaves_the_plain_state(stack, config):
    stack.up(lambda: rule(description=HUSH, tags={"owner": HUSH}))

    result = stack.up(
        lambda: rule(description=Output.secret(HUSH), tags={"owner": Output.secret(HUSH)})
    )

    assert HUSH not in result.state.text


def test_a_secret_default_tag_is_secret_in_every_resource(aws, stack):
    stack.configure(defaultTags={"tags": {"owner": Secret(HUSH)}})

    assert_hidden(stack.up(aggregator))
    assert_hidden(stack.refresh())
    assert aws.config().tags(aggregators(aws)["main"]) == {"owner": HUSH}


def test_a_fan_outs_records_hold_no_secret_even_when_it_is_unfinished(aws, stack):
    def program():
        regions, prefix = ["us-east-1", "us-west-2"], Output.secret(HUSH)
        resource("cfg:Baseline", "it", regions=regions, s3BucketName="b-1", s3KeyPrefix=prefix)

    with aws.inject(DENIED, action="StartConfigurationRecorder", region="us-west-2"):
        assert_hidden(stack.up(program, fail=True))
    assert_hidden(stack.refresh())
    assert_hidden(stack.up())
    assert aws.config(region="us-west-2").channel["s3KeyPrefix"] == HUSH


def test_a_secret_that_aws_repeats_in_an_error_is_blanked(aws, stack, config):
    aws.inject(Error("InvalidParameterValueException", f"Bad: {HUSH}."), action="PutConfigRule")

    result = stack.up(lambda: rule(description=Output.secret(HUSH)), fail=True)

    assert "InvalidParameterValueException" in result.errors("it")
    assert_hidden(result)


@pytest.mark.parametrize("prop", ["roleArn", "recordingGroup", "region", "session"])
def test_an_invalid_secret_is_refused_without_being_shown(stack, prop):
    result = stack.preview(lambda: recorder(**{prop: Output.secret(HUSH)}), fail=True)

    assert prop in result.errors("it")
    assert_hidden(result)


def test_state_holds_no_ciphertext_unless_the_user_gave_a_secret(aws, stack):
    _, member = aws.create_organization(2)

    result = stack.up(lambda: aggregator(session=member, tags={"team": "a"}))

    assert "ciphertext" not in result.state.text

"""Once something exists in AWS, a failure, a timeout or a cancel keeps it in state."""

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Error, Hang
from testbed.samples import DENIED, aggregator, aggregators, rule


@pytest.fixture(autouse=True)
def config(aws):
    aws.config().add_recorder()
    return aws.config()


def after_the_put(aws, fault):
    """Hits the read that follows a rule's creation, which alone can learn its ARN."""
    return aws.inject(
        fault,
        action="DescribeConfigRules",
        when=lambda _: bool(aws.calls.where(action="PutConfigRule", ok=True)),
    )


def assert_next_up_finishes(stack, config):
    stack.up()
    entry = stack.state["it"]
    assert entry.init_errors == []
    assert entry.outputs["arn"] == config.rules["main"]["ConfigRuleArn"]
    assert stack.preview().changes == {}


@pytest.mark.parametrize("refresh", [False, True])
def test_a_failure_after_the_write_is_finished_by_the_next_up(aws, stack, config, refresh):
    with after_the_put(aws, DENIED):
        entry = stack.up(rule, fail=True).state["it"]
    assert entry.id == "main" and "AccessDeniedException" in entry.init_errors[0]

    if refresh:
        stack.refresh()
    assert_next_up_finishes(stack, config)


def test_a_half_made_resource_can_be_destroyed(aws, stack, config):
    with after_the_put(aws, DENIED):
        stack.up(rule, fail=True)
    assert "main" in config.rules

    stack.destroy()

    assert config.rules == {}


def test_a_timeout_after_the_write_keeps_the_resource(aws, stack, config):
    opts = ResourceOptions(custom_timeouts=CustomTimeouts(create="2s"))
    with after_the_put(aws, Hang()):
        assert stack.up(lambda: rule("it", opts), fail=True, timeout=30).state["it"].init_errors

    assert_next_up_finishes(stack, config)


def test_an_interruption_ends_a_hanging_create_and_keeps_the_resource(aws, stack, config):
    with after_the_put(aws, Hang()) as hang:
        run = stack.start("up", rule)
        run.wait_until(lambda: hang.hits)
        run.interrupt()
        state = run.wait(fail=True, timeout=15).state
    assert state["it"].init_errors and state.pending_operations == []

    assert_next_up_finishes(stack, config)


def test_a_write_whose_replies_are_all_lost_is_not_orphaned(aws, stack, config):
    stack.configure(timeouts={"create": "2s"})
    with aws.inject(DropReply(), action="PutConfigRule"):
        assert "it" in stack.up(rule, fail=None).state

    assert_next_up_finishes(stack, config)


def test_a_write_that_aws_refused_leaves_nothing_in_state(aws, stack):
    aws.inject(Error("InvalidParameterValueException"), action="PutConfigRule")

    assert "it" not in stack.up(rule, fail=True).state


@pytest.mark.parametrize("wanted", ["before", "after"])
def test_an_update_that_failed_halfway_can_go_on_or_back(aws, stack, config, wanted):
    def program(value):
        return lambda: rule(description=value, tags={"round": value})

    stack.up(program("before"))
    with aws.inject(DENIED, action="TagResource"):
        stack.up(program("after"), fail=True)

    stack.up(program(wanted))

    found = config.rules["main"]
    assert found["Description"] == wanted
    assert config.tags(found["ConfigRuleArn"]) == {"round": wanted}


def test_a_failed_replacement_keeps_the_old_object(aws, stack):
    stack.up(aggregator)
    aws.inject(DENIED, action="PutConfigurationAggregator")

    result = stack.up(lambda: aggregator(name="renamed"), "--continue-on-error", fail=True)

    assert result.state["it"].id == "main" and list(aggregators(aws)) == ["main"]

"""Cloud Control's requests: polling, client tokens, handler errors and partial state."""

import re

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Error, Hang
from testbed.aws.services.cloud_control import HandlerError
from testbed.cloud_control import Objects
from testbed.engine import resource

POLL = "GetResourceRequestStatus"


@pytest.fixture
def service(aws):
    return aws.services.cloud_control


@pytest.fixture
def keys(aws):
    return Objects(aws.client("cloudcontrol"), "AWS::KMS::Key")


def key(description="first", opts=None):
    """AWS chooses a key's identifier, so nothing but the client token prevents a duplicate."""
    return lambda: resource("cc/kms:Key", "it", opts, description=description)


def client_tokens(aws, action):
    return [call.params["ClientToken"] for call in aws.calls.where(action=action)]


def assert_next_up_finishes(stack, keys):
    [id] = keys.ids()
    assert stack.state["it"].id == id and stack.state["it"].init_errors
    entry = stack.up(key()).state["it"]
    assert keys.ids() == [id] and entry.init_errors == []
    assert entry.outputs["arn"] == keys.get(id)["Arn"]


def test_each_operation_is_polled_to_its_end_no_sooner_than_aws_asks(aws, stack, service, keys):
    service.busy_for, service.retry_after = 1, 1.0
    for run in (lambda: stack.up(key()), lambda: stack.up(key("second")), stack.destroy):
        aws.calls.clear()
        run()
        assert len(aws.calls.where(action=POLL)) == 2 and service.in_progress == 0
    assert service.early_polls == 0 and keys.ids() == []


def test_a_lost_reply_is_retried_with_the_same_token(aws, stack, keys):
    aws.inject(DropReply(), action="CreateResource", times=1)
    aws.inject(DropReply(), action=POLL, times=1)

    entry = stack.up(key()).state["it"]

    first, second = client_tokens(aws, "CreateResource")
    assert first == second and keys.ids() == [entry.id]


def test_tokens_are_not_reused_by_a_later_run(stack, keys):
    stack.up(key())
    stack.destroy()
    id = stack.up().state["it"].id
    for description in ("second", "first", "second"):
        stack.up(key(description))
        assert keys.get(id)["Description"] == description


@pytest.mark.parametrize("code", ["Throttling", "ResourceConflict"])
def test_a_passing_handler_error_is_retried_with_a_new_token(aws, stack, service, keys, code):
    for operation in ("CREATE", "UPDATE", "DELETE"):
        service.fail(operation, HandlerError(code))

    id = stack.up(key()).state["it"].id
    stack.up(key("second"))
    assert keys.ids() == [id] and keys.get(id)["Description"] == "second"
    stack.destroy()

    assert keys.ids() == []
    for action in ("CreateResource", "UpdateResource", "DeleteResource"):
        assert len(set(client_tokens(aws, action))) == 2


def test_a_lasting_handler_error_is_reported_once_and_leaves_nothing(aws, stack, service):
    service.fail("CREATE", HandlerError("InvalidRequest", "The key spec is not supported."))

    result = stack.up(key(), fail=True)

    for fact in ("InvalidRequest", "key spec is not", aws.management_account, "us-east-1"):
        assert fact in result.errors("it")
    assert len(aws.calls.where(action="CreateResource")) == 1 and "it" not in result.state


@pytest.mark.parametrize("code", ["NotStabilized", "Throttling"])
def test_a_create_that_fails_after_making_the_object_keeps_it(stack, service, keys, code):
    service.fail("CREATE", HandlerError(code, took_effect=True))

    assert code in stack.up(key(), fail=True).errors("it")

    assert_next_up_finishes(stack, keys)


def test_a_timeout_keeps_the_object_that_is_being_made(stack, service, keys):
    service.stalled = True
    opts = ResourceOptions(custom_timeouts=CustomTimeouts(create="3s"))
    assert "timed out" in stack.up(key(opts=opts), fail=True, timeout=60).errors("it")

    service.stalled = False
    assert_next_up_finishes(stack, keys)


def test_an_interruption_ends_a_long_wait_and_keeps_the_object(aws, stack, service, keys):
    service.stalled = True
    run = stack.start("up", key())
    run.wait_until(lambda: aws.calls.where(action=POLL, ok=True))
    service.retry_after = 3600
    polls = len(aws.calls.where(action=POLL))
    run.wait_until(lambda: len(aws.calls.where(action=POLL, ok=True)) > polls)
    run.interrupt()
    assert run.wait(fail=True, timeout=30).state.pending_operations == []

    service.stalled, service.retry_after = False, 0
    stack.destroy()
    assert keys.ids() == []


def interrupt_before_the_first_poll(aws, stack, service):
    service.retry_after = 3600
    run = stack.start("up", key())
    run.wait_until(lambda: aws.calls.where(action="CreateResource", ok=True))
    run.interrupt()
    result = run.wait(fail=True, timeout=30)
    service.retry_after = 0
    return result


def test_an_interruption_before_aws_has_named_the_object_keeps_it(aws, stack, service, keys):
    interrupt_before_the_first_poll(aws, stack, service)

    assert_next_up_finishes(stack, keys)


def test_an_object_that_stays_unnamed_can_be_found_from_the_error(aws, stack, service, keys):
    with aws.inject(Hang(), action=POLL):
        errors = interrupt_before_the_first_poll(aws, stack, service).errors("it")

    [token] = re.findall(r"--request-token ([\w-]+)", errors)
    event = aws.client("cloudcontrol").get_resource_request_status(RequestToken=token)
    assert [event["ProgressEvent"]["Identifier"]] == keys.ids()


def test_a_failed_update_is_tried_again_by_the_next_up(stack, service, keys):
    id = stack.up(key()).state["it"].id
    service.fail("UPDATE", HandlerError("AccessDenied"))
    assert "AccessDenied" in stack.up(key("second"), fail=True).errors("it")

    stack.up()

    assert keys.get(id)["Description"] == "second"


def test_only_not_found_means_gone(aws, stack, service, keys):
    id = stack.up(key()).state["it"].id
    for code in ("AccessDeniedException", "TypeNotFoundException"):
        with aws.inject(Error(code), action="GetResource"):
            assert "it" in stack.refresh(fail=True).state
    service.fail("DELETE", HandlerError("AccessDenied"))
    assert "it" in stack.destroy(fail=True).state

    keys.delete(id)
    assert "it" not in stack.destroy().state


@pytest.mark.parametrize(
    ("token", "type_name", "name"),
    [
        # The inputs give away a log group's identifier, but not a queue's.
        ("cc/logs:LogGroup", "AWS::Logs::LogGroup", "LogGroupName"),
        ("cc/sqs:Queue", "AWS::SQS::Queue", "QueueName"),
    ],
)
def test_an_object_in_the_way_is_named_and_never_taken_over(aws, stack, token, type_name, name):
    objects = Objects(aws.client("cloudcontrol"), type_name)
    id = objects.create(**{name: "theirs"})
    inputs = {name[0].lower() + name[1:]: "theirs"}

    result = stack.up(lambda: resource(token, "it", **inputs), fail=True)

    assert f"{id}@us-east-1" in result.errors("it") and "it" not in result.state
    stack.destroy()
    assert objects.ids() == [id]


def test_a_concurrency_group_holds_until_the_request_has_finished(aws, stack, service, keys):
    service.busy_for = 1

    def program():
        for number in range(3):
            resource("cc/kms:Key", f"key-{number}", concurrency={"group": "serial"})

    stack.up(program, "--parallel", "8")

    calls = aws.calls.where(action=("CreateResource", POLL))
    assert calls.actions == ["CreateResource", POLL, POLL] * 3 and len(keys.ids()) == 3

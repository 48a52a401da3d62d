"""What typed Cloud Control resources check, compare and send."""

import json
import re

import pulumi
import pytest

from testbed.aws.services.cloud_control import HandlerError
from testbed.cloud_control import Objects, desired_states, patches
from testbed.engine import Secret, resource

ROLE = "arn:aws:iam::111111111111:role/app"
CODE = {"s3Bucket": "builds", "s3Key": "1.zip"}


def it(token, /, **inputs):
    return lambda: resource(f"cc/{token}", "it", **inputs)


def objects(aws, name):
    return Objects(aws.client("cloudcontrol"), f"AWS::{name}")


def stored(aws, name):
    """The one object of a type, with its write-only values."""
    models = aws.services.cloud_control.stored(aws.management_account, "us-east-1", f"AWS::{name}")
    [model] = models.values()
    return model


def assert_settled(stack):
    assert stack.refresh().changes == {}
    assert stack.preview().changes == {}


@pytest.mark.parametrize(
    ("program", "facts"),
    [
        (it("sqs:Queue", visibilityTimout=5), ["visibilityTimout", "visibilityTimeout"]),
        (it("sqs:Queue", delaySeconds="soon"), ["delaySeconds"]),
        (it("sqs:Queue", arn="mine"), ["arn"]),
        (it("lambda:Function", code=CODE), ["role"]),
        (
            it("events:Rule", targets=[{"id": "a", "arn": ROLE, "inptu": ""}]),
            ["targets[0]", "input"],
        ),
        (it("kms:Key", keyPolicy="{not json"), ["keyPolicy"]),
        (it("sqs:Qeueu"), ["cc/sqs:Queue"]),
    ],
    ids=["unknown", "type", "read-only", "missing", "nested", "json", "token"],
)
def test_bad_input_fails_before_any_call(aws, stack, program, facts):
    errors = stack.preview(program, fail=True).errors()
    assert all(fact in errors for fact in facts), errors
    assert aws.calls.where(service="cloudcontrolapi") == []


def test_a_value_outside_the_catalogs_limits_is_a_warning(aws, stack):
    result = stack.up(it("logs:LogGroup", logGroupClass="NEWER_CLASS"))
    assert "logGroupClass" in result.warnings("it")
    assert stored(aws, "Logs::LogGroup")["LogGroupClass"] == "NEWER_CLASS"


def test_a_region_that_lacks_the_type_is_a_warning(stack):
    def program():
        for region in ("us-west-2", "eu-west-1"):
            resource("cc/devicefarm:Project", region, name="app", region=region)

    result = stack.preview(program)
    assert "available in eu-west-1" in result.warnings("eu-west-1")
    assert not result.warnings("us-west-2")


def test_unknown_inputs_pass_a_preview_and_outputs_feed_other_resources(aws, stack):
    def program():
        dead = resource("cc/sqs:Queue", "dead", queueName="dead", arn=None)
        policy = {"deadLetterTargetArn": dead["arn"], "maxReceiveCount": 3}
        resource("cc/sqs:Queue", "it", redrivePolicy=policy)

    assert stack.preview(program).changes == {"dead": "create", "it": "create"}
    state = stack.up().state
    assert objects(aws, "SQS::Queue").get(state["it"].id)["RedrivePolicy"] == {
        "deadLetterTargetArn": state["dead"].outputs["arn"],
        "maxReceiveCount": 3,
    }


def test_a_nested_change_is_one_leaf_in_the_diff_and_in_the_patch(aws, stack):
    def table(reads):
        throughput = {"readCapacityUnits": reads, "writeCapacityUnits": 1}
        schema = [{"attributeName": "id", "keyType": "HASH"}]
        return it("dynamodb:Table", keySchema=schema, provisionedThroughput=throughput)

    stack.up(table(1))
    assert stack.up(table(2)).diff("it") == {"provisionedThroughput.readCapacityUnits": "update"}
    [[operation]] = patches(aws.calls)
    assert operation["path"] == "/ProvisionedThroughput/ReadCapacityUnits"


def test_what_aws_or_others_fill_in_is_left_alone(aws, stack):
    queues = objects(aws, "SQS::Queue")
    id = stack.up(it("sqs:Queue", delaySeconds=1)).state["it"].id
    queues.set(id, MaximumMessageSize=2048)
    stack.refresh()
    assert stack.preview().changes == {}

    stack.up(it("sqs:Queue", delaySeconds=2))

    assert [operation["path"] for [operation] in patches(aws.calls)] == ["/DelaySeconds"]
    assert queues.get(id)["MaximumMessageSize"] == 2048


def test_order_matters_only_in_an_ordered_list(aws, stack):
    def program(step):
        subscriptions = [{"protocol": "sqs", "endpoint": name} for name in "abc"]
        resource("cc/sns:Topic", "unordered", subscription=subscriptions[::step])
        resource("cc/lambda:Function", "ordered", role=ROLE, code=CODE, layers=["a", "b"][::step])

    stack.up(lambda: program(1))
    assert stack.up(lambda: program(-1)).changes == {"ordered": "update"}
    assert stored(aws, "Lambda::Function")["Layers"] == ["b", "a"]


def test_a_policy_is_compared_by_meaning(stack):
    statement = {"Effect": "Allow", "Principal": "*", "Action": ["kms:*"], "Resource": ["*"]}
    text = json.dumps({"Version": "2012-10-17", "Statement": [statement]}, indent=3)
    stack.up(it("kms:Key", keyPolicy=text))
    assert_settled(stack)
    assert stack.state["it"].inputs["keyPolicy"] == text

    same = {"Version": "2012-10-17", "Statement": [statement | {"Action": "kms:*"}]}
    assert stack.preview(it("kms:Key", keyPolicy=same)).changes == {}


def test_write_only_values_outlast_a_refresh_and_are_sent_with_every_update(aws, stack):
    stack.up(it("lambda:Function", role=ROLE, code=CODE))
    assert_settled(stack)

    stack.up(it("lambda:Function", role=ROLE, code=CODE, timeout=9))
    assert stored(aws, "Lambda::Function")["Code"] == {"S3Bucket": "builds", "S3Key": "1.zip"}

    result = stack.up(it("lambda:Function", role=ROLE, code=CODE | {"s3Key": "2.zip"}, timeout=9))
    assert result.diff("it") == {"code.s3Key": "update"}
    assert stored(aws, "Lambda::Function")["Code"]["S3Key"] == "2.zip"


def test_a_write_only_value_that_is_create_only_is_not_sent_again(aws, stack):
    def table(bucket, **more):
        source = {"inputFormat": "CSV", "s3BucketSource": {"s3Bucket": bucket}}
        schema = [{"attributeName": "id", "keyType": "HASH"}]
        return it("dynamodb:Table", keySchema=schema, importSourceSpecification=source, **more)

    stack.up(table("old"))
    stack.up(table("old", tableClass="STANDARD"))
    assert [operation["path"] for [operation] in patches(aws.calls)] == ["/TableClass"]
    assert stack.preview(table("new", tableClass="STANDARD")).changes == {"it": "replace"}


def test_a_secret_reaches_aws_and_neither_the_state_nor_an_error(aws, stack):
    def secret(text):
        return lambda: resource(
            "cc/secretsmanager:Secret", "it", secretString=pulumi.Output.secret(text)
        )

    stack.up(secret("swordfish"))
    state = stack.refresh().state
    assert stored(aws, "SecretsManager::Secret")["SecretString"] == "swordfish"
    assert state["it"].inputs["secretString"] == Secret("swordfish")
    assert "swordfish" not in state.text

    aws.services.cloud_control.fail("UPDATE", HandlerError("InvalidRequest", "Weak: hunter22"))
    result = stack.up(secret("hunter22"), fail=True)
    assert "Weak" in result.text and "hunter22" not in result.text + result.state.text


def test_a_conditionally_create_only_change_is_tried_in_place_and_never_deletes(aws, stack):
    stack.up(it("events:Rule", eventBusName="a"))
    aws.services.cloud_control.fail("UPDATE", HandlerError("NotUpdatable"))

    errors = stack.up(it("events:Rule", eventBusName="b"), fail=True).errors("it")

    assert "eventBusName" in errors and "replace" in errors
    assert stored(aws, "Events::Rule")["EventBusName"] == "a"
    assert stack.up().changes == {"it": "update"}


def test_any_change_replaces_a_type_without_an_update_handler(aws, stack):
    def permission(principal):
        return it("lambda:Permission", action="lambda:*", functionName="f", principal=principal)

    stack.up(permission("sns.amazonaws.com"))
    assert stack.up(permission("s3.amazonaws.com")).changes == {"it": "replace"}
    assert stored(aws, "Lambda::Permission")["Principal"] == "s3.amazonaws.com"


@pytest.mark.parametrize(
    ("name", "inputs", "field", "fields"),
    [
        ("SQS::Queue", {}, "Tags", ("Key", "Value")),
        ("Route53::HostedZone", {"name": "example.com"}, "HostedZoneTags", ("Key", "Value")),
        ("SSM::Parameter", {"type": "String", "value": "v"}, "Tags", None),
    ],
    ids=["list", "other-name", "map"],
)
def test_tags_of_any_shape_take_defaults_and_spare_ignored_keys(
    aws, stack, name, inputs, field, fields
):
    def shaped(tags):
        return [dict(zip(fields, tag, strict=True)) for tag in tags.items()] if fields else tags

    def found():
        tags = stored(aws, name)[field]
        return {tag[fields[0]]: tag[fields[1]] for tag in tags} if fields else tags

    service, kind = name.split("::")
    program = it(f"{service.lower()}:{kind}", tags={"Team": "a"}, **inputs)
    stack.configure(defaultTags={"tags": {"env": "dev"}}, ignoreTags={"keys": ["backup"]})
    entry = stack.up(program).state["it"]
    assert found() == entry.outputs["tagsAll"] == {"Team": "a", "env": "dev"}

    objects(aws, name).set(entry.id, **{field: shaped(found() | {"backup": "daily"})})
    assert_settled(stack)
    stack.configure(defaultTags={"tags": {"env": "prod"}})
    stack.up()
    assert found() == {"Team": "a", "env": "prod", "backup": "daily"}


def test_a_name_that_is_left_out_is_made_within_the_types_limits_and_kept(aws, stack):
    def program():
        resource("cc/sqs:Queue", "jobs", fifoQueue=True)
        resource("cc/events:Rule", "r" * 100)

    stack.up(program)

    assert re.fullmatch(r"jobs-[0-9a-f]{7}\.fifo", stored(aws, "SQS::Queue")["QueueName"])
    assert re.fullmatch("r{50,56}-[0-9a-f]{7}", stored(aws, "Events::Rule")["Name"])
    assert len(desired_states(aws.calls)) == 2
    assert_settled(stack)


def test_a_compound_identifier_is_the_id_and_imports(aws, stack, new_stack):
    program = it(
        "logs:MetricFilter",
        logGroupName="web",
        filterName="errors",
        filterPattern="ERROR",
        metricTransformations=[{"metricName": "e", "metricNamespace": "app", "metricValue": "1"}],
    )
    assert stack.up(program).state["it"].id == "web|errors"

    other = new_stack()
    other.import_("cc/logs:MetricFilter", "it", "web|errors@us-east-1")
    assert other.preview(program).changes == {}
    other.destroy()
    assert objects(aws, "Logs::MetricFilter").ids() == []


def test_an_import_learns_write_only_values_by_an_update_and_keeps_the_rest(aws, stack):
    objects(aws, "Lambda::Function").create(
        FunctionName="hello", Role=ROLE, Code={"ZipFile": "old"}, Timeout=9
    )
    stack.import_("cc/lambda:Function", "it", "hello")

    result = stack.up(it("lambda:Function", functionName="hello", role=ROLE, code=CODE))

    assert result.changes == {"it": "update"}
    model = stored(aws, "Lambda::Function")
    assert model["Code"] == {"S3Bucket": "builds", "S3Key": "1.zip"} and model["Timeout"] == 9
    assert_settled(stack)


def test_another_region_does_not_replace_an_object_of_a_global_service(aws, stack):
    id = stack.up(it("route53:HostedZone", name="example.com.")).state["it"].id
    stack.up(it("route53:HostedZone", name="example.com.", region="eu-west-1"))
    assert objects(aws, "Route53::HostedZone").ids() == [id]


def test_a_replacement_that_keeps_its_name_deletes_first(aws, stack):
    """A function's identifier is its name. A topic's is an ARN, which no input gives away."""

    def program(changed):
        package = "Image" if changed else "Zip"
        inputs = {"functionName": "f", "role": ROLE, "code": CODE, "packageType": package}
        resource("cc/lambda:Function", "function", **inputs)
        resource("cc/sns:Topic", "topic", topicName="t", fifoTopic=changed)

    stack.up(lambda: program(False))
    result = stack.up(lambda: program(True))

    assert result.ops("function")[0] == result.ops("topic")[0] == "delete-replaced"
    assert stored(aws, "Lambda::Function")["PackageType"] == "Image"
    assert stored(aws, "SNS::Topic")["FifoTopic"] is True

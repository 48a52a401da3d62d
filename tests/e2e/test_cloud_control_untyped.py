"""`cc.Resource` and the functions, which take a type's name and AWS's own spelling."""

import pulumi
import pytest

from testbed.cloud_control import Objects, desired_states
from testbed.engine import invoke, resource
from testbed.ministack import ministack

WIDGET = "AWS::Future::Widget"
STRING = {"type": "string"}
WIDGET_SCHEMA = {
    "typeName": WIDGET,
    "properties": dict.fromkeys(["Id", "Shape", "Colour", "Password"], STRING),
    "additionalProperties": False,
    "primaryIdentifier": ["/properties/Id"],
    "readOnlyProperties": ["/properties/Id"],
    "createOnlyProperties": ["/properties/Shape"],
    "writeOnlyProperties": ["/properties/Password"],
    "handlers": {verb: {} for verb in ("create", "read", "update", "delete", "list")},
}
MARKS = {key: WIDGET_SCHEMA[key] for key in ("createOnlyProperties", "writeOnlyProperties")}


@pytest.fixture
def widgets(aws):
    aws.services.cloud_control.publish(WIDGET_SCHEMA)
    return aws.services.cloud_control.stored(aws.management_account, "us-east-1", WIDGET)


def widget(marks, **properties):
    return lambda: resource("cc:Resource", "it", typeName=WIDGET, properties=properties, **marks)


def test_a_type_newer_than_the_catalog_follows_the_marks_that_it_is_given(aws, stack, widgets):
    stack.configure(defaultTags={"tags": {"env": "dev"}})
    entry = stack.up(widget(MARKS, Shape="round", Colour="red", Password="p")).state["it"]
    [id] = widgets
    assert desired_states(aws.calls) == [{"Shape": "round", "Colour": "red", "Password": "p"}]
    assert entry.id == f"{WIDGET}|{id}" and entry.outputs["identifier"] == id
    assert entry.outputs["attributes"] == {"Id": id, "Shape": "round", "Colour": "red"}
    assert stack.refresh().changes == {}

    result = stack.up(widget(MARKS, Shape="round", Colour="blue", Password="p"))
    assert result.diff("it") == {"properties.Colour": "update"}
    assert widgets == {id: {"Id": id, "Shape": "round", "Colour": "blue", "Password": "p"}}

    assert stack.up(widget(MARKS, Shape="square")).changes == {"it": "replace"}
    assert [model["Shape"] for model in widgets.values()] == ["square"]
    stack.destroy()
    assert widgets == {}


def test_without_marks_a_create_only_change_fails_and_deletes_nothing(stack, widgets):
    stack.up(widget({}, Shape="round"))

    errors = stack.up(widget({}, Shape="square"), fail=True).errors("it")

    assert "NotUpdatable" in errors and "createOnlyProperties" in errors
    assert [model["Shape"] for model in widgets.values()] == ["round"]


def test_a_secret_property_is_secret_in_the_attributes_too(stack, widgets):
    stack.up(lambda: widget({}, Colour=pulumi.Output.secret("ultraviolet"))())
    assert [model["Colour"] for model in widgets.values()] == ["ultraviolet"]
    assert "ultraviolet" not in stack.state.text + stack.refresh().state.text


@pytest.mark.parametrize(("name", "fact"), [("sqs queue", "typeName"), (WIDGET, "TypeNotFound")])
def test_a_type_name_that_is_malformed_or_unknown_is_an_error(stack, name, fact):
    result = stack.up(
        lambda: resource("cc:Resource", "it", typeName=name, properties={}), fail=True
    )
    assert fact in result.errors("it") and "it" not in result.state


def test_functions_get_and_list_every_page_in_the_given_account_and_region(aws, stack):
    member = aws.create_organization(2)[1]
    where = {"typeName": "AWS::Logs::LogGroup", "session": member, "region": "eu-west-1"}
    groups = Objects(aws.client("cloudcontrol", member, "eu-west-1"), where["typeName"])
    ids = [groups.create(LogGroupName=f"group-{n}", RetentionInDays=n) for n in (1, 3, 5, 7, 90)]
    Objects(aws.client("cloudcontrol"), where["typeName"]).create(LogGroupName="elsewhere")

    def program():
        pulumi.export("one", invoke("cc:getResource", identifier=ids[1], **where))
        pulumi.export("all", invoke("cc:listResources", **where))
        model = {"RetentionInDays": 7}
        pulumi.export("some", invoke("cc:listResources", resourceModel=model, **where))

    outputs = stack.up(program).outputs

    assert outputs["one"]["properties"] == groups.get(ids[1])
    assert outputs["all"]["identifiers"] == ids and outputs["some"]["identifiers"] == ["group-7"]
    assert outputs["all"]["resources"] == [
        {"identifier": id, "properties": {"LogGroupName": id}} for id in ids
    ]


@pytest.mark.parametrize(
    ("function", "arguments", "fact"),
    [
        ("getResource", {"typeName": "AWS::Logs::LogGroup", "identifier": "absent"}, "absent"),
        ("listResources", {"typeName": "AWS::Lambda::Permission"}, "FunctionName"),
    ],
)
def test_a_function_that_fails_says_why(stack, function, arguments, fact):
    assert fact in stack.up(lambda: invoke(f"cc:{function}", **arguments), fail=True).text


def test_ministack_understands_every_call(aws, stack, tmp_path):
    def parameter(value):
        inputs = {"name": "colour", "type": "String", "value": value, "tags": {"team": value}}
        return lambda: resource("cc/ssm:Parameter", "it", **inputs)

    with ministack(tmp_path) as url:
        client = aws.client_as(aws.base_keys, "cloudcontrol", url=url)
        parameters = Objects(client, "AWS::SSM::Parameter")
        stack.configure(endpoints=[{"cloudcontrol": url}])

        for value in ("red", "green"):
            assert stack.up(parameter(value)).state["it"].id == "colour"
            model = {"Name": "colour", "Type": "String", "Value": value, "Tags": {"team": value}}
            assert parameters.get("colour") == model
        assert stack.refresh().changes == {}

        def listing():
            parameter("green")()
            pulumi.export("found", invoke("cc:listResources", typeName=parameters.type_name))

        assert stack.up(listing).outputs["found"]["identifiers"] == ["colour"]
        stack.destroy()
        assert parameters.ids() == []
    assert aws.calls.where(service="cloudcontrolapi") == []

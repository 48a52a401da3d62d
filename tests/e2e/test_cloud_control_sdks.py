"""The catalog's schema, and SDKs generated for some of its services."""

import json
import re
import subprocess

import pytest

from testbed.aws.registry import catalog_names
from testbed.cloud_control import Objects
from testbed.engine import LANGUAGES, sample_program
from testbed.engine.program import schema
from testbed.paths import ROOT, provider_binary


def print_schema(services):
    command = [provider_binary(), "schema", "--services", services]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def added_resources(services):
    return json.loads(print_schema(services).stdout)["resources"].keys() - schema()["resources"]


def test_the_schema_holds_only_the_services_asked_for():
    assert not any("cc/" in token for token in schema()["resources"])
    modules = {token.split(":")[1] for token in added_resources("sqs sns")}
    assert modules == {"cc/sqs", "cc/sns"}


def test_the_full_schema_holds_every_type_of_the_catalog():
    names = [name.split("::") for name in catalog_names()]
    tokens = {f"awsmux:cc/{service.lower()}:{kind}" for _, service, kind in names}
    assert added_resources("all") == {re.sub(":Session$", ":AwsSession", t) for t in tokens}


def test_an_unknown_service_gets_a_suggestion():
    done = print_schema("sqs lamda")
    assert done.returncode and not done.stdout
    assert "lamda" in done.stderr and "lambda" in done.stderr


@pytest.mark.parametrize("language", LANGUAGES)
def test_lambda_works_and_no_other_service_is_loaded(aws, stack_of, language):
    member = aws.create_organization(2)[1]
    functions = Objects(aws.client("cloudcontrol", member, "eu-west-1"), "AWS::Lambda::Function")
    stack = stack_of(sample_program("cloud-control", language), account=member)

    outputs = stack.up().outputs

    [model] = map(functions.get, functions.ids())
    variables = {"LOG_LEVEL": "info", "snake_case": "a", "camelCase": "b"}
    assert model["Environment"]["Variables"] == outputs["variables"] == variables
    assert model["Tags"] == [{"Key": "cost_centre", "Value": "7"}]
    assert outputs["arn"] == model["Arn"] and outputs["memory"] == 128
    if language != "go":
        installed = "python-installed" if language == "python" else "nodejs-installed"
        assert list((ROOT / "sdk" / installed).glob("*/cc/sqs")) and outputs["loaded"] == ["lambda"]
    assert stack.preview().changes == {}
    stack.destroy()
    assert functions.ids() == []

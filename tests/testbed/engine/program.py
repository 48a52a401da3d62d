"""What a test's program calls in place of a generated SDK. Properties are in camelCase."""

import json
from functools import cache
from typing import Any

import pulumi

from ..paths import SCHEMA


def full_token(token: str) -> str:
    """`Session` and `cfg:Recorder` stand for `awsmux:index:Session` and `awsmux:cfg:Recorder`."""
    return ("awsmux:index:", "awsmux:", "")[token.count(":")] + token


@cache
def schema() -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(SCHEMA.read_text())
    return loaded


class Resource(pulumi.CustomResource):
    """Has each output of its type as an attribute: `recorder.roleArn`."""

    def __init__(
        self, token: str, name: str, props: dict[str, Any], opts: pulumi.ResourceOptions | None
    ) -> None:
        outputs = schema()["resources"].get(token, {}).get("properties", {})
        super().__init__(token, name, dict.fromkeys(outputs) | props, opts)

    def __getitem__(self, output: str) -> pulumi.Output[Any]:
        found: pulumi.Output[Any] = self.__dict__[output]
        return found


def resource(
    token: str, name: str, /, opts: pulumi.ResourceOptions | None = None, **props: Any
) -> Resource:
    return Resource(full_token(token), name, props, opts)


def component(
    token: str, name: str, /, opts: pulumi.ResourceOptions | None = None, **props: Any
) -> dict[str, pulumi.Output[Any]]:
    """One of the provider's components. Returns its outputs."""
    outputs = schema()["resources"][full_token(token)]["properties"]
    given = dict.fromkeys(outputs) | props
    made = pulumi.ComponentResource(full_token(token), name, given, opts, remote=True)
    return {output: vars(made)[output] for output in outputs}


def session(name: str, /, opts: pulumi.ResourceOptions | None = None, **props: Any) -> Resource:
    return resource("Session", name, opts, **props)


def read(token: str, name: str, id: pulumi.Input[str], /, **props: Any) -> Resource:
    """The SDKs' `get`: reads an existing object without managing it."""
    return resource(token, name, pulumi.ResourceOptions(id=id), **props)


def provider(
    name: str, /, opts: pulumi.ResourceOptions | None = None, **config: Any
) -> pulumi.ProviderResource:
    """An explicit provider. Settings go as given; the SDKs would send nested ones as JSON."""
    return pulumi.ProviderResource("awsmux", name, config, opts)


def invoke(token: str, /, opts: pulumi.InvokeOptions | None = None, **args: Any) -> Any:
    """Calls a function and waits for its result, a dict."""
    return pulumi.runtime.invoke(full_token(token), args, opts).value

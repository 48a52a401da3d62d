"""What the rules for instances, volumes and addresses share."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

from moto.ec2.models import ec2_backends

from .. import emulator
from ..wire import AwsError, Document, Reply
from .base import Context, Place


def backend(call: Context) -> Any:
    return ec2_backends[call.account][call.region]


def forward(call: Context) -> Reply:
    """Passes the call to moto with `params` as they now are, and raises moto's errors."""
    body = urlencode({"Action": call.request.action, "Version": "2016-11-15", **call.params})
    reply = emulator.call(call.request, call.account, body.encode())
    if reply.status >= 400:
        raise AwsError(reply.error_code or "InternalError", field(reply, "Message"), reply.status)
    return reply


def field(reply: Reply, name: str) -> str:
    return ElementTree.fromstring(reply.body).findtext(f".//{{*}}{name}", "")


def take_items(call: Context, prefix: str) -> list[Document]:
    """Removes a list of structures from the call's `params`, and returns it."""
    items: dict[str, Document] = {}
    for key in [key for key in call.params if key.startswith(f"{prefix}.")]:
        number, _, name = key.removeprefix(f"{prefix}.").partition(".")
        items.setdefault(number, {})[name] = call.params.pop(key)
    return list(items.values())


def find_instance(call: Context, id: str) -> Any:
    for instance in backend(call).all_instances():
        if instance.id == id:
            return instance
    raise AwsError("InvalidInstanceID.NotFound", f"The instance ID '{id}' does not exist")


def find_volume(call: Context, id: str) -> Any:
    if id not in backend(call).volumes:
        raise AwsError("InvalidVolume.NotFound", f"The volume '{id}' does not exist.")
    return backend(call).volumes[id]


class ClientTokens:
    """A repeated token gets the first answer, unless the parameters differ."""

    def __init__(self) -> None:
        self._answers: dict[tuple[Place, str], tuple[Document, Reply]] = {}

    def once(self, call: Context, create: Callable[[Context], Reply]) -> Reply:
        key = call.place, call.params.get("ClientToken", call.request.id)
        if key not in self._answers:
            self._answers[key] = call.request.params, create(call)
        params, reply = self._answers[key]
        if params != call.request.params:
            raise AwsError("IdempotentParameterMismatch", "The token was used for another request.")
        return Reply(reply.status, reply.body, dict(reply.headers))


class Transitions:
    """Changes of state that end only after some describes, so that no test depends on a clock."""

    def __init__(self) -> None:
        # How many describes of an object still show it in between.
        self.lag = 0
        self._open: dict[str, tuple[int, Callable[[], object]]] = {}

    def begin(self, id: str, finish: Callable[[], object]) -> None:
        if self.lag:
            self._open[id] = self.lag, finish
        else:
            finish()

    def observe(self, ids: list[str]) -> None:
        for id in self._open.keys() & set(ids):
            left, finish = self._open.pop(id)
            if left:
                self._open[id] = left - 1, finish
            else:
                finish()

"""A provider that is not ours. Its resources are nothing, and it records what it is asked."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2, provider_pb2_grpc

from .engine.state import name_of

TASK = "other:index:Task"


class OtherProvider(provider_pb2_grpc.ResourceProviderServicer):
    """Serves the package `other` to engines that have `env` in their environment."""

    def __init__(self) -> None:
        # In order: ("begin" or "end", the resource's name), for each create and delete.
        self.events: list[tuple[str, str]] = []
        # Runs inside each of them, given the name. An exception fails the operation.
        self.work: Callable[[str], object] = lambda _: time.sleep(0.02)

    def __enter__(self) -> Self:
        self._server = grpc.server(ThreadPoolExecutor(max_workers=32))
        provider_pb2_grpc.add_ResourceProviderServicer_to_server(self, self._server)
        port = self._server.add_insecure_port("127.0.0.1:0")
        self.env = {"PULUMI_DEBUG_PROVIDERS": f"other:{port}"}
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop(grace=None).wait()

    @property
    def begun(self) -> list[str]:
        return [name for event, name in self.events if event == "begin"]

    def ended_before(self, earlier: str, later: str) -> bool:
        return self.events.index(("end", earlier)) < self.events.index(("begin", later))

    def _operate(self, urn: str) -> None:
        self.events.append(("begin", name_of(urn)))
        self.work(name_of(urn))
        self.events.append(("end", name_of(urn)))

    def Attach(self, request: Any, context: Any) -> Any:
        return Empty()

    def Cancel(self, request: Any, context: Any) -> Any:
        return Empty()

    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version="1.0.0")

    def Configure(self, request: Any, context: Any) -> Any:
        return provider_pb2.ConfigureResponse()

    def Check(self, request: Any, context: Any) -> Any:
        return provider_pb2.CheckResponse(inputs=request.news)

    def Diff(self, request: Any, context: Any) -> Any:
        return provider_pb2.DiffResponse(changes=provider_pb2.DiffResponse.DIFF_NONE)

    def Create(self, request: Any, context: Any) -> Any:
        self._operate(request.urn)
        return provider_pb2.CreateResponse(id=name_of(request.urn))

    def Delete(self, request: Any, context: Any) -> Any:
        self._operate(request.urn)
        return Empty()

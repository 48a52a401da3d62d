"""The provider's process with no engine in between: raw gRPC, and a stand-in for the engine."""

import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import engine_pb2_grpc, provider_pb2_grpc

from .paths import provider_binary

_UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


def struct(values: Mapping[str, Any]) -> Struct:
    message = Struct()
    message.update(values)
    return message


class FakeEngine(engine_pb2_grpc.EngineServicer):
    """Collects what the provider logs."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self._server = grpc.server(ThreadPoolExecutor(max_workers=2))
        engine_pb2_grpc.add_EngineServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def Log(self, request: Any, context: grpc.ServicerContext) -> Empty:
        self.messages.append(request.message)
        return Empty()

    def stop(self) -> None:
        self._server.stop(grace=None).wait()


class Plugin:
    def __init__(self, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            [provider_binary(), *arguments], env=env, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout
        self.first_line = self.process.stdout.readline()
        self.channel = grpc.insecure_channel(
            f"127.0.0.1:{self.first_line.strip()}", [*_UNLIMITED, ("grpc.enable_http_proxy", 0)]
        )
        self.rpc: Any = provider_pb2_grpc.ResourceProviderStub(self.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()
        self.process.kill()
        self.process.communicate()

"""Language hosts, which the engine reaches through `--client` as it does the Automation API's.

A CLI built from Go modules comes without Pulumi's own hosts.
"""

import contextvars
import json
import subprocess
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from pulumi.runtime.proto import language_pb2, language_pb2_grpc, plugin_pb2

from .project import Project
from .run_python import run_program

Program = Callable[[], Any] | Project


def _settings(request: Any) -> dict[str, str]:
    """A run's settings, as the variables that Pulumi's Go SDK reads."""
    return {
        "PULUMI_ORGANIZATION": request.organization,
        "PULUMI_PROJECT": request.project,
        "PULUMI_STACK": request.stack,
        "PULUMI_CONFIG": json.dumps(dict(request.config)),
        "PULUMI_CONFIG_SECRET_KEYS": json.dumps(list(request.configSecretKeys)),
        "PULUMI_DRY_RUN": json.dumps(request.dryRun),
        "PULUMI_PARALLEL": str(request.parallel),
        "PULUMI_MONITOR": request.monitor_address,
        "PULUMI_ENGINE": request.args[0],
    }


class _Host(language_pb2_grpc.LanguageRuntimeServicer):
    def __init__(self, program: Program, env: Mapping[str, str]) -> None:
        self._program = program
        self._env = env

    def GetPluginInfo(self, request: Any, context: Any) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo()

    def GetRequiredPlugins(self, request: Any, context: Any) -> Any:
        return language_pb2.GetRequiredPluginsResponse()

    def GetRequiredPackages(self, request: Any, context: Any) -> Any:
        return language_pb2.GetRequiredPackagesResponse()

    def Run(self, request: Any, context: grpc.ServicerContext) -> language_pb2.RunResponse:
        if isinstance(self._program, Project):
            error = _run_child(self._program, {**self._env, **_settings(request)}, context)
        else:
            error = _run_here(self._program, _settings(request), context)
        return language_pb2.RunResponse(error=error)


def _run_here(
    program: Callable[[], Any], settings: Mapping[str, str], context: grpc.ServicerContext
) -> str:
    try:
        # The SDK keeps its settings in context variables, so runs can overlap.
        contextvars.copy_context().run(run_program, program, settings, context.add_callback)
    except Exception as error:
        # The engine gets no traceback, whose source lines could satisfy a test's assertion.
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return ""


def _run_child(project: Project, env: Mapping[str, str], context: grpc.ServicerContext) -> str:
    command, extra = project.launch(env)
    with subprocess.Popen(
        command,
        cwd=project.directory,
        env={**env, **extra},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as child:
        # The program must not outlive an engine that was killed.
        context.add_callback(child.kill)
        output, _ = child.communicate()
    return f"program exited with {child.returncode}:\n{output}" if child.returncode else ""


@contextmanager
def serve(program: Program, env: Mapping[str, str]) -> Iterator[str]:
    """Hosts a program on loopback, and yields the address for `--client`."""
    with ThreadPoolExecutor(max_workers=4) as workers:
        server = grpc.server(workers)
        language_pb2_grpc.add_LanguageRuntimeServicer_to_server(_Host(program, env), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.stop(grace=None).wait()

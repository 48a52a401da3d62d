"""Language hosts, which the engine reaches through `--client` as it does the Automation API's.

A CLI built from Go modules comes without Pulumi's own hosts.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import yaml
from pulumi.automation._server import LanguageServer
from pulumi.runtime.proto import language_pb2, language_pb2_grpc

from ..paths import ROOT


@dataclass(frozen=True)
class Project:
    """A real program: a folder with a Pulumi.yaml, run as a child process."""

    directory: Path

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = yaml.safe_load((self.directory / "Pulumi.yaml").read_text())
        return settings

    @property
    def runtime(self) -> str:
        runtime = self.settings["runtime"]
        return str(runtime if isinstance(runtime, str) else runtime["name"])


Program = Callable[[], Any] | Project


def _python() -> tuple[list[str], dict[str, str]]:
    launcher = Path(__file__).with_name("run_python.py")
    # -P keeps the launcher's folder, whose module names shadow others, off the import path.
    return [sys.executable, "-P", str(launcher)], {
        "PYTHONPATH": str(ROOT / "sdk" / "python-installed")
    }


# Runtime name to the command that starts a program in its folder, and what it adds to the environment.
_LAUNCHERS = {"python": _python}


class _ChildProcessHost(LanguageServer):
    def __init__(self, project: Project, env: Mapping[str, str]) -> None:
        self._project = project
        self._env = env

    def Run(self, request: Any, context: grpc.ServicerContext) -> language_pb2.RunResponse:
        command, extra = _LAUNCHERS[self._project.runtime]()
        # These are the variables that Pulumi's Go SDK reads.
        settings = {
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
        with subprocess.Popen(
            command,
            cwd=self._project.directory,
            env={**self._env, **extra, **settings},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as child:
            # The program must not outlive an engine that was killed.
            context.add_callback(child.kill)
            output, _ = child.communicate()
        if child.returncode == os.EX_OK:
            return language_pb2.RunResponse()
        return language_pb2.RunResponse(error=f"program exited with {child.returncode}:\n{output}")


@contextmanager
def serve(program: Program, env: Mapping[str, str]) -> Iterator[str]:
    """Hosts a program on loopback, and yields the address for `--client`."""
    host = (
        _ChildProcessHost(program, env) if isinstance(program, Project) else LanguageServer(program)
    )
    server = grpc.server(ThreadPoolExecutor(max_workers=4))
    language_pb2_grpc.add_LanguageRuntimeServicer_to_server(host, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(grace=None)

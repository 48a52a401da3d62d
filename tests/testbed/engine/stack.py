"""A Pulumi stack in a private folder, sealed off from the user's AWS and Pulumi settings."""

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import yaml

from ..paths import PLUGIN, provider_binary, pulumi_cli
from . import hosts
from .hosts import Program
from .program import full_token, schema
from .project import Project
from .result import Result
from .run import Run
from .secrets import STACK_SETTINGS, Secret, encrypt, vault_env
from .state import State

# A value of `None` unsets the variable.
Env = Mapping[str, str | None]

_SETTINGS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "PULUMI_SKIP_UPDATE_CHECK": "true",
    "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
    "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
    "PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS": "true",
    # Enables --event-log.
    "PULUMI_DEBUG_COMMANDS": "true",
}


class Options(TypedDict, total=False):
    # For this run only.
    env: Env
    # Whether the run must fail (default: it must succeed). `None` accepts both.
    fail: bool | None
    timeout: float


@cache
def engine_version() -> tuple[int, int]:
    """Major and minor, such as (3, 125)."""
    text = subprocess.check_output([pulumi_cli(), "version"], env=_SETTINGS, text=True)
    major, minor = text.strip().removeprefix("v").split(".")[:2]
    return int(major), int(minor)


def _config_value(value: Any) -> Any:
    if isinstance(value, Secret):
        text = value.value if isinstance(value.value, str) else json.dumps(value.value)
        return {"secure": encrypt(text)}
    if isinstance(value, dict):
        return {key: _config_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_config_value(item) for item in value]
    return value


class _QuotingDumper(yaml.SafeDumper):  # type: ignore[misc]
    """Quotes every string: Pulumi reads 012345678901 as a number, though PyYAML does not."""


_QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


class Stack:
    """Each operation is one CLI process; all else is done on the backend's files."""

    def __init__(
        self, directory: Path, env: Env, *, name: str = "test", project: str = "test"
    ) -> None:
        self.directory = directory
        self.name = name
        self.project = project
        # Both apply to every later run, and may be changed. Configuration keys are in full.
        self.env = dict(env)
        self.config: dict[str, Any] = {}
        self._program: Program | None = None
        self._runs: list[Run] = []
        self.home = directory / "home"
        self._backend = directory / "backend"
        self._state_file = self._backend / ".pulumi" / "stacks" / project / f"{name}.json"

        plugin = self.home / ".pulumi" / "plugins" / f"resource-awsmux-v{schema()['version']}"
        plugin.mkdir(parents=True)
        (plugin / PLUGIN).symlink_to(provider_binary())

        # What `pulumi stack init` would write.
        self._state_file.parent.mkdir(parents=True)
        (self._backend / ".pulumi" / "meta.yaml").write_text("version: 1\n")
        checkpoint = {"stack": f"organization/{project}/{name}"}
        self._state_file.write_text(json.dumps({"version": 3, "checkpoint": checkpoint}))
        self._write_project()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for run in self._runs:
            run.close()

    def configure(self, **settings: Any) -> None:
        """Sets provider configuration. `Secret` marks a secret, and `None` removes a setting."""
        self.config.update({f"awsmux:{key}": value for key, value in settings.items()})

    def load(self, project: Project, /, **config: Any) -> Self:
        """Makes `project` the program of later runs, and sets its own configuration."""
        self._program = project
        self.config.update({f"{self.project}:{key}": value for key, value in config.items()})
        return self

    def urn(self, token: str, name: str) -> str:
        return f"urn:pulumi:{self.name}::{self.project}::{full_token(token)}::{name}"

    @property
    def state(self) -> State:
        return State(self._state_file.read_text())

    def up(self, program: Program | None = None, *flags: str, **options: Unpack[Options]) -> Result:
        """Runs `up` with no preview. With no program, runs the last one again."""
        return self._finish("up", program, flags, options)

    def preview(
        self, program: Program | None = None, *flags: str, **options: Unpack[Options]
    ) -> Result:
        return self._finish("preview", program, flags, options)

    def refresh(self, *flags: str, **options: Unpack[Options]) -> Result:
        return self._finish("refresh", None, flags, options)

    def destroy(self, *flags: str, **options: Unpack[Options]) -> Result:
        return self._finish("destroy", None, flags, options)

    def import_(
        self, token: str, name: str, id: str, *flags: str, **options: Unpack[Options]
    ) -> Result:
        """Runs `pulumi import` for one resource, and leaves it unprotected."""
        return self.import_all({name: (token, id)}, *flags, **options)

    def import_all(
        self, resources: Mapping[str, tuple[str, str]], *flags: str, **options: Unpack[Options]
    ) -> Result:
        """Runs `pulumi import` for a map of name to token and id."""
        listed = [
            {"type": full_token(token), "name": name, "id": id}
            for name, (token, id) in resources.items()
        ]
        file = self.directory / "import.json"
        file.write_text(json.dumps({"resources": listed}))
        fixed = ("--file", str(file), "--protect=false", "--generate-code=false")
        return self._finish("import", None, fixed + flags, options)

    def export(self, *flags: str) -> dict[str, Any]:
        """What `pulumi stack export` prints. `state` is cheaper."""
        exported: dict[str, Any] = json.loads(self.cli("stack", "export", *flags))
        return exported

    def cli(self, *arguments: str, env: Env | None = None) -> str:
        """Runs a command that is not a deployment, such as `state delete`, and returns stdout."""
        self._write_config()
        done = subprocess.run(
            [pulumi_cli(), *arguments, "--stack", self.name, "--non-interactive"],
            cwd=self.directory,
            env=self._environment(env),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, f"pulumi {' '.join(arguments)} failed\n{done.stderr}"
        return done.stdout

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs a command that takes no stack, such as `plugin install`. It may fail."""
        return subprocess.run(
            [pulumi_cli(), *arguments, "--non-interactive"],
            cwd=self.directory,
            env=self._environment(None),
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def start(
        self, operation: str, program: Program | None = None, *flags: str, env: Env | None = None
    ) -> Run:
        """Starts up, preview, refresh, destroy or import in the background."""
        assert not isinstance(program, str), "flags go after the program, which may be None"
        self._program = program or self._program
        self._write_config()
        environment = self._environment(env)
        command = [str(pulumi_cli()), operation, "--stack", self.name]
        command += ["--non-interactive", "--color=never"]
        if operation != "preview":
            command += ["--yes", "--skip-preview"]
        with ExitStack() as cleanup:
            if operation in ("up", "preview") or "--run-program" in flags:
                assert self._program, "this stack has no program yet"
                if isinstance(self._program, Project):
                    assert self._program.settings["name"] == self.project, "wrong project name"
                address = cleanup.enter_context(hosts.serve(self._program, environment))
                command += ["--client", address]
            elif operation == "import":
                # It runs no program and has no --client, yet new engines load a language host.
                address = cleanup.enter_context(hosts.serve(lambda: None, environment))
                self._write_project({"name": "client", "options": {"address": address}})
                cleanup.callback(self._write_project)
            run = Run(
                [*command, *flags],
                cwd=self.directory,
                env=environment,
                logs=self.directory / "runs" / f"{len(self._runs) + 1}-{operation}",
                state_file=self._state_file,
                cleanup=cleanup.pop_all(),
            )
        self._runs.append(run)
        return run

    def _finish(
        self, operation: str, program: Program | None, flags: tuple[str, ...], options: Options
    ) -> Result:
        run = self.start(operation, program, *flags, env=options.get("env"))
        return run.wait(fail=options.get("fail", False), timeout=options.get("timeout", 180))

    def _write_project(self, runtime: object = "python") -> None:
        settings = {"name": self.project, "runtime": runtime}
        (self.directory / "Pulumi.yaml").write_text(yaml.safe_dump(settings))

    def _write_config(self) -> None:
        config = {k: _config_value(v) for k, v in self.config.items() if v is not None}
        file = self.directory / f"Pulumi.{self.name}.yaml"
        file.write_text(yaml.dump({**STACK_SETTINGS, "config": config}, Dumper=_QuotingDumper))

    def _environment(self, overrides: Env | None) -> dict[str, str]:
        merged = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "USER": "testbed",
            "PULUMI_HOME": str(self.home / ".pulumi"),
            "PULUMI_BACKEND_URL": self._backend.as_uri(),
            # A short-lived engine spends much of its time collecting garbage.
            "GOGC": "400",
            **_SETTINGS,
            **vault_env(),
            **self.env,
            **(overrides or {}),
        }
        return {name: value for name, value in merged.items() if value is not None}

"""Programs on disk, in any language, and the commands that start them."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..paths import ROOT

LANGUAGES = ("python", "typescript", "go")

# A command, and what it adds to the environment.
Launch = tuple[list[str], dict[str, str]]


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

    def launch(self, run: Mapping[str, str]) -> Launch:
        """`run` holds the run's settings, as the variables that Pulumi's Go SDK reads."""
        return _LAUNCHERS[self.runtime](self, run)

    def compiled(self, name: str) -> Path:
        file = ROOT / "bin" / "programs" / self.directory.relative_to(ROOT) / name
        if not file.is_file():
            raise FileNotFoundError(f"no program at {file}: run `make programs`")
        return file


def example(name: str, language: str) -> Project:
    return Project(ROOT / "examples" / name / language)


def sample_program(name: str, language: str) -> Project:
    """A program that exists only for tests."""
    return Project(ROOT / "tests" / "e2e" / "programs" / name / language)


def _python(project: Project, run: Mapping[str, str]) -> Launch:
    launcher = Path(__file__).with_name("run_python.py")
    # -P keeps the launcher's folder, whose module names shadow others, off the import path.
    command = [sys.executable, "-P", str(launcher)]
    return command, {"PYTHONPATH": str(ROOT / "sdk" / "python-installed")}


def _node(project: Project, run: Mapping[str, str]) -> Launch:
    """Uses the entry point that Pulumi's own host starts."""
    command = ["node", str(ROOT / "node_modules" / "@pulumi" / "pulumi" / "cmd" / "run")]
    for flag in ("organization", "project", "stack", "parallel", "monitor", "engine"):
        command += [f"--{flag}", run[f"PULUMI_{flag.upper()}"]]
    command += ["--dry-run", run["PULUMI_DRY_RUN"], str(project.compiled("index.js"))]
    return command, {"NODE_PATH": str(ROOT / "sdk" / "nodejs-installed")}


def _go(project: Project, run: Mapping[str, str]) -> Launch:
    return [str(project.compiled("main"))], {}


_LAUNCHERS = {"python": _python, "nodejs": _node, "go": _go}

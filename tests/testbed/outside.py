"""A user's project: outside the checkout, with only what they have installed."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .engine import Project, Stack, example
from .engine.project import Launch
from .paths import ROOT

# Those of an outer make, and the paths to the checkout's own SDKs.
_NOT_INHERITED = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PYTHONPATH", "NODE_PATH")


def attempt(*command: str | Path, cwd: Path = ROOT) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    done = attempt(*command, cwd=cwd)
    assert done.returncode == 0, f"{command} failed\n{done.stdout}{done.stderr}"
    return done.stdout


def remove_plugin(stack: Stack) -> Path:
    """Takes away the plugin that every test stack starts with, and returns its PULUMI_HOME."""
    home = stack.home / ".pulumi"
    shutil.rmtree(home / "plugins")
    return home


def make_venv(directory: Path) -> Path:
    """An environment that sees the test bed's packages, which hold Pulumi but no awsmux."""
    run(sys.executable, "-m", "venv", "--without-pip", directory)
    [packages] = directory.glob("lib/python*/site-packages")
    (packages / "testbed.pth").write_text(sysconfig.get_path("purelib"))
    return directory / "bin" / "python"


@dataclass(frozen=True)
class OutsideProject(Project):
    """A copy of an example. Its SDK is whatever was installed into its folder."""

    @classmethod
    def copy_of(cls, name: str, language: str, directory: Path) -> "OutsideProject":
        return cls(shutil.copytree(example(name, language).directory, directory))

    def pip_install(self, package: Path) -> None:
        python = make_venv(self.directory / "venv")
        run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", package)

    def npm_install(self, tarball: Path) -> None:
        """Links to the checkout's copy of Pulumi's package, so that no registry is asked."""
        (self.directory / "package.json").write_text("{}")
        pulumi = ROOT / "node_modules" / "@pulumi" / "pulumi"
        offline = ["--offline", "--ignore-scripts", "--no-audit", "--no-fund"]
        run("npm", "install", *offline, pulumi, tarball, cwd=self.directory)
        tsc = ROOT / "node_modules" / ".bin" / "tsc"
        options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"]
        run(tsc, *options, "index.ts", cwd=self.directory)

    def compiled(self, name: str) -> Path:
        return self.directory / name

    def launch(self, run: Mapping[str, str]) -> Launch:
        [program, *arguments], _paths_to_the_checkout = super().launch(run)
        if self.runtime == "python":
            program = str(self.directory / "venv" / "bin" / "python")
        return [program, *arguments], {}

"""The tools that do the rollout. Each does up, refresh and destroy, and says what that cost."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import psutil

from testbed.aws import FakeAws
from testbed.engine import Project, Stack
from testbed.measure import Usage, measure, watch
from testbed.rollout import BUCKET, REGIONS

PROGRAMS = Path(__file__).parent / "programs"
SINGLES = Project(PROGRAMS / "single-resources")
# The most calls that awsmux has in flight while AWS answers promptly. The others get as many.
CALLS_AT_ONCE = 128


class Contender(Protocol):
    def run(self, step: str) -> Usage: ...


class Awsmux:
    def __init__(self, stack: Stack, project: Project) -> None:
        self._stack = stack.load(project)
        stack.config[f"{stack.project}:regions"] = REGIONS if project == SINGLES else None
        # The tests trade the engine's memory for speed, which users do not.
        stack.env["GOGC"] = None

    def run(self, step: str) -> Usage:
        result, usage = measure(self._stack.start(step.split()[0]))
        if step not in ("up", "destroy") and result.changes:
            sys.exit(f"{step} found changes: {result.changes}")
        return usage


class Script:
    def __init__(self, aws: FakeAws) -> None:
        self._env = aws.env()

    def run(self, step: str) -> Usage:
        command = [sys.executable, str(PROGRAMS / "boto3-script"), step, BUCKET]
        with subprocess.Popen([*command, str(CALLS_AT_ONCE), *REGIONS], env=self._env) as process:
            itself = psutil.Process(process.pid)
            usage = watch(process, lambda: [itself])
        if process.returncode:
            sys.exit(f"the boto3 script failed in {step}")
        return replace(usage, engine_pss_mib=0, engine_cpu_seconds=0)

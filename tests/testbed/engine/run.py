"""One process of the `pulumi` CLI."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from ..paths import PLUGIN
from .result import Result


class Run:
    """A run in progress. `wait` ends it."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        logs: Path,
        state_file: Path,
        cleanup: ExitStack,
    ) -> None:
        self._title = " ".join(["pulumi", *command[1:]])
        self._console = logs / "console.txt"
        self._events = logs / "events.jsonl"
        self._state_file = state_file
        self._cleanup = cleanup
        logs.mkdir(parents=True)
        with self._console.open("w") as console:
            self.process = subprocess.Popen(
                [*command, "--event-log", str(self._events)],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=subprocess.STDOUT,
                # A signal for the engine must not reach the tests.
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def providers(self) -> list[psutil.Process]:
        """The provider processes that this run has now."""
        found = []
        for child in self._descendants():
            with suppress(psutil.Error):
                if any(Path(word).name == PLUGIN for word in child.cmdline()[:1]):
                    found.append(child)
        return found

    def wait_until(self, condition: Callable[[], object], timeout: float = 60) -> None:
        """Returns once the condition holds, with the engine still running."""
        deadline = time.monotonic() + timeout
        while not condition():
            assert self.running, f"{self._title} ended too soon\n{self._console.read_text()}"
            assert time.monotonic() < deadline, f"still waiting after {timeout} s"
            time.sleep(0.02)

    def interrupt(self) -> None:
        """Ctrl-C. The engine lets running steps finish after the first, and not after the second."""
        self.process.send_signal(signal.SIGINT)

    def wait(self, *, fail: bool | None = False, timeout: float = 180) -> Result:
        """Waits for the end, and asserts failure, success or (with `None`) neither."""
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(
                f"{self._title} did not end in {timeout} s\n{self._console.read_text()}"
            ) from None
        finally:
            self.close()
        log = self._events.read_text() if self._events.exists() else ""
        # The last piece is empty, or half a line from an engine that was killed.
        events = [json.loads(line) for line in log.split("\n")[:-1]]
        result = Result(
            self.process.returncode, self._console.read_text(), events, self._state_file.read_text()
        )
        if fail is not None and result.ok == fail:
            outcome = "should have failed" if fail else "failed"
            raise AssertionError(f"{self._title} {outcome}\n{result.console}")
        return result

    def close(self) -> None:
        """Kills what is left of the run."""
        if self.running:
            for pid in [self.process.pid, *(child.pid for child in self._descendants())]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.wait()
        self._cleanup.close()

    def _descendants(self) -> list[psutil.Process]:
        try:
            return list(psutil.Process(self.process.pid).children(recursive=True))
        except psutil.NoSuchProcess:
            return []

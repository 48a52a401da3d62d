"""What a run's processes cost, sampled from outside."""

import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from .engine import Result, Run

_SAMPLE_SECONDS = 0.05
_SEARCH_SECONDS = 0.25
_PROGRESS_SECONDS = 5
# Reading the PSS of gigabytes is slow. Sampling may take at most this share of one core.
_SAMPLING_SHARE = 0.03


@dataclass(frozen=True)
class Usage:
    # Distinct provider processes seen over the whole run.
    processes: int
    # The highest sampled sum. RSS stands in where the system reports no PSS.
    peak_pss_mib: float
    cpu_seconds: float
    peak_descriptors: int
    wall_seconds: float
    engine_pss_mib: float
    engine_cpu_seconds: float


class _Meter:
    def __init__(self) -> None:
        self.cpu: dict[psutil.Process, float] = {}
        self.peak_mib = 0.0
        self.peak_descriptors = 0
        self._next_memory_sample = 0.0

    def add(self, processes: Iterable[psutil.Process]) -> None:
        self.cpu = dict.fromkeys(processes, 0.0) | self.cpu

    def sample(self) -> None:
        start, spent = time.monotonic(), time.thread_time()
        is_due, memory = start >= self._next_memory_sample, 0
        for process in self.cpu:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                times = process.cpu_times()
                self.cpu[process] = times.user + times.system
                if is_due:
                    info = process.memory_full_info()
                    memory += getattr(info, "pss", info.rss)
                    self.peak_descriptors = max(self.peak_descriptors, process.num_fds())
        if is_due:
            self.peak_mib = max(self.peak_mib, memory / 2**20)
            self._next_memory_sample = start + (time.thread_time() - spent) / _SAMPLING_SHARE


def watch(
    process: "subprocess.Popen[Any]",
    providers: Callable[[], Iterable[psutil.Process]],
    progress: Callable[[], None] = lambda: None,
    timeout: float = 3600,
) -> Usage:
    """Watches an engine and its providers to the end, calling `progress` every few seconds."""
    start = time.monotonic()
    next_search, next_progress = start, start + _PROGRESS_SECONDS
    plugins, engine = _Meter(), _Meter()
    engine.add([psutil.Process(process.pid)])
    while process.poll() is None and (now := time.monotonic()) < start + timeout:
        # A search reads every process of the machine, so it is rarer than a sample.
        if now >= next_search or not plugins.cpu:
            plugins.add(providers())
            next_search = now + _SEARCH_SECONDS
        plugins.sample()
        engine.sample()
        if now >= next_progress:
            progress()
            next_progress = now + _PROGRESS_SECONDS
        time.sleep(_SAMPLE_SECONDS)
    return Usage(
        processes=len(plugins.cpu),
        peak_pss_mib=plugins.peak_mib,
        cpu_seconds=sum(plugins.cpu.values()),
        peak_descriptors=plugins.peak_descriptors,
        wall_seconds=time.monotonic() - start,
        engine_pss_mib=engine.peak_mib,
        engine_cpu_seconds=sum(engine.cpu.values()),
    )


def measure(
    run: Run, progress: Callable[[], None] = lambda: None, timeout: float = 3600
) -> tuple[Result, Usage]:
    """Watches a Pulumi run to its successful end."""
    usage = watch(run.process, run.providers, progress, timeout)
    return run.wait(timeout=0), usage

"""What a run's provider processes cost, sampled from outside."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from .engine import Result, Run

_SAMPLE_SECONDS = 0.05
_SEARCH_SECONDS = 0.25
_PROGRESS_SECONDS = 5


@dataclass(frozen=True)
class Usage:
    # Distinct provider processes seen over the whole run.
    processes: int
    # The highest sampled sum. RSS stands in where the system reports no PSS.
    peak_pss_mib: float
    cpu_seconds: float
    wall_seconds: float


def measure(
    run: Run, progress: Callable[[], None] = lambda: None, timeout: float = 3600
) -> tuple[Result, Usage]:
    """Watches a run to its successful end, calling `progress` every few seconds."""
    start = time.monotonic()
    next_search, next_progress = start, start + _PROGRESS_SECONDS
    cpu: dict[psutil.Process, float] = {}
    peak = 0
    while run.running and (now := time.monotonic()) < start + timeout:
        # A search reads every process of the machine, so it is rarer than a sample.
        if now >= next_search or not cpu:
            cpu = dict.fromkeys(run.providers(), 0.0) | cpu
            next_search = now + _SEARCH_SECONDS
        memory = 0
        for process in cpu:
            with suppress(psutil.NoSuchProcess):
                info, times = process.memory_full_info(), process.cpu_times()
                memory += getattr(info, "pss", info.rss)
                cpu[process] = times.user + times.system
        peak = max(peak, memory)
        if now >= next_progress:
            progress()
            next_progress = now + _PROGRESS_SECONDS
        time.sleep(_SAMPLE_SECONDS)
    wall = time.monotonic() - start
    return run.wait(timeout=0), Usage(len(cpu), peak / 2**20, sum(cpu.values()), wall)

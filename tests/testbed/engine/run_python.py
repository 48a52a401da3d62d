"""Runs a Python Pulumi program: a function, or as a script the one in the working directory."""

import asyncio
import json
import logging
import os
import runpy
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pulumi


def run_program(
    program: Callable[[], Any],
    settings: Mapping[str, str],
    on_disconnect: Callable[[Callable[[], None]], object] = lambda _: None,
) -> None:
    """`on_disconnect` registers a function to call, from any thread, once the engine has left."""
    parallel = int(settings["PULUMI_PARALLEL"])
    pulumi.runtime.reset_options(
        organization=settings["PULUMI_ORGANIZATION"],
        project=settings["PULUMI_PROJECT"],
        stack=settings["PULUMI_STACK"],
        parallel=parallel,
        preview=settings["PULUMI_DRY_RUN"] == "true",
        monitor_address=settings["PULUMI_MONITOR"],
        engine_address=settings["PULUMI_ENGINE"],
    )
    pulumi.runtime.set_all_config(
        json.loads(settings["PULUMI_CONFIG"]), json.loads(settings["PULUMI_CONFIG_SECRET_KEYS"])
    )
    # One failed resource fails all its outputs, and asyncio would report each.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)

    def declare() -> None:
        program()

    async def main() -> None:
        loop = asyncio.get_running_loop()
        # Each pending registration blocks a thread, so too few would cap the engine's parallelism.
        loop.set_default_executor(ThreadPoolExecutor(4 * max(parallel, 1)))
        # The SDK would wait for ever for an engine that gave up, expecting to be killed.
        on_disconnect(lambda: _cancel(loop))
        await pulumi.runtime.run_in_stack(declare)

    # Unlike the Automation API's host, this always ends its tasks. Abandoned ones raise when they
    # are collected, at any later moment, and that can crash pytest.
    with suppress(asyncio.CancelledError):
        asyncio.run(main())


def _cancel(loop: asyncio.AbstractEventLoop) -> None:
    # The loop is closed if the program has ended by itself.
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks(loop)])


if __name__ == "__main__":
    run_program(lambda: runpy.run_path(".", run_name="__main__"), os.environ)

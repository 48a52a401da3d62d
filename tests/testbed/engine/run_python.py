"""Runs the Pulumi program in the working directory, with the settings that its host exported."""

import asyncio
import os
import runpy
from concurrent.futures import ThreadPoolExecutor

import pulumi


async def main() -> None:
    parallel = int(os.environ["PULUMI_PARALLEL"])
    # Each pending registration blocks a thread, so too few would cap the engine's parallelism.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(4 * max(parallel, 1)))
    await pulumi.runtime.run_in_stack(run_program)


def run_program() -> None:
    runpy.run_path(".", run_name="__main__")


if __name__ == "__main__":
    pulumi.runtime.reset_options(
        organization=os.environ["PULUMI_ORGANIZATION"],
        project=os.environ["PULUMI_PROJECT"],
        stack=os.environ["PULUMI_STACK"],
        parallel=int(os.environ["PULUMI_PARALLEL"]),
        preview=os.environ["PULUMI_DRY_RUN"] == "true",
        monitor_address=os.environ["PULUMI_MONITOR"],
        engine_address=os.environ["PULUMI_ENGINE"],
    )
    asyncio.run(main())

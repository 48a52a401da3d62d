"""The least time that a run's AWS calls can take: the same bytes again, from a bare client."""

import asyncio
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from urllib.parse import urlsplit

from testbed.aws.faults import Fault, Proceed
from testbed.aws.wire import Reply, Request


class Tape(Fault):
    """Records requests as chains. Only those of one account and region's Config need an order."""

    def __init__(self) -> None:
        self._chains: defaultdict[object, list[bytes]] = defaultdict(list)

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        # An `up` with no changes lists the accounts too, and the floor includes one.
        if request.service != "organizations":
            chain = (
                (request.access_key, request.region) if request.service == "config" else request.id
            )
            head = [f"{request.method} {request.target} HTTP/1.1"]
            head += [f"{name}: {value}" for name, value in request.headers.items()]
            self._chains[chain].append("\r\n".join([*head, "", ""]).encode() + request.body)
        return proceed()

    def replay(self, url: str, connections: int) -> float:
        """In another process, so that the client does not share the emulator's interpreter lock."""
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(_replay, url, list(self._chains.values()), connections).result()


def _replay(url: str, chains: list[list[bytes]], connections: int) -> float:
    async def replay() -> None:
        pending = iter(chains)
        await asyncio.gather(*(_send(url, pending) for _ in range(connections)))

    start = time.monotonic()
    asyncio.run(replay())
    return time.monotonic() - start


async def _send(url: str, chains: Iterator[list[bytes]]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    for chain in chains:
        for request in chain:
            writer.write(request)
            length = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            await reader.readexactly(int(length[1]) if length else 0)
    writer.close()

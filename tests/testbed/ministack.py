"""ministack on loopback: an emulator that others wrote, as a second opinion on the wire format."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .paths import CACHE

_START_SECONDS = 60


@contextmanager
def ministack(directory: Path) -> Iterator[str]:
    """Runs it with its files in `directory`, and yields its URL."""
    python = CACHE / "ministack" / "bin" / "python"
    if not python.is_file():
        raise FileNotFoundError(f"no ministack at {python}: run `make ministack`")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    env = {
        "HOME": str(directory),
        "TMPDIR": str(directory),
        "GATEWAY_PORT": str(address[1]),
        "AWS_EC2_METADATA_DISABLED": "true",
        # Otherwise it listens on every interface, and removes Docker containers.
        "BIND_HOST": address[0],
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{directory}/no-docker.sock",
    }
    with subprocess.Popen([python, "-m", "ministack"], cwd=directory, env=env) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_listening(address):
                assert server.poll() is None, "ministack ended"
                assert time.monotonic() < deadline, "ministack did not start"
                time.sleep(0.1)
            yield f"http://{address[0]}:{address[1]}"
        finally:
            server.kill()


def _is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0

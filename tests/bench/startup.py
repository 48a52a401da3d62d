"""The time from starting a provider's process to its first answer."""

import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import grpc

from testbed.paths import provider_binary

RUNS = 11
# What Terraform's plugins want to see before they serve.
_PEER_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}


def ours(env: Mapping[str, str]) -> float:
    method = "/pulumirpc.ResourceProvider/GetPluginInfo"
    return _median_ms(provider_binary(), env, lambda line: f"127.0.0.1:{line.strip()}", method)


def peers(binary: Path, env: Mapping[str, str], directory: Path) -> float:
    """Its cheapest request, a health check. A real run goes on to fetch its schema."""
    env = {**env, **_PEER_HANDSHAKE, "TMPDIR": str(directory)}
    method = "/grpc.health.v1.Health/Check"
    return _median_ms(binary, env, lambda line: f"unix:{line.split('|')[3]}", method)


def _median_ms(
    binary: Path, env: Mapping[str, str], address: Callable[[str], str], method: str
) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        with subprocess.Popen(
            [binary], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                assert process.stdout
                target = address(process.stdout.readline())
                with grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)]) as channel:
                    channel.unary_unary(method)(b"", timeout=30)
                    times.append(time.perf_counter() - start)
            finally:
                process.kill()
    return statistics.median(times) * 1000

"""Stack secrets without a passphrase, whose key derivation costs more than a small `up`.

Stacks use Pulumi's Vault secrets provider against a loopback stub that always unwraps the same
data key. The engine encrypts as usual, and the test bed can read and write its ciphertext.
"""

import json
import os
import threading
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_DATA_KEY = bytes(range(32))

STACK_SETTINGS = {
    "secretsprovider": "hashivault://testbed",
    "encryptedkey": b64encode(b"vault:v1:testbed").decode(),
}


@dataclass(frozen=True)
class Secret:
    """A secret in stack configuration, at any depth, or one read back from state."""

    value: Any


def encrypt(plaintext: str) -> str:
    nonce = os.urandom(12)
    sealed = AESGCM(_DATA_KEY).encrypt(nonce, plaintext.encode(), None)
    return f"v1:{b64encode(nonce).decode()}:{b64encode(sealed).decode()}"


def decrypt(ciphertext: str) -> str:
    _, nonce, sealed = ciphertext.split(":")
    return AESGCM(_DATA_KEY).decrypt(b64decode(nonce), b64decode(sealed), None).decode()


class _Unwrap(BaseHTTPRequestHandler):
    def do_PUT(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps({"data": {"plaintext": b64encode(_DATA_KEY).decode()}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@cache
def vault_env() -> dict[str, str]:
    """Starts this process's stub on first use, and returns the variables that lead to it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Unwrap)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return {
        "VAULT_SERVER_URL": f"http://127.0.0.1:{server.server_port}",
        "VAULT_SERVER_TOKEN": "testbed",
    }

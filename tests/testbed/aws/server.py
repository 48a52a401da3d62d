"""A threaded keep-alive HTTP server on loopback, with as little overhead as Python allows."""

import contextlib
import socket
import socketserver
import ssl
import struct
import threading
from collections.abc import Callable
from http import HTTPStatus

from . import wire


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 4096

    def __init__(self, respond: Callable[[wire.Request], wire.Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.respond = respond
        self.tls: ssl.SSLContext | None = None
        self.tunnels: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self._plain = self.connection
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            while request := self._read_request():
                if request.method == "CONNECT" and self.server.tls:
                    self._open_tunnel(request.target, self.server.tls)
                    continue
                try:
                    reply = self.server.respond(request)
                except wire.Disconnect:
                    self._reset()
                    return
                self._write_reply(request, reply)
                if reply.headers.get("connection") == "close":
                    return

    def finish(self) -> None:
        super().finish()
        if self.connection is not self._plain:
            self.connection.close()

    def _open_tunnel(self, host: str, tls: ssl.SSLContext) -> None:
        """Acts as a proxy, and then as the host itself. Nothing is passed on."""
        self.server.tunnels.append(host)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.request = tls.wrap_socket(self.connection.dup(), server_side=True)
        self.setup()

    def _read_request(self) -> wire.Request | None:
        start = self.rfile.readline().decode("latin-1").split()
        if len(start) != 3:
            return None
        headers = {}
        while line := self.rfile.readline().strip():
            name, _, value = line.decode("latin-1").partition(":")
            headers[name.lower()] = value.strip()
        if headers.pop("expect", "") == "100-continue":
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        if headers.pop("transfer-encoding", "") == "chunked":
            body = self._read_chunks()
        else:
            body = self.rfile.read(int(headers.get("content-length", 0)))
        return wire.parse(start[0], start[1], headers, body)

    def _read_chunks(self) -> bytes:
        body = b""
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            body += self.rfile.read(size + 2)[:size]
        while self.rfile.readline().strip():
            pass  # Trailers.
        return body

    def _write_reply(self, request: wire.Request, reply: wire.Reply) -> None:
        headers = {**reply.headers, "x-amzn-requestid": request.id, "x-amz-request-id": request.id}
        if request.method != "HEAD":
            headers["content-length"] = str(len(reply.body))
        lines = [f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        self.wfile.write(head if request.method == "HEAD" else head + reply.body)

    def _reset(self) -> None:
        # Closing with a zero linger time sends RST rather than FIN.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()

"""Hands requests to moto, whose state is global to the process and not thread-safe."""

import json
import os
import threading
from functools import cache
from typing import Any

from moto.core.base_backend import BackendDict
from moto.core.model_instances import reset_model_data
from moto.core.request import Request as MotoRequest
from moto.core.routing import get_service_router
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.exceptions import HTTPException
from werkzeug.test import EnvironBuilder, run_wsgi_app

from .wire import AwsError, Reply, Request

# Held around every use of moto and of the layer's own state, never around a delay.
LOCK = threading.RLock()

# Regions are open strings to the provider, so a region newer than moto must work.
os.environ.setdefault("MOTO_ALLOW_NONEXISTENT_REGION", "true")

_APPLICATION = DomainDispatcherApplication(create_backend_app)
# Uncached, this lists moto's folder on every request, which is a third of a call's time.
vars(_APPLICATION)["get_backend_for_host"] = cache(_APPLICATION.get_backend_for_host)


def call(request: Request, account: str, body: bytes | None = None) -> Reply:
    """Runs the request in `account`, optionally with another body."""
    environ = _environ(request, request.body if body is None else body)
    environ["HTTP_X_MOTO_ACCOUNT_ID"] = account
    chunks, status, headers = run_wsgi_app(_APPLICATION, environ, buffered=True)
    kept = {name.lower(): value for name, value in headers if name.lower() != "status"}
    return Reply(int(status.split()[0]), b"".join(chunks), kept)


def call_json(request: Request, account: str, params: dict[str, Any]) -> dict[str, Any]:
    """Runs a JSON-protocol request with the given parameters, raising moto's errors."""
    reply = call(request, account, json.dumps(params).encode())
    document: dict[str, Any] = json.loads(reply.body or b"{}")
    if reply.status >= 400:
        message = document.get("message") or document.get("Message") or ""
        raise AwsError(reply.error_code or "InternalFailure", message, reply.status)
    return document


def rest_action(request: Request) -> str:
    """Names the operation of a REST request, which only its method and path tell."""
    try:
        router = get_service_router(request.service)
        return str(router.match(MotoRequest(_environ(request, request.body)))[0].name)
    except (HTTPException, LookupError, NotImplementedError):
        return request.method


def reset() -> None:
    BackendDict.reset()
    reset_model_data()


def _environ(request: Request, body: bytes) -> dict[str, Any]:
    path, _, query = request.target.partition("?")
    headers = {**request.headers, "content-length": str(len(body))}
    builder = EnvironBuilder(
        path, method=request.method, query_string=query, headers=headers.items(), data=body
    )
    return builder.get_environ()

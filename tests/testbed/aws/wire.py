"""Requests, replies and errors in AWS's wire protocols."""

import json
import re
import uuid
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

Document = dict[str, Any]

_CREDENTIAL_SCOPE = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/")
_UNSIGNED_PATHS = {
    "/container-credentials": ("container", "GetCredentials"),
    "/federation/credentials": ("sso", "GetRoleCredentials"),
    "/token": ("sso", "CreateToken"),
}


class Protocol(Enum):
    JSON = auto()
    QUERY = auto()
    EC2 = auto()
    REST_XML = auto()


class AwsError(Exception):
    """Raised by a rule or a fault, and sent in the request's protocol."""

    def __init__(self, code: str, message: str = "", status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


class Disconnect(Exception):
    """Raised to reset the connection instead of replying."""


@dataclass
class Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def error_code(self) -> str | None:
        if self.status < 300:
            return None
        found = re.search(rb'<Code>([^<]+)<|"__type": *"(?:[^"#]*#)?([^"]+)"', self.body)
        return (found[1] or found[2]).decode() if found else None


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # Names are in lower case.
    body: bytes
    service: str = ""
    action: str = ""
    region: str = ""
    access_key: str | None = None
    protocol: Protocol = Protocol.REST_XML
    params: Document = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


def parse(method: str, target: str, headers: dict[str, str], body: bytes) -> Request:
    """Works out who calls what. A REST call's action is left for moto's router to name."""
    if target.startswith("http://"):
        # We are being used as a proxy. The call is answered here, never passed on.
        target = "/" + target.removeprefix("http://").partition("/")[2]
    request = Request(method, target, headers, body)
    url = urlsplit(target)
    if scope := _CREDENTIAL_SCOPE.search(headers.get("authorization", "")):
        request.access_key, request.region, request.service = scope.groups()
    request.params = dict(parse_qsl(url.query, keep_blank_values=True))
    if "x-amz-target" in headers:
        request.protocol = Protocol.JSON
        request.action = headers["x-amz-target"].rpartition(".")[2]
        request.params = json.loads(body or b"{}")
    elif request.service == "s3":
        request.params["Bucket"] = unquote(url.path.split("/")[1])
        if owner := headers.get("x-amz-expected-bucket-owner"):
            request.params["ExpectedBucketOwner"] = owner
    elif "x-www-form-urlencoded" in headers.get("content-type", ""):
        request.protocol = Protocol.EC2 if request.service == "ec2" else Protocol.QUERY
        request.params = dict(parse_qsl(body.decode(), keep_blank_values=True))
        request.action = request.params.pop("Action", "")
        request.params.pop("Version", None)
        # The only unsigned query calls are STS's federated ones.
        request.service = request.service or "sts"
    elif not request.service and url.path in _UNSIGNED_PATHS:
        request.protocol = Protocol.JSON
        request.service, request.action = _UNSIGNED_PATHS[url.path]
    return request


def success(request: Request, result: Document) -> Reply:
    if request.protocol is Protocol.JSON:
        return _json(200, result)
    if request.protocol is Protocol.EC2:
        content = {"requestId": request.id, **result}
    else:
        content = {f"{request.action}Result": result, "ResponseMetadata": {"RequestId": request.id}}
    return _xml(200, request, {f"{request.action}Response": content})


def failure(request: Request, error: AwsError) -> Reply:
    if request.protocol is Protocol.JSON:
        reply = _json(error.status, {"__type": error.code, "message": error.message})
        reply.headers["x-amzn-errortype"] = error.code
        return reply
    detail = {"Code": error.code, "Message": error.message}
    envelopes = {
        Protocol.QUERY: {
            "ErrorResponse": {"Error": {"Type": "Sender", **detail}, "RequestId": request.id}
        },
        Protocol.EC2: {"Response": {"Errors": {"Error": detail}, "RequestID": request.id}},
        Protocol.REST_XML: {"Error": {**detail, "RequestId": request.id}},
    }
    return _xml(error.status, request, envelopes[request.protocol])


def access_denied(request: Request, message: str) -> AwsError:
    if request.protocol is Protocol.JSON:
        return AwsError("AccessDeniedException", message)
    code = "UnauthorizedOperation" if request.protocol is Protocol.EC2 else "AccessDenied"
    return AwsError(code, message, 403)


def _json(status: int, document: Document) -> Reply:
    headers = {"content-type": "application/x-amz-json-1.1"}
    return Reply(status, json.dumps(document).encode(), headers)


def _xml(status: int, request: Request, document: Any) -> Reply:
    item = "item" if request.protocol is Protocol.EC2 else "member"

    def render(value: Any) -> str:
        if isinstance(value, dict):
            return "".join(f"<{name}>{render(inner)}</{name}>" for name, inner in value.items())
        if isinstance(value, list):
            return "".join(render({item: inner}) for inner in value)
        return escape(str(value).lower() if isinstance(value, bool) else str(value))

    return Reply(status, render(document).encode(), {"content-type": "text/xml"})

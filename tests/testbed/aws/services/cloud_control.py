"""Cloud Control, which moto lacks: any type of the catalog, by the rules of its schema."""

import json
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from ..accounts import Accounts
from ..registry import ResourceType, catalog_type
from ..wire import AwsError, Document
from . import cloud_control_models as models
from .base import Context, Place, Service, handles

_CLIENT_TOKEN = re.compile(r"[-A-Za-z0-9+/=]{1,128}")
_PAGE_SIZE = 2
# Every region's endpoint reaches the same objects of these.
_GLOBAL = ("AWS::CloudFront::", "AWS::IAM::", "AWS::Organizations::", "AWS::Route53::")


@dataclass(frozen=True)
class HandlerError:
    """Arrives inside a progress event, in a call that succeeds."""

    code: str
    message: str = "Injected by the test bed."
    # The handler did its work before it failed.
    took_effect: bool = False


@dataclass
class _Request:
    place: Place
    params: Document
    operation: str
    identifier: str | None
    finish: Callable[[], object]
    error: HandlerError | None
    # How many more calls find it in progress. Calls, not seconds, so that no test waits or races.
    busy_for: int
    token: str
    status: str = "IN_PROGRESS"
    retry_after: float = 0


class CloudControl(Service):
    name = "cloudcontrolapi"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # How many status calls find a new request in progress.
        self.busy_for = 0
        # While set, no request finishes.
        self.stalled = False
        # The seconds that RetryAfter asks for, and the status calls that came sooner.
        self.retry_after = 0.0
        self.early_polls = 0
        self._errors: defaultdict[str, list[HandlerError]] = defaultdict(list)
        self._types: dict[str, ResourceType] = {}
        self._models: defaultdict[tuple[Place, str], dict[str, Document]] = defaultdict(dict)
        self._requests: dict[str, _Request] = {}
        self._by_client_token: dict[tuple[Place, str], _Request] = {}

    def publish(self, schema: Document) -> None:
        """Adds a type that is newer than the catalog."""
        self._types[schema["typeName"]] = ResourceType(schema)

    def fail(self, operation: str, *errors: HandlerError) -> None:
        """Fails the next requests to CREATE, UPDATE or DELETE, one with each error."""
        self._errors[operation] += errors

    def stored(self, account: str, region: str, type_name: str) -> dict[str, Document]:
        """Models by identifier, with the write-only values that no call returns."""
        return self._models[(account, "" if type_name.startswith(_GLOBAL) else region), type_name]

    @property
    def in_progress(self) -> int:
        return sum(request.status == "IN_PROGRESS" for request in self._requests.values())

    @handles("CreateResource")
    def create_resource(self, call: Context) -> Document:
        if repeated := self._repeated(call):
            return repeated
        type_, stored = self._open(call, "create")
        desired = models.parse(call.params["DesiredState"], dict)
        model = models.created(type_, desired, call)
        id = models.identifier(type_, model)
        error = self._next_error(call, "CREATE")
        if id in stored:
            # As in AWS, the event names the object that is in the way.
            message = f"Resource of type '{type_.name}' with identifier '{id}' already exists."
            error = HandlerError("AlreadyExists", message)
            return self._start(call, "CREATE", id, lambda: None, error)
        if error and not error.took_effect:
            return self._start(call, "CREATE", None, lambda: None, error)
        # It exists at once, and has its other attributes only in the end.
        late = set(type_.paths("readOnlyProperties")) - set(type_.paths("primaryIdentifier"))
        stored[id] = {key: value for key, value in model.items() if (key,) not in late}
        return self._start(call, "CREATE", id, lambda: stored.update({id: model}), error)

    @handles("UpdateResource")
    def update_resource(self, call: Context) -> Document:
        if repeated := self._repeated(call):
            return repeated
        type_, stored = self._open(call, "update")
        id = self._idle_identifier(call)
        if id not in stored:
            raise AwsError("ResourceNotFoundException", _not_found(call))
        model = models.patched(type_, stored[id], models.parse(call.params["PatchDocument"], list))
        error = self._next_error(call, "UPDATE")
        return self._start(call, "UPDATE", id, lambda: stored.update({id: model}), error)

    @handles("DeleteResource")
    def delete_resource(self, call: Context) -> Document:
        if repeated := self._repeated(call):
            return repeated
        _, stored = self._open(call, "delete")
        id = self._idle_identifier(call)
        missing = None if id in stored else HandlerError("NotFound", _not_found(call))
        error = missing or self._next_error(call, "DELETE")
        return self._start(call, "DELETE", id, lambda: stored.pop(id), error)

    @handles("GetResourceRequestStatus")
    def get_resource_request_status(self, call: Context) -> Document:
        request = self._requests.get(call.params["RequestToken"])
        if not request or request.place != call.place:
            raise AwsError("RequestTokenNotFoundException", "No request has this token.")
        self.early_polls += time.time() < request.retry_after
        self._advance(request)
        return self._event(request, request.identifier)

    @handles("ListResourceRequests")
    def list_resource_requests(self, call: Context) -> Document:
        wanted = call.params.get("ResourceRequestStatusFilter", {})
        found = [
            self._event(request, request.identifier)["ProgressEvent"]
            for request in self._requests.values()
            if request.place == call.place
            and request.status in wanted.get("OperationStatuses", [request.status])
            and request.operation in wanted.get("Operations", [request.operation])
        ]
        return call.page("ResourceRequestStatusSummaries", found, _PAGE_SIZE)

    @handles("GetResource")
    def get_resource(self, call: Context) -> Document:
        type_, stored = self._open(call, "read")
        id = call.params["Identifier"]
        if id not in stored:
            raise AwsError("ResourceNotFoundException", _not_found(call))
        description = _description(id, models.visible(type_, stored[id]))
        return {"TypeName": type_.name, "ResourceDescription": description}

    @handles("ListResources")
    def list_resources(self, call: Context) -> Document:
        type_, stored = self._open(call, "list")
        wanted = models.parse(call.params.get("ResourceModel", "{}"), dict)
        required = type_.schema["handlers"]["list"].get("handlerSchema", {}).get("required", [])
        if missing := [key for key in required if key not in wanted]:
            message = f"Missing or invalid ResourceModel property. Required property: {missing}"
            raise AwsError("InvalidRequestException", message)
        # A list handler need return no more than the identifier's properties.
        keys = [path[0] for path in type_.paths("primaryIdentifier")]
        found = [
            _description(id, {key: model[key] for key in keys})
            for id, model in stored.items()
            if wanted.items() <= model.items()
        ]
        return {"TypeName": type_.name, **call.page("ResourceDescriptions", found, _PAGE_SIZE)}

    def _open(self, call: Context, handler: str) -> tuple[ResourceType, dict[str, Document]]:
        name = call.params["TypeName"]
        type_ = self._types.get(name) or catalog_type(name)
        if not type_ or (type_.regions is not None and call.region not in type_.regions):
            raise AwsError("TypeNotFoundException", f"The type '{name}' cannot be found.")
        if handler not in type_.schema["handlers"]:
            message = f"Resource type {name} does not support {handler.upper()} action"
            raise AwsError("UnsupportedActionException", message)
        return type_, self.stored(*call.place, name)

    def _repeated(self, call: Context) -> Document | None:
        """A client token that was seen before gets the first request's event, even a failure."""
        token = call.params.get("ClientToken")
        if token is None:
            return None
        if not _CLIENT_TOKEN.fullmatch(token):
            raise AwsError("ValidationException", f"ClientToken must match {_CLIENT_TOKEN.pattern}")
        request = self._by_client_token.get((call.place, token))
        if request and request.params != call.params:
            raise AwsError("ClientTokenConflictException", "The token was used for other input.")
        return self._event(request, request.identifier) if request else None

    def _idle_identifier(self, call: Context) -> str:
        id: str = call.params["Identifier"]
        for request in self._requests.values():
            target = (request.place, request.params["TypeName"], request.identifier)
            if request.status == "IN_PROGRESS" and target == (
                call.place,
                call.params["TypeName"],
                id,
            ):
                self._advance(request)
                raise AwsError("ConcurrentOperationException", "Another operation is in progress.")
        return id

    def _next_error(self, call: Context, operation: str) -> HandlerError | None:
        waiting = self._errors[operation]
        return waiting.pop(0) if waiting and not call.caller.is_inspector else None

    def _start(
        self,
        call: Context,
        operation: str,
        id: str | None,
        finish: Callable[[], object],
        error: HandlerError | None,
    ) -> Document:
        token = str(uuid.uuid4())
        request = _Request(
            call.place, call.params, operation, id, finish, error, self.busy_for, token
        )
        self._requests[token] = request
        if "ClientToken" in call.params:
            self._by_client_token[call.place, call.params["ClientToken"]] = request
        if call.caller.is_inspector:
            _finish(request)
            return self._event(request, id)
        return self._event(request, None if operation == "CREATE" else id)

    def _advance(self, request: _Request) -> None:
        if request.status == "IN_PROGRESS" and not self.stalled:
            request.busy_for -= 1
            if request.busy_for < 0:
                _finish(request)

    def _event(self, request: _Request, id: str | None) -> Document:
        event = {
            "TypeName": request.params["TypeName"],
            "Identifier": id,
            "RequestToken": request.token,
            "Operation": request.operation,
            "OperationStatus": request.status,
            "EventTime": time.time(),
        }
        if request.status == "FAILED" and request.error:
            event |= {"ErrorCode": request.error.code, "StatusMessage": request.error.message}
        if request.status == "IN_PROGRESS" and self.retry_after:
            event["RetryAfter"] = request.retry_after = time.time() + self.retry_after
        return {"ProgressEvent": {key: value for key, value in event.items() if value is not None}}


def _finish(request: _Request) -> None:
    if not request.error or request.error.took_effect:
        request.finish()
    request.status = "FAILED" if request.error else "SUCCESS"


def _description(id: str, model: Document) -> Document:
    return {"Identifier": id, "Properties": json.dumps(model)}


def _not_found(call: Context) -> str:
    return "Resource of type '{TypeName}' with identifier '{Identifier}' was not found.".format_map(
        call.params
    )

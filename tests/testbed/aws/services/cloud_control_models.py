"""What Cloud Control and a type's handlers do to a model: check it, patch it and fill it in."""

import copy
import json
import secrets
from typing import Any

import jsonpatch
import jsonpointer

from ..registry import Path, ResourceType, remove_at, types_of, values_at
from ..wire import AwsError, Document
from .base import Context

# Defaults that the services document and their schemas leave out.
_SERVICE_DEFAULTS: dict[str, Document] = {
    "AWS::CloudTrail::Trail": {"IsMultiRegionTrail": False, "EnableLogFileValidation": False},
    "AWS::ECR::Repository": {
        "ImageTagMutability": "MUTABLE",
        "EncryptionConfiguration": {"EncryptionType": "AES256"},
    },
    "AWS::Events::Rule": {"EventBusName": "default", "State": "ENABLED"},
    "AWS::GuardDuty::Detector": {"FindingPublishingFrequency": "SIX_HOURS"},
    "AWS::KMS::Key": {"Enabled": True, "EnableKeyRotation": False},
    "AWS::Lambda::Function": {"MemorySize": 128, "Timeout": 3, "PackageType": "Zip"},
    "AWS::SQS::Queue": {"VisibilityTimeout": 30, "DelaySeconds": 0, "SqsManagedSseEnabled": True},
    "AWS::SSM::Parameter": {"DataType": "text"},
}


def parse(text: str, kind: type) -> Any:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise AwsError("ValidationException", f"Invalid JSON: {error}") from error
    if not isinstance(value, kind):
        raise AwsError("ValidationException", f"Expected a JSON {kind.__name__}.")
    return value


def validate(type_: ResourceType, model: Document) -> None:
    if found := list(type_.violations(model, type_.schema)):
        raise AwsError("ValidationException", f"Model validation failed ({'; '.join(found)})")


def created(type_: ResourceType, desired: Document, call: Context) -> Document:
    """The model that a create handler ends with."""
    validate(type_, desired)
    for path in type_.paths("readOnlyProperties"):
        if values_at(desired, path):
            raise _refusal("ValidationException", "readOnlyProperties", path)
    model = settled(type_, desired)
    _, service, kind = type_.name.split("::")
    name = model.get(f"{kind}Name") or model.get("Name") or secrets.token_hex(6)
    for key, *nested in type_.paths("readOnlyProperties") + type_.paths("primaryIdentifier"):
        if nested or types_of(type_.resolve(type_.schema["properties"][key])) != ["string"]:
            continue
        if key.endswith("Arn"):
            value = f"arn:{call.partition}:{service.lower()}:{call.region}:{call.account}:{name}"
        elif key.endswith(("Url", "Uri")):
            value = f"https://{service.lower()}.{call.region}.amazonaws.com/{call.account}/{name}"
        else:
            value = name if key.endswith("Name") else secrets.token_hex(8)
        model.setdefault(key, value)
    return model


def identifier(type_: ResourceType, model: Document) -> str:
    return "|".join(str(values_at(model, path)[0]) for path in type_.paths("primaryIdentifier"))


def visible(type_: ResourceType, model: Document) -> Document:
    """What a read handler returns."""
    shown = copy.deepcopy(model)
    for path in type_.paths("writeOnlyProperties"):
        remove_at(shown, path)
    return shown


def patched(type_: ResourceType, model: Document, patch: list[Document]) -> Document:
    """The patch applies to what a read returns, so a write-only value that it omits is lost."""
    before = visible(type_, model)
    try:
        after: Document = jsonpatch.apply_patch(before, patch)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException) as error:
        raise AwsError("ValidationException", f"Invalid patch update: {error}") from error
    for path in type_.paths("readOnlyProperties"):
        if any(_touches(operation, path) for operation in patch):
            raise _refusal("ValidationException", "readOnlyProperties", path)
    for path in type_.paths("createOnlyProperties"):
        changed = _sorted(values_at(before, path)) != _sorted(values_at(after, path))
        if changed or any(_touches(operation, path) for operation in patch):
            raise _refusal("NotUpdatableException", "createOnlyProperties", path)
        if len(path) == 1 and path[0] in model:
            after[path[0]] = model[path[0]]
    validate(type_, after)
    return settled(type_, after)


def settled(type_: ResourceType, model: Document) -> Document:
    """As AWS keeps it: with defaults, unordered lists in another order, and policies rewritten."""

    def settle(value: Any, node: Document) -> Any:
        node = type_.resolve(node)
        if isinstance(value, str) and "object" in types_of(node):
            value = parse(value, dict)
        if isinstance(value, list):
            items = [settle(item, node.get("items", {})) for item in value]
            return items[::-1] if node.get("insertionOrder") is False else items
        if not isinstance(value, dict):
            return value
        if "properties" not in node:
            return _without_lists_of_one(value) if "Statement" in value else value
        known = {key: type_.resolve(child) for key, child in node["properties"].items()}
        defaults = {key: child["default"] for key, child in known.items() if "default" in child}
        return {key: settle(item, known.get(key, {})) for key, item in (defaults | value).items()}

    result: Document = settle(_SERVICE_DEFAULTS.get(type_.name, {}) | model, type_.schema)
    return result


def _without_lists_of_one(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without_lists_of_one(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [_without_lists_of_one(item) for item in value]
        return items[0] if len(items) == 1 and key != "Statement" else items
    return value


def _touches(operation: Document, path: Path) -> bool:
    """Whether it aims at or into `path`, or drags it in with the object around it."""
    steps = jsonpointer.JsonPointer(operation["path"]).parts
    if any(wanted not in ("*", step) for step, wanted in zip(steps, path, strict=False)):
        return False
    rest = path[len(steps) :]
    return not rest or ("*" not in rest and bool(values_at(operation.get("value"), rest)))


def _sorted(values: list[Any]) -> list[str]:
    return sorted(json.dumps(value, sort_keys=True) for value in values)


def _refusal(code: str, mark: str, path: Path) -> AwsError:
    return AwsError(code, f"{mark} [/properties/{'/'.join(path)}] cannot be set or updated")

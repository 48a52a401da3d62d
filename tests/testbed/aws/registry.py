"""Registry schemas, read from the catalog with none of the provider's code."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..paths import CATALOG
from .wire import Document

# The steps from a model's root to a property. "*" is every item of a list.
Path = tuple[str, ...]

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "null": (type(None),),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}


@dataclass(frozen=True)
class ResourceType:
    schema: Document
    # None for every region.
    regions: frozenset[str] | None = None

    @property
    def name(self) -> str:
        return str(self.schema["typeName"])

    def paths(self, mark: str) -> list[Path]:
        """The paths in a list such as `createOnlyProperties`."""
        return [tuple(pointer.split("/")[2:]) for pointer in self.schema.get(mark, [])]

    def resolve(self, node: Document) -> Document:
        while "$ref" in node:
            _, section, name = node["$ref"].split("/")
            node = self.schema[section][name] | {k: v for k, v in node.items() if k != "$ref"}
        return node

    def violations(self, value: Any, node: Document, where: str = "#") -> Iterator[str]:
        """Checks structure only: the catalog's limits and patterns are not all AWS's."""
        node = self.resolve(node)
        if (allowed := types_of(node)) and not any(
            type(value) in _PYTHON_TYPES[name] for name in allowed
        ):
            yield f"{where}: expected type: {' or '.join(allowed)}, found: {type(value).__name__}"
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.violations(item, node.get("items", {}), f"{where}/{index}")
        elif isinstance(value, dict):
            known = node.get("properties", {})
            closed = node.get("additionalProperties") is False and "patternProperties" not in node
            for key in node.get("required", []):
                if key not in value:
                    yield f"{where}: required key [{key}] not found"
            for key, item in value.items():
                if key in known:
                    yield from self.violations(item, known[key], f"{where}/{key}")
                elif closed:
                    yield f"{where}: extraneous key [{key}] is not permitted"


def types_of(node: Document) -> list[str]:
    names = node.get("type", [])
    return [names] if isinstance(names, str) else list(names)


def values_at(value: Any, path: Path) -> list[Any]:
    if not path:
        return [value]
    if isinstance(value, list) and path[0] == "*":
        return [found for item in value for found in values_at(item, path[1:])]
    if isinstance(value, dict) and path[0] in value:
        return values_at(value[path[0]], path[1:])
    return []


def remove_at(model: Document, path: Path) -> None:
    for parent in values_at(model, path[:-1]):
        if isinstance(parent, dict):
            parent.pop(path[-1], None)


@cache
def _index() -> dict[str, list[int]]:
    rows = map(str.split, (CATALOG / "index.txt").read_text().splitlines())
    return {name: [int(number, 16) for number in numbers] for name, *numbers in rows}


def catalog_names() -> list[str]:
    return list(_index())


@cache
def catalog_type(name: str) -> ResourceType | None:
    if name not in _index():
        return None
    offset, length, mask = _index()[name]
    with (CATALOG / "schemas.bin").open("rb") as schemas:
        schemas.seek(offset)
        schema = json.loads(zlib.decompress(schemas.read(length), -zlib.MAX_WBITS))
    regions = (CATALOG / "regions.txt").read_text().split()
    return ResourceType(schema, frozenset(r for bit, r in enumerate(regions) if mask >> bit & 1))

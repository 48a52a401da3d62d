"""A schema as the names and types that programs depend on, and the changes that would break them."""

import json
import lzma
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from testbed.paths import provider_binary

# By "<token>" or "<token> <in|out|field> <property>": its type, and "!" if it is required.
Surface = dict[str, str]
_CATALOG = "awsmux:cc/"


def current() -> Surface:
    return of(
        json.loads(subprocess.check_output([provider_binary(), "schema", "--services", "all"]))
    )


def of(schema: dict[str, Any]) -> Surface:
    surface = {"config": "config"}
    surface.update(_properties("config in", schema["config"]["variables"], []))
    for token, spec in schema["resources"].items():
        surface[token] = "component" if spec.get("isComponent") else "resource"
        inputs = spec["inputProperties"], spec.get("requiredInputs", [])
        surface.update(_properties(f"{token} in", *inputs))
        surface.update(_fields(f"{token} out", spec))
    for token, spec in schema["functions"].items():
        surface[token] = "function"
        surface.update(_fields(f"{token} in", spec["inputs"]))
        surface.update(_fields(f"{token} out", spec["outputs"]))
    for token, spec in schema["types"].items():
        surface[f"{token}(type)"] = "type"
        surface.update(_fields(f"{token}(type) field", spec))
    return surface


def breaks(released: Surface, now: Surface) -> Iterator[str]:
    for name, promised in released.items():
        # A nested type's field can be an input or an output, so it may change in neither way.
        relaxed = promised.removesuffix("!") if " in " in name else promised
        tightened = promised.removesuffix("!") + "!" if " out " in name else promised
        if now.get(name) not in (promised, relaxed, tightened):
            yield f"{name}: was {promised}, is {now.get(name, 'gone')}"
    for name in now.keys() - released.keys():
        if now[name].endswith("!") and " out " not in name and name.split()[0] in released:
            yield f"{name}: new and required"


def save(surface: Surface, folder: Path) -> None:
    """The catalog's part is too long to read, so it is compressed."""
    lines = [f"{name} = {kind}\n" for name, kind in sorted(surface.items())]
    by_hand = [line for line in lines if not line.startswith(_CATALOG)]
    (folder / "surface.txt").write_text("".join(by_hand))
    catalog = "".join(line for line in lines if line.startswith(_CATALOG))
    (folder / "catalog-surface.txt.xz").write_bytes(lzma.compress(catalog.encode()))


def load(folder: Path) -> Surface:
    catalog = lzma.decompress((folder / "catalog-surface.txt.xz").read_bytes()).decode()
    lines = ((folder / "surface.txt").read_text() + catalog).splitlines()
    return dict(line.split(" = ") for line in lines)


def _fields(owner: str, spec: dict[str, Any]) -> Iterator[tuple[str, str]]:
    return _properties(owner, spec.get("properties", {}), spec.get("required", []))


def _properties(
    owner: str, specs: dict[str, Any], required: list[str]
) -> Iterator[tuple[str, str]]:
    for name, spec in specs.items():
        yield f"{owner} {name}", _type(spec) + ("!" if name in required else "")


def _type(spec: dict[str, Any]) -> str:
    if "oneOf" in spec:
        return "|".join(map(_type, spec["oneOf"]))
    if "items" in spec:
        return f"list<{_type(spec['items'])}>"
    if "additionalProperties" in spec:
        return f"map<{_type(spec['additionalProperties'])}>"
    return str(spec.get("type") or spec["$ref"].split("#/")[1].removeprefix("types/"))

"""Writes docs/reference from schema.json. With --check, fails if it is stale instead."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
FOLDER = HERE.parent / "docs" / "reference"
NOTICE = "<!-- Written by `make schema`. -->"
# Every resource has these, so the index describes them once.
COMMON = ("session", "region", "concurrency")

Spec = dict[str, Any]


def link(token: str) -> str:
    _, module, name = token.split(":")
    return f"[{name}]({module}.md#{name.lower()})"


def type_of(spec: Spec) -> str:
    if "oneOf" in spec:
        return " or ".join(map(type_of, spec["oneOf"]))
    if "items" in spec:
        return f"list of {type_of(spec['items'])}"
    if "additionalProperties" in spec:
        return f"map of {type_of(spec['additionalProperties'])}"
    if spec.get("$ref", "").startswith("#/"):
        return link(spec["$ref"].rpartition("/")[2])
    return str(spec.get("type", "any"))


def cell(text: str) -> str:
    """Outside code spans, `<` would start a tag."""
    parts = " ".join(text.split()).replace("|", "\\|").split("`")
    return "`".join(part if at % 2 else part.replace("<", "&lt;") for at, part in enumerate(parts))


def table(title: str, properties: Spec, required: list[str]) -> Iterator[str]:
    if not properties:
        return
    yield from ["", f"| {title} | Type | |", "|---|---|---|"]
    for name, spec in properties.items():
        marks = {
            "required": name in required,
            "replaces": spec.get("willReplaceOnChanges"),
            "secret": spec.get("secret"),
        }
        kind = ", ".join([type_of(spec), *(mark for mark, applies in marks.items() if applies)])
        yield f"| `{name}` | {kind} | {cell(spec.get('description', ''))} |"


def without(properties: Spec, left_out: Any) -> Spec:
    return {name: spec for name, spec in properties.items() if name not in left_out}


def entry(kind: str, token: str, spec: Spec) -> Iterator[str]:
    yield from ["", f"### {token.split(':')[2]}", "", cell(spec.get("description", ""))]
    if kind == "Resources":
        inputs = spec["inputProperties"]
        is_usual = not spec.get("isComponent") and token != "awsmux:index:Session"
        own = without(inputs, COMMON if is_usual else ())
        yield from table("Input", own, spec.get("requiredInputs", []))
        yield from table("Further output", without(spec["properties"], inputs), [])
    elif kind == "Functions":
        inputs = spec["inputs"]
        yield from table(
            "Argument", without(inputs["properties"], COMMON), inputs.get("required", [])
        )
        yield from table("Result", spec["outputs"]["properties"], [])
    else:
        yield from table("Property", spec["properties"], spec.get("required", []))


def pages(schema: Spec) -> dict[str, str]:
    modules: defaultdict[str, list[str]] = defaultdict(list)
    offered: defaultdict[str, list[str]] = defaultdict(list)
    for kind in ("Resources", "Functions", "Types"):
        for token, spec in schema[kind.lower()].items():
            module = token.split(":")[1]
            if f"## {kind}" not in modules[module]:
                modules[module] += ["", f"## {kind}"]
            modules[module] += entry(kind, token, spec)
            offered[module] += [link(token)] if kind != "Types" else []
    usual = schema["resources"]["awsmux:cfg:Recorder"]["inputProperties"]
    index = [
        "# Reference",
        "",
        "Names are as in TypeScript; Python has them in snake_case. A resource's inputs are outputs too.",
        "The types under `cc/` are described in their SDKs; see [Cloud Control](../cloud-control.md).",
        *("", "| Module | Holds |", "|---|---|"),
        *(f"| `{module}` | {', '.join(links)} |" for module, links in sorted(offered.items())),
        *("", "## On every resource"),
        *table("Input", {name: usual[name] for name in COMMON}, []),
        *("", "## Provider configuration"),
        *table("Setting", schema["config"]["variables"], []),
    ]
    lines = {f"{module}.md": [f"# {module}", *body] for module, body in modules.items()}
    lines["README.md"] = index
    return {name: "\n".join([NOTICE, *body, ""]) for name, body in lines.items()}


def main() -> None:
    wanted = pages(json.loads((HERE / "schema.json").read_text(encoding="utf-8")))
    found = {file.name: file.read_text(encoding="utf-8") for file in FOLDER.glob("*.md")}
    if "--check" in sys.argv:
        sys.exit("docs/reference is stale: run 'make schema'." if found != wanted else 0)
    FOLDER.mkdir(exist_ok=True)
    for name in found.keys() - wanted.keys():
        (FOLDER / name).unlink()
    for name, text in wanted.items():
        (FOLDER / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()

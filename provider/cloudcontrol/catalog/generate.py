"""Writes the Cloud Control catalog from cfn-lint's registry schemas. README.md has the format."""

import argparse
import json
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

NAME_WIDTH = 93
MAX_REGIONS = 64
NEEDED_HANDLERS = ("create", "read", "delete")
TYPE_NAME = re.compile(r"AWS::[A-Za-z0-9]+::[A-Za-z0-9]+")
# cfn-lint files the Serverless transform's macros as if they were a region.
NOT_A_REGION = "sam"

SCHEMA_MAPS = {"definitions", "patternProperties", "properties"}
SCHEMA_LISTS = {"allOf", "anyOf", "oneOf"}
SCHEMAS = {"additionalProperties", "items"}
VALUE_KEYWORDS = {
    "$ref", "arrayType", "const", "default", "description", "enum", "enumCaseInsensitive",
    "exclusiveMaximum", "exclusiveMinimum", "format", "insertionOrder", "maxItems", "maxLength",
    "maxProperties", "maximum", "minItems", "minLength", "minProperties", "minimum", "pattern",
    "required", "title", "type", "uniqueItems",
}  # fmt: skip
RESOURCE_KEYWORDS = {
    "additionalIdentifiers", "conditionalCreateOnlyProperties", "createOnlyProperties",
    "deprecatedProperties", "primaryIdentifier", "propertyTransform", "readOnlyProperties",
    "replacementStrategy", "taggable", "typeName", "writeOnlyProperties",
}  # fmt: skip
TAGGING_KEYWORDS = {"tagOnCreate", "tagProperty", "tagUpdatable", "taggable"}


@dataclass(frozen=True)
class Type:
    schema: Schema
    regions: frozenset[str]


def read_types(source: Path) -> dict[str, Type]:
    """Every type that cfn-lint knows. Where regions disagree, us-east-1's schema is taken."""
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    for listing in sorted((source / "providers").glob("*.json")):
        for name, digest in json.loads(listing.read_bytes()).items():
            digests[name][listing.stem] = digest
    types = {}
    for name, by_region in digests.items():
        digest = by_region.get("us-east-1", by_region[min(by_region)])
        schema = json.loads((source / "resources" / f"{digest}.json").read_bytes())
        types[name] = Type(schema, frozenset(by_region) - {NOT_A_REGION})
    return types


def reason_to_leave_out(name: str, type_: Type) -> str | None:
    if not type_.regions:
        return "a macro of the Serverless transform, not a registry type"
    missing = [verb for verb in NEEDED_HANDLERS if verb not in type_.schema.get("handlers", {})]
    if missing:
        return f"no handler for {', '.join(missing)}"
    if not TYPE_NAME.fullmatch(name):
        return "not in the AWS namespace"
    if not type_.schema.get("primaryIdentifier"):
        return "no primary identifier"
    return None


def trim(node: Schema) -> Schema:
    """A JSON schema with only the keywords that the provider reads."""
    kept: Schema = {}
    for keyword, value in node.items():
        if keyword in SCHEMA_MAPS:
            kept[keyword] = {name: trim(child) for name, child in value.items()}
        elif keyword in SCHEMA_LISTS:
            if branches := [branch for branch in map(trim, value) if branch or keyword != "allOf"]:
                kept[keyword] = branches
        elif keyword in SCHEMAS:
            kept[keyword] = value if isinstance(value, bool) else trim(value)
        elif keyword in VALUE_KEYWORDS:
            kept[keyword] = value
    if kept.get("description") == "":
        del kept["description"]
    # These are cfn-lint's own, for matching the outputs of one resource to the inputs of another.
    if kept.get("format", "").startswith("AWS::"):
        del kept["format"]
    return kept


def trim_handler(handler: Schema) -> Schema:
    kept = {}
    if "timeoutInMinutes" in handler:
        kept["timeoutInMinutes"] = handler["timeoutInMinutes"]
    if "handlerSchema" in handler:
        kept["handlerSchema"] = trim(handler["handlerSchema"])
    return kept


def trim_resource(schema: Schema) -> Schema:
    kept = trim(schema) | {key: schema[key] for key in RESOURCE_KEYWORDS & schema.keys()}
    kept["handlers"] = {verb: trim_handler(handler) for verb, handler in schema["handlers"].items()}
    if tagging := schema.get("tagging"):
        kept["tagging"] = {key: tagging[key] for key in TAGGING_KEYWORDS & tagging.keys()}
    return kept


def deflate(schema: Schema) -> bytes:
    text = json.dumps(schema, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return zlib.compress(text.encode(), level=9, wbits=-zlib.MAX_WBITS)


def write_catalog(types: dict[str, Type], folder: Path) -> None:
    regions = sorted({region for type_ in types.values() for region in type_.regions})
    if len(regions) > MAX_REGIONS:
        raise SystemExit(f"{len(regions)} regions do not fit the index's mask of {MAX_REGIONS}.")
    if len({name.lower() for name in types}) < len(types):
        raise SystemExit("Two type names differ only in case, which the index cannot hold.")
    rows, blob = [], bytearray()
    for name in sorted(types, key=str.lower):
        if len(name) > NAME_WIDTH:
            raise SystemExit(f"{name} is longer than the index's {NAME_WIDTH} characters.")
        packed = deflate(trim_resource(types[name].schema))
        mask = sum(1 << regions.index(region) for region in types[name].regions)
        rows.append(f"{name:{NAME_WIDTH}} {len(blob):08x} {len(packed):07x} {mask:016x}")
        blob += packed
    (folder / "schemas.bin").write_bytes(blob)
    write_lines(folder / "index.txt", rows)
    write_lines(folder / "regions.txt", regions)


def write_lines(path: Path, lines: list[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, help="the folder that cfn-lint is installed in")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    source = arguments.packages / "cfnlint/data/schemas"
    types = read_types(source)
    if not types:
        parser.error(f"{source} holds no schemas")

    reasons = {name: reason_to_leave_out(name, type_) for name, type_ in types.items()}
    left_out = [f"{name}: {reason}" for name, reason in sorted(reasons.items()) if reason]
    kept = {name: type_ for name, type_ in types.items() if not reasons[name]}
    write_catalog(kept, arguments.out)
    write_lines(arguments.out / "left-out.txt", left_out)
    print(*left_out, f"{len(kept)} types in the catalog, {len(left_out)} left out.", sep="\n")


if __name__ == "__main__":
    main()

"""A stack's state, read straight from the backend's file."""

import json
from dataclasses import dataclass
from typing import Any

from .secrets import Secret, decrypt

# The wire protocol's markers for an unknown value, for a special object, and for a secret.
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SIGNATURE = "4dabf18193072939515e22adb298388d"
SECRET = "1b47061264138c4ac30d75fd1eb44270"

STACK_TYPE = "pulumi:pulumi:Stack"


def name_of(urn: str) -> str:
    return urn.split("::", 3)[-1]


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(SIGNATURE) == SECRET:
        return Secret(_decode(json.loads(decrypt(value["ciphertext"]))))
    return {key: _decode(item) for key, item in value.items()}


@dataclass(frozen=True)
class Entry:
    """One resource in state. Encrypted values appear as `Secret`."""

    urn: str
    type: str
    id: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    init_errors: list[str]
    # Replaced, but not deleted yet.
    pending_delete: bool

    @property
    def name(self) -> str:
        return name_of(self.urn)


class State:
    """Entries by logical name: `state["recorder"].outputs`, `"recorder" in state`."""

    def __init__(self, text: str) -> None:
        self.text = text
        checkpoint = json.loads(text)["checkpoint"]
        # An old engine capitalises the key in `stack import`.
        self.deployment: dict[str, Any] = checkpoint.get("latest") or checkpoint.get("Latest") or {}
        self.entries = [
            Entry(
                urn=raw["urn"],
                type=raw["type"],
                id=raw.get("id", ""),
                inputs=_decode(raw.get("inputs", {})),
                outputs=_decode(raw.get("outputs", {})),
                init_errors=raw.get("initErrors", []),
                pending_delete=raw.get("delete", False),
            )
            for raw in self.deployment.get("resources") or []
        ]

    @property
    def resources(self) -> list[Entry]:
        """Every entry but the stack and its providers."""
        return [entry for entry in self.entries if not entry.type.startswith("pulumi:")]

    @property
    def names(self) -> set[str]:
        return {entry.name for entry in self.resources}

    @property
    def providers(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.type.startswith("pulumi:providers:")]

    @property
    def outputs(self) -> dict[str, Any]:
        """What the program exported."""
        return next((entry.outputs for entry in self.entries if entry.type == STACK_TYPE), {})

    @property
    def pending_operations(self) -> list[dict[str, Any]]:
        return self.deployment.get("pending_operations") or []

    def __contains__(self, name: str) -> bool:
        return any(entry.name == name for entry in self.entries)

    def __getitem__(self, name: str) -> Entry:
        found = [e for e in self.entries if e.name == name and not e.pending_delete]
        if len(found) != 1:
            raise KeyError(f"{len(found)} entries named {name!r} among {sorted(self.names)}")
        return found[0]

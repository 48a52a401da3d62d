"""Policy documents as IAM checks and rewrites them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..wire import AwsError, Document

_LATIN_1 = re.compile(r"[\t\n\r\x20-\xff]+")
_ACCOUNT = re.compile(r"\d{12}")


def parse(text: str) -> Document:
    if not _LATIN_1.fullmatch(text):
        raise AwsError("ValidationError", "The document must hold only printable Latin-1.")
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    if not isinstance(document, dict) or "Statement" not in document or text[0] != "{":
        raise AwsError("MalformedPolicyDocument", "Syntax errors in policy.")
    return document


def rewrite(document: Document, partition: str) -> str:
    """The same policy in other words: reordered, with short lists unwrapped and accounts as ARNs."""

    def reword(value: Any, within: str = "") -> Any:
        match value:
            case None:
                raise AwsError("MalformedPolicyDocument", "Syntax errors in policy.")
            case dict():
                return {key: reword(value[key], key) for key in reversed(value)}
            case [only] if within != "Statement":
                return reword(only, within)
            case list():
                return [reword(item, within) for item in reversed(value)]
            case bool() | int() | float():
                return json.dumps(value)
            case str() if within == "AWS" and _ACCOUNT.fullmatch(value):
                return f"arn:{partition}:iam::{value}:root"
        return value

    return json.dumps(reword(document | {"Statement": _listed(document["Statement"])}), indent=3)


def role_principals(document: Document) -> Iterator[str]:
    for statement in _listed(document["Statement"]):
        principal = statement.get("Principal")
        if isinstance(principal, dict):
            yield from (arn for arn in _listed(principal.get("AWS", [])) if ":role/" in arn)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

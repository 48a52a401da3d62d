"""What a bucket policy allows an AWS service, and how S3 rewrites one."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..wire import Document

# Condition keys in lower case. A key that a request lacks is left out.
Facts = Mapping[str, str]

_PATTERN_PART = re.compile(r"\$\{[^}]*\}|.", re.DOTALL)


def allows(policy: Document, service: str, action: str, resource: str, facts: Facts) -> bool:
    """Whether some statement allows the request and none denies it."""
    # Older versions of the language take ${...} as plain text.
    variables = facts if policy.get("Version") == "2012-10-17" else None

    def applies(statement: Document) -> bool:
        return (
            _covers(statement, "Principal", lambda principal: _names(principal, service))
            and _covers(statement, "Action", lambda name: _like(name.lower(), action.lower()))
            and _covers(statement, "Resource", lambda arn: _like(arn, resource, variables))
            and all(
                _holds(operator, facts.get(key.lower()), _listed(values), variables)
                for operator, tests in statement.get("Condition", {}).items()
                for key, values in tests.items()
            )
        )

    return {s["Effect"] for s in _listed(policy.get("Statement", [])) if applies(s)} == {"Allow"}


def is_public(policy: Document) -> bool:
    """Simpler than S3, which also counts a condition that narrows too little."""
    return any(
        s["Effect"] == "Allow" and _is_everyone(s.get("Principal")) and not s.get("Condition")
        for s in _listed(policy["Statement"])
    )


def rewritten(value: Any, partition: str, key: str = "") -> Any:
    """Lists lose their order, a list of one becomes the value, and account ids become ARNs."""
    if isinstance(value, dict):
        return {name: rewritten(inner, partition, name) for name, inner in value.items()}
    if key == "Statement":
        return [rewritten(statement, partition) for statement in _listed(value)]
    if isinstance(value, list):
        items = [rewritten(item, partition, key) for item in reversed(value)]
        return items[0] if len(items) == 1 else items
    if key == "AWS" and value.isdigit():
        return f"arn:{partition}:iam::{value}:root"
    return _text(value)


def _covers(statement: Document, element: str, matches: Callable[[Any], bool]) -> bool:
    if element in statement:
        return any(map(matches, _listed(statement[element])))
    return not any(map(matches, _listed(statement[f"Not{element}"])))


def _is_everyone(principal: Any) -> bool:
    return principal == "*" or "*" in _listed((principal or {}).get("AWS"))


def _names(principal: Any, service: str) -> bool:
    return _is_everyone(principal) or service in _listed(principal.get("Service"))


def _holds(operator: str, fact: str | None, values: list[Any], variables: Facts | None) -> bool:
    texts = [_text(value) for value in values]
    if operator == "Null":
        return _text(fact is None) in texts
    name = operator.removesuffix("IfExists")
    comparisons: dict[str, Callable[[str, str], bool]] = {
        "ArnEquals": lambda text, actual: _like(text, actual, variables),
        "ArnLike": lambda text, actual: _like(text, actual, variables),
        "Bool": lambda text, actual: text.lower() == actual,
        "StringEquals": lambda text, actual: _like(text, actual, variables, wildcards=False),
        "StringLike": lambda text, actual: _like(text, actual, variables),
    }
    # An operator that is missing here fails the test, rather than being guessed at.
    compare, negated = comparisons[name.replace("Not", "")], "Not" in name
    if fact is None:
        return negated or name != operator
    return any(compare(text, fact) for text in texts) != negated


def _like(pattern: str, text: str, variables: Facts | None = None, wildcards: bool = True) -> bool:
    def translate(part: str) -> str:
        if len(part) == 1 or variables is None:
            special = {"*": ".*", "?": "."} if wildcards else {}
            return "".join(special.get(character, re.escape(character)) for character in part)
        name = part[2:-1]
        value = name if name in ("*", "?", "$") else variables.get(name.lower())
        return "(?!)" if value is None else re.escape(value)

    expression = "".join(map(translate, _PATTERN_PART.findall(pattern)))
    return re.fullmatch(expression, text, re.DOTALL) is not None


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

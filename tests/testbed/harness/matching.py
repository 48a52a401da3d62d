"""Compares what boto3 describes with what a case expects."""

from typing import Any


def mismatches(expected: Any, actual: Any, path: str = "") -> list[str]:
    """Says where `actual` departs from `expected`, by the rules given on `Case.expect`."""
    if isinstance(expected, dict) and isinstance(actual, dict | None):
        return [
            problem
            for key, value in expected.items()
            for problem in mismatches(value, (actual or {}).get(key), f"{path}.{key}")
        ]
    if expected is None:
        matches = not actual
    elif isinstance(expected, list) and isinstance(actual, list):
        matches = _pair_up(expected, actual)
    else:
        matches = expected == actual
    return [] if matches else [f"{path.lstrip('.')}: expected {expected!r}, found {actual!r}"]


def _pair_up(expected: list[Any], actual: list[Any]) -> bool:
    if not expected:
        return not actual
    return any(
        not mismatches(expected[0], item) and _pair_up(expected[1:], actual[:i] + actual[i + 1 :])
        for i, item in enumerate(actual)
    )

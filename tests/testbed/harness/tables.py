"""Finds the tables of cases in tests/e2e/types."""

import importlib

from ..paths import ROOT
from .case import Case


def tables() -> dict[str, list[Case]]:
    """Each file's cases, by its name. Files that start with `_` hold helpers."""
    files = sorted((ROOT / "tests" / "e2e" / "types").glob("[a-z]*.py"))
    return {file.stem: importlib.import_module(f"e2e.types.{file.stem}").CASES for file in files}

"""Drives the real `pulumi` CLI, and reports what it did."""

from .hosts import Program
from .program import component, invoke, provider, read, resource, session
from .project import LANGUAGES, Project, example, sample_program
from .result import Diagnostic, Result, Step
from .run import Run
from .secrets import Secret
from .stack import Stack, engine_version
from .state import UNKNOWN, Entry, State

__all__ = [
    "LANGUAGES",
    "UNKNOWN",
    "Diagnostic",
    "Entry",
    "Program",
    "Project",
    "Result",
    "Run",
    "Secret",
    "Stack",
    "State",
    "Step",
    "component",
    "engine_version",
    "example",
    "invoke",
    "provider",
    "read",
    "resource",
    "sample_program",
    "session",
]

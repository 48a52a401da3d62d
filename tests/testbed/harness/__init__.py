"""Gives every resource type the same tests, from one table entry. See tests/e2e/types/."""

from .case import ACCOUNT, OTHER_REGION, REGION, Case, Change, Need, NotApplicable, Place, Ref
from .journey import STEPS, Journey

__all__ = [
    "ACCOUNT",
    "OTHER_REGION",
    "REGION",
    "STEPS",
    "Case",
    "Change",
    "Journey",
    "Need",
    "NotApplicable",
    "Place",
    "Ref",
]

"""A seeded campaign: one stack's whole life under faults, judged after every stage."""

from .campaign import Campaign

__all__ = ["Campaign"]

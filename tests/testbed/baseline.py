"""What the tests of cfg.Baseline share."""

from typing import Any

from .engine import Program, Result, resource

REGIONS = EAST, WEST, EUROPE = ["us-east-1", "us-west-2", "eu-west-1"]
MFA_RULE = {"source": {"owner": "AWS", "sourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}}


def baseline(**props: Any) -> Program:
    """A program of one Baseline, named "baseline". A property set to `None` is left out."""
    defaults: dict[str, Any] = {"regions": REGIONS, "s3BucketName": "history"}
    return lambda: resource("cfg:Baseline", "baseline", **defaults | props)


def per_region(result: Result, field: str) -> dict[str, Any]:
    """One field of the Baseline's `perRegion` output, by region."""
    regions = result.state["baseline"].outputs["perRegion"]
    return {region: outputs.get(field) for region, outputs in regions.items()}

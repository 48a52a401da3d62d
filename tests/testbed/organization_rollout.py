"""What the tests of cfg.OrganizationRollout share."""

from typing import Any

import pulumi

from .aws import FakeAws
from .baseline import EAST, EUROPE
from .engine import Program, Result, component

REGIONS = [EAST, EUROPE]


def declare(opts: pulumi.ResourceOptions | None = None, **props: Any) -> None:
    """Declares a rollout named "org", and exports its outputs."""
    defaults: dict[str, Any] = {"regions": REGIONS}
    outputs = component("cfg:OrganizationRollout", "org", opts, **defaults | props)
    for name, value in outputs.items():
        pulumi.export(name, value)


def rollout(**props: Any) -> Program:
    """A program of one rollout. A property set to `None` is left out."""
    return lambda: declare(**props)


def recording(aws: FakeAws, accounts: list[str], region: str = EAST) -> list[str]:
    return [account for account in accounts if aws.config(account, region).recording]


def baseline_steps(result: Result) -> dict[str, str]:
    """The engine's step for each Baseline that changed, by the account's name."""
    return {
        step.name.removeprefix("org-"): step.op
        for step in result.steps
        if step.type == "awsmux:cfg:Baseline" and step.op != "same"
    }

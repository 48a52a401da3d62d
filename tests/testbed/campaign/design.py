"""What a campaign's stack should hold, drawn from a seed."""

import json
from dataclasses import dataclass
from random import Random
from typing import Any, Self

import pulumi

from ..aws import FakeAws
from ..baseline import REGIONS
from ..engine import resource, session
from .things import THINGS

RULES = ["first", "second", "third"]
SOURCE = {"owner": "AWS", "sourceIdentifier": "REQUIRED_TAGS"}
SECRET_PARAMETER = "a-secret-rule-parameter"


@dataclass(frozen=True)
class BaselineDesign:
    regions: list[str]
    channel: str
    prefix: str
    retention: int | None
    rules: list[str]

    @classmethod
    def draw(cls, chance: Random) -> Self:
        return cls(
            regions=chance.sample(REGIONS, chance.randint(1, len(REGIONS))),
            channel=chance.choice(["default", "renamed"]),
            prefix=chance.choice(["a", "b"]),
            retention=chance.choice([None, 30, 90]),
            rules=chance.sample(RULES, chance.randint(0, 2)),
        )

    def inputs(self) -> dict[str, Any]:
        parameters = pulumi.Output.secret(json.dumps({"tag1Key": SECRET_PARAMETER}))
        return {
            "regions": self.regions,
            "s3BucketName": "history",
            "deliveryChannelName": self.channel,
            "s3KeyPrefix": self.prefix,
            "retentionPeriodInDays": self.retention,
            "rules": {
                name: {"source": SOURCE, "inputParameters": parameters} for name in self.rules
            },
        }

    def expected(self) -> dict[str, Any]:
        return {
            "recording": True,
            "channel": self.channel,
            "prefix": self.prefix,
            "retention": self.retention,
            "rules": sorted(self.rules),
        }


def observed(aws: FakeAws, account: str, region: str) -> dict[str, Any] | None:
    """A region's Config, in the form of `BaselineDesign.expected`."""
    config = aws.config(account, region)
    if config.is_empty:
        return None
    channel = config.channel
    return {
        "recording": config.recording,
        "channel": channel and channel["name"],
        "prefix": channel and channel.get("s3KeyPrefix"),
        "retention": config.retention_days,
        "rules": sorted(config.rules),
    }


@dataclass(frozen=True)
class Design:
    # By account.
    baselines: dict[str, BaselineDesign]
    # The revision of each thing that exists.
    things: dict[str, str]

    @classmethod
    def draw(cls, chance: Random, accounts: list[str]) -> Self:
        return cls(
            {account: BaselineDesign.draw(chance) for account in accounts if chance.random() < 0.9},
            {name: chance.choice("123") for name in THINGS if chance.random() < 0.7},
        )

    def covers(self, account: str, region: str) -> bool:
        return account in self.baselines and region in self.baselines[account].regions

    def declare(self, sessions: dict[str, Any], home: str, **baseline: Any) -> None:
        """`sessions` has each account's Session inputs. The things live in the account `home`."""
        names = {account: f"account-{at}" for at, account in enumerate(sessions)}
        made = {account: session(names[account], **sessions[account]) for account in sessions}
        for account, design in self.baselines.items():
            inputs: dict[str, Any] = design.inputs() | baseline
            resource("cfg:Baseline", f"config-{names[account]}", session=made[account], **inputs)
        for name, revision in self.things.items():
            thing = THINGS[name]
            inputs = thing.inputs | {"tags": {"revision": revision}}
            timeouts = pulumi.CustomTimeouts(create=thing.create_timeout)
            options = pulumi.ResourceOptions(custom_timeouts=timeouts)
            resource(thing.token, name, options, session=made[home], **inputs)

"""The rolling-cluster example, and what the record of calls says happened to its nodes."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from .aws import FakeAws
from .aws.calls import Call
from .engine import Stack
from .web import WebServer

NODES = [f"node-{number}" for number in range(1, 6)]

# When a node went down, and when it was last seen healthy afterwards.
Outage = tuple[float, float]


def peak(changes: Iterable[tuple[float, int]], start: int = 0) -> int:
    """The highest value of a count that changes by these amounts at these times."""
    return max(itertools.accumulate((step for _, step in sorted(changes)), initial=start))


def _name(described: dict[str, Any]) -> str:
    return next((tag["Value"] for tag in described.get("Tags", []) if tag["Key"] == "Name"), "")


class Cluster:
    """Nodes are told by their Name tags, and `web` answers for the service on all of them."""

    def __init__(self, aws: FakeAws, web: WebServer, stack: Stack) -> None:
        self.aws, self.web, self.stack = aws, web, stack
        self.ec2 = aws.client("ec2")

    def configure(self, **config: object) -> None:
        self.stack.config.update({f"{self.stack.project}:{k}": v for k, v in config.items()})

    def forget_calls(self) -> None:
        self.aws.calls.clear()
        self.web.visits.clear()

    def instances(self) -> list[dict[str, Any]]:
        """Terminated ones too."""
        return [i for r in self.ec2.describe_instances()["Reservations"] for i in r["Instances"]]

    def images(self) -> list[str]:
        """The image of each instance that is not terminated, in the order of the nodes."""
        live = [i for i in self.instances() if i["State"]["Name"] != "terminated"]
        return [instance["ImageId"] for instance in sorted(live, key=_name)]

    def volumes(self) -> dict[str, str]:
        """Each node's data volume, which must be attached to its running instance."""
        running = {
            i["InstanceId"]: _name(i) for i in self.instances() if i["State"]["Name"] == "running"
        }
        found = {}
        for volume in self.ec2.describe_volumes()["Volumes"]:
            if any(a["Device"] == "/dev/sdf" for a in volume["Attachments"]):
                found[running[volume["Attachments"][0]["InstanceId"]]] = volume["VolumeId"]
        return found

    def writes(self) -> list[tuple[str, Call]]:
        """Each write, with the node that it names, if any."""
        node_of = {i["InstanceId"]: _name(i) for i in self.instances()} | {n: n for n in NODES}
        return [
            (next((node_of[v] for v in call.params.values() if v in node_of), ""), call)
            for call in self.aws.calls.where(service="ec2", writes=True)
        ]

    def touched(self) -> list[str]:
        """The nodes that were written to, in order. One that is returned to shows again."""
        return [node for node, _ in itertools.groupby(node for node, _ in self.writes())]

    def outages(self) -> dict[str, Outage]:
        outages: dict[str, Outage] = {}
        for node, call in self.writes():
            if call.action in ("StopInstances", "DetachVolume", "TerminateInstances"):
                passes = [v.at for v in self.web.visits if v.path == node and v.status == 200]
                back = max((at for at in passes if at > call.start), default=math.inf)
                outages.setdefault(node, (call.start, back))
        return outages

    def most_down(self) -> int:
        return peak(c for down, up in self.outages().values() for c in [(down, 1), (up, -1)])

    def most_instances(self) -> int:
        steps = {"RunInstances": 1, "TerminateInstances": -1}
        calls = self.aws.calls.where(action=steps, ok=True)
        return peak(((call.start, steps[call.action]) for call in calls), start=len(NODES))

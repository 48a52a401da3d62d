"""What is measured, and the targets that it is held against."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from testbed.aws import FakeAws, Latency
from testbed.engine import Stack
from testbed.measure import Usage
from testbed.rollout import EXAMPLE, REGIONS, recorders, rollout_stack

from . import peer, startup
from .contenders import CALLS_AT_ONCE, SINGLES, Awsmux, Contender, Script
from .floor import Tape
from .report import Report

STEPS = ("up", "refresh", "destroy")
OURS = "awsmux"
SCALE = 10


@dataclass
class Site:
    """A new organisation with a delivery bucket."""

    aws: FakeAws
    report: Report
    accounts: list[str]
    latency: float
    stack: Stack

    def check(self, what: str, recording: bool) -> None:
        wanted = len(self.accounts) * len(REGIONS) if recording else 0
        if (found := recorders(self.aws, self.accounts)) != [True] * wanted:
            sys.exit(f"{what}: {sum(found)} of {len(found)} recorders are recording, not {wanted}")

    def run(self, tool: str, contender: Contender, *steps: str) -> Usage:
        """Measures and checks each step, and returns the first one's usage."""
        usages = []
        for step in steps:
            self.aws.calls.clear()
            usages.append(contender.run(step))
            calls = len(self.aws.calls)
            self.check(f"{tool} {step}", recording=step != "destroy")
            self.report.add(len(self.accounts), self.latency, tool, step, usages[-1], calls)
        return usages[0]


@dataclass
class Bench:
    aws: FakeAws
    directory: Path
    accounts: int
    report: Report

    @contextmanager
    def site(self, latency: float = 0, scale: int = 1, singles: bool = False) -> Iterator[Site]:
        self.aws.reset()
        accounts = self.aws.create_organization(self.accounts * scale)
        directory = Path(mkdtemp(dir=self.directory))
        with rollout_stack(self.aws, directory, SINGLES if singles else EXAMPLE) as stack:
            if latency:
                self.aws.inject(Latency(latency))
            yield Site(self.aws, self.report, accounts, latency, stack)


def side_by_side(bench: Bench, latency: float) -> None:
    def target(what: str, unit: str, measured: float, at_most: float) -> None:
        bench.report.target(f"{latency * 1000:.0f} ms: {what}", unit, measured, at_most)

    with bench.site(latency) as site:
        awsmux, tape = Awsmux(site.stack, EXAMPLE), Tape()
        with bench.aws.inject(tape):
            ours = site.run(OURS, awsmux, "up")
        unchanged = site.run(OURS, awsmux, "up again", *STEPS[1:]).wall_seconds
        replay = tape.replay(bench.aws.url, CALLS_AT_ONCE)
        site.check("the replay", recording=True)
        floor = f"a replay of {replay:.1f} s and an `up` of {unchanged:.1f} s"
        target(f"`up`, 1.3 times {floor}", "s", ours.wall_seconds, 1.3 * (replay + unchanged))
    with bench.site(latency) as site:
        site.run("boto3", Script(bench.aws), *STEPS)
    if not peer.is_installed():
        return
    theirs = []
    for parallel in (peer.DEFAULT_PARALLELISM, CALLS_AT_ONCE):
        with bench.site(latency) as site:
            tofu = peer.Tofu(bench.aws, site.stack.directory, site.accounts, parallel)
            theirs.append(site.run(f"OpenTofu, {parallel} at once", tofu, *STEPS))
    memory = min(usage.peak_pss_mib for usage in theirs)
    cpu = min(usage.cpu_seconds for usage in theirs)
    wall = min(usage.wall_seconds for usage in theirs)
    target("provider PSS, 1/200 of the peer's", "MiB", ours.peak_pss_mib, memory / 200)
    target("provider CPU, 1/30 of the peer's", "s", ours.cpu_seconds, cpu / 30)
    target("`up`, 1/3 of the peer's best", "s", ours.wall_seconds, wall / 3)


def start_up(bench: Bench) -> None:
    if binary := peer.provider_binary():
        theirs = startup.peers(binary, bench.aws.env(), bench.directory)
        what = f"start to first answer, 1/20 of the peer's {theirs:.0f} ms"
        bench.report.target(what, "ms", startup.ours(bench.aws.env()), theirs / 20)


def scale(bench: Bench) -> None:
    """Both sizes run over TLS, where connections cost what they do against AWS."""
    usages = []
    for factor in (1, SCALE):
        with bench.site(scale=factor) as site:
            site.stack.configure(**bench.aws.serve_tls(site.stack.directory))
            usages.append(site.run(f"{OURS}, TLS", Awsmux(site.stack, EXAMPLE), "up"))
    (small, large), size = usages, f"{bench.accounts * SCALE} accounts"
    target = bench.report.target
    target(f"{size}: twice the PSS", "MiB", large.peak_pss_mib, 2 * small.peak_pss_mib)
    target(f"{size}: 11 times the CPU", "s", large.cpu_seconds, 11 * small.cpu_seconds)
    target(f"{size}: open files", "", large.peak_descriptors, 1023)


def single_resources(bench: Bench) -> None:
    with bench.site(singles=True) as site:
        site.run(f"{OURS}, single resources", Awsmux(site.stack, SINGLES), *STEPS)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "start": start_up,
    "loopback": partial(side_by_side, latency=0),
    "latency": partial(side_by_side, latency=0.1),
    "scale": scale,
    "singles": single_resources,
}

"""Prints measurements as they come, and the targets at the end, as Markdown tables."""

from testbed.measure import Usage

COLUMNS = (
    *("Accounts", "Latency", "Tool", "Step", "Processes started", "Provider PSS", "Provider CPU"),
    *("Engine PSS", "Engine CPU", "Open files", "AWS calls", "Wall"),
)


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _head(*names: str) -> None:
    print()
    _row(*names)
    print("|---" * len(names) + "|")


class Report:
    def __init__(self) -> None:
        self._targets: list[tuple[str, str, float, float]] = []
        _head(*COLUMNS)

    def add(
        self, accounts: int, latency: float, tool: str, step: str, usage: Usage, calls: int
    ) -> None:
        has_engine = usage.engine_pss_mib > 0
        _row(
            *(accounts, f"{latency * 1000:.0f} ms", tool, step, usage.processes),
            *(f"{usage.peak_pss_mib:,.1f} MiB", f"{usage.cpu_seconds:.1f} s"),
            f"{usage.engine_pss_mib:,.0f} MiB" if has_engine else "",
            f"{usage.engine_cpu_seconds:.1f} s" if has_engine else "",
            *(usage.peak_descriptors, f"{calls:,}", f"{usage.wall_seconds:.1f} s"),
        )

    def target(self, what: str, unit: str, measured: float, at_most: float) -> None:
        self._targets.append((what, unit, measured, at_most))

    def print_targets(self) -> None:
        _head("Target", "At most", "Measured", "Met")
        for what, unit, measured, limit in self._targets:
            _row(what, f"{limit:,.1f} {unit}", f"{measured:,.1f} {unit}", measured <= limit)

"""Draws docs/memory.svg from the table in docs/performance.md."""

import re

from testbed.paths import ROOT

_UP_ROW = re.compile(r"^\| 50 \| 0 ms \| ([^|]+) \| up \| \d+ \| ([\d,.]+) MiB", re.MULTILINE)
_LABEL, _BAR, _ROW = 210, 400, 30


def chart(page: str) -> str:
    rows = [(tool, float(mib.replace(",", ""))) for tool, mib in _UP_ROW.findall(page)]
    largest, height = max(mib for _, mib in rows), _ROW * (len(rows) + 1) + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">Peak provider memory in up: 50 accounts, 16 regions</text>',
    ]
    for at, (tool, mib) in enumerate(sorted(rows, key=lambda row: row[1]), 1):
        top, width = at * _ROW + 10, _BAR * mib / largest
        parts += [
            f'<text x="10" y="{top + 15}">{tool}</text>',
            f'<rect x="{_LABEL}" y="{top}" width="{width:.1f}" height="20" fill="#36c"/>',
            f'<text x="{_LABEL + width + 6:.0f}" y="{top + 15}">{mib:,.0f} MiB</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])


if __name__ == "__main__":
    docs = ROOT / "docs"
    (docs / "memory.svg").write_text(chart((docs / "performance.md").read_text()))

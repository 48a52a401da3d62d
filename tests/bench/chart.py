"""Draws the chart of docs/performance.md from that page's own table."""

from html import escape

from testbed.paths import ROOT

PAGE = ROOT / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
PANELS = ("Provider PSS", "Provider CPU", "Wall")
LABEL_WIDTH, PANEL_WIDTH, LONGEST_BAR, ROW_HEIGHT, TOP = 175, 225, 140, 28, 62

Row = dict[str, str]


def rollouts(page: str) -> list[Row]:
    """The rows for `up` in the page's first table."""
    table = next(block for block in page.split("\n\n") if block.startswith("|"))
    head, _, *body = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
    )
    rows = (dict(zip(head, cells, strict=True)) for cells in body)
    return [row for row in rows if row["Step"] == "up"]


def _number(cell: str) -> float:
    return float(cell.split()[0].replace(",", ""))


def _text(x: float, y: float, text: str, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{weight}>{escape(text)}</text>'


def draw(rows: list[Row]) -> str:
    width, height = LABEL_WIDTH + PANEL_WIDTH * len(PANELS), TOP + ROW_HEIGHT * len(rows) + 6
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        _text(10, 22, "Switching Config on in 50 accounts and 16 regions: less is better", True),
    ]
    parts += [_text(10, TOP + ROW_HEIGHT * at + 14, row["Tool"]) for at, row in enumerate(rows)]
    for column, panel in enumerate(PANELS):
        x, most = LABEL_WIDTH + PANEL_WIDTH * column, max(_number(row[panel]) for row in rows)
        parts.append(_text(x, TOP - 10, panel, True))
        for at, row in enumerate(rows):
            y, length = TOP + ROW_HEIGHT * at, LONGEST_BAR * _number(row[panel]) / most
            colour = "#0969da" if row["Tool"] == "awsmux" else "#8c959f"
            parts.append(
                f'<rect x="{x}" y="{y}" width="{length:.1f}" height="19" fill="{colour}"/>'
            )
            parts.append(_text(x + length + 5, y + 14, row[panel]))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(draw(rollouts(PAGE.read_text())))

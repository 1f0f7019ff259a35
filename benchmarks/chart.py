"""Ratios as an SVG bar chart on a log scale, with a tick at each target."""

from collections.abc import Sequence
from html import escape
from math import ceil, floor, log10

from benchmarks.rows import Row, figure

LABEL_WIDTH, PLOT_WIDTH, MARGIN, ROW_HEIGHT, TOP = 430, 400, 60, 22, 52
AHEAD, BEHIND, INK, GRID = "#2f6fde", "#d9730d", "#1f2328", "#d0d7de"


def chart(rows: Sequence[Row]) -> str:
    decades = [log10(value) for row in rows for value in (row.ratio, row.target, 1)]
    low, high = floor(min(decades)), ceil(max(decades))
    width, bottom = LABEL_WIDTH + PLOT_WIDTH + MARGIN, TOP + len(rows) * ROW_HEIGHT

    def x(ratio: float) -> int:
        return round(LABEL_WIDTH + (log10(ratio) - low) / (high - low) * PLOT_WIDTH)

    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(12, 22, "Times better than OpenLDAP. The black tick is the target.", "start"),
    ]
    for ratio in (10**decade for decade in range(low, high + 1)):
        parts.append(f'<path d="M{x(ratio)} {TOP - 4}V{bottom}" stroke="{GRID}"/>')
        parts.append(_text(x(ratio), TOP - 10, f"{ratio:,}x", "middle"))
    for number, row in enumerate(rows):
        y, colour = TOP + number * ROW_HEIGHT + ROW_HEIGHT // 2, AHEAD if row.ratio >= 1 else BEHIND
        label_x = max(x(row.ratio), x(row.target), x(1)) + 6
        parts += [
            _text(LABEL_WIDTH - 10, y + 4, row.workload.replace("`", ""), "end"),
            f'<path d="M{x(1)} {y}H{x(row.ratio)}" stroke="{colour}" stroke-width="12"/>',
            f'<path d="M{x(row.target)} {y - 9}v18" stroke="{INK}" stroke-width="2"/>',
            _text(label_x, y + 4, f"{figure(row.ratio)}x", "start"),
        ]
    size = f'width="{width}" height="{bottom + 12}"'
    font = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"]
    )


def _text(x: int, y: int, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'

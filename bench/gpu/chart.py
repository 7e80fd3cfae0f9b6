"""Draws results as one SVG: a panel of horizontal bars for each headline table."""

from dataclasses import dataclass
from html import escape

from builds import DEFERRED, NATIVE
from kernel_sections import KERNELS, MEAN
from results import Results

PANEL_WIDTH = 460
LABEL_WIDTH = 165
BAR_WIDTH = 225
ROW_HEIGHT = 22
HEADING_HEIGHT = 44
MARGIN = 20
OURS, THEIRS, INK, FAINT = "#0969da", "#afb8c1", "#1f2328", "#59636e"


@dataclass
class Panel:
    title: str
    subtitle: str
    bars: dict[str, float]
    unit: str
    # Every bar is culprit's, and is read against a line at 1.
    relative: bool = False

    def height(self) -> int:
        return HEADING_HEIGHT + ROW_HEIGHT * len(self.bars) + MARGIN


def rows_of(results: Results, section: str, table: str) -> dict[str, dict[str, float]]:
    found = results[section].tables.get(table) if section in results else None
    return found.rows if found else {}


def column_of(results: Results, section: str, table: str, column: str) -> dict[str, float]:
    values = {label: row[column] for label, row in rows_of(results, section, table).items() if column in row}
    return dict(sorted(values.items(), key=lambda item: item[1]))


def panels_of(results: Results) -> list[Panel]:
    mean = "time over no checks, geometric mean of {} kernels"
    each = rows_of(results, "kernels", "over_native").get(DEFERRED.label, {})
    panels = [
        Panel("Asserts in kernels", mean.format(len(KERNELS)), column_of(results, "kernels", "over_none", MEAN), "×"),
        Panel("Kernel by kernel", f"{DEFERRED.label} over {NATIVE.label}", each, "×", relative=True),
        Panel("Launches", "time per launch in a launch-bound loop", column_of(results, "launch", "us", "µs"), " µs"),
        Panel("Bounds checks", mean.format(len(KERNELS)), column_of(results, "bounds", "over_none", MEAN), "×"),
    ]
    return [panel for panel in panels if panel.bars]


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(content)}</text>'


def draw_panel(panel: Panel, left: int, top: int) -> list[str]:
    parts = [
        text(left, top + 14, panel.title, 'font-size="15" font-weight="bold"'),
        text(left, top + 32, panel.subtitle, f'fill="{FAINT}"'),
    ]
    start, first_row = left + LABEL_WIDTH, top + HEADING_HEIGHT
    scale = BAR_WIDTH / max(1, *panel.bars.values())
    for row, (label, value) in enumerate(panel.bars.items()):
        y = first_row + row * ROW_HEIGHT
        colour = OURS if panel.relative or label.startswith("culprit") else THEIRS
        end = start + scale * (max(value, 1) if panel.relative else value)
        parts += [
            text(start - 8, y + 12, label, 'text-anchor="end"'),
            f'<rect x="{start}" y="{y}" width="{scale * value:.1f}" height="16" fill="{colour}"/>',
            text(end + 6, y + 12, f"{value:.{2 if value < 10 else 1}f}{panel.unit}"),
        ]
    if panel.relative:
        length = ROW_HEIGHT * len(panel.bars)
        parts.append(f'<path d="M{start + scale:.1f} {first_row - 3}v{length}" stroke="{INK}" stroke-dasharray="3"/>')
    return parts


def draw(results: Results) -> str:
    panels = panels_of(results)
    if not panels:
        raise ValueError("there is nothing to chart: that needs the section kernels, launch or bounds")
    parts: list[str] = []
    top = MARGIN
    for pair in (panels[i : i + 2] for i in range(0, len(panels), 2)):
        for column, panel in enumerate(pair):
            parts += draw_panel(panel, MARGIN + column * PANEL_WIDTH, top)
        top += max(panel.height() for panel in pair)
    for machine in dict.fromkeys(results[name].machine for name in ("kernels", "launch", "bounds") if name in results):
        parts.append(text(MARGIN, top + 6, f"Shorter is better. {machine}", f'fill="{FAINT}" font-size="11"'))
        top += MARGIN
    width = 2 * MARGIN + PANEL_WIDTH * min(2, len(panels))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top}" width="{width}" height="{top}"',
            f'     font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">',
            "<title>What culprit's checks cost, beside the alternatives</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )

"""One run as an SVG chart: the speed-ups of each list's classes, and of every layer."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from . import analysis
from .markdown import marked_title, peer_names
from .results import Results, RunResult

CLASS_COLOUR, TOTAL_COLOUR, LOSS_COLOUR = "#9ecae1", "#4292c6", "#f4b6a6"
INK, FAINT_INK, GRID = "#1f2328", "#59636e", "#e4e7eb"
TICKS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50)
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,
    "svg.hashsalt": "padfuse",  # equal results give equal files
}
# These lengths are in inches.
ROW_HEIGHT, TOP_MARGIN, BOTTOM_MARGIN = 0.32, 0.95, 0.7
EDGE, LEFT_MARGIN, BARS_WIDTH, LETTER_WIDTH = 0.16, 1.6, 4.6, 0.09
COLUMNS = {"mean": 0.15, "median": 0.8, "worst layer": 1.55}  # from the right of the bars


def times(value: float) -> str:
    return f"{value:.2f}\N{MULTIPLICATION SIGN}"


def cells(group: analysis.Group) -> list[str]:
    spread = group.speedups
    worst = f"{times(min(spread.values))} {group.worst_layer}"
    return [times(spread.mean), times(spread.median), worst]


def draw_text(axes: Any, row: int, inches_right: float, text: str, **style: Any) -> None:
    place = inches_right / BARS_WIDTH
    axes.text(place, row, text, transform=axes.get_yaxis_transform(), va="center", **style)


def draw_cells(axes: Any, row: int, texts: list[str], **style: Any) -> None:
    for offset, text in zip(COLUMNS.values(), texts, strict=True):
        draw_text(axes, row, BARS_WIDTH + offset, text, **style)


def draw_list_heading(axes: Any, row: int, name: str) -> None:
    axes.axhspan(row - 0.5, row + 0.5, color="white", zorder=2.8)  # a gap between the lists
    draw_text(axes, row, EDGE - LEFT_MARGIN, name, weight="bold")
    draw_cells(axes, row, list(COLUMNS), color=FAINT_INK)


def draw_row(axes: Any, row: int, group: analysis.Group) -> None:
    spread = group.speedups
    colour = LOSS_COLOUR if spread.mean < 1 else TOTAL_COLOUR if group.is_total else CLASS_COLOUR
    axes.barh(row, spread.mean - 1, left=1, height=0.62, color=colour, zorder=2)
    if not group.is_total:
        axes.scatter(spread.values, [row] * len(spread.values), s=14, color=INK, lw=0, zorder=4)
    draw_text(axes, row, -0.05, group.name, ha="right")
    draw_cells(axes, row, cells(group), weight="bold" if group.is_total else "normal")


def draw_scale(axes: Any, values: list[float]) -> None:
    """Logarithmic, so that a loss looks as large as the same gain."""
    low, high = min(0.9, *values) / 1.08, max(1.5, *values) * 1.08
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:g}\N{MULTIPLICATION SIGN}" for tick in ticks])
    axes.grid(axis="x", color=GRID, zorder=0)
    axes.axvline(1, color=INK, lw=1, zorder=2.5)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.set_xlabel("time of the fastest peer / time of padfuse", color=FAINT_INK)


def draw_headings(figure: Any, run: RunResult, results: Results) -> None:
    peers = ", ".join(marked_title(peer, results) for peer in peer_names(results))
    conditions = f"{analysis.run_title(run)}, {results['isa'].upper()}, {results['cpu']}"
    lines: list[tuple[float, str, dict[str, Any]]] = [
        (0.3, f"padfuse against the fastest of {peers}", {"size": 11.5, "weight": "bold"}),
        (0.55, conditions, {"color": FAINT_INK}),
        (0.77, "Bars are geometric means, and dots are layers.", {"color": FAINT_INK}),
    ]
    for inches_down, text, style in lines:
        place = EDGE / figure.get_figwidth(), 1 - inches_down / figure.get_figheight()
        figure.text(*place, text, **style)


def write_chart(run: RunResult, results: Results, path: Path) -> bool:
    """Returns whether there was anything to draw. The path's suffix chooses the format."""
    rows: list[str | analysis.Group] = []
    for name, layers in analysis.lists(run).items():
        if of_list := analysis.groups(layers):
            rows += [name, *of_list]
    groups = [row for row in rows if isinstance(row, analysis.Group)]
    if not groups:
        return False
    longest = max(len(cells(group)[-1]) for group in groups)
    width = LEFT_MARGIN + BARS_WIDTH + max(COLUMNS.values()) + LETTER_WIDTH * longest + EDGE
    bars_height = ROW_HEIGHT * len(rows)
    height = TOP_MARGIN + bars_height + BOTTOM_MARGIN
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), facecolor="white")
        axes = figure.add_axes(
            (LEFT_MARGIN / width, BOTTOM_MARGIN / height, BARS_WIDTH / width, bars_height / height)
        )
        for number, row in enumerate(rows):
            if isinstance(row, str):
                draw_list_heading(axes, number, row)
            else:
                draw_row(axes, number, row)
        axes.set_yticks([])
        axes.set_ylim(len(rows) - 0.5, -0.5)
        draw_scale(axes, [value for group in groups for value in group.speedups.values])
        draw_headings(figure, run, results)
        figure.savefig(path, metadata={"Date": None})
    return True

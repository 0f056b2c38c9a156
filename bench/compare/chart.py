"""One run as an SVG chart: each class's speed-up over the fastest peer, and every layer's."""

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
WIDTH, ROW_HEIGHT, TOP_MARGIN, BOTTOM_MARGIN = 8.0, 0.36, 0.95, 0.7  # inches


def draw_row(axes: Any, row: int, spread: analysis.Spread, is_total: bool) -> None:
    colour = LOSS_COLOUR if spread.mean < 1 else TOTAL_COLOUR if is_total else CLASS_COLOUR
    axes.barh(row, spread.mean - 1, left=1, height=0.62, color=colour, zorder=2)
    if not is_total:
        axes.scatter(spread.values, [row] * len(spread.values), s=14, color=INK, lw=0, zorder=4)
    axes.text(
        1.02,
        row,
        f"{spread.mean:.2f}\N{MULTIPLICATION SIGN}",
        transform=axes.get_yaxis_transform(),
        va="center",
        weight="bold" if is_total else "normal",
    )


def draw_scale(axes: Any, values: list[float]) -> None:
    """Logarithmic, so that a loss looks as large as the same gain."""
    low, high = min(0.9, *values) / 1.08, max(1.5, *values) * 1.08
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:g}\N{MULTIPLICATION SIGN}" for tick in ticks])
    axes.grid(axis="x", color=GRID, zorder=0)
    axes.axvline(1, color=INK, lw=1, zorder=3)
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
        figure.text(0.02, 1 - inches_down / figure.get_figheight(), text, **style)


def write_chart(run: RunResult, results: Results, path: Path) -> bool:
    """Returns whether there was anything to draw. The path's suffix chooses the format."""
    spreads = {
        name: spread
        for name, layers in analysis.groups(run).items()
        if (spread := analysis.spread([analysis.speedup(layer) for layer in layers]))
    }
    if not spreads:
        return False
    classes = {analysis.class_of(layer) for layer in run["layers"]}
    height = TOP_MARGIN + ROW_HEIGHT * len(spreads) + BOTTOM_MARGIN
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(WIDTH, height), facecolor="white")
        axes = figure.add_axes(
            (0.2, BOTTOM_MARGIN / height, 0.7, ROW_HEIGHT * len(spreads) / height)
        )
        for row, (name, spread) in enumerate(spreads.items()):
            draw_row(axes, row, spread, is_total=name not in classes)
        axes.set_yticks(range(len(spreads)), list(spreads))
        axes.set_ylim(len(spreads) - 0.5, -0.5)
        draw_scale(axes, [value for spread in spreads.values() for value in spread.values])
        draw_headings(figure, run, results)
        figure.savefig(path, metadata={"Date": None})
    return True

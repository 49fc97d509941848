"""Plots as inline SVG. They are drawn at a phone's width, and series differ by shape as well as by colour."""

import io
import itertools
import re
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sos_app.outputs.terminal import printable
from sos_app.views.summary import DotPlot, Scatter

_WIDTH, _MOST_ROWS, _LONGEST_LABEL = 4.2, 100, 24
_INK, _FAINT = "#1d2430", "#d9dde3"
_MARKS = [("o", "#b35806", "#b35806"), ("s", "#542788", "white"), ("^", "#0072b2", "#0072b2"), ("D", _INK, "white")]
_FIXED_MARKS = {"": ("o", _INK, _INK), "marginalised": _MARKS[0], "other": _MARKS[1]}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sos",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": _INK,
    "axes.edgecolor": _FAINT,
    **{f"axes.spines.{edge}": False for edge in ("top", "right")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


def svg(plot: DotPlot | Scatter) -> str:
    """Empty if there is nothing to draw."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", message="(Glyph|Matplotlib currently does not support)")
        figure = _dots(plot) if isinstance(plot, DotPlot) else _scatter(plot)
        if figure is None:
            return ""
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    drawing = text.getvalue()
    # matplotlib's style rule would apply to the whole page.
    return re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], count=1, flags=re.DOTALL)


def _label(text: str) -> str:
    half = _LONGEST_LABEL // 2
    return printable(text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}")


def _dots(plot: DotPlot) -> Figure | None:
    rows = list(dict.fromkeys(dot.row for dot in plot.dots))[:_MOST_ROWS]
    dots = [dot for dot in plot.dots if dot.value is not None and dot.row in rows]
    if not dots:
        return None
    series = list(dict.fromkeys(dot.series for dot in dots))
    stacked = len(series) > 1 and any(dot.interval for dot in dots)
    top, bottom = 0.28, 0.5
    height = top + bottom + len(rows) * (0.36 if len(rows) <= 8 else 0.3 if stacked else 0.2)
    left = 0.15 + 0.074 * max(len(_label(row)) for row in rows)
    figure = Figure(figsize=(_WIDTH, height))
    axes = figure.add_axes((left / _WIDTH, bottom / height, 1 - (left + 0.2) / _WIDTH, 1 - (top + bottom) / height))
    for index, (name, mark) in enumerate(zip(series, itertools.cycle(_MARKS))):
        shape, colour, fill = _FIXED_MARKS.get(name, mark)
        placed = [
            (rows.index(dot.row) + stacked * 0.3 * (index - (len(series) - 1) / 2), dot)
            for dot in dots
            if dot.series == name
        ]
        if spans := [(y, *dot.interval) for y, dot in placed if dot.interval]:
            axes.hlines(*zip(*spans, strict=True), color=colour, linewidth=1.4)
        axes.plot(
            [dot.value or 0.0 for _, dot in placed],
            [y for y, _ in placed],
            shape,
            color=colour,
            markerfacecolor=fill,
            markersize=5.5,
            label=name,
        )
    if plot.reference is not None:
        axes.axvline(plot.reference, color="#6b7280", linewidth=0.9, linestyle="--", zorder=0)
    # Plain text is several times quicker to draw than ticks.
    for y, row in enumerate(rows):
        axes.text(-0.03, y, _label(row), transform=axes.get_yaxis_transform(), ha="right", va="center")
    axes.hlines(range(len(rows)), 0, 1, transform=axes.get_yaxis_transform(), color="#eef0f3", linewidth=0.6, zorder=-1)
    axes.set(yticks=[], ylim=(len(rows) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    figure.text(1 - 0.2 / _WIDTH, 0.08 / height, plot.axis, ha="right", color="#4b5563")
    if len(series) > 1:
        figure.legend(
            loc="upper right", ncols=len(series), frameon=False, handletextpad=0, columnspacing=0.8, borderaxespad=0
        )
    return figure


def _scatter(plot: Scatter) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.2))
    axes = figure.add_axes((0.18, 0.16, 0.76, 0.8), xlabel=printable(plot.x_axis), ylabel=_label(plot.y_axis))
    axes.plot([x for _, x, _ in plot.points], [y for _, _, y in plot.points], "o", color=_INK, markersize=5)
    axes.margins(0.14)
    axes.locator_params(nbins=5)
    for name, x, y in plot.points[:20]:
        axes.annotate(
            _label(name), (x, y), xytext=(0, 4), textcoords="offset points", ha="center", fontsize=7, color="#4b5563"
        )
    return figure

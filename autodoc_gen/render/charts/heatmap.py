"""Heatmaps with a row for each layer. The cells are one small image, so hundreds of layers cost little."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import NDArray

from autodoc_gen.render.charts import basic as charts

_WIDTH = 7.6
_MOST_LABELS = 36
_MOST_NUMBERED = 16


def _draw(chart: charts.Canvas, names: Sequence[str], cells: NDArray[Any], norm: Normalize, legend: str) -> Any:
    axes = chart.axes
    image = axes.imshow(cells, aspect="auto", interpolation="none", cmap="viridis", norm=norm)
    labelled = range(0, len(names), -(-len(names) // _MOST_LABELS))
    axes.set_yticks(labelled, [charts.label(names[row], 36) for row in labelled], fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    bar = chart.figure.colorbar(image, cax=axes.inset_axes((1.025, 0, 0.025, 1)), label=legend)
    bar.outline.set_visible(False)
    return bar


def _frame(names: Sequence[str], top: float = 0.1) -> Any:
    longest = min(max(map(len, names)), 36)
    return charts.canvas(
        max(min(len(names), _MOST_LABELS) * 0.19, 1.3) + 0.5 + top, _WIDTH, 0.3 + 0.06 * longest, 1.0, top
    )


def ranges(names: Sequence[str], cells: NDArray[Any], across: str, legend: str) -> str:
    high = cells.max()
    low = min(max(cells[cells > 0].min(), high / 1e3), high / 4)  # a few dead channels must not take all the colours
    with _frame(names) as chart:
        bar = _draw(chart, names, np.maximum(cells, low), LogNorm(low, high), legend)
        bar.ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        bar.ax.yaxis.set_minor_locator(NullLocator())
        bar.ax.yaxis.set_major_formatter("{x:g}")
        chart.axes.set_xticks([])
        chart.axes.set_xlabel(across)
        return str(chart.svg())


def grid(names: Sequence[str], columns: Sequence[str], cells: NDArray[Any], legend: str) -> str:
    """NaN leaves a cell empty."""
    norm = Normalize(np.nanmin(cells), np.nanmax(cells))
    with _frame(names, top=0.95) as chart:
        _draw(chart, names, cells, norm, legend)
        chart.axes.xaxis.tick_top()
        chart.axes.set_xticks(range(len(columns)), columns, rotation=45, ha="left", rotation_mode="anchor", fontsize=8)
        chart.axes.tick_params(length=0)
        for (row, column), value in np.ndenumerate(cells if len(names) <= _MOST_NUMBERED else cells[:0]):
            if np.isfinite(value):
                colour = "#000000" if norm(value) > 0.55 else "#ffffff"
                chart.axes.text(column, row, f"{value:.0f}", ha="center", va="center", fontsize=7.5, color=colour)
        return str(chart.svg())

"""Heatmaps with a row for each layer. The cells are one small image, so hundreds of layers cost little."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from autodoc_gen.render.charts.basic import Canvas, canvas, short_label

if TYPE_CHECKING:
    from matplotlib.colors import Normalize

_WIDTH = 7.6
_MOST_LABELS = 36
_LONGEST_LABEL = 36
_MOST_NUMBERED_ROWS = 16


def ranges(names: Sequence[str], cells: NDArray[Any], across: str, legend: str) -> str:
    """Magnitudes on a logarithmic scale of colour. `across` labels the x axis."""
    from matplotlib.colors import LogNorm
    from matplotlib.ticker import LogLocator, NullLocator

    high = cells.max()
    low = max(cells[cells > 0].min(), high / 1e3)  # a few dead channels must not take all the colours
    low = min(low, high / 4)
    with _frame(names) as chart:
        bar = _draw_cells(chart, names, np.maximum(cells, low), LogNorm(low, high), legend)
        bar.ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        bar.ax.yaxis.set_minor_locator(NullLocator())
        bar.ax.yaxis.set_major_formatter("{x:g}")
        chart.axes.set_xticks([])
        chart.axes.set_xlabel(across)
        return chart.svg()


def grid(names: Sequence[str], columns: Sequence[str], cells: NDArray[Any], legend: str) -> str:
    """Values under named columns, written out where there are few rows. NaN leaves a cell empty."""
    from matplotlib.colors import Normalize

    norm = Normalize(np.nanmin(cells), np.nanmax(cells))
    with _frame(names, top=0.95) as chart:
        _draw_cells(chart, names, cells, norm, legend)
        chart.axes.xaxis.tick_top()
        chart.axes.set_xticks(range(len(columns)), columns, rotation=45, ha="left", rotation_mode="anchor", fontsize=8)
        chart.axes.tick_params(length=0)
        if len(names) <= _MOST_NUMBERED_ROWS:
            _write_values(chart, cells, norm)
        return chart.svg()


def _frame(names: Sequence[str], top: float = 0.1) -> AbstractContextManager[Canvas]:
    longest = min(max(map(len, names)), _LONGEST_LABEL)
    cells_height = max(min(len(names), _MOST_LABELS) * 0.19, 1.3)
    return canvas(cells_height + 0.5 + top, _WIDTH, left=0.3 + 0.06 * longest, right=1.0, top=top)


def _draw_cells(chart: Canvas, names: Sequence[str], cells: NDArray[Any], norm: "Normalize", legend: str) -> Any:
    """Draws the cells and the names of the rows, and gives the colour bar."""
    axes = chart.axes
    image = axes.imshow(cells, aspect="auto", interpolation="none", cmap="viridis", norm=norm)
    labelled = range(0, len(names), math.ceil(len(names) / _MOST_LABELS))
    axes.set_yticks(labelled, [short_label(names[row], _LONGEST_LABEL) for row in labelled], fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    bar = chart.figure.colorbar(image, cax=axes.inset_axes((1.025, 0, 0.025, 1)), label=legend)
    bar.outline.set_visible(False)
    return bar


def _write_values(chart: Canvas, cells: NDArray[Any], norm: "Normalize") -> None:
    for (row, column), value in np.ndenumerate(cells):
        if np.isfinite(value):
            colour = "#000000" if norm(value) > 0.55 else "#ffffff"
            chart.axes.text(column, row, f"{value:.0f}", ha="center", va="center", fontsize=7.5, color=colour)

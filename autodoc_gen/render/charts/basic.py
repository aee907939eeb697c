"""The few kinds of chart, as SVG that follows the reader's theme and is the same on every run."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.text import printable, shorten

Format = Callable[[float], str]

WIDTH = 4.9
_MARKERS = "osD^vP*X"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "onnx-autodoc",
    "text.parse_math": False,  # or a $ in a name raises
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": palette.LINE,
    "grid.color": palette.LINE,
    "grid.alpha": 0.22,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), palette.INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), palette.LINE),
}


class Bar(NamedTuple):
    label: str
    value: float
    colour: str


class Series(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[float]


class Scale(NamedTuple):
    label: str
    format: Format
    log: bool = False


class Canvas(NamedTuple):
    figure: Figure
    axes: Axes

    def svg(self) -> str:
        out = io.StringIO()
        self.figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
        return palette.themed(out.getvalue().replace("'DejaVu Sans'", "system-ui, 'Segoe UI', Helvetica, Arial"))


@contextmanager
def canvas(
    height: float, width: float = WIDTH, left: float = 0.85, right: float = 0.2, top: float = 0.15
) -> Iterator[Canvas]:
    """Margins are in inches. Fixing them halves the time that a chart takes."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure = Figure((width, height))
        box = (left / width, 0.5 / height, 1 - (left + right) / width, 1 - (0.5 + top) / height)
        yield Canvas(figure, figure.add_axes(box))


def set_scales(axes: Axes, x: Scale | None, y: Scale | None) -> None:
    for axis, scale, rescale in ((axes.xaxis, x, axes.set_xscale), (axes.yaxis, y, axes.set_yscale)):
        if scale is None:
            continue
        if scale.log:
            rescale("log")
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5), numticks=8))
        else:
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=max(axis.get_view_interval()) > 3))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _, write=scale.format: _tick(write(value))))
        axis.set_label_text(printable(scale.label))
        axis.grid(True)


def _tick(text: str) -> str:
    """A round tick needs no trailing zeros."""
    number, space, unit = text.partition(" ")
    if "." in number and number[-1] == "0" and "e" not in number:
        number = number.rstrip("0").rstrip(".")
    return number + space + unit


def label(text: str, most: int = 30) -> str:
    return shorten(printable(text), most)


def bars(items: Sequence[Bar], scale: Scale) -> str:
    labels = [label(item.label) for item in items]
    left = 0.2 + 0.068 * max(12, *map(len, labels))
    with canvas(0.62 + 0.245 * len(items), left=left, right=0.25, top=0.05) as chart:
        axes = chart.axes
        values = [float(item.value) for item in items]  # NumPy takes no integer beyond 64 bits
        drawn = axes.barh(range(len(items)), values, 0.68, color=[item.colour for item in items])
        axes.bar_label(drawn, [scale.format(item.value) for item in items], padding=4, fontsize=8.5)
        axes.set_yticks(range(len(items)), labels)
        axes.tick_params(axis="y", length=0)
        axes.set_ylim(len(items) - 0.4, -0.6)
        axes.set_xlim(0, 1.24 * max(values) or 1)
        set_scales(axes, scale, None)
        return chart.svg()


def lines(series: Sequence[Series], x: Scale, y: Scale, ticks: Sequence[float] = ()) -> str:
    legend_rows = -(-len(series) // 3) if len(series) > 1 else 0
    with canvas(2.5 + 0.2 * legend_rows, top=0.15 + 0.2 * legend_rows) as chart:
        for index, each in enumerate(series):
            colour = palette.SERIES[index % len(palette.SERIES)]
            marker = _MARKERS[index % len(_MARKERS)] if len(each.x) <= 40 else ""
            chart.axes.plot(
                each.x, each.y, marker=marker, markersize=3.5, color=colour, label=" " + label(each.label, 20)
            )
        if not y.log and min(min(each.y) for each in series) >= 0:
            chart.axes.set_ylim(0, 1.08 * max(max(each.y) for each in series) or 1)
        set_scales(chart.axes, x, y)
        if ticks:
            chart.axes.set_xticks(ticks)
        if legend_rows:
            legend(chart.axes)
        return chart.svg()


def legend(axes: Axes, columns: int = 3) -> None:
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(-0.12, 1),
        ncols=columns,
        borderaxespad=0.1,
        columnspacing=1,
        handletextpad=0.5,
    )


def area(values: Sequence[int], x: Scale, y: Scale, peak_label: str) -> str:
    """A profile with its highest point named."""
    step = -(-len(values) // 400)
    tops = [float(max(values[at : at + step])) for at in range(0, len(values), step)]
    edges = [*range(0, len(values), step), len(values)]
    peak = max(values)
    at = values.index(peak) + 0.5
    with canvas(2.5, top=0.3) as chart:
        axes = chart.axes
        axes.stairs(tops, edges, fill=True, color=palette.SERIES[0], alpha=0.55)
        axes.plot([at], [float(peak)], "o", color=palette.SERIES[1], markersize=5)
        side = at / len(values)
        axes.set_title(
            f"● {y.format(peak)} at {label(peak_label, 40)}",
            fontsize=9,
            color=palette.SERIES[1],
            loc="left" if side < 0.5 else "right",
        )
        axes.set_xlim(0, len(values))
        axes.set_ylim(0, 1.08 * peak)
        set_scales(axes, x, y)
        return chart.svg()


def scatter(points: Sequence[tuple[str, str, float, float]], x: Scale, y: Scale, groups: Sequence[str]) -> str:
    """Points as (name, group, x, y), on logarithmic axes. They are named as far as there is room."""
    with canvas(3.4, 7.6, top=0.35) as chart:
        axes = chart.axes
        for index, group in enumerate(groups):
            if own := [point[2:] for point in points if point[1] == group]:
                style: dict[str, Any] = {
                    "color": palette.SERIES[index % len(palette.SERIES)],
                    "marker": _MARKERS[index % len(_MARKERS)],
                    "markersize": 6.5,
                    "alpha": 0.85,
                }
                axes.plot(*zip(*own, strict=True), linestyle="", label=" " + group, **style)
        axes.set(xscale="log", yscale="log")
        axes.set_xlim(min(p[2] for p in points) / 3, max(p[2] for p in points) * 3)
        axes.set_ylim(min(p[3] for p in points) / 4, max(p[3] for p in points) * 4)
        set_scales(axes, x, y)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(groups), borderaxespad=0.1, handletextpad=0)
        spots: dict[tuple[float, float], list[str]] = {}
        for name, _, *spot in points:
            spots.setdefault((spot[0], spot[1]), []).append(name)
        taken: list[tuple[float, float, float]] = []
        for place, names in list(spots.items())[:60]:
            text = label(names[0], 28) + (f" and {len(names) - 1} more" if len(names) > 1 else "")
            across, up = (axes.transData + axes.transAxes.inverted()).transform(place)
            width = 0.0105 * len(text) + 0.02
            start = across if across + width < 1 else across - width
            if all(abs(up - v) > 0.055 or start > u + w or u > start + width for u, v, w in taken):
                taken.append((start, up, width))
                right = start == across
                axes.annotate(
                    text,
                    place,
                    (7 if right else -7, 0),
                    textcoords="offset points",
                    fontsize=8.5,
                    ha="left" if right else "right",
                    va="center",
                )
        return chart.svg()

"""The few kinds of chart, as SVG that follows the reader's theme and is the same on every run.

Matplotlib is slow to import, so only the functions that draw import it.
"""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.text import printable, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Format = Callable[[float], str]

WIDTH = 4.9
_MARKERS = "osD^vP*X"
_MOST_MARKERS = 40
_MOST_STEPS = 400
_MOST_NAMES = 60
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
    """One bar of a bar chart."""

    label: str
    value: float
    colour: str


class Series(NamedTuple):
    """One line of a line chart."""

    label: str
    x: Sequence[float]
    y: Sequence[float]

    @classmethod
    def of(cls, label: str, points: Sequence[tuple[float, float]]) -> Self:
        """From pairs of x and y."""
        return cls(label, [x for x, _ in points], [y for _, y in points])


class Point(NamedTuple):
    """A named point of a scatter chart. Its group gives its colour and marker."""

    name: str
    group: str
    x: float
    y: float


class Scale(NamedTuple):
    """An axis: its label, how its ticks are written, and whether it is logarithmic."""

    label: str
    format: Format
    log: bool = False


class Canvas(NamedTuple):
    """A chart while it is drawn."""

    figure: "Figure"
    axes: "Axes"

    def svg(self) -> str:
        """The finished chart."""
        out = io.StringIO()
        self.figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
        return palette.themed(out.getvalue().replace("'DejaVu Sans'", "system-ui, 'Segoe UI', Helvetica, Arial"))


@contextmanager
def canvas(
    height: float, width: float = WIDTH, left: float = 0.85, right: float = 0.2, top: float = 0.15
) -> Iterator[Canvas]:
    """An empty chart in this package's style. Margins are in inches: fixing them halves the time that a chart takes."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure = Figure((width, height))
        box = (left / width, 0.5 / height, 1 - (left + right) / width, 1 - (0.5 + top) / height)
        yield Canvas(figure, figure.add_axes(box))


def set_scales(axes: "Axes", x: Scale | None, y: Scale | None) -> None:
    """Give each axis its label, ticks and grid. Call it once the data is drawn."""
    if x:
        if x.log:
            axes.set_xscale("log")
        _set_ticks(axes.xaxis, x)
    if y:
        if y.log:
            axes.set_yscale("log")
        _set_ticks(axes.yaxis, y)


def _set_ticks(axis: "Axis", scale: Scale) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

    low, high = axis.get_view_interval()
    if scale.log:
        many_decades = high > 100 * low
        axis.set_major_locator(LogLocator(subs=(1,) if many_decades else (1, 2, 5), numticks=8))
    else:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=max(low, high) > 3))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(scale.format(value))))
    axis.set_label_text(printable(scale.label))
    axis.grid(True)


def _series_style(index: int) -> dict[str, Any]:
    return {"color": palette.SERIES[index % len(palette.SERIES)], "marker": _MARKERS[index % len(_MARKERS)]}


def _legend_label(text: str) -> str:
    """Matplotlib leaves a label that starts with an underscore out of the legend."""
    return f" {text}"


def _tick(text: str) -> str:
    """A round tick needs no trailing zeros."""
    number, space, unit = text.partition(" ")
    if "." in number and number[-1] == "0" and "e" not in number:
        number = number.rstrip("0").rstrip(".")
    return number + space + unit


def short_label(text: str, most: int = 30) -> str:
    """A name from a model, made fit for an axis or a legend."""
    return shorten(printable(text), most)


def bar_chart(items: Sequence[Bar], scale: Scale) -> str:
    """Horizontal bars in the order given, each with its value."""
    labels = [short_label(item.label) for item in items]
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


def line_chart(series: Sequence[Series], x: Scale, y: Scale, ticks: Sequence[float] = ()) -> str:
    """A line for each series, with a legend if there are several. `ticks` fixes those of the x axis."""
    legend_rows = math.ceil(len(series) / 3) if len(series) > 1 else 0
    with canvas(2.5 + 0.2 * legend_rows, top=0.15 + 0.2 * legend_rows) as chart:
        for index, each in enumerate(series):
            style = _series_style(index)
            if len(each.x) > _MOST_MARKERS:
                style["marker"] = ""
            chart.axes.plot(each.x, each.y, markersize=3.5, label=_legend_label(short_label(each.label, 20)), **style)
        values = [value for each in series for value in each.y]
        if not y.log and min(values) >= 0:
            chart.axes.set_ylim(0, 1.08 * max(values) or 1)
        set_scales(chart.axes, x, y)
        if ticks:
            chart.axes.set_xticks(ticks)
        if legend_rows:
            legend(chart.axes)
        return chart.svg()


def legend(axes: "Axes", columns: int = 3) -> None:
    """Add a legend above the chart."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(-0.12, 1),
        ncols=columns,
        borderaxespad=0.1,
        columnspacing=1,
        handletextpad=0.5,
    )


def area_chart(values: Sequence[int], x: Scale, y: Scale, peak_label: str) -> str:
    """A profile with its highest point named. Where there are many values, each step is the largest of a few."""
    step = math.ceil(len(values) / _MOST_STEPS)
    starts = range(0, len(values), step)
    tops = [float(max(values[start : start + step])) for start in starts]
    peak = max(values)
    peak_x = values.index(peak) + 0.5
    with canvas(2.5, top=0.3) as chart:
        axes = chart.axes
        axes.stairs(tops, [*starts, len(values)], fill=True, color=palette.SERIES[0], alpha=0.55)
        axes.plot([peak_x], [float(peak)], "o", color=palette.SERIES[1], markersize=5)
        axes.set_title(
            f"● {y.format(peak)} at {short_label(peak_label, 40)}",
            fontsize=9,
            color=palette.SERIES[1],
            loc="left" if peak_x < len(values) / 2 else "right",
        )
        axes.set_xlim(0, len(values))
        axes.set_ylim(0, 1.08 * peak)
        set_scales(axes, x, y)
        return chart.svg()


def scatter_chart(points: Sequence[Point], x: Scale, y: Scale, groups: Sequence[str]) -> str:
    """Points on a logarithmic x axis, named as far as there is room. `groups` fixes each group's colour."""
    with canvas(3.4, 7.6, top=0.35) as chart:
        axes = chart.axes
        for index, group in enumerate(groups):
            if own := [(point.x, point.y) for point in points if point.group == group]:
                series = Series.of(_legend_label(group), own)
                style = _series_style(index)
                axes.plot(series.x, series.y, linestyle="", label=series.label, markersize=6.5, alpha=0.85, **style)
        axes.set(xscale="log")
        axes.set_xlim(min(point.x for point in points) / 3, max(point.x for point in points) * 3)
        if y.log:
            axes.set(yscale="log", ylim=(min(point.y for point in points) / 4, max(point.y for point in points) * 4))
        else:
            axes.margins(y=0.25)
        set_scales(axes, x, y)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(groups), borderaxespad=0.1, handletextpad=0)
        _name_points(axes, points)
        return chart.svg()


_DOT = 0.012
_LINE = 0.06
"""The width of a point and the height of a name, in shares of the axes."""


class _LabelBox(NamedTuple):
    """Where a point's name stands, in shares of the axes."""

    left: float
    middle: float
    width: float

    def overlaps(self, other: "_LabelBox") -> bool:
        same_line = abs(self.middle - other.middle) < 0.9 * _LINE
        return same_line and self.left <= other.left + other.width and other.left <= self.left + self.width


def _name_points(axes: "Axes", points: Sequence[Point]) -> None:
    """Each name takes the first place around its point that covers no other name or point."""
    names_at: dict[tuple[float, float], list[str]] = {}
    for point in points:
        names_at.setdefault((point.x, point.y), []).append(point.name)
    to_shares = (axes.transData + axes.transAxes.inverted()).transform
    taken = [_LabelBox(across - _DOT / 2, up, _DOT) for across, up in map(to_shares, names_at)]
    for place, names in list(names_at.items())[:_MOST_NAMES]:
        text = short_label(names[0], 28)
        if len(names) > 1:
            text += f" and {len(names) - 1} more"
        across, up = to_shares(place)
        width = 0.0105 * len(text)
        lefts = (across + _DOT, across - _DOT - width)
        around = (_LabelBox(left, up + rise, width) for rise in (0, _LINE, -_LINE) for left in lefts)
        inside = (box for box in around if 0 <= box.left <= 1 - width and 0 < box.middle < 1)
        if box := next((box for box in inside if not any(map(box.overlaps, taken))), None):
            taken.append(box)
            is_left = box.left < across
            x = box.left + width if is_left else box.left
            anchor = "right" if is_left else "left"
            axes.text(x, box.middle, text, transform=axes.transAxes, fontsize=8.5, ha=anchor, va="center")

"""The few kinds of chart. Each function gives the text of an SVG file."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from autodoc_gen.errors import shorten
from autodoc_gen.render.charts.axes import BELOW_AXIS, MARGIN, Frame, Legend, Plot, Span, draw_x_axis
from autodoc_gen.render.charts.axes import Scale as Scale
from autodoc_gen.render.charts.canvas import SMALL_TEXT, XY, Canvas, Style, text_width
from autodoc_gen.render.charts.naming import Name, Namer
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.text import printable

WIDTH = 470
"""Of a chart that shares a row with another, or fills a phone's screen."""
WIDE = 730
"""Of a chart that has a row to itself."""

_HEIGHT = 180
_ROW = 23
_BEYOND_AXIS = 18
_MOST_MARKERS = 40
_MOST_STEPS = 400
_MOST_NAMES = 60
_SCATTER_HEIGHT = 260
_HEIGHT_FOR_A_NAME = 11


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
    """A point of a scatter chart. Its name may be empty. Its group gives its colour and marker."""

    name: str
    group: str
    x: float
    y: float


def short_label(text: str, most: int = 30) -> str:
    """A name from a model, made fit for an axis or a legend."""
    return shorten(printable(text), most)


def bar_chart(items: Sequence[Bar], scale: Scale) -> str:
    """Horizontal bars in the order given, each with its value."""
    span = Span(scale, 0, 1.24 * max(item.value for item in items) or 1)
    canvas, frame = _rows([item.label for item in items], span)
    tips = [(frame.x(span.share(item.value)), _row_middle(frame, number)) for number, item in enumerate(items)]
    for item, (x, y) in zip(items, tips, strict=True):
        canvas.box((frame.left, y - 8), x - frame.left, 16, item.colour)
    for item, (x, y) in zip(items, tips, strict=True):
        canvas.text((x + 5, y), scale.format(item.value), size=SMALL_TEXT)
    return canvas.svg()


def _styles(groups: Sequence[str]) -> dict[str, Style]:
    return {group: Style.nth(index) for index, group in enumerate(dict.fromkeys(groups))}


def _rows(names: Sequence[str], span: Span) -> tuple[Canvas, Frame]:
    """A canvas with a named row for each name, over one axis."""
    labels = [short_label(name) for name in names]
    left = min(12 + max([80, *map(text_width, labels)]), 0.6 * WIDTH)
    frame = Frame(left, MARGIN, WIDTH - _BEYOND_AXIS, _ROW * len(labels) + 2 * MARGIN)
    canvas = Canvas(WIDTH, frame.bottom + BELOW_AXIS)
    draw_x_axis(canvas, frame, span)
    for number, label in enumerate(labels):
        canvas.text((left - 7, _row_middle(frame, number)), label, "end")
    return canvas, frame


def _row_middle(frame: Frame, number: int) -> float:
    return frame.top + MARGIN / 2 + _ROW * (number + 0.5)


def line_chart(
    series: Sequence[Series], x: Scale, y: Scale, ticks: Sequence[float] = (), order: Sequence[str] = ()
) -> str:
    """A line for each series, with a legend if there are several.

    `ticks` fixes those of the x axis. Charts with the same `order` of labels give each the same colour.
    """
    styles = _styles([*order, *(each.label for each in series)])
    lines = [[(a, b) for a, b in zip(each.x, each.y, strict=True) if x.holds(a) and y.holds(b)] for each in series]
    across = [a for line in lines for a, _ in line]
    values = [b for line in lines for _, b in line]
    if not ticks and not x.log and len(set(across)) <= 3:  # round numbers would fall between them
        ticks = sorted(set(across))
    x_span = Span.around(x, [*across, *ticks])._replace(fixed_ticks=ticks)
    starts_at_zero = not y.log and min(values, default=0) >= 0
    y_span = Span(y, 0, 1.08 * max(values, default=0) or 1) if starts_at_zero else Span.around(y, values)
    legend = [(short_label(each.label, 28), styles[each.label]) for each in series]
    plot = Plot(x_span, y_span, WIDTH, _HEIGHT, legend if len(series) > 1 else ())
    for line, (_, style) in zip(lines, legend, strict=True):
        places = [plot.at(*point) for point in line]
        if len(places) > 1:
            plot.canvas.lines([places], style.colour, width=1.8)
        if len(places) <= _MOST_MARKERS:
            plot.canvas.markers(places, style, scale=0.75)
    return plot.canvas.svg()


def area_chart(values: Sequence[int], x: Scale, y: Scale, peak_label: str) -> str:
    """A profile with its highest point named. Where there are many values, each step is the largest of a few."""
    peak = max(values)
    plot = Plot(Span(x, 0, len(values)), Span(y, 0, 1.08 * peak or 1), WIDTH, _HEIGHT - 14, above=22)
    step = math.ceil(len(values) / _MOST_STEPS)
    outline = []
    level = 0
    for start in range(0, len(values), step):
        top = max(values[start : start + step])
        if top != level:
            outline += [plot.at(start, level), plot.at(start, top)]
            level = top
    plot.canvas.area([*outline, plot.at(len(values), level), plot.at(len(values), 0)], palette.SERIES[0], opacity=0.55)
    style = Style(palette.SERIES[1])
    plot.canvas.markers([plot.at(values.index(peak) + 0.5, peak)], style)
    Legend([(f"{y.format(peak)} at {short_label(peak_label, 40)}", style)], plot.frame.left, WIDTH).draw(plot.canvas)
    return plot.canvas.svg()


def scatter_chart(
    points: Sequence[Point],
    x: Scale,
    y: Scale,
    groups: Sequence[str] | Mapping[str, Style],
    guide: Series | None = None,
    width: float = WIDE,
) -> str:
    """Points with their names, over an optional grey line. `groups` fixes each group's colour.

    Up to 60 points are all named, and the chart grows to hold the names. Of more, those that have room are, from the
    first on, and the chart says how many.
    """
    points = [point for point in points if x.holds(point.x) and y.holds(point.y)]
    styles = groups if isinstance(groups, Mapping) else _styles(groups)
    shown = {point.group for point in points}
    legend = [(group, style) for group, style in styles.items() if group in shown]
    guide_legend = [(guide.label, Style(palette.LINE, marker=None))] if guide else []
    corners = list(zip(guide.x, guide.y, strict=True)) if guide else []
    everything = [*corners, *((point.x, point.y) for point in points)]
    x_span = Span.around(x, [a for a, _ in everything], margin=0 if guide else 0.14)
    y_span = Span.around(y, [b for _, b in everything], margin=0.1)
    named = [point for point in points if point.name]
    names_all = len(named) <= _MOST_NAMES
    height = max(_SCATTER_HEIGHT * width / WIDE, _HEIGHT + 20, _HEIGHT_FOR_A_NAME * min(len(named), _MOST_NAMES))
    for growth in (1, 1.3, 1.7, 2.2):
        plot = Plot(x_span, y_span, width, growth * height, [*guide_legend, *legend])
        line = [plot.at(*corner) for corner in corners]
        names = _place_names(plot, points, line, names_all)
        if len(names) == len(named) or not names_all:
            break
    canvas = plot.canvas
    if guide:
        canvas.lines([line], palette.LINE, width=1.8)
    canvas.lines([name.leader for name in names if name.leader], palette.LINE, width=0.7)
    for group, style in legend:
        places = [plot.at(point.x, point.y) for point in points if point.group == group]
        canvas.markers(places, style, scale=1.1 if width >= WIDE else 0.85, opacity=0.9)
    for name in names:
        canvas.text(name.near, name.text, "end" if name.runs_left else "start", SMALL_TEXT)
    if len(names) < len(named):
        note = f"{len(names):,} of {len(named):,} are named"
        canvas.text((plot.frame.right, plot.frame.bottom + 34), note, "end", SMALL_TEXT)
    return canvas.svg()


def _place_names(plot: Plot, points: Sequence[Point], line: Sequence[XY], names_all: bool) -> list[Name]:
    """Names that fit beside their points come first, so that a crowd's names do not take that room."""
    namer = Namer(plot.frame, [plot.at(point.x, point.y) for point in points], [line])
    names = []
    crowded = []
    for point in points:
        if point.name:
            wanted = (short_label(point.name, 34), plot.at(point.x, point.y))
            if name := namer.beside(*wanted):
                names.append(name)
            else:
                crowded.append(wanted)
    if names_all:
        names += filter(None, (namer.anywhere(*wanted) for wanted in crowded))
    return names

"""What surrounds a chart's data: its axes, their ticks and grid, and the legend."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from autodoc_gen.render.charts.canvas import SMALL_TEXT, XY, Canvas, Style, text_width
from autodoc_gen.render.markup import palette

MARGIN = 4
BELOW_AXIS = 46
"""Room for the ticks and the label of a horizontal axis."""

_MOST_STEPS = 5
_MOST_DECADES = 7
_GRID_OPACITY = 0.22
_LEGEND_LINE = 18
_LEGEND_KEY = 16


class Scale(NamedTuple):
    """An axis: its label, how its ticks are written, and whether it is logarithmic."""

    label: str
    format: Callable[[float], str]
    log: bool = False
    most: float = math.inf
    """The greatest value that makes sense, such as 1 for a share. No tick lies beyond it."""

    def holds(self, value: float) -> bool:
        """Whether the value has a place on this scale."""
        return math.isfinite(value) and (value > 0 or not self.log)


class Span(NamedTuple):
    """The part of a scale that a chart shows. `fixed_ticks` take the place of round numbers."""

    scale: Scale
    low: float
    high: float
    fixed_ticks: Sequence[float] = ()

    @classmethod
    def around(cls, scale: Scale, values: Sequence[float], margin: float = 0.05) -> "Span":
        """From the least value to the greatest, and a share of that distance further at each end."""
        low = min(values, default=1)
        high = max(values, default=1)
        if scale.log:
            factor = max((high / low) ** margin, 1.25)
            return cls(scale, low / factor, high * factor)
        extra = margin * ((high - low) or abs(high) or 1)
        return cls(scale, low - extra, high + extra)

    def share(self, value: float) -> float:
        """How far along the value lies: 0 at the low end, and 1 at the high."""
        if self.scale.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> dict[float, str]:
        """The text of each tick, by its share."""
        values = self.fixed_ticks or (_log_ticks if self.scale.log else _linear_ticks)(self.low, self.high)
        texts = {value: _without_zeros(self.scale.format(value)) for value in values}
        if len(set(texts.values())) < len(texts):  # the format is too coarse to tell them apart
            by_text = {text: value for value, text in texts.items()}
            texts = {value: text for text, value in by_text.items()}
        last = min(self.high, self.scale.most)
        return {self.share(value): text for value, text in texts.items() if self.low <= value <= last}


def _linear_ticks(low: float, high: float) -> list[float]:
    least_step = (high - low) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    counts_things = low == 0 and high > 1.2  # half a node or half a byte would look odd
    if counts_things:
        step = max(step, 1)
    return [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    stride = math.ceil(math.log10(high / low) / _MOST_DECADES)
    factors = (1,) if high > 200 * low else (1, 2, 5)
    ticks = [factor * 10.0**power for power in powers if power % stride == 0 for factor in factors]
    inside = [tick for tick in ticks if low <= tick <= high]
    return inside if len(inside) > 1 else _linear_ticks(low, high)


def _without_zeros(text: str) -> str:
    """A round tick needs no trailing zeros."""
    return re.sub(r"\d+\.\d+(?=[ %]|$)", lambda number: number[0].rstrip("0").rstrip("."), text)


class Frame(NamedTuple):
    """The rectangle of a canvas that holds the data."""

    left: float
    top: float
    right: float
    bottom: float

    def x(self, share: float) -> float:
        """The pixel that lies this far from the left edge to the right."""
        return self.left + share * (self.right - self.left)

    def y(self, share: float) -> float:
        """The pixel that lies this far from the bottom edge to the top."""
        return self.bottom - share * (self.bottom - self.top)


class Legend:
    """The series' names above a chart, in as many lines as the width needs."""

    def __init__(self, entries: Sequence[tuple[str, Style]], left: float, right: float) -> None:
        self._placed: list[tuple[XY, str, Style]] = []
        x = left
        y = _LEGEND_LINE / 2
        for name, style in entries:
            width = _LEGEND_KEY + text_width(name, SMALL_TEXT)
            if x + width > right and x > left:
                x = left
                y += _LEGEND_LINE
            self._placed.append(((x, y), name, style))
            x += width + 10
        self.height = y + _LEGEND_LINE / 2 + MARGIN if entries else 0

    def draw(self, canvas: Canvas) -> None:
        """Put it at the top of the canvas."""
        for (x, y), _, style in self._placed:
            canvas.markers([(x + 5, y)], style)
        for (x, y), name, _ in self._placed:
            canvas.text((x + _LEGEND_KEY, y), name, size=SMALL_TEXT)


def draw_x_axis(canvas: Canvas, frame: Frame, span: Span) -> None:
    """The grid, the frame's left and bottom edges, and under them the ticks and the label."""
    ticks = span.ticks()
    grid = [[(frame.x(share), frame.top), (frame.x(share), frame.bottom)] for share in ticks]
    canvas.lines(grid, palette.LINE, opacity=_GRID_OPACITY)
    edges = [(frame.left, frame.top), (frame.left, frame.bottom), (frame.right, frame.bottom)]
    marks = [[(frame.x(share), frame.bottom), (frame.x(share), frame.bottom + 4)] for share in ticks]
    canvas.lines([edges, *marks], palette.LINE)
    _write_x_ticks(canvas, frame, ticks)
    half_label = text_width(span.scale.label) / 2
    canvas.text((min(frame.x(0.5), canvas.width - half_label), frame.bottom + 34), span.scale.label, "middle")


def _write_x_ticks(canvas: Canvas, frame: Frame, ticks: Mapping[float, str]) -> None:
    """Where the ticks' texts would touch, only every second or third is written."""
    places = [frame.x(share) for share in ticks]
    gap = min((after - before for before, after in itertools.pairwise(places)), default=canvas.width)
    stride = math.ceil(max(map(text_width, ticks.values()), default=1) / gap)
    for x, text in list(zip(places, ticks.values(), strict=True))[::stride]:
        canvas.text((min(x, canvas.width - text_width(text) / 2), frame.bottom + 15), text, "middle")


class Plot:
    """A canvas with two axes and a legend drawn, ready for the data. `height` is that of the data alone."""

    def __init__(
        self, x: Span, y: Span, width: float, height: float, legend: Sequence[tuple[str, Style]] = (), above: float = 8
    ) -> None:
        self._x = x
        self._y = y
        ticks = y.ticks()
        left = 30 + max([40, *map(text_width, ticks.values())])
        key = Legend(legend, left, width)
        top = key.height + above
        self.frame = Frame(left, top, width - 18, top + height)
        self.canvas = Canvas(width, self.frame.bottom + BELOW_AXIS)
        key.draw(self.canvas)
        self._draw_y_axis(ticks)
        draw_x_axis(self.canvas, self.frame, x)

    def at(self, x: float, y: float) -> XY:
        """Where a pair of values lies on the canvas."""
        return self.frame.x(self._x.share(x)), self.frame.y(self._y.share(y))

    def _draw_y_axis(self, ticks: Mapping[float, str]) -> None:
        frame = self.frame
        heights = {frame.y(share): text for share, text in ticks.items()}
        self.canvas.lines([[(frame.left, y), (frame.right, y)] for y in heights], palette.LINE, opacity=_GRID_OPACITY)
        self.canvas.lines([[(frame.left - 4, y), (frame.left, y)] for y in heights], palette.LINE)
        for y, text in heights.items():
            self.canvas.text((frame.left - 8, y), text, "end")
        self.canvas.text((10, frame.y(0.5)), self._y.scale.label, "middle", angle=-90)

"""Finds a place for each point's name, so that no name covers a point or another name."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from autodoc_gen.render.charts.axes import Frame
from autodoc_gen.render.charts.canvas import SMALL_TEXT, XY, text_width

_POINT_RADIUS = 5
_HALF_LINE = 6.5
_BESIDE = 8
"""From a point's centre to a name that needs no line to lead to it."""


class Name(NamedTuple):
    """A name with its place. It runs away from its point, starting at `near`."""

    text: str
    point: XY
    near: XY

    @property
    def runs_left(self) -> bool:
        """Whether the text ends at `near`, instead of starting there."""
        return self.near[0] < self.point[0]

    @property
    def leader(self) -> list[XY]:
        """The two ends of a line from the point to the name. Empty if the name stands beside its point."""
        if math.dist(self.point, self.near) < _BESIDE + 1:
            return []
        return [self.point, (self.near[0] + (2 if self.runs_left else -2), self.near[1])]

    def box(self, width: float) -> Frame:
        """The room that it takes, if its text is this wide."""
        x, y = self.near
        left = x - width if self.runs_left else x
        return Frame(left - 1, y - _HALF_LINE, left + width + 1, y + _HALF_LINE)


class _Taken:
    """Which pixels are taken: a bit for each, in an integer for each row."""

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}

    def add(self, box: Frame) -> None:
        columns = _columns(box)
        for row in range(round(box.top), round(box.bottom)):
            self._rows[row] = self._rows.get(row, 0) | columns

    def touches(self, box: Frame) -> bool:
        columns = _columns(box)
        return any(self._rows.get(row, 0) & columns for row in range(round(box.top), round(box.bottom)))


def _columns(box: Frame) -> int:
    return (1 << round(box.right)) - (1 << round(box.left))


def _square(centre: XY, radius: float) -> Frame:
    x, y = centre
    return Frame(x - radius, y - radius, x + radius, y + radius)


def _along(line: Sequence[XY]) -> Iterator[Frame]:
    """Small squares that cover a line."""
    for start, end in itertools.pairwise(line):
        steps = math.ceil(math.dist(start, end) / 3)
        for step in range(steps):
            share = step / steps
            yield _square((start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])), 1)


@functools.cache
def _offsets(reach: float) -> list[XY]:
    """The ways from a point to its name, the shortest first."""
    rises = [7 * step for step in range(-60, 61)]
    runs = [sign * (_BESIDE + 12 * step) for step in range(30) for sign in (1, -1)]
    offsets = [(run, rise) for rise in rises for run in runs if math.hypot(run, rise) <= reach]
    return sorted(offsets, key=lambda offset: math.hypot(*offset))


class Namer:
    """Hands out the free room of a frame. Names also keep off `lines`, where they can."""

    def __init__(self, frame: Frame, points: Iterable[XY], lines: Iterable[Sequence[XY]] = ()) -> None:
        self._frame = frame
        self._points = _Taken()
        self._surroundings = _Taken()
        self._names = _Taken()
        self._lines = _Taken()
        for point in points:
            self._points.add(_square(point, _POINT_RADIUS))
            self._surroundings.add(_square(point, _BESIDE + _POINT_RADIUS))
        for line in lines:
            self._add_line(line)

    def beside(self, text: str, point: XY) -> Name | None:
        """A place right beside the point, if there is one."""
        return self._take(text, point, reach=_BESIDE, tidy=True)

    def anywhere(self, text: str, point: XY) -> Name | None:
        """The nearest free place, to which a line may have to lead. None if the frame is full."""
        return self._take(text, point, reach=130, tidy=True) or self._take(text, point, reach=math.inf, tidy=False)

    def _take(self, text: str, point: XY, reach: float, tidy: bool) -> Name | None:
        width = text_width(text, SMALL_TEXT)
        for run, rise in _offsets(reach):
            name = Name(text, point, (point[0] + run, point[1] + rise))
            box = name.box(width)
            if self._is_free(box) and not (tidy and self._is_unclear(name, box)):
                self._names.add(box)
                self._add_line(name.leader)
                return name
        return None

    def _is_free(self, box: Frame) -> bool:
        frame = self._frame
        fits_across = frame.left <= box.left and box.right <= frame.right
        fits_down = frame.top <= box.top and box.bottom <= frame.bottom
        return fits_across and fits_down and not self._names.touches(box) and not self._points.touches(box)

    def _is_unclear(self, name: Name, box: Frame) -> bool:
        """Whether a name with a line stands beside some point, or a line runs through a name."""
        if name.leader and self._surroundings.touches(box):
            return True
        return self._lines.touches(box) or any(map(self._names.touches, _along(name.leader)))

    def _add_line(self, line: Sequence[XY]) -> None:
        for square in _along(line):
            self._lines.add(square)

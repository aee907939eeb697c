"""Shapes and text, written as a small SVG that follows the page's colours and is the same on every run.

Lengths are pixels, from the top left. The browser draws the text, so its width is an estimate.
"""

import base64
import html
import itertools
import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple

from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.text import printable

XY = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

TEXT = 12.5
SMALL_TEXT = 11.5

_STYLE = "<style>text{dominant-baseline:central}</style>"
_MARKERS = (  # each starts from its centre
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",  # circle
    "m-3.6-3.6h7.2v7.2h-7.2z",  # square
    "m0-5l5 5-5 5-5-5z",  # diamond
    "m0-5l4.8 8.6h-9.6z",  # triangle
    "m0 5l4.8-8.6h-9.6z",  # triangle, pointing down
    "m-1.6-4.8h3.2v3.2h3.2v3.2h-3.2v3.2h-3.2v-3.2h-3.2v-3.2h3.2z",  # plus
    "m0-2.2l2.4-2.4 2.2 2.2-2.4 2.4 2.4 2.4-2.2 2.2-2.4-2.4-2.4 2.4-2.2-2.2 2.4-2.4-2.4-2.4 2.2-2.2z",  # cross
)
_DASH = "m-6-1h12v2h-12z"
_NARROW = frozenset(" !'(),-./:;I[]fijlrt|")
_WIDE = frozenset("%@MWmw…—")


class Style(NamedTuple):
    """How one series is told from the others: by colour, and by the shape of its points."""

    colour: str
    marker: int | None = 0
    """None for a line without points."""

    @classmethod
    def nth(cls, index: int) -> "Style":
        """The style of the series at this place in a chart."""
        return cls(palette.series_colour(index), index % len(_MARKERS))


def text_width(text: str, size: float = TEXT) -> float:
    """A little more than Helvetica needs, to leave room for the fonts that stand in for it."""
    return size * sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if character in _NARROW:
        return 0.35
    if character in _WIDE or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.74 if character.isupper() else 0.6


class _Element(NamedTuple):
    markup: str
    look: str = ""
    """Attributes that are written once for all the neighbours that share them."""


class Canvas:
    """A picture while it is drawn. What is drawn later lies on top."""

    def __init__(self, width: float, height: float) -> None:
        self.width = width
        self.height = height
        self._elements: list[_Element] = []

    def text(
        self, at: XY, text: str, anchor: Anchor = "start", size: float = TEXT, colour: str = "", angle: int = 0
    ) -> None:
        """One line, centred on the height of `at`. It has the page's colour unless given one."""
        x, y = map(_number, at)
        look = "" if anchor == "start" else f' text-anchor="{anchor}"'
        if size != TEXT:
            look += f' font-size="{size:g}"'
        if colour:
            look += f' fill="{colour}"'
        turn = f' transform="rotate({angle} {x} {y})"' if angle else ""
        content = html.escape(printable(text), quote=False)
        self._elements.append(_Element(f'<text x="{x}" y="{y}"{turn}>{content}</text>', look))

    def lines(self, lines: Iterable[Iterable[XY]], colour: str, width: float = 1, opacity: float = 1) -> None:
        """Several lines of one look, each through its points."""
        if path := "".join(map(_through, lines)):
            self._path(path, f'fill="none" stroke="{colour}" stroke-width="{width:g}"', opacity)

    def area(self, corners: Iterable[XY], colour: str, opacity: float = 1) -> None:
        """A filled polygon."""
        self._path(f"{_through(corners)}z", f'fill="{colour}"', opacity)

    def box(self, corner: XY, width: float, height: float, colour: str, opacity: float = 1) -> None:
        """A filled rectangle, from its top left corner."""
        path = f"M{_pair(corner)}h{_number(width)}v{_number(height)}h{_number(-width)}z"
        self._path(path, f'fill="{colour}"', opacity)

    def markers(self, places: Iterable[XY], style: Style, scale: float = 1, opacity: float = 1) -> None:
        """A point at each place. At a `scale` of 1 it is about 9 pixels across."""
        shape = _DASH if style.marker is None else _MARKERS[style.marker]
        centres = dict.fromkeys(_pair((x / scale, y / scale)) for x, y in places)
        path = "".join(f"M{centre}{shape}" for centre in centres)
        scaling = "" if scale == 1 else f' transform="scale({scale:g})"'
        if path:
            self._path(path, f'fill="{style.colour}"{scaling}', opacity)

    def image(self, corner: XY, width: float, height: float, png: bytes) -> None:
        """A bitmap, stretched without blurring."""
        x, y = map(_number, corner)
        markup = (
            f'<image x="{x}" y="{y}" width="{_number(width)}" height="{_number(height)}" preserveAspectRatio="none" '
            f'style="image-rendering:pixelated" href="data:image/png;base64,{base64.b64encode(png).decode()}"/>'
        )
        self._elements.append(_Element(markup))

    def svg(self) -> str:
        """The finished picture."""
        width = _number(self.width)
        height = _number(self.height)
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'font-family="Helvetica,Arial,sans-serif" font-size="{TEXT}" fill="currentColor" stroke-linejoin="round">'
        )
        lines = [opening + _STYLE]
        for look, elements in itertools.groupby(self._elements, key=lambda element: element.look):
            markup = "".join(element.markup for element in elements)
            lines.append(f"<g{look}>{markup}</g>" if look else markup)
        return palette.themed("\n".join([*lines, "</svg>\n"]))

    def _path(self, path: str, look: str, opacity: float) -> None:
        fading = "" if opacity == 1 else f' opacity="{opacity:g}"'
        self._elements.append(_Element(f'<path d="{path}" {look}{fading}/>'))


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _pair(place: XY) -> str:
    return f"{_number(place[0])} {_number(place[1])}"


def _through(places: Iterable[XY]) -> str:
    return "M" + " ".join(map(_pair, places))

"""Heatmaps with a row for each layer. The cells are one small image, so hundreds of layers cost little."""

import math
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autodoc_gen.render.charts.axes import Frame, Scale, Span
from autodoc_gen.render.charts.basic import WIDE, short_label
from autodoc_gen.render.charts.canvas import Canvas, text_width
from autodoc_gen.render.markup import palette

_MOST_LABELS = 36
_LONGEST_LABEL = 36
_MOST_NUMBERED_ROWS = 16
_ROW = 18
_LABEL_SIZE = 11
_LEVELS = 64
"""Colours in the scale. One more stands for an empty cell."""


def ranges(names: Sequence[str], cells: NDArray[Any], across: str, legend: str) -> str:
    """Magnitudes on a logarithmic scale of colour. `across` labels the x axis."""
    high = float(cells.max())
    low = max(float(cells[cells > 0].min()), high / 1e3)  # a few dead channels must not take all the colours
    low = min(low, high / 4)
    shares = np.log(np.maximum(cells, low) / low) / math.log(high / low)
    canvas, frame = _heatmap(names, shares, Span(Scale(legend, "{:g}".format, log=True), low, high), 10, 30)
    canvas.text((frame.x(0.5), frame.bottom + 16), across, "middle")
    return canvas.svg()


def grid(names: Sequence[str], columns: Sequence[str], cells: NDArray[Any], legend: str) -> str:
    """Values under named columns, written out where there are few rows. NaN leaves a cell empty."""
    known = cells[np.isfinite(cells)]
    low = float(known.min())
    high = max(float(known.max()), low + 1)
    shares = (cells - low) / (high - low)
    slanted_height = max(text_width(column, _LABEL_SIZE) for column in columns) * math.sqrt(0.5)
    canvas, frame = _heatmap(names, shares, Span(Scale(legend, "{:g}".format), low, high), slanted_height + 12, 10)
    middles = [frame.x((number + 0.5) / len(columns)) for number in range(len(columns))]
    for x, column in zip(middles, columns, strict=True):
        canvas.text((x, frame.top - 7), column, size=_LABEL_SIZE, angle=-45)
    if len(names) <= _MOST_NUMBERED_ROWS:
        is_bright = shares > 0.55
        for colour, chosen in (("#000", is_bright), ("#fff", ~is_bright)):
            for row, number in np.argwhere(chosen & np.isfinite(cells)):
                middle = (middles[number], _row_middle(frame, row, len(names)))
                canvas.text(middle, f"{cells[row, number]:.0f}", "middle", 10, colour)
    return canvas.svg()


def _heatmap(
    names: Sequence[str], shares: NDArray[Any], span: Span, above: float, below: float
) -> tuple[Canvas, Frame]:
    """The cells, the names of the rows and the scale of colour. `shares` run from 0 to 1."""
    labelled = range(0, len(names), math.ceil(len(names) / _MOST_LABELS))
    labels = {row: short_label(names[row], _LONGEST_LABEL) for row in labelled}
    left = 10 + max(text_width(label, _LABEL_SIZE) for label in labels.values())
    height = max(min(len(names), _MOST_LABELS) * _ROW, 125)
    frame = Frame(left, above, WIDE - 100, above + height)
    canvas = Canvas(WIDE, frame.bottom + below)
    canvas.image((left, above), frame.right - left, height, _png(shares))
    for row, label in labels.items():
        canvas.text((left - 6, _row_middle(frame, row, len(names))), label, "end", _LABEL_SIZE)
    canvas.image((frame.right + 14, above), 13, height, _png(np.linspace(1, 0, _LEVELS)[:, None]))
    ticks = {frame.y(share): text for share, text in span.ticks().items()}
    canvas.lines([[(frame.right + 27, y), (frame.right + 31, y)] for y in ticks], palette.LINE)
    for y, text in ticks.items():
        canvas.text((frame.right + 34, y), text, size=_LABEL_SIZE)
    canvas.text((WIDE - 12, frame.y(0.5)), span.scale.label, "middle", angle=-90)
    return canvas, frame


def _row_middle(frame: Frame, row: int, rows: int) -> float:
    return frame.y(1 - (row + 0.5) / rows)


def _png(shares: NDArray[Any]) -> bytes:
    """A pixel for each cell, as an index into the scale of colour. A cell that is not finite is transparent."""
    levels = np.where(np.isfinite(shares), np.clip(shares, 0, 1) * (_LEVELS - 1), _LEVELS).round().astype(np.uint8)
    rows, columns = levels.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", columns, rows, 8, 3, 0, 0, 0),  # 8 bits a pixel, with a palette
        b"PLTE": _colours() + bytes(3),
        b"tRNS": bytes([255] * _LEVELS + [0]),
        b"IDAT": zlib.compress(np.pad(levels, ((0, 0), (1, 0))).tobytes()),  # a row starts with its filter: none
        b"IEND": b"",
    }
    framed = (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _colours() -> bytes:
    """The red, green and blue of each level."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in palette.HEAT])
    places = np.linspace(0, len(stops) - 1, _LEVELS)
    channels = [np.interp(places, np.arange(len(stops)), channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8).tobytes()

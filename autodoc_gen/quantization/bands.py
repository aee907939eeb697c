"""Reads a weight as a matrix with a row for each output channel, a band of rows at a time.

A whole weight as float32 takes twice the memory of a stored float16 one, and eight times that of a 4-bit one.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.quantization.weight_data import WeightData

BAND = 1 << 23
"""Elements in a band, unless that would make too many bands."""
_MOST_BANDS = 16
"""A weight that is stored with a column for each channel is read through once for each band."""


def bands(rows: int, size: int) -> Iterator[Array]:
    """The numbers of the rows in each band, for a matrix of `size` elements."""
    count = min(math.ceil(size / BAND), _MOST_BANDS, rows)
    yield from np.array_split(np.arange(rows), count)


def read_band(data: WeightData, chosen: Array, *, transposed: bool = False) -> Array:
    """The rows of the weight's matrix, or of its transpose, with these rising numbers."""
    plain = _without_leading_reshapes(data)
    axis = plain.channel_axis
    can_pick = axis is not None and (len(plain.shape) == 2 or not transposed)
    if axis is None or not can_pick or data.size <= BAND:
        whole = data.as_matrix(data.values())
        return (whole.T if transposed else whole)[chosen]
    picked = _along(plain, 1 - axis if transposed else axis, chosen)
    matrix = plain.as_matrix(plain.arranged(picked))
    return matrix.T if transposed else matrix


def _without_leading_reshapes(data: WeightData) -> WeightData:
    """The same weight as real numbers, as if it were stored in the shape that it is first given."""
    reshapes = list(itertools.takewhile(lambda move: not move.order, data.moves))
    if not reshapes:
        return data
    shape = reshapes[-1].after
    width = math.prod(shape[1:])
    stored_width = math.prod(data.shape[1:])

    def rows(start: int, stop: int) -> Array:
        first, skipped = divmod(start * width, stored_width)
        last = math.ceil(stop * width / stored_width)
        values = data.real(data.rows(first, last), first).reshape(-1)
        return values[skipped : skipped + (stop - start) * width].reshape(-1, *shape[1:])

    return data._replace(shape=shape, rows=rows, coding=None, moves=data.moves[len(reshapes) :])


def _along(data: WeightData, axis: int, chosen: Array) -> Array:
    """The real numbers at some places along one axis of the stored layout."""
    picked = np.empty((*data.shape[:axis], len(chosen), *data.shape[axis + 1 :]), np.float32)
    has_one_scale = data.coding is None or data.coding.granularity == "tensor"
    for start, stop in data.spans():
        if axis == 0:
            first, last = np.searchsorted(chosen, [start, stop])
            if first < last:
                picked[first:last] = data.real(data.rows(start, stop), start)[chosen[first:last] - start]
        elif has_one_scale:  # converting is the slow part, so the places are picked first
            picked[start:stop] = data.real(data.rows(start, stop).take(chosen, axis))
        else:
            picked[start:stop] = data.real(data.rows(start, stop), start).take(chosen, axis)
    return picked

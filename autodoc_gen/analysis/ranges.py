"""The least and greatest value of each float parameter, from one chunked pass over the weights."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.stored import CHUNK, Stored
from autodoc_gen.system.machine import usable_cores

_MOST_THREADS = 4


class Range(NamedTuple):
    """Both ends are NaN if any value is."""

    low: float
    high: float


def value_ranges(tensors: Iterable[Stored]) -> dict[Stored, Range]:
    """The range of each float tensor whose values are present."""
    floats = [tensor for tensor in tensors if tensor.available and dtypes.is_real_float(tensor.dtype)]
    large = [tensor for tensor in floats if tensor.size > CHUNK]
    threads = min(usable_cores(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:  # reading and reducing both let go of the interpreter's lock
        found = dict(zip(large, pool.map(_range, large), strict=True))
    return {tensor: found.get(tensor) or _range(tensor) for tensor in floats}


def _range(tensor: Stored) -> Range:
    ends = [0.0] if tensor.sparse else []
    for chunk in tensor.chunks():
        wide = chunk if chunk.itemsize >= 4 else chunk.astype(np.float32)  # NumPy is slow on narrow floats
        ends += [float(wide.min()), float(wide.max())]
    return Range(float(np.min(ends)), float(np.max(ends)))

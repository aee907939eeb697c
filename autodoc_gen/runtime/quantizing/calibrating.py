"""Finds the range of each activation on the samples."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.report.quantization import Calibration
from autodoc_gen.runtime.session import call, open_session

Ranges = dict[str, tuple[float, float]]
_CLIPPED_SHARE = 1e-4
"""The share of the values that `percentile` clips at each end."""


def calibrate(tapped: Path, calls: list[dict[str, Any]]) -> dict[Calibration, Ranges]:
    """The ranges by each method, of a model's float inputs and outputs. One pass serves all the methods."""
    session = open_session(tapped, "unoptimised")
    names = [output.name for output in session.get_outputs()]
    ends = defaultdict(list)
    for feeds in calls:
        values = feeds | dict(zip(names, call(session, tapped, names, feeds), strict=True))
        for name, value in values.items():
            if isinstance(value, np.ndarray) and value.dtype == np.float32:
                ends[name].append(_ends(value))
    ranges: dict[Calibration, Ranges] = {"minmax": {}, "percentile": {}, "average": {}}
    for name, of_calls in ends.items():
        least, low, high, greatest = np.array(of_calls, np.float64).T
        ranges["minmax"][name] = (float(least.min()), float(greatest.max()))
        ranges["percentile"][name] = (float(low.min()), float(high.max()))
        ranges["average"][name] = (float(least.mean()), float(greatest.mean()))
    return ranges


def _ends(value: Array) -> Array:
    """The least and the greatest value, with those that are left after clipping between them."""
    if not value.size:
        return np.zeros(4)
    clipped = int(value.size * _CLIPPED_SHARE)
    places = [0, clipped, value.size - 1 - clipped, value.size - 1]
    return np.asarray(np.nan_to_num(np.sort(value, axis=None)[places]))

"""What one pass over a weight's values shows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.quantization.coding import Coding
from autodoc_gen.quantization.weight_data import WeightData

SAMPLE = 1 << 20
"""Values that a histogram is drawn from, at most."""


class Statistics(NamedTuple):
    """The ranges of a weight's real values and of its codes, and the signs of clipping."""

    low: float
    high: float
    channel_peaks: Array | None
    """The largest magnitude of each output channel."""
    code_low: float
    code_high: float
    at_the_ends: int
    """Codes at either end of their range, where that may be clipping: not zeros, nor binary or ternary weights."""
    beyond: int
    """Float values that the graph's own quantizer cuts off."""
    sample: Array


@dataclass
class _CodeCounts:
    """What the codes have shown so far."""

    extremes: list[float] = field(default_factory=list)
    at_the_ends: int = 0
    inside: int = 0
    beyond: int = 0

    def add(self, declared: Coding, raw: Array, values: Array) -> None:
        codes = raw if raw.dtype.kind in "iu" else raw.astype(np.float32)
        self.extremes += [codes.min(), codes.max()]
        # A symmetric quantizer leaves the lowest code unused, and clips at the one above it.
        lowest = -declared.high if declared.low < 0 else declared.low
        outermost = (codes <= lowest) | (codes >= declared.high)
        nonzero = values != 0
        self.at_the_ends += int(np.count_nonzero(outermost & nonzero))
        self.inside += int(np.count_nonzero(~outermost & nonzero))

    def add_unquantized(self, declared: Coding, floats: Array, start: int) -> None:
        wanted = declared.unclipped(floats, start)
        self.beyond += int(np.count_nonzero((wanted < declared.low - 1) | (wanted > declared.high + 1)))


def statistics(data: WeightData, keep_sample: bool) -> Statistics:
    """Read a weight once, a few rows at a time. The sample is empty unless it is asked for."""
    axis = data.channel_axis
    extremes = []
    peaks = []
    samples = []
    counts = _CodeCounts()
    random = np.random.default_rng(0) if keep_sample else None  # it is slow to import
    for start, stop in data.spans():
        raw = data.rows(start, stop)
        values = data.real(raw, start)
        extremes += [values.min(), values.max()]
        if axis is not None:
            other_axes = tuple(index for index in range(values.ndim) if index != axis)
            peaks.append(np.abs(values).max(axis=other_axes))
            if axis != 0:  # every run has every channel, and keeping them all would be keeping the weight
                peaks = [np.max(peaks, axis=0)]
        if random:
            samples.append(_sample(values.reshape(-1), data.size, random))
        if data.coding:
            counts.add(data.coding, raw, values)
            if data.unquantized:
                counts.add_unquantized(data.coding, data.unquantized(start, stop), start)
    return Statistics(
        low=float(np.min(extremes)),
        high=float(np.max(extremes)),
        channel_peaks=np.concatenate(peaks) if peaks else None,
        code_low=float(np.min(counts.extremes or 0)),
        code_high=float(np.max(counts.extremes or 0)),
        at_the_ends=counts.at_the_ends if counts.inside else 0,
        beyond=counts.beyond,
        sample=np.concatenate(samples) if samples else np.zeros(0),
    )


def _sample(values: Array, whole_size: int, random: "np.random.Generator") -> Array:
    """These values' share of the sample of a whole weight."""
    if whole_size <= SAMPLE:
        return values
    return values[random.integers(0, values.size, values.size * SAMPLE // whole_size)]

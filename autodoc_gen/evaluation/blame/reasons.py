"""Says in words why the quantization of a tensor does harm, from its real values and its coding."""

from typing import NamedTuple

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.quantization.coding import Coding
from autodoc_gen.report.evaluation import Cause

MASK_CONSTANT = -9000
"""Exporters mask with -10,000 or with the least float."""
_MOST_VALUES = 1 << 20
_WIDE = 4
"""Times the range of the usual values, which wastes two bits."""
_BULK = 99.9


class Diagnosis(NamedTuple):
    """A tensor's real range beside the one that its codes can hold, and what is wrong with that."""

    real: tuple[float, float]
    representable: tuple[float, float]
    cause: Cause
    reason: str


def diagnose(channels: Array, coding: Coding, is_weight: bool, squared_error: float = 0) -> Diagnosis:
    """`channels` has the tensor's values in the float model, with a row for each channel.

    `squared_error` is the mean by which a weight's quantized values differ from those.
    """
    is_masked = (channels <= MASK_CONSTANT) & (not is_weight)
    # A mask's constant stands far apart from every other value.
    has_mask = bool(is_masked.any()) and not np.any(~is_masked & (channels < MASK_CONSTANT / 10))
    values = np.where(is_masked, 0, channels) if has_mask else channels
    real = (float(values.min()), float(values.max()))
    if coding.scale is None:
        low, high = min(float(channels.min()), 0), max(float(channels.max()), 0)
    else:
        least, greatest = coding.real_range()
        low, high = float(least.min()), float(greatest.max())
    if has_mask and low <= MASK_CONSTANT:
        cause: Cause = "mask"
        reason = (
            f"Its range takes in a mask's constant of {float(channels.min()):.3g}, so all its real values round to "
            "one or two codes. Keep the mask and what is added to it in float."
        )
    elif squared_error and _exceeds_quantization(squared_error, values, coding, low, high):
        cause = "changed"
        reason = (
            "Its values differ from the base's by more than quantizing explains: it was rescaled, tuned or trained "
            "apart. Other layers may make up for that. Compare with the float model that it was quantized from."
        )
    else:
        cause, reason = _cause(values, coding, low, high, is_weight)
    return Diagnosis(real, (low, high), cause, reason)


def _exceeds_quantization(squared_error: float, channels: Array, coding: Coding, low: float, high: float) -> bool:
    """Rounding moves a value by half a step at most, so twice that leaves room for a quantizer that clips a little."""
    if not coding.integer or coding.scale is None:
        return False
    sample = _sample(channels)
    clipping = np.mean((sample - np.clip(sample, low, high)) ** 2)
    return bool(squared_error > np.mean(np.square(coding.scale, dtype=np.float64)) + 2 * clipping)


def _sample(channels: Array) -> Array:
    """An odd stride, so that it does not keep to a few columns."""
    return channels.reshape(-1)[:: max(channels.size // _MOST_VALUES, 1) | 1].astype(np.float64)


def _cause(channels: Array, coding: Coding, low: float, high: float, is_weight: bool) -> tuple[Cause, str]:
    sample = _sample(channels)
    peaks = np.maximum(channels.max(axis=1), -channels.min(axis=1))
    peak = float(peaks.max())
    step = (high - low) / (coding.high - coding.low)
    cut_off = sample - np.clip(sample, low, high)
    if np.mean(cut_off**2) > step**2 / 12:  # more error from the ends than from rounding
        share = np.count_nonzero(np.abs(cut_off) > step) / sample.size
        return "clipping", f"{100 * share:.2g}% of its values are clipped. Calibrate on samples like these."
    if peak and max(-low, high) > _WIDE * peak:
        times = max(-low, high) / peak
        return (
            "unused_range",
            f"Its scale is {times:.3g} times too wide for its values. Calibrate on samples like these.",
        )
    usual_peak = float(np.median(peaks))
    has_one_scale = coding.granularity in ("tensor", "dynamic")
    if has_one_scale and len(peaks) > 1 and peak > _WIDE * usual_peak > 0:
        remedy = "Give each channel its own scale." if is_weight else "Keep it in float, or in 16 bits."
        return (
            "per_tensor",
            f"One scale serves channels of which the widest is {peak / usual_peak:.0f} times the median. {remedy}",
        )
    bulk = float(np.percentile(np.abs(sample), _BULK))
    if has_one_scale and peak > _WIDE * bulk > 0:
        remedy = "Use smaller blocks or more bits." if is_weight else "Calibrate by percentile, or keep it in float."
        return (
            "outliers",
            f"A few outliers reach {peak:.3g}, while {_BULK}% of its values stay within {bulk:.3g}. {remedy}",
        )
    remedy = "Keep it wider." if is_weight else "Keep it in float."
    return "rounding", f"Its range fits, but the model is sensitive to its rounding to {coding.dtype}. {remedy}"

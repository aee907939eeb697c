"""How codes stand for real numbers: `real = (code - zero point) × scale`."""

from typing import Any, Literal, NamedTuple

import numpy as np

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array


class Undecodable(Exception):
    """Values that cannot be worked out. The message says why, and is shown in their place."""


class Coding(NamedTuple):
    """The range of a tensor's codes, with their scales and zero points."""

    dtype: str
    low: float
    high: float
    """The least and the greatest code."""
    scale: Array | None = None
    """None where the model works it out at run time."""
    zero: Array | None = None
    axis: int | None = None
    block: int = 0
    rounded_to: np.dtype[Any] | None = None
    """The type of the real numbers, where it is narrower than float32."""
    shifts_first: bool = False
    """QONNX adds the zero point before it rounds, and QuantizeLinear after."""

    @property
    def granularity(self) -> Literal["tensor", "channel", "block", "dynamic"]:
        """What one scale applies to."""
        if self.scale is None:
            return "dynamic"
        if self.block:
            return "block"
        return "tensor" if self.axis is None else "channel"

    @property
    def integer(self) -> bool:
        """Whether the codes are integers, and not narrow floats."""
        return "int" in self.dtype

    def spread(self, shape: tuple[int, ...], start: int = 0) -> tuple[Array, Array]:
        """The scales and zero points for a run of rows, shaped to broadcast over it."""
        if self.scale is None or self.zero is None:
            raise Undecodable("its scale is worked out at run time")
        if self.axis is None:
            return self.scale, self.zero
        axis = self.axis % len(shape)
        return self._for_rows(self.scale, axis, shape, start), self._for_rows(self.zero, axis, shape, start)

    def _for_rows(self, values: Array, axis: int, shape: tuple[int, ...], start: int) -> Array:
        stop = start + shape[0]
        if not self.block and values.ndim == 1:
            values = values.reshape([-1 if index == axis else 1 for index in range(len(shape))])
        if self.block and axis == 0:
            return values[np.arange(start, stop) // self.block]
        if len(values) > 1:
            values = values[start:stop]
        if self.block:
            values = np.take(values, np.arange(shape[axis]) // self.block, axis)
        return values

    def decode(self, codes: Array, start: int = 0) -> Array:
        """The real numbers for a run of rows that begins at `start`."""
        try:
            scale, zero = self.spread(codes.shape, start)
            with np.errstate(all="ignore"):  # a bad scale is reported as a risk
                values = (codes.astype(np.float64 if self.dtype == "int32" else np.float32) - zero) * scale
                values = values.astype(self.rounded_to) if self.rounded_to else values
        except (ValueError, IndexError) as error:
            raise Undecodable("the shape of its scales does not fit it") from error
        if values.shape != codes.shape:
            raise Undecodable("the shape of its scales does not fit it")
        return np.asarray(values, np.float32)

    def unclipped(self, values: Array, start: int = 0) -> Array:
        """The codes that a run of rows would get if their range had no ends."""
        try:
            scale, zero = self.spread(values.shape, start)
            with np.errstate(all="ignore"):
                steps = values.astype(np.float32) / scale
                if self.shifts_first:
                    return np.asarray(np.rint(steps + zero))
                return np.asarray(np.rint(steps) + zero if self.integer else steps + zero)
        except (ValueError, IndexError) as error:
            raise Undecodable("the shape of its scales does not fit it") from error

    def encode(self, values: Array, start: int = 0) -> Array:
        """As QuantizeLinear does: round to even, add the zero point, then saturate."""
        codes = np.clip(np.nan_to_num(self.unclipped(values, start).astype(np.float64)), self.low, self.high)
        if not self.integer:
            return np.asarray(codes, dtypes.to_numpy(dtypes.code(self.dtype)))
        if self.low >= 0 and self.high < 256:
            return np.asarray(codes, np.uint8)
        return np.asarray(codes, np.int8 if self.high < 128 else np.int32)

    def real_range(self) -> tuple[Array, Array]:
        """The least and the greatest real number for each scale."""
        if self.scale is None or self.zero is None:
            raise Undecodable("its scale is worked out at run time")
        with np.errstate(all="ignore"):
            ends = [(code - self.zero) * self.scale for code in (self.low, self.high)]
        return np.minimum(*ends), np.maximum(*ends)


def coding(dtype: int, scale: Array | None, zero: Array | None, axis: int | None = None, block: int = 0) -> Coding:
    """The coding for codes that may take every value of an element type."""
    if not (dtypes.is_integer(dtype) or dtypes.is_float(dtype)):
        raise Undecodable("the type of its codes is not known")
    return coding_between(dtypes.name(dtype), *dtypes.value_range(dtype), scale, zero, axis, block)


def coding_between(
    name: str, low: float, high: float, scale: Array | None, zero: Array | None, axis: int | None = None, block: int = 0
) -> Coding:
    """The coding for codes from `low` to `high`. A single scale applies to the whole tensor, whatever the axis."""
    if scale is None:
        return Coding(name, low, high)
    scale = scale.astype(np.float32)
    zero = np.zeros((), np.float32) if zero is None else zero.astype(np.float32)
    if not scale.size or not zero.size:
        raise Undecodable("its scale is empty")
    if scale.size == 1 and zero.size == 1:
        return Coding(name, low, high, scale.reshape(()), zero.reshape(()))
    if not block and scale.ndim > 1 and max(scale.shape) == scale.size:  # a channel's scales, shaped to broadcast
        scale, zero = scale.reshape(-1), zero.reshape(-1)
    try:
        scale, zero = np.broadcast_arrays(scale, zero.reshape(scale.shape) if zero.size == scale.size else zero)
    except ValueError as error:
        raise Undecodable("its zero points do not match its scales") from error
    return Coding(name, low, high, scale, zero, axis or 0, block)


def broadcast_axis(values: Array) -> int | None:
    """The axis, from the end, along which scales that are shaped to broadcast vary. None for a single one."""
    return int(np.argmax(values.shape)) - values.ndim if values.size > 1 else None


def requantization(multiplier: Array) -> tuple[Array, Array]:
    """Integers `m` in [2^30, 2^31) and right shifts `s`, with `multiplier ≈ m / 2^s`."""
    fraction, exponent = np.frexp(multiplier.astype(np.float64))
    integer = np.rint(fraction * 2**31).astype(np.int64)
    carried = np.abs(integer) == 2**31
    return np.where(carried, integer // 2, integer), 31 - exponent - carried

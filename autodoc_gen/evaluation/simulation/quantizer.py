"""The one quantizer: fits scales to a weight, and rounds it to a format's grid."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from autodoc_gen.evaluation.simulation.formats import NumberFormat
from autodoc_gen.graph.dtypes import Array

Granularity = Literal["tensor", "channel", "block"]

_CHUNK = 1 << 15
"""Elements at a time: every step then stays in the processor's cache, and its memory is reused."""
_SCALE_BYTES = 4


class Distortion(Protocol):
    def apply(self, matrix: Array, seed: int) -> Array:
        """The changed weight. It has a row for each output channel."""

    def nbytes(self, rows: int, columns: int) -> int | None:
        """What it would take to store."""


@dataclass(frozen=True)
class Quantizer:
    format: NumberFormat
    granularity: Granularity = "tensor"
    block_size: int = 32
    symmetric: bool = True

    @property
    def ends(self) -> tuple[float, float]:
        """The codes that the ends of the range go to. With a zero point, a signed integer can use its lowest."""
        number = self.format
        return number.low - (number.name == "int" and number.signed and not self.symmetric), number.high

    def fit(self, least: Array, greatest: Array) -> tuple[Array, Array]:
        """The scale and the zero point for values between these. Zero stays exact wherever the grid allows."""
        low, high = self.ends
        if not self.format.scaled:
            return np.ones_like(least), np.zeros_like(least)
        if self.symmetric:
            zero = np.float32(0 if self.format.signed else (high + 1) / 2)
            scale = np.maximum(-least, greatest) / (np.float32(high) - zero)
            return np.where(scale > 0, scale, np.float32(1)), np.full_like(scale, zero)
        least, greatest = np.minimum(least, 0), np.maximum(greatest, 0)
        scale = ((greatest.astype(np.float64) - least) / (high - low)).astype(np.float32)
        scale = np.where(scale > 0, scale, np.float32(1))
        if self.format.name != "int":
            return scale, np.float32(low) - least / scale
        # Where both ends are ties and round inwards, a code would go unused and a second pass would fit another scale.
        short = np.rint(greatest / scale) - np.rint(least / scale) == high - low - 1
        scale = np.where(short, scale * np.float32(1 - 2**-21), scale)
        return scale, np.float32(low) - np.rint(least / scale)

    def codes(self, values: Array, scale: Array, zero: Array) -> Array:
        steps = values / scale
        if self.format.name == "int":  # as QuantizeLinear: round first, and then add the zero point
            np.rint(steps, out=steps)
            return np.asarray(np.clip(steps + zero if zero.any() else steps, *self.ends, out=steps))
        return self.format.nearest(steps + zero if zero.any() else steps)

    def apply(self, matrix: Array, seed: int = 0) -> Array:
        matrix = np.ascontiguousarray(matrix, np.float32)
        whole = self.fit(matrix.min(keepdims=True), matrix.max(keepdims=True)) if self.granularity == "tensor" else None
        result, step = np.empty_like(matrix), max(_CHUNK // matrix.shape[1], 1)
        for start in range(0, len(matrix), step):
            rows = matrix[start : start + step]
            scale, zero = whole or self.fit_rows(rows)
            codes = self.codes(rows, scale, zero)
            np.multiply(codes - zero if zero.any() else codes, scale, out=result[start : start + step])
        return result

    def fit_rows(self, rows: Array) -> tuple[Array, Array]:
        """Scales and zero points that broadcast over the rows. Blocks run along each row, and the last may be short."""
        if self.granularity != "block":
            axis = 1 if self.granularity == "channel" else None
            return self.fit(rows.min(axis, keepdims=True), rows.max(axis, keepdims=True))
        count, size = rows.shape[1], min(self.block_size, rows.shape[1])
        filled = np.pad(rows, ((0, 0), (0, -count % size)), "edge") if count % size else rows
        # NumPy reduces a short last axis slowly, so the blocks are stood on end first.
        blocks = np.ascontiguousarray(filled.reshape(-1, size).T)
        scale, zero = (each.reshape(len(rows), -1) for each in self.fit(blocks.min(0), blocks.max(0)))
        spread_zero = np.repeat(zero, size, 1)[:, :count] if zero.any() else np.zeros((1, 1), np.float32)
        return np.repeat(scale, size, 1)[:, :count], spread_zero

    def nbytes(self, rows: int, columns: int) -> int:
        scales = {"tensor": 1, "channel": rows, "block": rows * -(-columns // self.block_size)}[self.granularity]
        each = _SCALE_BYTES * 8 * self.format.scaled + self.format.bits * (not self.symmetric)
        return (rows * columns * self.format.bits + scales * each + 7) // 8


@dataclass(frozen=True)
class Jitter:
    """Moves every weight up or down by the same share of itself."""

    delta: float
    seed: int

    def apply(self, matrix: Array, seed: int) -> Array:
        up = np.random.default_rng([self.seed, seed]).integers(0, 2, matrix.shape, dtype=np.bool_)
        return np.asarray(matrix * np.where(up, np.float32(1 + self.delta), np.float32(1 - self.delta)))

    def nbytes(self, rows: int, columns: int) -> None:
        return None

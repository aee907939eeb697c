"""Measures how far two arrays differ."""

import math

import numpy as np

from autodoc_gen.graph.dtypes import Array

_CHUNK = 1 << 13
"""Small enough for the processor's cache, and for BLAS to start no threads."""


class ErrorSums:
    """The sums that every error measure is made of."""

    def __init__(self) -> None:
        self.signal = 0.0
        """The sum of the squares of the reference."""
        self.noise = 0.0
        """The sum of the squares of the differences."""
        self.product = 0.0
        """The sum of the reference times the differences."""
        self.largest = 0.0
        self.count = 0

    def add(self, reference: Array, other: Array) -> "ErrorSums":
        """Take in two arrays of one size."""
        reference = reference.reshape(-1)
        other = other.reshape(-1)
        with np.errstate(all="ignore"):
            for start in range(0, reference.size, _CHUNK):
                chunk = slice(start, start + _CHUNK)
                self._add_chunk(reference[chunk].astype(np.float64), other[chunk].astype(np.float64))
        self.count += reference.size
        return self

    def _add_chunk(self, reference: Array, other: Array) -> None:
        """Both arrays are this method's own, and are overwritten."""
        difference = reference - other
        noise = float(difference @ difference)
        if not math.isfinite(noise):  # a mask's infinities are equal, not errors
            same_infinity = np.isinf(reference) & (reference == other)
            both_nan = np.isnan(reference) & np.isnan(other)
            reference[same_infinity | both_nan] = 0
            difference[same_infinity | both_nan] = 0
            noise = float(difference @ difference)
        self.signal += float(reference @ reference)
        self.noise += noise
        self.product += float(reference @ difference)
        self.largest = float(np.abs(difference, out=other).max(initial=self.largest))

    def merge(self, other: "ErrorSums", weight: float = 1) -> None:
        """Take in other sums. Those of a sample get a `weight`, to stand for the whole."""
        self.signal += weight * other.signal
        self.noise += weight * other.noise
        self.product += weight * other.product
        self.count += round(weight * other.count)
        self.largest = max(self.largest, other.largest)

    @property
    def identical(self) -> bool:
        """Whether no value differed."""
        return self.noise == 0

    @property
    def cosine(self) -> float | None:
        """Between the two as vectors. It is 0 where only one of them is all zeros."""
        if self.identical:
            return 1.0
        powers = self.signal * (self.signal - 2 * self.product + self.noise)
        if not math.isfinite(powers):
            return None
        return min((self.signal - self.product) / math.sqrt(powers), 1.0) if powers > 0 else 0.0

    @property
    def sqnr_db(self) -> float | None:
        """None where there is no error, no signal, or a value that is not finite."""
        defined = 0 < self.noise < math.inf and 0 < self.signal < math.inf
        return round(10 * math.log10(self.signal / self.noise), 3) if defined else None

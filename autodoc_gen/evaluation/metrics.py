"""Measures how far two arrays, or two runs, differ."""

import math

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.runtime.samples import Samples

_CHUNK = 1 << 13
"""Small enough for the processor's cache, and for BLAS to start no threads."""


class ErrorSums:
    """The sums that every error measure is made of."""

    def __init__(self) -> None:
        self.signal = 0.0
        """The sum of the squares of the reference."""
        self.noise = 0.0
        """The sum of the squares of the differences."""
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
        self.largest = float(np.abs(difference, out=other).max(initial=self.largest))

    def merge(self, other: "ErrorSums", weight: float = 1) -> None:
        """Take in other sums. Those of a sample get a `weight`, to stand for the whole."""
        self.signal += weight * other.signal
        self.noise += weight * other.noise
        self.count += round(weight * other.count)
        self.largest = max(self.largest, other.largest)

    @property
    def identical(self) -> bool:
        """Whether no value differed."""
        return self.noise == 0

    @property
    def sqnr_db(self) -> float | None:
        """None where there is no error, no signal, or a value that is not finite."""
        defined = 0 < self.noise < math.inf and 0 < self.signal < math.inf
        return round(10 * math.log10(self.signal / self.noise), 3) if defined else None


def predictions(output: Array) -> Array | None:
    """The top class of each example, or of each position in it."""
    if output.dtype.kind in "iu":
        return output if output.ndim == 1 else None
    ends_in_ones = output.ndim > 2 and output[0].size == output.shape[1]  # as after global pooling
    scores = output.reshape(len(output), -1) if ends_in_ones else output
    if scores.ndim not in (2, 3) or scores.shape[-1] < 2:
        return None
    return np.asarray(scores.argmax(-1))


class _Matches:
    """Counts the predictions that equal their labels."""

    def __init__(self) -> None:
        self.right = 0
        self.total = 0

    def add(self, predicted: Array | None, labels: Array | None) -> None:
        """Those that are not of one kind are not counted."""
        if predicted is None or labels is None:
            return
        is_one_hot = labels.ndim > predicted.ndim and labels.shape[:-1] == predicted.shape and labels.shape[-1] > 1
        if is_one_hot:
            labels = labels.argmax(-1)
        if labels.size == predicted.size:
            self.right += int(np.count_nonzero(predicted.reshape(-1) == labels.reshape(-1)))
            self.total += labels.size

    @property
    def share(self) -> float | None:
        return self.right / self.total if self.total else None


class OutputTally:
    """Compares two runs a batch at a time, so that neither need be held whole."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._error = ErrorSums()
        self._agreement = _Matches()
        self._base_accuracy = _Matches()
        self._accuracy = _Matches()

    def add(self, reference: Array, other: Array, start: int, stop: int) -> None:
        """Take in both outputs for the samples from `start` to `stop`."""
        labels = None if self._samples.labels is None else self._samples.labels[start:stop]
        before = predictions(reference)
        after = predictions(other)
        self._error.add(reference, other)
        self._agreement.add(after, before)
        self._base_accuracy.add(before, labels)
        self._accuracy.add(after, labels)

    def result(self) -> OutputDifference:
        """The difference over all that was taken in."""
        return OutputDifference(
            samples=len(self._samples),
            sqnr_db=self._error.sqnr_db,
            max_error=self._error.largest if math.isfinite(self._error.largest) else None,
            identical=self._error.identical,
            top1_agreement=self._agreement.share,
            base_accuracy=self._base_accuracy.share,
            accuracy=self._accuracy.share,
        )

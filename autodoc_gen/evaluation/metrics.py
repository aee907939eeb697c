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
        self.signal = self.noise = self.largest = 0.0
        self.count = 0

    def add(self, reference: Array, other: Array) -> "ErrorSums":
        reference, other = reference.reshape(-1), other.reshape(-1)
        with np.errstate(all="ignore"):
            for at in range(0, reference.size, _CHUNK):
                a = reference[at : at + _CHUNK].astype(np.float64)
                b = other[at : at + _CHUNK].astype(np.float64)
                difference = a - b
                noise = float(difference @ difference)
                if not math.isfinite(noise):  # a mask's infinities are equal, not errors
                    same = ~np.isfinite(a) & ((a == b) | (np.isnan(a) & np.isnan(b)))
                    a[same] = difference[same] = 0
                    noise = float(difference @ difference)
                self.signal += float(a @ a)
                self.noise += noise
                self.largest = float(np.abs(difference, out=b).max(initial=self.largest))
        self.count += reference.size
        return self

    def merge(self, other: "ErrorSums", weight: float = 1) -> None:
        self.signal += weight * other.signal
        self.noise += weight * other.noise
        self.count += round(weight * other.count)
        self.largest = max(self.largest, other.largest)

    @property
    def identical(self) -> bool:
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
    scores = output.reshape(len(output), -1) if output.ndim > 2 and output[0].size == output.shape[1] else output
    return np.asarray(scores.argmax(-1)) if scores.ndim in (2, 3) and scores.shape[-1] > 1 else None


def matches(predicted: Array | None, labels: Array | None) -> tuple[int, int] | None:
    """How many predictions equal the labels, and how many there are. None where they are not of one kind."""
    if predicted is None or labels is None:
        return None
    if labels.ndim > predicted.ndim and labels.shape[:-1] == predicted.shape and labels.shape[-1] > 1:
        labels = labels.argmax(-1)  # one-hot
    if labels.size != predicted.size:
        return None
    return int(np.count_nonzero(predicted.reshape(-1) == labels.reshape(-1))), labels.size


class OutputTally:
    """Compares two runs a batch at a time, so that neither need be held whole."""

    def __init__(self, samples: Samples) -> None:
        self._samples, self.error = samples, ErrorSums()
        self._counts = {name: [0, 0] for name in ("top1_agreement", "base_accuracy", "accuracy")}

    def add(self, reference: Array, other: Array, start: int, stop: int) -> None:
        self.error.add(reference, other)
        labels = None if self._samples.labels is None else self._samples.labels[start:stop]
        before, after = predictions(reference), predictions(other)
        found = (matches(after, before), matches(before, labels), matches(after, labels))
        for counts, (right, total) in zip(self._counts.values(), (each or (0, 0) for each in found), strict=True):
            counts[0] += right
            counts[1] += total

    def result(self) -> OutputDifference:
        shares = {name: right / total if total else None for name, (right, total) in self._counts.items()}
        error = self.error
        largest = error.largest if math.isfinite(error.largest) else None
        return OutputDifference(
            samples=len(self._samples), sqnr_db=error.sqnr_db, max_error=largest, identical=error.identical, **shares
        )

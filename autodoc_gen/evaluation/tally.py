"""Adds up the quality of one output, and its difference from the base's, a batch at a time."""

import math

import numpy as np

from autodoc_gen.analysis.outputs import Meaning
from autodoc_gen.evaluation.labels import IGNORED
from autodoc_gen.evaluation.metrics import ErrorSums
from autodoc_gen.evaluation.reading import Reading
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.report.evaluation import OutputError, OutputQuality

_LARGEST_EXPONENT = 700


class Mean:
    """The mean of all the values that it has been given."""

    def __init__(self) -> None:
        self.total = 0.0
        self.count = 0

    def add(self, values: Array) -> None:
        """Take in more values."""
        self.total += float(values.sum(dtype=np.float64))
        self.count += values.size

    @property
    def value(self) -> float | None:
        """None for no values, or for any that is not finite."""
        return self.total / self.count if self.count and math.isfinite(self.total) else None


class QualityTally:
    """One model's output against the right answers."""

    def __init__(self, meaning: Meaning) -> None:
        self.meaning = meaning
        self.right = Mean()
        self._surprise = Mean()
        self._squared_error = Mean()

    def add(self, reading: Reading, answers: Array | None, next_tokens: Array | None) -> Array | None:
        """Take in a batch. Gives whether each labelled choice was right."""
        if next_tokens is not None and (log_probabilities := reading.log_probabilities) is not None:
            tokens = reading.at_real_positions(next_tokens)
            if len(tokens) == len(log_probabilities):
                counted = np.flatnonzero(tokens != IGNORED)
                self._surprise.add(-log_probabilities[counted, tokens[counted]])
        if answers is None:
            return None
        if not (self.meaning.has_scores or self.meaning.kind == "class_labels"):
            if answers.size == reading.output.size:
                expected = Reading(self.meaning, answers.reshape(reading.output.shape), reading.mask)
                self._squared_error.add((reading.values.astype(np.float64) - expected.values) ** 2)
            return None
        answers = reading.at_real_positions(answers)
        if answers.shape != reading.choices.shape:
            return None
        labelled = answers != ("" if answers.dtype.kind == "U" else IGNORED)
        right = np.asarray(reading.choices == answers)[labelled]
        self.right.add(right)
        return np.asarray(right)

    def result(self) -> OutputQuality:
        """Over all that was taken in."""
        surprise = self._surprise.value
        squared_error = self._squared_error.value
        return OutputQuality(
            name=self.meaning.name,
            kind=self.meaning.kind,
            accuracy=self.right.value,
            perplexity=None if surprise is None else math.exp(min(surprise, _LARGEST_EXPONENT)),
            rmse=None if squared_error is None else math.sqrt(squared_error),
        )


class DifferenceTally:
    """One output of two models."""

    def __init__(self, meaning: Meaning) -> None:
        self.meaning = meaning
        self.problem: str | None = None
        self.base = QualityTally(meaning)
        self.other = QualityTally(meaning)
        self.agreement = Mean()
        self.only_one_right = 0
        """Labelled choices that one model got right and the other wrong."""
        self._error = ErrorSums()
        self._cosine = Mean()
        self._divergence = Mean()

    def add(self, base: Reading, other: Reading, answers: Array | None, next_tokens: Array | None) -> None:
        """Take in a batch of both."""
        is_text = base.output.dtype.kind == "U"
        if base.output.shape != other.output.shape or is_text != (other.output.dtype.kind == "U"):
            self.problem = "has another shape or type than in the base"
            return
        base_right = self.base.add(base, answers, next_tokens)
        other_right = self.other.add(other, answers, next_tokens)
        if base_right is not None and other_right is not None:
            self.only_one_right += int(np.count_nonzero(base_right != other_right))
        if is_text or self.meaning.kind == "class_labels":
            self.agreement.add(base.values == other.values)
            return
        self._error.add(base.values, other.values)
        if not math.isfinite(self._error.noise):
            self.problem = "holds NaN or infinity where the base's does not"
        elif self.meaning.kind == "embedding":
            self._cosine.add(_cosines(base.pooled, other.pooled))
        elif self.meaning.has_scores and base.values.size:
            self.agreement.add(base.choices == other.choices)
            self._add_divergence(base.log_probabilities, other.log_probabilities)

    def _add_divergence(self, base: Array | None, other: Array | None) -> None:
        if base is None or other is None:
            return
        with np.errstate(invalid="ignore"):
            terms = np.exp(base) * (base - other)
        # A class that both rule out adds nothing.
        self._divergence.add(np.nansum(terms, axis=1) if np.isneginf(base.min()) else terms.sum(axis=1))

    def result(self) -> OutputError:
        """Over all that was taken in."""
        if self.problem:
            return OutputError(name=self.meaning.name, kind=self.meaning.kind, problem=self.problem)
        base = self.base.result()
        has_numbers = self._error.count > 0
        identical = self._error.identical and self.agreement.value in (None, 1)
        cosine = self._cosine.value if self.meaning.kind == "embedding" else self._error.cosine
        return OutputError(
            **dict(self.other.result()),
            sqnr_db=self._error.sqnr_db,
            cosine=cosine if has_numbers else None,
            max_error=self._error.largest if has_numbers else None,
            identical=identical,
            top1_agreement=self.agreement.value if self.meaning.kind != "other" else None,
            kl=None if self._divergence.value is None else max(self._divergence.value, 0),
            base_accuracy=base.accuracy,
            base_perplexity=base.perplexity,
            base_rmse=base.rmse,
        )


def _cosines(first: Array, second: Array) -> Array:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    cosines = (first * second).sum(axis=1) / np.where(lengths > 0, lengths, 1)
    return np.where((first == second).all(axis=1), 1, cosines)

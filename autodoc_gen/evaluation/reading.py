"""Reads an output as what it holds: without its padding, and as probabilities, a choice or a pooled vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autodoc_gen.analysis.outputs import Meaning
from autodoc_gen.graph.dtypes import Array

_LEAST_PROBABILITY = 1e-12


def padding_mask(arrays: Mapping[str, Array]) -> Array | None:
    """For each example, which positions of the outputs are real. None without an attention mask."""
    # A decoder's outputs follow its own tokens, not its encoder's.
    has_decoder_inputs = any(name.startswith("decoder_") for name in arrays)
    for name, array in arrays.items():
        lowered = name.lower()
        is_own = lowered.startswith("decoder_") if has_decoder_inputs else not lowered.startswith("encoder_")
        is_named_so = any(word in lowered for word in ("attention_mask", "attn_mask", "input_mask")) or name == "mask"
        is_one_row = array.ndim > 1 and array[0].size == array.shape[-1]
        if is_own and is_named_so and is_one_row and np.isin(array, (0, 1)).all():
            return np.asarray(array.reshape(len(array), -1) == 1)
    return None


def without_padding(tensor: Array, mask: Array | None) -> Array:
    """An inner tensor's values at real positions, where one of its axes runs along the mask."""
    return Reading(Meaning("", "other"), tensor, mask).values


def as_scores(output: Array) -> Array:
    """With the classes on the last axis."""
    if output.ndim == 1:
        return output[:, None]
    is_feature_map = output.ndim > 3
    return np.moveaxis(output, 1, -1) if is_feature_map else output


@dataclass(frozen=True)
class Reading:
    """One output, for a run of the examples."""

    meaning: Meaning
    output: Array
    mask: Array | None

    @cached_property
    def _position_axis(self) -> int | None:
        """The axis that runs along the mask. A cache has its heads first."""
        shape = self.output.shape
        if self.mask is None or shape[0] != len(self.mask) or self.mask.all():
            return None
        # A vector may be as wide as the mask by chance. Only a span's start and end have a score for each position.
        is_by_position = len(shape) == 2 and self.meaning.name.lower().startswith(("start", "end"))
        axes = {2: (1,) if is_by_position or self.meaning.kind == "class_labels" else (), 3: (1,), 4: (2, 1)}
        return next((axis for axis in axes.get(len(shape), ()) if shape[axis] == self.mask.shape[1]), None)

    @cached_property
    def values(self) -> Array:
        """All its values at real positions."""
        if self._position_axis is None:
            return self.output
        return np.asarray(np.moveaxis(self.output, self._position_axis, 1)[self.mask])

    def at_real_positions(self, answers: Array) -> Array:
        """Answers for each example or position, in the order of `scores` and `choices`."""
        if self._position_axis is None or self.mask is None or answers.size != self.mask.size:
            return answers.reshape(-1)
        return np.asarray(answers.reshape(-1)[self.mask.reshape(-1)])

    @cached_property
    def scores(self) -> Array:
        """A row for each example or real position, and a column for each class."""
        if self._position_axis is not None and self.output.ndim == 2:
            return np.where(np.asarray(self.mask), self.output, -np.inf)
        scores = as_scores(self.values)
        return scores.reshape(-1, scores.shape[-1])

    @cached_property
    def choices(self) -> Array:
        """The top class of each row of `scores`. An output that holds choices gives them as text."""
        if self.meaning.kind == "class_labels":
            return self.values.reshape(-1).astype(str)
        if self.scores.shape[1] == 1:
            return np.asarray(self.scores[:, 0] > (0.5 if self.meaning.squashing else 0), np.int64)
        return np.asarray(self.scores.argmax(axis=1))

    @cached_property
    def log_probabilities(self) -> Array | None:
        """None for scores that are not shares of one choice, such as a sigmoid's."""
        scores = self.scores.astype(np.float32, copy=False)
        if self.meaning.squashing == "sigmoid" or scores.shape[1] == 1 or not scores.size:
            return None
        with np.errstate(all="ignore"):
            are_shares = self.meaning.classes and scores.min() >= 0
            if self.meaning.squashing == "softmax" or are_shares:
                scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
            shifted = scores - scores.max(axis=1, keepdims=True)
            shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        return np.asarray(shifted)

    @cached_property
    def pooled(self) -> Array:
        """A vector for each example. For a sequence, it points as the mean over its real positions does."""
        output = self.output.astype(np.float64)
        if output.ndim != 3 or output.shape[2] == 1:
            return output.reshape(len(output), -1)
        if self._position_axis is not None:
            output = np.where(np.asarray(self.mask)[:, :, None], output, 0)
        return np.asarray(output.sum(axis=1))

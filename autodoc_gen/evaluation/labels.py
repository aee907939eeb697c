"""Works out which output the samples' labels are for, and reads them as that output's right answers."""

from collections.abc import Mapping, Sequence

import numpy as np

from autodoc_gen.analysis.outputs import Meaning
from autodoc_gen.errors import AutodocError, some
from autodoc_gen.evaluation.reading import as_scores
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.runtime.samples import Samples

IGNORED = -1
_MEAN_IGNORE = (-1, -100)


class BadLabels(AutodocError):
    """The labels are not classes of the model. Unlike a failed run, this is the user's to mend."""


def are_classes(labels: Array | None) -> bool:
    """Whether labels are text or whole numbers, and so may name classes."""
    if labels is None:
        return False
    return labels.dtype.kind != "f" or bool(np.array_equal(labels, labels.round(), equal_nan=True))


def answers_for(
    meanings: Sequence[Meaning], first: Mapping[str, Array | None], samples: Samples, class_names: Sequence[str]
) -> dict[str, Array]:
    """The right answers, by the name of the output. `first` has each output for the first example.

    For scores they are class numbers, with `IGNORED` for none. Raises `BadLabels` for labels that are no such class.
    """
    labels = samples.labels
    if labels is None:
        return {}
    if labels.dtype.kind in "SO":
        plain = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in labels.flat]
        labels = np.array(plain).reshape(labels.shape)
    refusal = None
    answers: dict[str, Array] = {}
    for meaning in meanings:
        example = first[meaning.name]
        # A classifier gives its choice beside its scores. Any further output is another task.
        if example is None or (answers and not meaning.classes and meaning.kind != "class_labels"):
            continue
        try:
            found = _answers(meaning, example, labels, meaning.classes or class_names)
        except ValueError as misfit:
            refusal = refusal or BadLabels(f"{samples.name}: {misfit}")
            continue
        if found is not None:
            answers[meaning.name] = found
    if refusal and not answers:
        raise refusal
    return answers


def _answers(meaning: Meaning, example: Array, labels: Array, classes: Sequence[str | int]) -> Array | None:
    """None where the labels are of another shape than this output."""
    if meaning.kind == "class_labels":
        return _choices(meaning, example, labels, classes) if labels[0].size == example.size else None
    if not meaning.has_scores:
        return labels if labels.dtype.kind in "biuf" and labels[0].size == example.size else None
    scores = as_scores(example)
    width = scores.shape[-1]
    if labels.dtype.kind in "biuf" and width > 1 and labels[0].size == scores.size:
        is_one_hot = np.allclose(labels.reshape(-1, width).sum(axis=1), 1, atol=0.02)
        return labels.reshape(len(labels), -1, width).argmax(axis=-1) if is_one_hot else None
    if labels[0].size != scores.size // width:
        return None
    count = max(width, 2)  # a single score decides between two classes
    numbers = _numbers(meaning, labels, classes if len(classes) == count else ())
    _check_range(meaning, numbers, count)
    return numbers.reshape(len(labels), -1)


def _choices(meaning: Meaning, example: Array, labels: Array, classes: Sequence[str | int]) -> Array:
    """As text, which the output is compared with. An ignored one is empty."""
    numbers = _numbers(meaning, labels, classes)
    if meaning.classes:
        _check_range(meaning, numbers, len(classes))
    names = np.array(classes)[numbers] if meaning.classes else numbers
    return np.where(numbers == IGNORED, "", names.astype(str)).reshape(len(labels), *example.shape[1:])


def _numbers(meaning: Meaning, labels: Array, classes: Sequence[str | int]) -> Array:
    is_text = labels.dtype.kind == "U"
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise ValueError("some labels are NaN. Give -1 for an example that has none.")
    if not are_classes(labels):
        raise ValueError(f"labels must be classes for '{meaning.name}', not fractions. Convert them.")
    if not is_text:
        labels = labels.astype(np.int64)
    has_own_numbers = bool(meaning.classes) and isinstance(meaning.classes[0], int)
    if not (is_text or has_own_numbers):
        return np.where(np.isin(labels, _MEAN_IGNORE), IGNORED, labels)
    if not classes:
        raise ValueError("the labels are text, so the model's classes must be named. Give class_names, one for each.")
    number_of = {str(label): IGNORED for label in _MEAN_IGNORE}
    number_of |= {str(label): number for number, label in enumerate(classes)}
    distinct, places = np.unique(labels.astype(str), return_inverse=True)
    if unknown := [label for label in distinct.tolist() if label not in number_of]:
        known = some(map(str, classes), 5)
        raise ValueError(f"the labels {some(unknown, 5)} are not among the model's classes ({known}). Mend them.")
    return np.array([number_of[label] for label in distinct.tolist()])[places].reshape(labels.shape)


def _check_range(meaning: Meaning, numbers: Array, count: int) -> None:
    counted = numbers[numbers != IGNORED]
    if counted.size and (counted.min() < 0 or counted.max() >= count):
        remedy = "Subtract 1 from them" if counted.min() >= 1 and counted.max() == count else "Mend them"
        raise ValueError(
            f"the labels run from {counted.min()} to {counted.max()}, but '{meaning.name}' has the classes "
            f"0 to {count - 1}. {remedy}; -1 and -100 mean no label."
        )


def next_tokens(tokens: Array, real: Array | None, labels: Array | None) -> Array:
    """What a language model should predict at each position.

    Labels that repeat the tokens, as Hugging Face's do, only say which to leave out. Others are the answers.
    """
    tokens = tokens.reshape(len(tokens), -1).astype(np.int64)
    if labels is not None:
        if not np.all((labels == tokens) | (labels == IGNORED)):
            return labels
        tokens = labels
    if real is not None and real.size == tokens.size:
        tokens = np.where(real.reshape(tokens.shape), tokens, IGNORED)
    return np.pad(tokens[:, 1:], ((0, 0), (0, 1)), constant_values=IGNORED)

"""An evaluation set, cut into the calls that a model takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autodoc_gen.errors import AutodocError, some
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import shape_text
from autodoc_gen.graph.model import Dim, Model
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.runtime.arrays import read_npz

_MOST_AT_ONCE = 64
_CALL_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class Samples:
    """Examples, stacked on the first axis of an array for each input."""

    name: str
    arrays: dict[str, Array]
    labels: Array | None

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def first(self, count: int) -> "Samples":
        """The first few examples."""
        labels = None if self.labels is None else self.labels[:count]
        return Samples(self.name, {name: array[:count] for name, array in self.arrays.items()}, labels)


def read_samples(path: Path) -> Samples:
    """The samples in an .npz file."""
    arrays = read_npz(path)
    lengths = {name: len(array) if array.ndim else 0 for name, array in arrays.items()}
    labels = arrays.pop("labels", None)
    if not arrays or len(set(lengths.values())) > 1 or not all(lengths.values()):
        counts = some(f"{name} has {length}" for name, length in lengths.items())
        raise AutodocError(
            f"{path}: it needs an array for each input, all with the same examples on the first axis ({counts})."
        )
    if labels is not None and (labels.dtype.kind not in "biuf" or not np.array_equal(labels, labels.round())):
        raise AutodocError(f"{path}: labels must be class numbers from 0, not {labels.dtype} values. Convert them.")
    return Samples(path.name, arrays, labels)


@dataclass(frozen=True)
class Feeding:
    """How one model takes the samples."""

    arrays: dict[str, Array]
    empty: dict[str, Array]
    """Inputs that hold nothing, such as a cache before the first token."""
    fixed_batch: int | None
    whole_calls: bool
    """Each example is a call of its own, batch axis and all."""

    @property
    def batch(self) -> int:
        """The examples in one call."""
        if self.whole_calls:
            return 1
        elements = sum(array[0].size for array in self.arrays.values())
        return self.fixed_batch or max(min(_CALL_ELEMENTS // max(elements, 1), _MOST_AT_ONCE), 1)

    def calls(self, start: int, stop: int) -> Iterator[tuple[dict[str, Array], int]]:
        """The feeds of each call, and how many of its rows are examples: a fixed batch is filled up with repeats."""
        for first in range(start, stop, self.batch):
            count = min(self.batch, stop - first)
            yield self._whole_call(first) if self.whole_calls else self._stacked_call(first, count), count

    def _whole_call(self, example: int) -> dict[str, Array]:
        feeds = {name: array[example, ...] for name, array in self.arrays.items()}
        return feeds | self.empty

    def _stacked_call(self, first: int, count: int) -> dict[str, Array]:
        last = first + count - 1
        rows = np.minimum(np.arange(first, first + (self.fixed_batch or count)), last)
        feeds = {name: array[rows] for name, array in self.arrays.items()}
        return feeds | {name: np.zeros((len(rows), *each.shape[1:]), each.dtype) for name, each in self.empty.items()}


def feeding(binder: Binder, binding: Binding, samples: Samples) -> Feeding:
    """How a model takes the samples, or an error that says why they do not fit it."""
    model = binder.model
    empty = {}
    for name in model.graph.inputs:
        fact = binding.fact(name)
        if name not in samples.arrays and fact.sized and not fact.size:
            empty[name] = np.zeros(fact.dims, dtypes.to_numpy(fact.dtype))
    arrays = _by_input(model, [name for name in model.graph.inputs if name not in empty], samples)

    declared = {name: _declared_shape(model, name, array) for name, array in arrays.items()}
    whole_calls = all(array.ndim == len(declared[name]) + 1 for name, array in arrays.items())
    for name, shape in declared.items():
        if not _fits(arrays[name].shape[1:], shape if whole_calls else shape[1:]):
            cause = f"'{name}' is {shape_text(arrays[name].shape)}, but {model.path.name} takes {shape_text(shape)}"
            raise AutodocError(f"{samples.name}: {cause}. Stack the examples on the first axis.")
    fixed_batch = next((shape[0] for shape in declared.values() if shape and isinstance(shape[0], int)), None)
    return Feeding(arrays, empty, None if whole_calls else fixed_batch, whole_calls)


def _by_input(model: Model, inputs: list[str], samples: Samples) -> dict[str, Array]:
    if len(inputs) == len(samples.arrays) == 1:  # variants of a model often name their one input differently
        return dict(zip(inputs, samples.arrays.values(), strict=True))
    if missing := [name for name in inputs if name not in samples.arrays]:
        raise AutodocError(
            f"{samples.name}: it has no array for {some(missing)} of {model.path.name}, only {some(samples.arrays)}."
        )
    return {name: samples.arrays[name] for name in inputs}


def _declared_shape(model: Model, name: str, array: Array) -> tuple[Dim, ...]:
    """An input that declares no shape takes the array as it is."""
    shape = model.declared_shape(name)
    return (None,) * array.ndim if shape is None else shape


def _fits(given: tuple[int, ...], declared: tuple[Dim, ...]) -> bool:
    if len(given) != len(declared):
        return False
    return all(size == dim for size, dim in zip(given, declared, strict=True) if isinstance(dim, int))

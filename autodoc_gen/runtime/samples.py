"""An evaluation set, cut into the calls that a model takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autodoc_gen.errors import AutodocError, some
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import shape_text
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.runtime.arrays import read_npz

_MOST_AT_ONCE = 64
_CALL_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class Samples:
    name: str
    arrays: dict[str, Array]
    labels: Array | None

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def first(self, count: int) -> "Samples":
        labels = None if self.labels is None else self.labels[:count]
        return Samples(self.name, {name: array[:count] for name, array in self.arrays.items()}, labels)


def read_samples(path: Path) -> Samples:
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
    empty: dict[str, tuple[tuple[int, ...], int]]
    """Inputs that hold nothing, such as a cache before the first token, with their shapes and types."""
    fixed_batch: int | None
    whole_calls: bool
    """Each example is a call of its own, batch axis and all."""

    @property
    def batch(self) -> int:
        if self.whole_calls:
            return 1
        elements = sum(array[0].size for array in self.arrays.values())
        return self.fixed_batch or max(min(_CALL_ELEMENTS // max(elements, 1), _MOST_AT_ONCE), 1)

    def calls(self, start: int, stop: int) -> Iterator[tuple[dict[str, Array], int]]:
        """The feeds of each call, and how many of its rows are examples: a fixed batch is filled up with repeats."""
        for at in range(start, stop, self.batch):
            count = min(self.batch, stop - at)
            rows = np.minimum(np.arange(at, at + (self.fixed_batch or count)), at + count - 1)
            feeds = {name: array[at, ...] if self.whole_calls else array[rows] for name, array in self.arrays.items()}
            for name, (shape, dtype) in self.empty.items():
                feeds[name] = np.zeros(shape if self.whole_calls else (len(rows), *shape[1:]), dtypes.to_numpy(dtype))
            yield feeds, count


def feeding(binder: Binder, binding: Binding, samples: Samples) -> Feeding:
    model, facts = binder.model, {name: binding.fact(name) for name in binder.model.graph.inputs}
    empty = {
        name: (f.dims, f.dtype) for name, f in facts.items() if name not in samples.arrays and f.sized and not f.size
    }
    wanted = [name for name in facts if name not in empty]
    # Variants of a model often name their one input differently.
    arrays = samples.arrays
    if len(wanted) == len(arrays) == 1:
        arrays = dict(zip(wanted, arrays.values(), strict=True))
    if missing := [name for name in wanted if name not in arrays]:
        raise AutodocError(
            f"{samples.name}: it has no array for {some(missing)} of {model.path.name}, only {some(arrays)}."
        )
    stated = {name: model.declared_shape(name) for name in wanted}
    declared = {name: (None,) * arrays[name].ndim if shape is None else shape for name, shape in stated.items()}
    whole = all(arrays[name].ndim == len(declared[name]) + 1 for name in wanted)
    for name, shape in declared.items():
        given, needed = arrays[name].shape[1:], shape if whole else shape[1:]
        if len(given) != len(needed) or any(isinstance(a, int) and a != b for a, b in zip(needed, given, strict=True)):
            cause = f"'{name}' is {shape_text(arrays[name].shape)}, but {model.path.name} takes {shape_text(shape)}"
            raise AutodocError(f"{samples.name}: {cause}. Stack the examples on the first axis.")
    fixed = next((shape[0] for shape in declared.values() if shape and isinstance(shape[0], int)), None)
    return Feeding({name: arrays[name] for name in wanted}, empty, None if whole else fixed, whole)

"""An evaluation set: an array of examples for each input of a model, and perhaps their labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autodoc_gen.errors import AutodocError, first_line, some
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.model import Model
from autodoc_gen.runtime.arrays import read_npz

_LABEL_NAMES = ("labels", "label", "y", "targets", "target")
"""In order of preference, whatever their capitals."""


@dataclass(frozen=True)
class Samples:
    """Examples, stacked on the first axis of each array."""

    name: str
    arrays: dict[str, Array]
    labels: Array | None

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def part(self, rows: slice | Array) -> "Samples":
        """Some of the examples."""
        arrays = {name: array[rows] for name, array in self.arrays.items()}
        return replace(self, arrays=arrays, labels=None if self.labels is None else self.labels[rows])

    def spread(self, count: int) -> "Samples":
        """At most so many, from all through the set, since one is often sorted by class."""
        if count >= len(self):
            return self
        return self.part(np.sort(np.random.default_rng(0).permutation(len(self))[:count]))


def read_samples(source: Path | Mapping[str, Any], model: Model) -> Samples:
    """The samples in an .npz file or a dict. An array that has the name of an input is never the labels."""
    name = source.name if isinstance(source, Path) else "samples"
    arrays = read_npz(source) if isinstance(source, Path) else _as_arrays(source)
    spare = {key.lower(): key for key in arrays if key not in model.graph.inputs} if len(arrays) > 1 else {}
    label_name = next((spare[known] for known in _LABEL_NAMES if known in spare), None)
    used = [key for key in arrays if key in model.graph.inputs or key == label_name]
    # An array that nothing uses, such as a list of the classes, may have any length.
    counted = used if any(key in model.graph.inputs for key in arrays) else arrays
    lengths = {key: len(arrays[key]) if arrays[key].ndim else 0 for key in counted}
    if not lengths or len(set(lengths.values())) > 1 or not all(lengths.values()):
        counts = some(f"{key} has {length}" for key, length in lengths.items())
        raise AutodocError(
            f"{name}: it needs an array for each input, all with the same examples on the first axis ({counts})."
        )
    count = max(lengths.values())
    labels = arrays.pop(label_name) if label_name else None
    stacked = {key: array if key in lengths else np.empty((count, 0)) for key, array in arrays.items()}
    return Samples(name, stacked, labels)


def _as_arrays(source: Mapping[str, Any]) -> dict[str, Array]:
    try:
        return {str(key): np.asarray(value) for key, value in source.items()}
    except (ValueError, TypeError, RuntimeError) as error:
        raise AutodocError(f"samples: each value must be an array ({first_line(error)}).") from error

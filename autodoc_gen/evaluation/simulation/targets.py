"""The float weights that a simulation can change."""

import fnmatch
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from autodoc_gen.errors import AutodocError, did_you_mean, some
from autodoc_gen.evaluation.simulation.quantizer import Distortion
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.stored import Stored
from autodoc_gen.quantization.bands import bands, read_band
from autodoc_gen.quantization.layers import QuantLayer
from autodoc_gen.quantization.weight_data import WeightData


@dataclass(eq=False)
class Target:
    """One stored weight. Where layers share it, it goes by the first one's name."""

    number: int
    """Its place among the model's weights, which seeds whatever is random about it."""
    stored: Stored
    data: WeightData
    layers: list[QuantLayer] = field(default_factory=list)

    @property
    def name(self) -> str:
        """That of its first layer."""
        return self.layers[0].name

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """Its output channels, and the weights of each."""
        return self.data.channels, self.data.size // self.data.channels

    def matrix(self, rows: Array | None = None) -> Array:
        """Its values, with a row for each output channel, or for those with these rising numbers."""
        chosen = np.arange(self.data.channels) if rows is None else rows
        matrix = np.ascontiguousarray(read_band(self.data, chosen))
        if not np.isfinite([matrix.min(), matrix.max()]).all():
            cause = f"the weight of '{self.name}' holds NaN or infinity, so no scale fits it"
            raise AutodocError(f"{self.layers[0].view.model.path}: {cause}. Leave the layer out.")
        return matrix

    def changed(self, distortion: Distortion) -> Array:
        """In the stored layout and type."""
        # Laid out in memory as it is stored, so that turning it back copies nothing.
        is_by_column = len(self.data.shape) == 2 and self.data.channel_axis == 1
        matrix = np.empty(self.matrix_shape, dtypes.to_numpy(self.stored.dtype), "F" if is_by_column else "C")
        channels = self.data.channels
        for rows in bands(channels, self.data.size) if distortion.by_rows else [np.arange(channels)]:
            matrix[rows[0] : rows[-1] + 1] = distortion.apply(self.matrix(rows), self.number)
        return self.data.from_matrix(matrix).reshape(self.stored.shape)

    def saving(self, distortion: Distortion) -> int:
        """The bytes by which the model would shrink."""
        nbytes = distortion.nbytes(*self.matrix_shape)
        return 0 if nbytes is None else self.stored.nbytes - nbytes


def find_targets(layers: Iterable[QuantLayer]) -> list[Target]:
    """Every stored float weight whose values can be read."""
    targets: dict[Stored, Target] = {}
    for layer in layers:
        stored = layer.weight.stored if layer.weight and not layer.weight.quantized else None
        if stored and stored.shape and (data := layer.data()):
            target = targets.setdefault(stored, Target(len(targets), stored, data))
            target.layers.append(layer)
    return list(targets.values())


def choose(targets: list[Target], patterns: Sequence[str]) -> list[Target]:
    """`all`, `first`, or names and globs of layers or of their weight tensors."""
    names = {target: [*(layer.name for layer in target.layers), target.stored.name] for target in targets}
    chosen: set[Target] = set()
    for pattern in patterns:
        matching = [t for t in targets if pattern in names[t] or fnmatch.filter(names[t], pattern)]
        found = {"all": targets, "first": targets[:1]}.get(pattern, matching)
        if not found:
            known = [target.name for target in targets]
            hint = did_you_mean(pattern, known) or f" There are: {some(known, 6)}."
            raise AutodocError(f"no layer with float weights matches '{pattern}'.{hint}")
        chosen.update(found)
    return [target for target in targets if target in chosen]


def replacements(targets: Iterable[Target], distortion: Distortion) -> dict[Stored, Callable[[], Array]]:
    """Each is worked out only as it is written, so one weight is in memory at a time."""
    return {target.stored: functools.partial(target.changed, distortion) for target in targets}

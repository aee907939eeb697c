"""Runs a model on samples, in real numbers at both ends."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.graph.stored import Stored
from autodoc_gen.quantization.coding import Coding, Undecodable
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.runtime.runner import Runner, typed_feeds
from autodoc_gen.runtime.samples import Samples, feeding


class Evaluator:
    """One model, perhaps with other weights, ready to run on the samples."""

    def __init__(
        self,
        runner: Runner,
        binder: Binder,
        binding: Binding,
        samples: Samples,
        weights: Mapping[Stored, Callable[[], Array]] | None = None,
        taps: Iterable[str] = (),
    ) -> None:
        self.runner, self.model, self.count = runner, binder.model, len(samples)
        self._constants = ConstantValues(binder.flow, binding)
        given = feeding(binder, binding, samples)
        self._feeding = replace(
            given, arrays={name: self._encoded(name, array) for name, array in given.arrays.items()}
        )
        self._staged = runner.stage(self.model, weights, taps)

    @property
    def batch(self) -> int:
        return self._feeding.batch

    def run(self, names: list[str], start: int = 0, stop: int | None = None) -> list[Array | None]:
        """Each value for a run of the samples, or None for one that is not an array of numbers."""
        parts: list[list[Array]] = [[] for _ in names]
        for feeds, count in self._feeding.calls(start, self.count if stop is None else min(stop, self.count)):
            results = self.runner.run(self._staged, list(dict.fromkeys(names)), typed_feeds(self.model, feeds))
            by_name = dict(zip(dict.fromkeys(names), results, strict=True))
            for part, name in zip(parts, names, strict=True):
                result = by_name[name]
                if isinstance(result, np.ndarray) and result.dtype.kind in "biuf":
                    padded = result.ndim and len(result) == self._feeding.fixed_batch
                    part.append(self._decoded(name, np.atleast_1d(result[:count] if padded else result)))
        return [_joined(part) if part else None for part in parts]

    def close(self) -> None:
        self.runner.discard(self._staged)

    def _coding(self, name: str) -> Coding | None:
        """The scale that an integer value at the model's edge, or inside it, stands under."""
        flow, constants = self._constants.flow, self._constants
        for _ in range(8):
            node = flow.producer.get(name)
            readers = [reader for reader, index in flow.readers.get(name, ()) if index == 0]
            try:
                if node and (result := ops.of(node).result):
                    return (
                        constants.converter(node)
                        if ops.of(node).family == "quantization"
                        else constants.declared(node, result, name)
                    )
                if decoder := next((reader for reader in readers if ops.plain(reader) == "DequantizeLinear"), None):
                    return constants.converter(decoder)
            except Undecodable as reason:
                raise AutodocError(f"the scale of '{name}' is not known: {reason}") from reason
            step = node or next(iter(readers), None)
            if step is None or ops.of(step).family not in ("view", "movement") or step.op_type in ("Cast", "Gather"):
                return None
            name = step.input(0) if node else step.outputs[0]
        return None

    def _encoded(self, name: str, array: Array) -> Array:
        wants_codes = array.dtype.kind == "f" and dtypes.bits(self.model.declared_dtype(name)) <= 16
        declared = self._coding(name) if wants_codes and dtypes.is_integer(self.model.declared_dtype(name)) else None
        return declared.encode(array) if declared and declared.scale is not None else array

    def _decoded(self, name: str, array: Array) -> Array:
        declared = self._coding(name) if array.dtype.kind in "iu" and array.itemsize <= 2 else None
        return declared.decode(array) if declared and declared.scale is not None else array


def _joined(parts: list[Array]) -> Array:
    same = all(part.shape[1:] == parts[0].shape[1:] for part in parts)
    return np.concatenate(parts if same else [part.reshape(-1) for part in parts])

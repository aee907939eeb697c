"""Runs a model on samples, in real numbers at both ends."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.graph.stored import Stored
from autodoc_gen.quantization.coding import Coding, Undecodable
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.runtime.runner import Runner, typed_feeds
from autodoc_gen.runtime.samples import Samples, feeding

_MOST_STEPS = 8
"""Views and copies that may lie between a value and the node that gives its scale."""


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
        self.runner = runner
        self.model = binder.model
        self.count = len(samples)
        self._constants = ConstantValues(binder.flow, binding)
        given = feeding(binder, binding, samples)
        encoded = {name: self._encoded(name, array) for name, array in given.arrays.items()}
        self._feeding = replace(given, arrays=encoded)
        self._staged = runner.stage(self.model, weights, taps)

    @property
    def batch(self) -> int:
        """The examples in one call."""
        return self._feeding.batch

    def run(self, names: list[str], start: int = 0, stop: int | None = None) -> list[Array | None]:
        """Each value for a run of the samples, or None for one that is not an array of numbers."""
        stop = self.count if stop is None else min(stop, self.count)
        parts: dict[str, list[Array]] = {name: [] for name in names}
        for feeds, examples in self._feeding.calls(start, stop):
            results = self.runner.run(self._staged, list(parts), typed_feeds(self.model, feeds))
            for name, result in zip(parts, results, strict=True):
                if isinstance(result, np.ndarray) and result.dtype.kind in "biuf":
                    has_filler_rows = result.ndim and len(result) == self._feeding.fixed_batch
                    own_rows = result[:examples] if has_filler_rows else np.atleast_1d(result)
                    parts[name].append(self._decoded(name, own_rows))
        return [_joined(parts[name]) if parts[name] else None for name in names]

    def close(self) -> None:
        """Free what the model takes. It cannot be run again."""
        self.runner.discard(self._staged)

    def _coding(self, name: str) -> Coding | None:
        """The scale that an integer value at the model's edge, or inside it, stands under."""
        flow = self._constants.flow
        for _ in range(_MOST_STEPS):
            producer = flow.producer.get(name)
            readers = [reader for reader, index in flow.readers.get(name, ()) if index == 0]
            try:
                if found := self._coding_beside(name, producer, readers):
                    return found
            except Undecodable as reason:
                raise AutodocError(f"the scale of '{name}' is not known: {reason}") from reason
            # An output is followed back into the model, and an input forward.
            step = producer or next(iter(readers), None)
            if step is None or not _keeps_codes(step):
                return None
            name = step.input(0) if producer else step.outputs[0]
        return None

    def _coding_beside(self, name: str, producer: Node | None, readers: list[Node]) -> Coding | None:
        """From the node that makes the value, or from one that dequantizes it."""
        if producer and (result := ops.of(producer).result):
            if ops.of(producer).family == "quantization":
                return self._constants.converter(producer)
            return self._constants.declared(producer, result, name)
        decoder = next((reader for reader in readers if ops.plain(reader) == "DequantizeLinear"), None)
        return self._constants.converter(decoder) if decoder else None

    def _encoded(self, name: str, array: Array) -> Array:
        """Real numbers as codes, for an input that takes those."""
        dtype = self.model.declared_dtype(name)
        takes_codes = dtypes.is_integer(dtype) and dtypes.bits(dtype) <= 16
        declared = self._coding(name) if takes_codes and array.dtype.kind == "f" else None
        return declared.encode(array) if declared and declared.scale is not None else array

    def _decoded(self, name: str, array: Array) -> Array:
        """Codes as the real numbers that they stand for."""
        declared = self._coding(name) if array.dtype.kind in "iu" and array.itemsize <= 2 else None
        return declared.decode(array) if declared and declared.scale is not None else array


def _keeps_codes(node: Node) -> bool:
    return ops.of(node).family in ("view", "movement") and ops.plain(node) not in ("Cast", "Gather")


def _joined(parts: list[Array]) -> Array:
    """The results of several calls as one array, which is flat if their shapes differ."""
    same = all(part.shape[1:] == parts[0].shape[1:] for part in parts)
    return np.concatenate(parts if same else [part.reshape(-1) for part in parts])

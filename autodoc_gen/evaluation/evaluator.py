"""Runs a model on samples, in real numbers at both ends."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.io.export import Edit
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.stored import Stored
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.quantization.coding import Coding, Undecodable
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.runtime.feeding import feeding
from autodoc_gen.runtime.runner import Runner, typed_feeds
from autodoc_gen.runtime.samples import Samples
from autodoc_gen.runtime.session import Mode

_MOST_STEPS = 8
"""Views and copies that may lie between a value and the node that gives its scale."""


class Evaluator:
    """One model, perhaps with other weights, ready to run on the samples."""

    def __init__(
        self,
        runner: Runner,
        analysis: Analysis,
        samples: Samples,
        *,
        weights: Mapping[Stored, Callable[[], Array]] | None = None,
        taps: Iterable[str] = (),
        edit: Edit | None = None,
        mode: Mode = "default",
    ) -> None:
        self.runner = runner
        self.analysis = analysis
        self.model = analysis.model
        self.count = len(samples)
        self.mode = mode
        self._constants = ConstantValues(analysis.binder.flow, analysis.binding)
        given = feeding(analysis.binder, analysis.binding, samples)
        encoded = {name: self._encoded(name, array) for name, array in given.arrays.items()}
        self.feeding = given._replace(arrays=encoded)
        if any(ops.of(node).quantizes_input for node in analysis.binder.flow.nodes):
            # Its scales are worked out over each call, so the batch size changes its results.
            self.feeding = self.feeding._replace(most_at_once=max(analysis.binding.batch_size, 1))
        self._staged = runner.stage(self.model, weights, taps, edit)

    @property
    def batch(self) -> int:
        """The examples in one call."""
        return self.feeding.batch

    def run(self, names: list[str], start: int = 0, stop: int | None = None) -> list[Array | None]:
        """Each value for a run of the samples, or None for one that is no array of numbers or text."""
        stop = self.count if stop is None else min(stop, self.count)
        parts: dict[str, list[Array]] = {name: [] for name in names}
        for feeds, examples in self.feeding.calls(start, stop):
            typed = typed_feeds(self.model, feeds)
            for name, result in zip(parts, self.runner.run(self._staged, list(parts), typed, self.mode), strict=True):
                array = _as_array(result)
                if array is not None:
                    has_filler_rows = len(array) == self.feeding.fixed_batch
                    parts[name].append(self._decoded(name, array[:examples] if has_filler_rows else array))
        return [_joined(parts[name]) if parts[name] else None for name in names]

    def hold(self, feeds: dict[str, Array]) -> None:
        """Give every later run these feeds too, for inputs that `edit` has added."""
        self.runner.hold(self._staged, feeds)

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


def _as_array(result: Any) -> Array | None:
    if isinstance(result, list) and result and isinstance(result[0], dict):  # scikit-learn's score for each class
        return np.array([[row[label] for label in sorted(row)] for row in result])
    if not isinstance(result, np.ndarray) or result.dtype.kind not in "biufO":
        return None
    return np.atleast_1d(result.astype(str) if result.dtype.kind == "O" else result)


def _keeps_codes(node: Node) -> bool:
    return ops.of(node).family in ("view", "movement") and ops.plain(node) not in ("Cast", "Gather")


def _joined(parts: list[Array]) -> Array:
    """The results of several calls as one array, which is flat if their shapes differ."""
    if len(parts) == 1:
        return parts[0]
    same = all(part.shape[1:] == parts[0].shape[1:] for part in parts)
    return np.concatenate(parts if same else [part.reshape(-1) for part in parts])

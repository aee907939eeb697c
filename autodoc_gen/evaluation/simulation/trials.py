"""Runs a model with changed weights against the model as it is, and advises from the results."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.evaluator import Evaluator
from autodoc_gen.evaluation.metrics import OutputTally
from autodoc_gen.evaluation.simulation.quantizer import Distortion
from autodoc_gen.evaluation.simulation.targets import Target, replacements
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.report.simulation import Sensitivity
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples

T = TypeVar("T")
Progress = Callable[[Sequence[T], str], Iterable[T]]

_KEPT_BYTES = 256 << 20
_LARGEST_RANDOM = 1 << 28


def silently(items: Sequence[T], _: str) -> Iterable[T]:
    return items


class Trials:
    def __init__(
        self, runner: Runner, binder: Binder, binding: Binding, samples: Samples, taps: Sequence[str] = ()
    ) -> None:
        self._arguments = (runner, binder, binding, samples)
        self.samples, self.taps = samples, taps
        self.output = binder.model.graph.outputs[0]
        self.original = Evaluator(*self._arguments, taps=taps)
        self._kept: dict[tuple[int, int], Array] = {}

    def changed(self, targets: Iterable[Target], distortion: Distortion) -> Evaluator:
        return Evaluator(*self._arguments, replacements(targets, distortion), self.taps)

    def compare(self, changed: Evaluator, count: int | None = None) -> OutputDifference:
        """On the first `count` samples. The evaluator is used up."""
        samples = self.samples.first(count or len(self.samples))
        tally = OutputTally(samples)
        for start in range(0, len(samples), changed.batch):
            span = (start, min(start + changed.batch, len(samples)))
            reference = self._kept[span] if span in self._kept else self._first_output(self.original, span)
            if sum(array.nbytes for array in self._kept.values()) < _KEPT_BYTES:
                self._kept[span] = reference
            result = self._first_output(changed, span)
            if result.shape != reference.shape:
                raise AutodocError("the shape of its output changes with the weights, so the two cannot be compared")
            tally.add(reference, result, *span)
        changed.close()
        return tally.result()

    def measure(self, targets: Iterable[Target], distortion: Distortion, count: int | None = None) -> OutputDifference:
        return self.compare(self.changed(targets, distortion), count)

    def _first_output(self, evaluator: Evaluator, span: tuple[int, int]) -> Array:
        (result,) = evaluator.run([self.output], *span)
        if result is None:
            raise AutodocError("its first output is not an array of numbers")
        return result

    def rank(
        self, targets: Sequence[Target], distortion: Distortion, count: int, progress: Progress[Target] = silently
    ) -> list[Sensitivity]:
        """One layer at a time, the most harmful first."""
        found = [
            Sensitivity(name=target.name, weights=target.data.size, outputs=self.measure([target], distortion, count))
            for target in progress(targets, "Trying one layer at a time")
        ]
        return sorted(found, key=lambda each: -noise(each.outputs))


def noise(outputs: OutputDifference) -> float:
    """Against the signal. The noise of several layers roughly adds up."""
    return 0.0 if outputs.identical else 1e30 if outputs.sqnr_db is None else 10 ** (-outputs.sqnr_db / 10)


def random_call(view: View, binding: Binding, seed: int) -> Samples:
    """One seeded call at the bound shapes, or the example inputs where they are given."""
    random, arrays = np.random.default_rng(seed), {}
    for layer in (layer for layer in view.layers if layer.op == "Input"):
        name, dtype = layer.output, view.model.declared_dtype(layer.output)
        shape = binding.choice.shape(view.model, name)
        if name in binding.request.example:
            array = binding.request.example[name]
        elif shape is None or not dtypes.bits(dtype) or math.prod(size or 1 for size in shape) > _LARGEST_RANDOM:
            raise AutodocError(f"no random value can be made for '{name}'; give --inputs or --samples")
        elif dtypes.is_float(dtype) and "mask" not in name:
            array = random.standard_normal(shape, np.float32)
        elif "position" in name and shape:
            array = np.broadcast_to(np.arange(shape[-1]), shape)
        elif rows := min(_table_rows(layer), default=0):
            array = random.integers(0, rows, shape)
        else:
            array = (
                random.integers(0, 128, shape)
                if dtypes.bits(dtype) == 8 and dtypes.is_integer(dtype)
                else np.ones(shape, int)
            )
        arrays[name] = np.asarray(array)[None]
    return Samples("the random input", arrays, None)


def _table_rows(layer: Layer, depth: int = 3) -> Iterator[int]:
    for user in layer.users:
        if user.family == "embedding":
            yield from (weight.stored.shape[0] for weight in user.weights if weight.stored)
        elif user.family == "view" and depth:
            yield from _table_rows(user, depth - 1)

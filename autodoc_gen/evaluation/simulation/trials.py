"""Runs a model with changed weights against the model as it is."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.evaluator import Evaluator
from autodoc_gen.evaluation.metrics import OutputTally
from autodoc_gen.evaluation.simulation.quantizer import Distortion
from autodoc_gen.evaluation.simulation.targets import Target, replacements
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.report.simulation import Sensitivity
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples

T = TypeVar("T")
Progress = Callable[[Sequence[T], str], Iterable[T]]

_KEPT_BYTES = 256 << 20
"""Of the original's outputs, which every trial compares with."""


def silently(items: Sequence[T], _: str) -> Iterable[T]:
    """The `Progress` that shows nothing."""
    return items


class Trials:
    """Runs of one model on one set of samples. `taps` are inner values that may be read too."""

    def __init__(
        self, runner: Runner, binder: Binder, binding: Binding, samples: Samples, taps: Sequence[str] = ()
    ) -> None:
        self._arguments = (runner, binder, binding, samples)
        self.samples = samples
        self.taps = taps
        self.output = binder.model.graph.outputs[0]
        self.original = Evaluator(*self._arguments, taps=taps)
        self._kept: dict[tuple[int, int], Array] = {}

    def changed(self, targets: Iterable[Target], distortion: Distortion) -> Evaluator:
        """The model with these weights changed."""
        return Evaluator(*self._arguments, replacements(targets, distortion), self.taps)

    def compare(self, changed: Evaluator, count: int | None = None) -> OutputDifference:
        """On the first `count` samples. The evaluator is used up."""
        samples = self.samples.first(count or len(self.samples))
        tally = OutputTally(samples)
        for start in range(0, len(samples), changed.batch):
            span = (start, min(start + changed.batch, len(samples)))
            reference = self._reference(span)
            result = self._first_output(changed, span)
            if result.shape != reference.shape:
                raise AutodocError("the shape of its output changes with the weights, so the two cannot be compared")
            tally.add(reference, result, *span)
        changed.close()
        return tally.result()

    def measure(self, targets: Iterable[Target], distortion: Distortion, count: int | None = None) -> OutputDifference:
        """What changing these weights does to the output, on the first `count` samples."""
        return self.compare(self.changed(targets, distortion), count)

    def _reference(self, span: tuple[int, int]) -> Array:
        if span in self._kept:
            return self._kept[span]
        reference = self._first_output(self.original, span)
        if sum(array.nbytes for array in self._kept.values()) < _KEPT_BYTES:
            self._kept[span] = reference
        return reference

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
    """Its power over the signal's. The noise of several layers roughly adds up."""
    if outputs.identical:
        return 0.0
    if outputs.sqnr_db is None:  # the output is no longer finite
        return 1e30
    return 10 ** (-outputs.sqnr_db / 10)

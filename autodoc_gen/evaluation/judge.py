"""The one evaluation: runs a base model on samples, and holds any other form of it against that."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation import labels
from autodoc_gen.evaluation.evaluator import Evaluator
from autodoc_gen.evaluation.headline import headline
from autodoc_gen.evaluation.reading import Reading, padding_mask
from autodoc_gen.evaluation.tally import DifferenceTally, QualityTally
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.evaluation import OutputDifference, OutputQuality
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples
from autodoc_gen.runtime.session import Mode

_BATCH_BYTES = 32 << 20
"""Of outputs, in one batch."""
_KEPT_BYTES = 256 << 20
"""Of the base's outputs, which every trial compares with."""


class _Span(NamedTuple):
    start: int
    stop: int

    def of(self, array: Array | None) -> Array | None:
        return None if array is None else array[self.start : self.stop]


class Judge:
    """A base model with its samples. Making one runs the first example, and refuses labels that do not fit."""

    def __init__(
        self, runner: Runner, analysis: Analysis, samples: Samples, taps: Iterable[str] = (), mode: Mode = "default"
    ) -> None:
        self.runner = runner
        self.analysis = analysis
        self.samples = samples
        self.base = Evaluator(runner, analysis, samples, taps=taps, mode=mode)
        meanings = analysis.output_reader.meanings(labels.are_classes(samples.labels))
        names = [meaning.name for meaning in meanings]
        first = dict(zip(names, self.base.run(names, 0, 1), strict=True))
        self.meanings = [meaning for meaning in meanings if first[meaning.name] is not None]
        if not self.meanings:
            raise AutodocError("none of its outputs is an array of numbers or text")

        example_bytes = sum(output.nbytes for output in first.values() if output is not None)
        self._step = self.base.feeding.fixed_batch or max(min(_BATCH_BYTES // max(example_bytes, 1), 64), 1)
        self._kept: dict[_Span, list[Reading]] = {}
        self._room = _KEPT_BYTES // max(example_bytes * self._step, 1)
        self.mask = padding_mask(self.base.feeding.arrays)
        self._answers = labels.answers_for(self.meanings, first, samples, analysis.options.class_names)
        self._next_tokens = self._take_next_tokens()

        self.notes = list(self.base.feeding.notes)
        """What the user should know of how the samples were used."""
        if samples.labels is not None and not (self._answers or self._next_tokens):
            self.notes.append("The labels have the shape of no output, so they are not used.")
        self.notes += [f"'{name}' is not an array, so it is not judged." for name in names if first[name] is None]

    def _take_next_tokens(self) -> dict[str, Array]:
        found = {}
        for meaning in self.meanings:
            tokens = self.base.feeding.arrays.get(meaning.next_of or "")
            given = self._answers.get(meaning.name)
            if tokens is not None and (given is None or given.size == tokens.size):
                found[meaning.name] = labels.next_tokens(tokens, self.mask, given)
                if given is not None:
                    self._answers[meaning.name] = found[meaning.name]
        return found

    def quality(self) -> list[OutputQuality]:
        """How good the base's own outputs are."""
        tallies = [QualityTally(meaning) for meaning in self.meanings]
        for span in self._spans(0, len(self.samples)):
            for tally, reading in zip(tallies, self._base_readings(span), strict=True):
                tally.add(reading, *self._right(tally.meaning.name, span))
        return [tally.result() for tally in tallies]

    def compare(self, other: Evaluator, start: int = 0, stop: int | None = None) -> OutputDifference:
        """How far another model's outputs are from the base's, on these samples or a run of them."""
        stop = min(stop or len(self.samples), len(self.samples))
        twins = self._twins(other)
        tallies = [DifferenceTally(meaning) for meaning in self.meanings]
        for span in self._spans(start, stop):
            results = dict(zip(twins, other.run(list(twins.values()), *span), strict=True)) if twins else {}
            for tally, base in zip(tallies, self._base_readings(span), strict=True):
                result = results.get(tally.meaning.name)
                if result is None:
                    tally.problem = "is missing"
                else:
                    tally.add(base, Reading(base.meaning, result, base.mask), *self._right(base.meaning.name, span))
        return headline(tallies, stop - start)

    def _twins(self, other: Evaluator) -> dict[str, str]:
        """The other's name for each of the base's outputs: the same, or else that of the one in its place."""
        ours = self.analysis.model.graph.outputs
        theirs = other.model.graph.outputs
        twins = {name: name for name in ours if name in theirs}
        twins |= zip((n for n in ours if n not in theirs), (n for n in theirs if n not in ours), strict=False)
        return twins

    def _spans(self, start: int, stop: int) -> Iterator[_Span]:
        return (_Span(first, min(first + self._step, stop)) for first in range(start, stop, self._step))

    def _right(self, name: str, span: _Span) -> tuple[Array | None, Array | None]:
        return span.of(self._answers.get(name)), span.of(self._next_tokens.get(name))

    def _base_readings(self, span: _Span) -> list[Reading]:
        if span in self._kept:
            return self._kept[span]
        outputs = self.base.run([meaning.name for meaning in self.meanings], *span)
        readings = []
        for meaning, output in zip(self.meanings, outputs, strict=True):
            if output is None:
                raise AutodocError(f"'{meaning.name}' is an array for some examples only")
            readings.append(Reading(meaning, output, span.of(self.mask)))
        if len(self._kept) < self._room:
            self._kept[span] = readings
        return readings

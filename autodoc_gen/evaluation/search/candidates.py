"""Makes quantized models of one float model, and judges each."""

import itertools
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.grading import grade, with_file
from autodoc_gen.evaluation.judge import Evaluator, Judge
from autodoc_gen.evaluation.measuring import warn_of_damage
from autodoc_gen.evaluation.metrics.summary import changes
from autodoc_gen.evaluation.search.budget import QualityBudget
from autodoc_gen.evaluation.search.modes import quantizable
from autodoc_gen.evaluation.simulation.quantizer import Target
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.io.export import seal
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.evaluation import OutputDifference
from autodoc_gen.report.grades import Grades
from autodoc_gen.report.quantization import CLEARLY_SMALLER, Calibration, Candidate, QuantizeMode, Recipe, Width
from autodoc_gen.runtime import session
from autodoc_gen.runtime.quantizing.calibrating import Ranges, calibrate
from autodoc_gen.runtime.quantizing.preparing import prepare
from autodoc_gen.runtime.quantizing.quantizers import QuantizeJob, apply
from autodoc_gen.runtime.runner import Runner, typed_feeds
from autodoc_gen.samples.tensors import MOST_TENSORS, ModelSamples
from autodoc_gen.system.child import TransientError

MOST_CALIBRATION = 128
MOST_HELD_OUT = 1000
_TIMING_SECONDS = 1.0


class BuiltCandidate(NamedTuple):
    candidate: Candidate
    file: Path
    used: float
    """The share of the budget, by the worse of the held-out samples and of all."""
    shrinks: bool
    """Whether it is clearly smaller than the float model."""

    @property
    def succeeds(self) -> bool:
        return self.candidate.met and self.shrinks


class Baseline:
    """The float model and its samples, which the candidates of every mode are judged and timed against."""

    def __init__(self, runner: Runner, original: Analysis, given: ModelSamples) -> None:
        samples = given.tensors
        self._given = given
        self.runner = runner
        self.original = original
        # Shuffled, since samples are often sorted by class.
        order = np.random.default_rng(0).permutation(len(samples))
        seen = min(len(samples) // 2, MOST_CALIBRATION)
        self.calibration = samples.part(order[:seen])
        self.judge = Judge(runner, original, samples.part(order[: seen + MOST_HELD_OUT]))
        self._latencies: dict[frozenset[Path], dict[Path, float]] = {}

    @cached_property
    def file(self) -> Path:
        """A runnable copy of the float model."""
        return self.runner.stage(self.original.model)

    def feeds(self, example: int) -> dict[str, Array]:
        """One call with one example, which is repeated to fill a fixed batch."""
        feeds, _ = next(self.judge.base.feeding.calls(example, example + 1))
        return typed_feeds(self.original.model, feeds)

    @cached_property
    def unchanged(self) -> OutputDifference:
        """The float model against itself, which shows what can be measured."""
        return self.held_out(self.judge.base, self._grades)

    @cached_property
    def _grades(self) -> Grades | None:
        """The float model's grades, if the samples are a data set."""
        if not self._given.is_raw:
            return None
        grades = grade(self.runner, self._given.task, self._given.data.spread(MOST_TENSORS))
        warn_of_damage(self.original.shown_path, grades)
        return grades

    def grades_of(self, file: Path) -> Grades | None:
        """A candidate's grades, if the samples are a labelled data set."""
        if not (self._grades and self._grades.outcomes):
            return None
        task = with_file(self._given.task, self.original.model.path, file)
        try:
            return grade(self.runner, task, self._given.data.spread(MOST_TENSORS))
        except TransientError:
            raise
        except AutodocError:  # such as for NaN, which the judge then finds in its outputs
            return None

    def held_out(self, evaluator: Evaluator, grades: Grades | None) -> OutputDifference:
        """A model against the float one, on the samples that no calibration has seen."""
        seen = () if self.calibration.numbers is None else set(self.calibration.numbers.tolist())
        difference = self.judge.compare(evaluator, len(self.calibration))
        return difference.with_metrics(changes(self._grades, grades, seen) if self._grades and grades else [])

    def on_all(self, evaluator: Evaluator, grades: Grades | None) -> OutputDifference:
        difference = self.judge.compare(evaluator)
        return difference.with_metrics(changes(self._grades, grades) if self._grades and grades else [])

    def latency_ms(self, file: Path) -> float:
        """The median latency of a model file on one example, in a default session."""
        return self.runner.work(session.median_ms, file, self.feeds(0), _TIMING_SECONDS)

    def latencies_ms(self, first: Path, second: Path) -> tuple[float, float]:
        """The latencies of two model files, timed side by side on one thread."""
        pair = frozenset((first, second))
        if pair not in self._latencies:
            files = sorted(pair)
            medians = self.runner.work(session.medians_in_turn, files, self.feeds(0), _TIMING_SECONDS)
            self._latencies[pair] = dict(zip(files, medians, strict=True))
        return self._latencies[pair][first], self._latencies[pair][second]


class CandidateBuilder:
    """Holds the model as prepared for one mode, its calibration, and every candidate so far."""

    def __init__(self, baseline: Baseline, mode: QuantizeMode, bits: int) -> None:
        self.baseline = baseline
        self.runner = baseline.runner
        self.mode = mode
        self.made: list[BuiltCandidate] = []
        self._numbers = itertools.count()

        original = baseline.original
        self._prepared_file = self.runner.scratch / f"{mode}.onnx"
        self.runner.work(prepare, self.runner.stage(original.model), self._prepared_file, mode, bits == 4)
        self.prepared = Analysis(self._prepared_file, original.options)
        self.targets = quantizable(self.prepared, mode)

    @property
    def layer_names(self) -> list[str]:
        """The nodes that can be quantized."""
        return [name for target in self.targets for name in node_names(target)]

    @cached_property
    def ranges(self) -> dict[Calibration, Ranges]:
        """The range of each activation, by each method. Only `static` has any."""
        if self.mode != "static":
            return {}
        prepared = self.prepared
        flow = prepared.binder.flow
        values = [
            name
            for node in prepared.model.graph.nodes
            if flow.origin_of(node) != Origin.CONSTANT
            for name in node.outputs
            if name and prepared.binding.fact(name).dtype in (0, dtypes.FLOAT)
        ]
        tapped = self.runner.stage(prepared.model, also_output=values)
        calls = [self.baseline.feeds(example) for example in range(len(self.baseline.calibration))]
        return self.runner.work(calibrate, tapped, calls)

    def make(self, recipe: Recipe, budget: QualityBudget) -> BuiltCandidate:
        """Quantize by a recipe, and run the result as it would be deployed."""
        if earlier := next((each for each in self.made if each.candidate.recipe == recipe), None):
            return earlier
        widths = {name: recipe.layers.get(name, recipe.width) for name in self.layer_names}
        quantized: dict[str, Width] = {name: width for name, width in widths.items() if width != "float"}
        if not quantized:
            raise AutodocError("the recipe keeps every layer in float")
        file = self.runner.scratch / f"{self.mode}{next(self._numbers)}.onnx"
        ranges = self.ranges.get(recipe.calibration, {})
        self.runner.work(apply, QuantizeJob(self._prepared_file, file, recipe, quantized, ranges))
        seal(file, "quantize")

        judge = self.baseline.judge
        evaluator = Evaluator(self.runner, Analysis(file, self.prepared.options), judge.samples)
        grades = self.baseline.grades_of(file)
        held_out = self.baseline.held_out(evaluator, grades)
        used = budget.used(held_out)
        if used <= 1:  # a few samples can be lucky, so the others must agree
            used = max(used, budget.used(self.baseline.on_all(evaluator, grades)))
        evaluator.close()
        candidate = Candidate(recipe=recipe, size_bytes=file.stat().st_size, outputs=held_out, met=used <= 1)
        shrinks = candidate.size_bytes < CLEARLY_SMALLER * self.baseline.original.model.total_bytes
        self.made.append(BuiltCandidate(candidate, file, used, shrinks))
        return self.made[-1]


def node_names(target: Target) -> list[str]:
    return list(dict.fromkeys(layer.node.name for layer in target.layers))

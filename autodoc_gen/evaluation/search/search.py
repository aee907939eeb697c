"""Looks in one mode for a model that keeps a budget, by widening first the layers where that helps most."""

import bisect
import functools
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from autodoc_gen.errors import AutodocError, as_clause
from autodoc_gen.evaluation.blame.ranking import affordable_examples
from autodoc_gen.evaluation.blame.suspects import ActivationSuspect, Probe, Suspect, WeightSuspect
from autodoc_gen.evaluation.judge import Judge
from autodoc_gen.evaluation.search.budget import QualityBudget
from autodoc_gen.evaluation.search.candidates import BuiltCandidate, CandidateBuilder, node_names
from autodoc_gen.evaluation.search.preference import AIM, Preference, is_much_smaller
from autodoc_gen.evaluation.simulation.formats import number_format
from autodoc_gen.evaluation.simulation.quantizer import Quantizer, Target
from autodoc_gen.evaluation.tally import ErrorSums
from autodoc_gen.graph import dtypes
from autodoc_gen.quantization.coding import Coding, coding
from autodoc_gen.quantization.quant_layers import QuantLayer
from autodoc_gen.report.quantization import Calibration, Candidate, Recipe, Width
from autodoc_gen.runtime.quantizing.modes import block_of
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.system.child import TransientError
from autodoc_gen.system.log import Progress

_WIDTHS: tuple[Width, ...] = ("4-bit/128", "4-bit/32", "8-bit", "float")
_BUDGET_MACS = 1.5e12
_FEWEST_SAMPLES = 4
_SAMPLED_ROWS = 256
_LEAST_QUANTIZED = 0.25
"""The share of the weights that must stay quantized. A model with fewer is no quantized model."""
REFINING_SECONDS = 150.0
"""After this, a model that keeps the budget is taken as it is."""
_NEAR = 10
"""A model that uses up to so many times its budget is near it."""


class Widening(NamedTuple):
    """One layer, from one width to the next."""

    target: Target
    width: Width
    removed_harm: float
    cost: float


class Widenings(NamedTuple):
    """The ways to widen a layer, the best first, and the harm of all the layers before any."""

    steps: list[Widening]
    total_harm: float

    def applied(self, recipe: Recipe, count: int) -> Recipe:
        """The recipe with the first `count` steps taken."""
        layers = {name: step.width for step in self.steps[:count] for name in node_names(step.target)}
        return recipe.model_copy(update={"layers": layers})

    def left(self, count: int) -> float:
        """The share of the harm that should remain after so many steps."""
        removed = sum(step.removed_harm for step in self.steps[:count])
        return max(1 - removed / self.total_harm, 0) if self.total_harm else 1


def find_widenings(builder: CandidateBuilder, recipe: Recipe, budget: QualityBudget, progress: Progress) -> Widenings:
    """Blames each layer: its weight and its input are quantized alone, in the float model."""
    suspects = {target: list(_suspects(builder, recipe, target)) for target in builder.targets}
    # Layers that share an input have one suspect between them.
    distinct = {suspect.tensor: suspect for suspect in itertools.chain(*suspects.values())}
    affordable = affordable_examples(builder.prepared, builder.baseline.calibration, _BUDGET_MACS)
    few = builder.baseline.calibration.spread(max(int(affordable / len(suspects)), _FEWEST_SAMPLES))
    with Runner() as runner:
        probe = Probe(Judge(runner, builder.prepared, few, mode="unoptimised"), list(distinct.values()))
        harms = {}
        for target in progress(builder.targets, "Trying one layer at a time"):
            quantized = [distinct[each.tensor] for each in suspects[target]]
            harms[target] = budget.harm(probe.measure(quantized))
    weights = sum(target.data.size for target in builder.targets)
    # Where activations are quantized, a float layer also costs speed, however few its bytes.
    layer_cost = 0 if recipe.mode == "weights" else weights / len(builder.targets)
    ladders = [list(_ladder(target, recipe, harms[target], layer_cost)) for target in builder.targets]
    return Widenings(_within_limit(_best_first(ladders), weights), sum(harms.values()))


def _best_first(ladders: list[list[Widening]]) -> list[Widening]:
    """A layer's steps stay in order, so one is worth the best that can be reached through it."""
    ranked = []
    for ladder in ladders:
        worth = np.inf
        for place, step in enumerate(ladder):
            gains = np.cumsum([each.removed_harm for each in ladder[place:]])
            costs = np.cumsum([each.cost for each in ladder[place:]])
            worth = min(worth, float((gains / costs).max()))
            ranked.append((worth, step))
    return [step for _, step in sorted(ranked, key=lambda each: -each[0])]


def _within_limit(steps: list[Widening], weights: int) -> list[Widening]:
    kept = []
    quantized = weights
    for step in steps:
        remaining = quantized - step.target.data.size if step.width == "float" else quantized
        if remaining >= _LEAST_QUANTIZED * weights:
            kept.append(step)
            quantized = remaining
    return kept


def _ladder(target: Target, recipe: Recipe, harm: float, layer_cost: float) -> Iterator[Widening]:
    """The harm at a wider width is taken to fall as the weight's own error does."""
    widths = _WIDTHS[_WIDTHS.index(recipe.width) :]
    rows = target.matrix(np.unique(np.linspace(0, target.data.channels - 1, _SAMPLED_ROWS).astype(int)))
    errors = {"float": 0.0}
    sizes = {"float": target.stored.nbytes}
    for width in widths[:-1]:
        quantizer = _quantizer(target, recipe, width)
        errors[width] = ErrorSums().add(rows, quantizer.apply(rows)).noise or 1e-30
        sizes[width] = quantizer.nbytes(*target.matrix_shape)
    for narrow, wide in itertools.pairwise(widths):
        removed = harm * (errors[narrow] - errors[wide]) / errors[recipe.width]
        yield Widening(target, wide, removed, max(sizes[wide] - sizes[narrow], 1) + layer_cost)


def _quantizer(target: Target, recipe: Recipe, width: Width) -> Quantizer:
    """What ONNX Runtime will do to the weight, closely enough to rank by."""
    bits, block_size = block_of(width, target.matrix_shape[1])
    codes = number_format("int", bits, signed=False)
    if bits == 8 and target.layers[0].layer.family == "embedding":
        return Quantizer(codes, "tensor", symmetric=False)
    return Quantizer(codes, "block" if recipe.mode == "weights" else "channel", block_size, symmetric=False)


def _suspects(builder: CandidateBuilder, recipe: Recipe, target: Target) -> Iterator[Suspect]:
    quantizer = _quantizer(target, recipe, recipe.width)
    placeholder = coding(dtypes.UINT8, None, None)  # only a diagnosis reads a weight's coding
    yield WeightSuspect(target.stored.name, target.name, placeholder, target.stored, lambda: target.changed(quantizer))
    for layer in target.layers:
        if recipe.mode != "weights" and layer.layer.family != "embedding":
            name = layer.activation
            yield ActivationSuspect(name, layer.name, _input_coding(builder, recipe, layer), dtypes.FLOAT, rank=1)


def _input_coding(builder: CandidateBuilder, recipe: Recipe, layer: QuantLayer) -> Coding:
    if recipe.mode == "dynamic":
        return coding(dtypes.UINT8, None, None)
    least, greatest = builder.ranges[recipe.calibration].get(layer.activation, (0, 0))
    fitted = Quantizer(number_format("int", 8, signed=False), symmetric=False)
    return coding(dtypes.UINT8, *fitted.fit(np.array(least, np.float32), np.array(greatest, np.float32)))


class Search:
    """Starts from the recipe that loses least, widens the layers that are to blame, and then tries cheaper ones."""

    def __init__(
        self, builder: CandidateBuilder, budget: QualityBudget, progress: Progress, tell: Callable[[Candidate], None]
    ) -> None:
        self._builder = builder
        self._budget = budget
        self._preference = Preference(builder.baseline, budget)
        self._progress = progress
        self._tell = tell
        self._deadline = time.monotonic() + REFINING_SECONDS
        self._widenings: dict[Calibration, Widenings] = {}
        self.notes: list[str] = []

    def run(self, bits: int) -> BuiltCandidate:
        """The model to hand over or, if none keeps the budget, the nearest."""
        first = self._make(Recipe(mode=self._builder.mode, width="8-bit" if bits == 8 else "4-bit/128"))
        best = self._widened(self._recalibrated(first))
        if not best.candidate.met:  # clipping may have hidden one fault at the cost of many small ones
            best = self._widened(first)
        if not best.candidate.met:
            return min(self._builder.made, key=lambda each: each.used)
        if self._builder.mode == "static" and best.candidate.recipe.layers:
            # It is mostly a layer's input that is to blame, and its weight that takes the bytes. So try even if late.
            best = self._better_of(best, {"pack_float_layers": True})
        # A form that computes in integers may win only once its weights are cheaper too, so each is taken that far.
        finalists = [self._with_cheaper_weights(form) for form in self._integer_forms(best)]
        return functools.reduce(self._preference.better, finalists)

    def _make(self, recipe: Recipe) -> BuiltCandidate:
        count = len(self._builder.made)
        made = self._builder.make(recipe, self._budget)
        if len(self._builder.made) > count:
            self._tell(made.candidate)
        return made

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _recalibrated(self, first: BuiltCandidate) -> BuiltCandidate:
        """Other ranges are taken only if they come near the budget. Far from it, the fault lies in some layer."""
        if first.candidate.met or self._builder.mode != "static":
            return first
        recipe = first.candidate.recipe
        others = [self._make(recipe.model_copy(update={"calibration": each})) for each in ("percentile", "average")]
        near = [each for each in others if each.used <= _NEAR]
        return min([first, *near], key=lambda each: (not each.candidate.met, self._budget.harm(each.candidate.outputs)))

    def _widened(self, narrowest: BuiltCandidate) -> BuiltCandidate:
        """The fewest steps that keep the budget. Each try shows how far off the blame's prediction is."""
        if narrowest.candidate.met:
            return narrowest
        recipe = narrowest.candidate.recipe
        if recipe.calibration not in self._widenings:
            self._widenings[recipe.calibration] = find_widenings(self._builder, recipe, self._budget, self._progress)
        widenings = self._widenings[recipe.calibration]
        too_few = 0
        last = narrowest
        while not last.candidate.met:
            if too_few == len(widenings.steps):
                return last
            half_as_many_again = too_few + too_few // 2 + 1  # so that a poor prediction costs few tries
            wanted = max(_predicted(widenings, too_few, last.used), half_as_many_again)
            enough = min(wanted, len(widenings.steps))
            last = self._make(widenings.applied(recipe, enough))
            if not last.candidate.met:
                too_few = enough
        while enough - too_few > 1 and self._has_time():
            middle = (too_few + enough) // 2
            tried = self._make(widenings.applied(recipe, middle))
            if tried.used <= AIM or is_much_smaller(tried, last):
                enough = middle
                last = tried
            else:
                too_few = middle
        return last

    def _integer_forms(self, best: BuiltCandidate) -> list[BuiltCandidate]:
        """The model, and those with more of it in integers that keep the budget. They are tried even if late."""
        changes: list[dict[str, Any]] = []
        if self._builder.mode == "static":
            changes = [{"activations": "outputs"}, {"activations": "all"}]
        elif self._builder.mode == "weights":
            changes = [{"int8_compute": True}]
        tried = [self._changed(best, each) for each in changes]
        return [best, *(each for each in tried if each and self._preference.is_safe(each, best))]

    def _with_cheaper_weights(self, best: BuiltCandidate) -> BuiltCandidate:
        """Cheaper weights make a model smaller or faster, at some cost in quality."""
        cheaper: list[dict[str, Any]] = [{"weight_type": "int8"}, {"per_channel": False}]
        for changes in cheaper:
            if self._builder.mode != "weights" and self._has_time():
                best = self._better_of(best, changes)
        return best

    def _better_of(self, best: BuiltCandidate, changes: dict[str, Any]) -> BuiltCandidate:
        tried = self._changed(best, changes)
        return self._preference.better(best, tried) if tried else best

    def _changed(self, best: BuiltCandidate, changes: dict[str, Any]) -> BuiltCandidate | None:
        try:
            return self._make(best.candidate.recipe.model_copy(update=changes))
        except TransientError:
            raise
        except AutodocError as failure:  # there is a good model already
            change = ", ".join(f"{key} = {value}" for key, value in changes.items())
            self.notes.append(f"A recipe with {change} was passed over: {as_clause(failure)}.")
            return None


def _predicted(widenings: Widenings, count: int, used: float) -> int:
    """The steps that should bring a model within its budget, given the share that it `used` after `count` of them."""
    wanted = widenings.left(count) * AIM / used
    return bisect.bisect_left(range(len(widenings.steps)), True, key=lambda steps: widenings.left(steps) <= wanted)

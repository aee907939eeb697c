"""Orders the ways to widen one layer by the harm that each removes for what it costs."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from autodoc_gen.evaluation.blame.probe import ActivationSuspect, Probe, Suspect, WeightSuspect
from autodoc_gen.evaluation.blame.ranking import affordable_examples
from autodoc_gen.evaluation.judge import Judge
from autodoc_gen.evaluation.metrics import ErrorSums
from autodoc_gen.evaluation.progress import Progress
from autodoc_gen.evaluation.search.budget import QualityBudget
from autodoc_gen.evaluation.search.workshop import Workshop, node_names
from autodoc_gen.evaluation.simulation.formats import number_format
from autodoc_gen.evaluation.simulation.quantizer import Quantizer
from autodoc_gen.evaluation.simulation.targets import Target
from autodoc_gen.graph import dtypes
from autodoc_gen.quantization.coding import Coding, coding
from autodoc_gen.quantization.layers import QuantLayer
from autodoc_gen.report.quantized import Recipe, Width
from autodoc_gen.runtime.quantizing.apply import block_of
from autodoc_gen.runtime.runner import Runner

_WIDTHS: tuple[Width, ...] = ("4-bit/128", "4-bit/32", "8-bit", "float")
_BUDGET_MACS = 1.5e12
_FEWEST_SAMPLES = 4
_SAMPLED_ROWS = 256
_LEAST_QUANTIZED = 0.25
"""Of the weights. A model with fewer is no quantized model."""


class Widening(NamedTuple):
    """One layer, from one width to the next."""

    target: Target
    width: Width
    removed_harm: float
    cost: float


class Widenings(NamedTuple):
    """The best first, and the harm of all the layers before any."""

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


def find_widenings(shop: Workshop, recipe: Recipe, budget: QualityBudget, progress: Progress) -> Widenings:
    """Blames each layer: its weight and its input are quantized alone, in the float model."""
    suspects = {target: list(_suspects(shop, recipe, target)) for target in shop.targets}
    # Layers that share an input have one suspect between them.
    distinct = {suspect.tensor: suspect for listed in suspects.values() for suspect in listed}
    affordable = affordable_examples(shop.prepared, shop.calibration, _BUDGET_MACS)
    few = shop.calibration.spread(max(int(affordable / len(suspects)), _FEWEST_SAMPLES))
    with Runner() as runner:
        probe = Probe(Judge(runner, shop.prepared, few, mode="unoptimised"), list(distinct.values()))
        harms = {
            target: budget.harm(probe.measure([distinct[each.tensor] for each in suspects[target]]))
            for target in progress(shop.targets, "Trying one layer at a time")
        }
    weights = sum(target.data.size for target in shop.targets)
    # Where activations are quantized, a float layer also costs speed, however few its bytes.
    layer_cost = 0 if recipe.mode == "weights" else weights / len(shop.targets)
    ladders = [list(_ladder(target, recipe, harms[target], layer_cost)) for target in shop.targets]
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


def _suspects(shop: Workshop, recipe: Recipe, target: Target) -> Iterator[Suspect]:
    quantizer = _quantizer(target, recipe, recipe.width)
    unused = coding(dtypes.UINT8, None, None)
    yield WeightSuspect(target.stored.name, target.name, unused, target.stored, lambda: target.changed(quantizer))
    for layer in target.layers:
        if recipe.mode != "weights" and layer.layer.family != "embedding":
            name = layer.activation
            yield ActivationSuspect(name, layer.name, _input_coding(shop, recipe, layer), dtypes.FLOAT, rank=1)


def _input_coding(shop: Workshop, recipe: Recipe, layer: QuantLayer) -> Coding:
    if recipe.mode == "dynamic":
        return coding(dtypes.UINT8, None, None)
    least, greatest = shop.ranges[recipe.calibration].get(layer.activation, (0, 0))
    fitted = Quantizer(number_format("int", 8, signed=False), symmetric=False)
    return coding(dtypes.UINT8, *fitted.fit(np.array(least, np.float32), np.array(greatest, np.float32)))

"""Chooses the layers to keep in float for a budget, and checks the choice by running it."""

from collections.abc import Callable

from autodoc_gen.evaluation.simulation.quantizer import Distortion
from autodoc_gen.evaluation.simulation.targets import Target
from autodoc_gen.evaluation.simulation.trials import Trials, noise
from autodoc_gen.report import units
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.report.simulation import Plan, Sensitivity


def make_plan(
    trials: Trials,
    targets: list[Target],
    distortion: Distortion,
    ranking: list[Sensitivity],
    smallest: int,
    max_bytes: int | None,
    min_sqnr_db: float | None,
) -> tuple[Plan, list[Target]]:
    """The plan, and the weights that it quantizes. `smallest` is the model's size with all of them quantized."""
    harm = {each.name: noise(each.outputs) for each in ranking}
    extra = {target: target.stored.nbytes - target.nbytes(distortion) for target in targets}
    # First those that remove the most noise for each byte that they add.
    order = sorted(targets, key=lambda target: -harm[target.name] / max(extra[target], 1))
    if max_bytes is not None:
        affordable, size = [], smallest
        for target in order:
            if size + extra[target] <= max_bytes:
                affordable.append(target)
                size += extra[target]
        order = affordable
    results: dict[int, OutputDifference] = {}

    def run(count: int) -> OutputDifference:
        if count not in results:
            results[count] = trials.measure([target for target in targets if target not in order[:count]], distortion)
        return results[count]

    def good(count: int) -> bool:
        return min_sqnr_db is None or noise(run(count)) <= 10 ** (-min_sqnr_db / 10)

    count = len(order) if min_sqnr_db is None else _fewest(good, len(order))
    kept = [target for target in targets if target in order[:count]]
    size = smallest + sum(extra[target] for target in kept)
    budgets = [] if max_bytes is None else [f"at most {units.size(max_bytes)}"]
    if min_sqnr_db is not None:
        budgets.append(f"an output SQNR of at least {min_sqnr_db} dB")
    plan = Plan(
        budget=" and ".join(budgets),
        met=good(count) and (max_bytes is None or size <= max_bytes),
        nodes_to_exclude=list(dict.fromkeys(layer.node.name for target in kept for layer in target.layers)),
        size_bytes=size,
        outputs=run(count),
    )
    return plan, [target for target in targets if target not in kept]


def _fewest(good: Callable[[int], bool], most: int) -> int:
    """By halving. Whatever it settles on short of `most` was run and found good."""
    low, high = 0, most
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if good(middle) else (middle + 1, high)
    return high

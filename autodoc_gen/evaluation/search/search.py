"""Looks for the smallest model that keeps a budget, in few tries."""

import bisect
import time
from collections.abc import Callable, Iterator
from typing import Any

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.progress import Progress
from autodoc_gen.evaluation.search.budget import QualityBudget
from autodoc_gen.evaluation.search.widening import Widenings, find_widenings
from autodoc_gen.evaluation.search.workshop import Made, Workshop
from autodoc_gen.report.quantized import Calibration, Candidate, Recipe
from autodoc_gen.system.setbacks import Setback

REFINING_SECONDS = 150.0
"""After this, a model that keeps the budget is taken as it is."""
_SAME_SIZE = 1.01
"""Between models of the same size, speed decides."""
_FASTER = 0.9
_AIM = 0.9
"""The share of the budget that a model may use if it gains little: few samples measure it only roughly."""
_NEAR = 10
"""Times the budget."""
_WORTH_A_RISK = 0.95
"""Of the size so far."""
_SAME_HARM = 1.25
"""About 1 dB."""
_SLIGHT_HARM = 1e-3
"""At 30 dB, hardly a choice changes."""


class Search:
    """Starts from the recipe that loses least, widens the layers that are to blame, and then tries cheaper ones."""

    def __init__(
        self, shop: Workshop, budget: QualityBudget, progress: Progress, tell: Callable[[Candidate], None]
    ) -> None:
        self._shop = shop
        self._budget = budget
        self._progress = progress
        self._tell = tell
        self._deadline = time.monotonic() + REFINING_SECONDS
        self._widenings: dict[Calibration, Widenings] = {}
        self.notes: list[str] = []

    def run(self, bits: int) -> Made:
        """The model to hand over or, if none keeps the budget, the nearest."""
        first = self._make(Recipe(mode=self._shop.mode, width="8-bit" if bits == 8 else "4-bit/128"))
        best = self._widened(self._recalibrated(first))
        if not best.candidate.met:  # clipping may have hidden one fault at the cost of many small ones
            best = self._widened(first)
        if not best.candidate.met:
            return min(self._shop.made, key=lambda each: each.used)
        if self._shop.mode == "static" and best.candidate.recipe.layers:
            # It is mostly a layer's input that is to blame, and its weight that takes the bytes. So try even if late.
            best = self._better_of(best, {"pack_float_layers": True})
        for changes in self._economies():
            if not self._has_time():
                break
            best = self._better_of(best, changes)
        return best

    def _make(self, recipe: Recipe) -> Made:
        count = len(self._shop.made)
        made = self._shop.make(recipe, self._budget)
        if len(self._shop.made) > count:
            self._tell(made.candidate)
        return made

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _recalibrated(self, first: Made) -> Made:
        """Other ranges are taken only if they come near the budget. Far from it, the fault lies in some layer."""
        if first.candidate.met or self._shop.mode != "static":
            return first
        recipe = first.candidate.recipe
        others = [self._make(recipe.model_copy(update={"calibration": each})) for each in ("percentile", "average")]
        near = [each for each in others if each.used <= _NEAR]
        return min([first, *near], key=lambda each: (not each.candidate.met, self._budget.harm(each.candidate.outputs)))

    def _widened(self, narrowest: Made) -> Made:
        """The fewest steps that keep the budget. Each try shows how far off the blame's prediction is."""
        if narrowest.candidate.met:
            return narrowest
        recipe = narrowest.candidate.recipe
        if recipe.calibration not in self._widenings:
            self._widenings[recipe.calibration] = find_widenings(self._shop, recipe, self._budget, self._progress)
        widenings = self._widenings[recipe.calibration]
        too_few = 0
        last = narrowest
        while not last.candidate.met:
            if too_few == len(widenings.steps):
                return last
            # At least half as many again, so that a poor prediction costs few tries.
            enough = min(
                max(_predicted(widenings, too_few, last.used), too_few + too_few // 2 + 1), len(widenings.steps)
            )
            last = self._make(widenings.applied(recipe, enough))
            if not last.candidate.met:
                too_few = enough
        while enough - too_few > 1 and self._has_time():
            middle = (too_few + enough) // 2
            tried = self._make(widenings.applied(recipe, middle))
            if tried.used <= _AIM or self._is_much_smaller(tried, last):
                enough = middle
                last = tried
            else:
                too_few = middle
        return last

    def _economies(self) -> Iterator[dict[str, Any]]:
        """Changes that make a model smaller or faster, at some cost in quality."""
        if self._shop.mode == "static":
            yield {"activations": "outputs"}
            yield {"activations": "all"}
        if self._shop.mode == "weights":
            yield {"int8_compute": True}
        else:
            yield {"weight_type": "int8"}
            yield {"per_channel": False}

    def _better_of(self, best: Made, changes: dict[str, Any]) -> Made:
        try:
            tried = self._make(best.candidate.recipe.model_copy(update=changes))
        except Setback:
            raise
        except AutodocError as failure:  # there is a good model already
            change = ", ".join(f"{key} = {value}" for key, value in changes.items())
            self.notes.append(f"A recipe with {change} was passed over: {failure}.")
            return best
        if self._may_be_lucky(tried, best):
            return best
        size = tried.candidate.size_bytes / best.candidate.size_bytes
        if self._is_much_smaller(tried, best):
            return tried
        if tried.used > _AIM or size > _SAME_SIZE:
            return best
        is_smaller = size < 1 / _SAME_SIZE
        return tried if is_smaller or self._is_faster(tried, best) else best

    def _may_be_lucky(self, cheaper: Made, best: Made) -> bool:
        """On few samples a much noisier model often makes the same choices, and then fails on others."""
        is_unsure = self._budget.counts_choices and cheaper.candidate.outputs.caveat is not None
        harms = [self._budget.harm(each.candidate.outputs) for each in (cheaper, best)]
        return is_unsure and harms[0] > max(_SAME_HARM * harms[1], _SLIGHT_HARM)

    def _is_much_smaller(self, first: Made, second: Made) -> bool:
        return first.candidate.met and first.candidate.size_bytes < _WORTH_A_RISK * second.candidate.size_bytes

    def _is_faster(self, first: Made, second: Made) -> bool:
        return self._shop.latency_ms(first.file) < _FASTER * self._shop.latency_ms(second.file)


def _predicted(widenings: Widenings, count: int, used: float) -> int:
    """The steps that should bring a model within its budget, given the share that it `used` after `count` of them."""
    wanted = widenings.left(count) * _AIM / used
    return bisect.bisect_left(range(len(widenings.steps)), True, key=lambda steps: widenings.left(steps) <= wanted)

"""Folds repeated units, so that twelve equal layers are drawn once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from autodoc_gen.analysis.diagram.dividing import Unit
from autodoc_gen.graph.shapes.bind import Binding

_LONGEST_PERIOD = 12


@dataclass(eq=False)
class Run:
    """A pattern of units and its repeats. A unit that does not repeat is a run of one."""

    instances: list[list[Unit]]

    @property
    def pattern(self) -> list[Unit]:
        """The first instance, which is the one that is drawn."""
        return self.instances[0]

    @property
    def units(self) -> list[Unit]:
        """Those of every instance."""
        return [unit for instance in self.instances for unit in instance]

    @property
    def port(self) -> bool:
        """Whether it is an input of the model."""
        return self.pattern[0].port


def count_boxes(runs: list[Run]) -> int:
    """How many boxes these runs are drawn as."""
    return sum(len(run.pattern) for run in runs)


def fold(units: list[Unit], binding: Binding, most: int) -> list[Run]:
    """Fold repeats of equal shape. If more than `most` boxes remain, let their widths differ, and then their sizes."""

    def shape(unit: Unit) -> tuple[int | None, ...]:
        return binding.fact(unit.last.output).shape or ()

    signatures: list[Callable[[Unit], Hashable]] = [
        lambda unit: (unit.label, unit.caption, shape(unit)),
        lambda unit: (unit.label, shape(unit)[2:]),
        lambda unit: unit.label,
    ]
    orders = (units, _branch_by_branch(units))
    for signature in signatures:
        runs = min((_Sequence(order, signature).runs() for order in orders), key=count_boxes)
        if count_boxes(runs) <= most:
            break
    return runs


def _branch_by_branch(units: list[Unit]) -> list[Unit]:
    """Each branch in one piece, the longest first. Quantizers interleave branches, which would hide their repeats."""
    unit_of = {layer: unit for unit in units for layer in unit.layers}
    depth: dict[Unit, int] = {}
    sources: dict[Unit, list[Unit]] = {}
    for unit in units:
        feeding = (unit_of.get(source) for layer in unit.layers for source in layer.inputs)
        earlier = dict.fromkeys(source for source in feeding if source and source in depth)
        sources[unit] = sorted(earlier, key=lambda source: (depth[source], -source.last.index))
        depth[unit] = 1 + max((depth[source] for source in earlier), default=0)
    # Depth first from the ends: a unit is placed once all its sources are.
    placed = dict.fromkeys(unit for unit in units if unit.port)
    used = {source for feeding_units in sources.values() for source in feeding_units}
    stack = [unit for unit in reversed(units) if unit not in used]
    while stack:
        if waiting := [source for source in sources[stack[-1]] if source not in placed]:
            stack += waiting
        else:
            placed[stack.pop()] = None
    return list(placed)


class _Sequence:
    """Units in one order, searched for repeats. A stretch of them is given by its start and its length."""

    def __init__(self, units: list[Unit], signature: Callable[[Unit], Hashable]) -> None:
        self._units = units
        self._keys = [unit if unit.port else signature(unit) for unit in units]  # inputs never fold
        position = {layer: number for number, unit in enumerate(units) for layer in unit.layers}
        self._sources = []
        for number, unit in enumerate(units):
            feeding = {position[source] for layer in unit.layers for source in layer.inputs if source in position}
            self._sources.append(feeding - {number})

    def runs(self) -> list[Run]:
        """From the start on, each time with the period that saves the most boxes."""
        runs = []
        start = 0
        while start < len(self._units):
            repeats = {length: self._repeats(start, length) for length in range(1, _LONGEST_PERIOD + 1)}
            period = max(repeats, key=lambda length: (repeats[length] - 1) * length)
            end = start + period * repeats[period]
            runs.append(Run([self._units[at : at + period] for at in range(start, end, period)]))
            start = end
        return runs

    def _repeats(self, start: int, length: int) -> int:
        count = 1
        while self._is_repeat(start, start + count * length, length):
            count += 1
        return count

    def _is_repeat(self, first: int, later: int, length: int) -> bool:
        """Instances must be wired alike, each in one piece, and either all in a chain or all side by side."""
        if self._keys[later : later + length] != self._keys[first : first + length]:
            return False
        wiring = self._wiring(first, length)
        in_one_piece = all(wiring[1:])
        if not in_one_piece or self._wiring(later, length) != wiring:
            return False
        return self._follows_previous(later, length) == self._follows_previous(first + length, length)

    def _wiring(self, start: int, length: int) -> list[set[int]]:
        """The sources that each unit of a stretch has inside it, counted from its start."""
        stretch = range(start, start + length)
        return [{source - start for source in self._sources[at] if source in stretch} for at in stretch]

    def _follows_previous(self, start: int, length: int) -> bool:
        return any(start - length <= source < start for source in self._sources[start])

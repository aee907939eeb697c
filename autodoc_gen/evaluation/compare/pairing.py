"""Pairs the weights of two models by their shapes and values, whatever their names, order and orientation."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.quantization.coding import Undecodable
from autodoc_gen.quantization.layers import QuantLayer

_SKETCH = 512
_ROWS = 256
_ALIKE = 0.5
"""The cosine above which two weights are taken to be forms of one."""


@dataclass(eq=False)
class Piece:
    """A weight, or the query, key or value third of a fused one."""

    layer: QuantLayer
    third: int | None = None

    @property
    def name(self) -> str:
        return self.layer.name if self.third is None else f"{self.layer.name}:{'qkv'[self.third]}"

    @property
    def size(self) -> int:
        return self.layer.size // (1 if self.third is None else 3)

    def matrix(self) -> Array | None:
        """A row for each output channel. The layer's `problems` say why there may be none."""
        data = self.layer.data()
        try:
            whole = data.as_matrix(data.values()) if data else None
        except Undecodable as reason:
            self.layer.problems["weight"] = str(reason)
            return None
        return whole if whole is None or self.third is None else np.split(whole, 3)[self.third]


class Pair(NamedTuple):
    base: Piece
    other: Piece
    transposed: bool


class _Sketch(NamedTuple):
    shape: tuple[int, ...]
    upright: Array
    transposed: Array


def pieces(layers: list[QuantLayer], split_fused: bool) -> list[Piece]:
    found = []
    for layer in (layer for layer in layers if layer.weight):
        fused = (
            split_fused
            and layer.layer.family == "attention"
            and len(set(layer.node.get("qkv_hidden_sizes") or [0])) == 1
        )
        found += [Piece(layer, third) for third in range(3)] if fused else [Piece(layer)]
    return found


def pair(base: list[QuantLayer], other: list[QuantLayer]) -> tuple[list[Pair], list[Piece], list[Piece]]:
    """The pairs in the base's order, and what is left over on each side."""
    fused = [any(x.weight and x.layer.family == "attention" for x in side) for side in (base, other)]
    left, right = (pieces(side, fused[0] != fused[1]) for side in (base, other))
    groups: dict[int, tuple[list[Piece], list[Piece]]] = defaultdict(lambda: ([], []))
    for side, found in enumerate((left, right)):
        for piece in found:
            groups[piece.size][side].append(piece)
    matchers = (_Matcher(ours, theirs) for ours, theirs in groups.values() if ours and theirs)
    pairs = {each.base: each for matcher in matchers for each in matcher.pairs()}
    taken = {each.other for each in pairs.values()}
    return (
        [pairs[p] for p in left if p in pairs],
        [p for p in left if p not in pairs],
        [p for p in right if p not in taken],
    )


def _sketch(piece: Piece) -> _Sketch | None:
    matrix = piece.matrix()
    if matrix is None:
        return None
    places = np.random.default_rng(0).integers(0, matrix.size, _SKETCH)
    views = (
        np.nan_to_num(m[np.unravel_index(places, m.shape)].astype(np.float64), posinf=0, neginf=0)
        for m in (matrix, matrix.T)
    )
    return _Sketch(matrix.shape, *(values / (np.linalg.norm(values) or 1) for values in views))


class _Candidate(NamedTuple):
    likeness: float
    """Zero for weights that are not alike."""
    same_name: bool
    distance: int
    i: int
    j: int
    transposed: bool


class _Matcher:
    """Pairs weights of one size, the best candidates first.

    Weights that are not alike may still be one layer, trained again: its name or its place then decides.
    A mixture of experts has thousands of one size, so only the last few are tried each against each.
    """

    def __init__(self, ours: list[Piece], theirs: list[Piece]) -> None:
        self.ours, self.theirs = ours, theirs
        self.a, self.b = ([_sketch(piece) for piece in side] for side in (ours, theirs))
        self.free_ours, self.free_theirs = set(range(len(ours))), set(range(len(theirs)))

    def pairs(self) -> Iterator[Pair]:
        yield from self._take(each for each in self._candidates(self._alike()) if each.likeness)
        place = {piece.name: j for j, piece in enumerate(self.theirs)}
        named = ((i, place[piece.name]) for i, piece in enumerate(self.ours) if piece.name in place)
        yield from self._take(self._candidates(named))
        yield from self._take(self._candidates((i, i) for i in self.free_ours))
        yield from self._take(self._candidates(itertools.product(self.free_ours, self.free_theirs)))

    def _alike(self) -> Iterator[tuple[int, int]]:
        """Every two that may be alike, and a few more."""
        nothing = np.zeros(_SKETCH)
        ours = np.array([each.upright if each else nothing for each in self.a])
        upright = np.array([each.upright if each else nothing for each in self.b])
        transposed = np.array([each.transposed if each else nothing for each in self.b])
        for start in range(0, len(ours), _ROWS):
            rows = ours[start : start + _ROWS]
            likeness = np.maximum(rows @ upright.T, rows @ transposed.T)
            yield from ((start + i, j) for i, j in np.argwhere(likeness > 0.99 * _ALIKE).tolist())

    def _candidates(self, places: Iterable[tuple[int, int]]) -> Iterator[_Candidate]:
        for i, j in places:
            if i in self.free_ours and j in self.free_theirs and (fit := _fit(self.a[i], self.b[j])):
                yield _Candidate(fit[0], self.ours[i].name == self.theirs[j].name, abs(i - j), i, j, fit[1])

    def _take(self, candidates: Iterable[_Candidate]) -> Iterator[Pair]:
        for each in sorted(candidates, key=lambda c: (-c.likeness, not c.same_name, c.distance, c.i, c.j)):
            if each.i in self.free_ours and each.j in self.free_theirs:
                self.free_ours.remove(each.i)
                self.free_theirs.remove(each.j)
                yield Pair(self.ours[each.i], self.theirs[each.j], each.transposed)


def _fit(first: _Sketch | None, second: _Sketch | None) -> tuple[float, bool] | None:
    """How alike two weights are, and whether one is transposed. None where their shapes differ."""
    if first is None or second is None:
        return 0, False
    options = []
    if first.shape == second.shape:
        options.append((float(first.upright @ second.upright), False))
    if first.shape == second.shape[::-1]:
        options.append((float(first.upright @ second.transposed) - 1e-6, True))
    if not options:
        return None
    likeness, transposed = max(options)
    return (round(likeness, 4), transposed) if likeness > _ALIKE else (0, first.shape != second.shape)

"""Pairs the weights of two models by their shapes and values, whatever their names, order and orientation."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.quantization.coding import Undecodable
from autodoc_gen.quantization.layers import QuantLayer

_SKETCH_VALUES = 512
_ROWS_AT_ONCE = 256
_ALIKE = 0.5
"""The cosine above which two weights are taken to be forms of one."""


class _Sketch(NamedTuple):
    """A few values of a matrix, and those at the same places of its transpose, each as a unit vector."""

    shape: tuple[int, ...]
    upright: Array
    transposed: Array


@dataclass(eq=False)
class Piece:
    """A weight, or the query, key or value third of a fused one."""

    source: QuantLayer
    third: int | None = None

    @property
    def name(self) -> str:
        """The layer's, with `:q`, `:k` or `:v` for a third."""
        return self.source.name if self.third is None else f"{self.source.name}:{'qkv'[self.third]}"

    @property
    def layer(self) -> Layer:
        """The logical layer that it belongs to."""
        return self.source.layer

    @property
    def size(self) -> int:
        """Its elements."""
        return self.source.size if self.third is None else self.source.size // 3

    def matrix(self) -> Array | None:
        """A row for each output channel. The source's `problems` say why there may be none."""
        data = self.source.data()
        if data is None:
            return None
        try:
            whole = data.as_matrix(data.values())
        except Undecodable as reason:
            self.source.problems["weight"] = str(reason)
            return None
        return whole if self.third is None else np.split(whole, 3)[self.third]

    @cached_property
    def sketch(self) -> _Sketch | None:
        """None where the values cannot be read."""
        matrix = self.matrix()
        if matrix is None:
            return None
        places = np.random.default_rng(0).integers(0, matrix.size, _SKETCH_VALUES)
        return _Sketch(matrix.shape, _unit_sample(matrix, places), _unit_sample(matrix.T, places))


def _unit_sample(matrix: Array, places: Array) -> Array:
    values = matrix[np.unravel_index(places, matrix.shape)].astype(np.float64)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    return np.asarray(values / (np.linalg.norm(values) or 1))


class Pair(NamedTuple):
    """Two forms of one weight."""

    base: Piece
    other: Piece
    transposed: bool


class Pairing(NamedTuple):
    """The pairs in the base's order, and what is left over on each side."""

    pairs: list[Pair]
    only_in_base: list[Piece]
    only_in_other: list[Piece]


class Weights:
    """The weights of one model. Keep a base's for all its pairings, and it is sketched only once."""

    def __init__(self, layers: list[QuantLayer]) -> None:
        self.whole = [Piece(layer) for layer in layers if layer.weight]
        self.has_fused_attention = any(piece.layer.family == "attention" for piece in self.whole)
        self.in_thirds = [part for piece in self.whole for part in _thirds(piece)]


def _thirds(piece: Piece) -> list[Piece]:
    """A fused projection of queries, keys and values as three pieces, and any other weight as it is."""
    is_fused = piece.layer.family == "attention"
    if is_fused and len(set(piece.source.node.get("qkv_hidden_sizes", ()))) <= 1:
        return [Piece(piece.source, third) for third in range(3)]
    return [piece]


def pair(base: Weights, other: Weights) -> Pairing:
    """Find each of the base's weights in the other model."""
    only_one_is_fused = base.has_fused_attention != other.has_fused_attention
    ours = base.in_thirds if only_one_is_fused else base.whole
    theirs = other.in_thirds if only_one_is_fused else other.whole

    theirs_by_size = _by_size(theirs)
    pairs: dict[Piece, Pair] = {}
    for size, same_size in _by_size(ours).items():
        if size in theirs_by_size:
            pairs |= {found.base: found for found in _Matcher(same_size, theirs_by_size[size]).pairs()}
    taken = {found.other for found in pairs.values()}
    return Pairing(
        pairs=[pairs[piece] for piece in ours if piece in pairs],
        only_in_base=[piece for piece in ours if piece not in pairs],
        only_in_other=[piece for piece in theirs if piece not in taken],
    )


def _by_size(pieces: list[Piece]) -> dict[int, list[Piece]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[piece.size].append(piece)
    return groups


class _Fit(NamedTuple):
    likeness: float
    """Zero for weights that are not alike."""
    transposed: bool


class _Candidate(NamedTuple):
    """Two pieces that may be a pair, by their places in the matcher's lists."""

    ours: int
    theirs: int
    fit: _Fit
    same_name: bool

    @property
    def rank(self) -> tuple[float, bool, int, int, int]:
        """The best is the least: the most alike, then of the same name, then the nearest in order."""
        return -self.fit.likeness, not self.same_name, abs(self.ours - self.theirs), self.ours, self.theirs


class _Matcher:
    """Pairs weights of one size, the best candidates first.

    Weights that are not alike may still be one layer, trained again: its name or its place then decides.
    A mixture of experts has thousands of one size, so only the last few are tried each against each.
    """

    def __init__(self, ours: list[Piece], theirs: list[Piece]) -> None:
        self.ours = ours
        self.theirs = theirs
        self.free_ours = set(range(len(ours)))
        self.free_theirs = set(range(len(theirs)))

    def pairs(self) -> Iterator[Pair]:
        yield from self._take(each for each in self._candidates(self._alike()) if each.fit.likeness)
        yield from self._take(self._candidates(self._same_names()))
        yield from self._take(self._candidates((place, place) for place in self.free_ours))
        yield from self._take(self._candidates(itertools.product(self.free_ours, self.free_theirs)))

    def _same_names(self) -> list[tuple[int, int]]:
        place_of = {piece.name: place for place, piece in enumerate(self.theirs)}
        return [(place, place_of[piece.name]) for place, piece in enumerate(self.ours) if piece.name in place_of]

    def _alike(self) -> Iterator[tuple[int, int]]:
        """Every two that may be alike, and a few more."""
        blank = _Sketch((), np.zeros(_SKETCH_VALUES), np.zeros(_SKETCH_VALUES))
        ours = np.array([(piece.sketch or blank).upright for piece in self.ours])
        upright = np.array([(piece.sketch or blank).upright for piece in self.theirs])
        transposed = np.array([(piece.sketch or blank).transposed for piece in self.theirs])
        for start in range(0, len(ours), _ROWS_AT_ONCE):
            rows = ours[start : start + _ROWS_AT_ONCE]
            likeness = np.maximum(rows @ upright.T, rows @ transposed.T)
            for row, column in np.argwhere(likeness > 0.99 * _ALIKE).tolist():
                yield start + row, column

    def _candidates(self, places: Iterable[tuple[int, int]]) -> Iterator[_Candidate]:
        for ours, theirs in places:
            if self._are_free(ours, theirs) and (fit := _fit(self.ours[ours].sketch, self.theirs[theirs].sketch)):
                yield _Candidate(ours, theirs, fit, self.ours[ours].name == self.theirs[theirs].name)

    def _take(self, candidates: Iterable[_Candidate]) -> Iterator[Pair]:
        for best in sorted(candidates, key=lambda candidate: candidate.rank):
            if self._are_free(best.ours, best.theirs):
                self.free_ours.remove(best.ours)
                self.free_theirs.remove(best.theirs)
                yield Pair(self.ours[best.ours], self.theirs[best.theirs], best.fit.transposed)

    def _are_free(self, ours: int, theirs: int) -> bool:
        return ours in self.free_ours and theirs in self.free_theirs


def _fit(first: _Sketch | None, second: _Sketch | None) -> _Fit | None:
    """How alike two weights are, the better way round. None where their shapes differ."""
    if first is None or second is None:
        return _Fit(0, transposed=False)
    fits = []
    if first.shape == second.shape:
        fits.append(_Fit(float(first.upright @ second.upright), transposed=False))
    if first.shape == second.shape[::-1]:
        # A symmetric matrix fits both ways, and is then not transposed.
        fits.append(_Fit(float(first.upright @ second.transposed) - 1e-6, transposed=True))
    if not fits:
        return None
    best = max(fits)
    if best.likeness <= _ALIKE:
        return _Fit(0, transposed=first.shape != second.shape)
    return _Fit(round(best.likeness, 4), best.transposed)

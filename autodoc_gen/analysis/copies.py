"""Finds matrices that are stored more than once, as they are or transposed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from autodoc_gen.graph.stored import CHUNK, Stored

_STRIP = 1 << 22
"""Elements of a transposed matrix that are held at a time. Each strip takes one read for each row."""
_PROBE = 16
"""Values of a row or column that are read to rule a candidate out."""
_MOST_MIRRORS = 16


def find_copies(tensors: Iterable[Stored]) -> dict[Stored, Stored]:
    """Each second copy with its original."""
    copies: dict[Stored, Stored] = {}
    for same_size in _alike(filter(_is_readable_matrix, tensors), _type_and_sizes):
        for candidates in _alike(same_size, _corners):
            copies |= _confirm(candidates)
    return copies


def _is_readable_matrix(tensor: Stored) -> bool:
    long_axes = sum(size > 1 for size in tensor.shape)
    return tensor.available and not tensor.sparse and long_axes > 1


def _alike(tensors: Iterable[Stored], key: Callable[[Stored], Hashable]) -> list[list[Stored]]:
    """The groups of two or more tensors that share a key."""
    groups = defaultdict(list)
    for tensor in tensors:
        groups[key(tensor)].append(tensor)
    return [group for group in groups.values() if len(group) > 1]


def _type_and_sizes(tensor: Stored) -> Hashable:
    return tensor.dtype, tuple(sorted(tensor.shape))


def _corners(tensor: Stored) -> Hashable:
    """The first and the last element, which transposing leaves in place."""
    return tensor.flat(0, 1).tobytes(), tensor.flat(tensor.size - 1, tensor.size).tobytes()


def _confirm(candidates: list[Stored]) -> dict[Stored, Stored]:
    """A few values rule most candidates out; only the rest are read in full."""
    copies: dict[Stored, Stored] = {}
    by_first_row: dict[Hashable, list[Stored]] = defaultdict(list)
    by_digest: dict[Hashable, Stored] = {}
    for tensor in candidates:
        same_row = by_first_row[_first_row(tensor)]
        if len(same_row) == 1:  # the first of them was not worth reading until now
            by_digest.setdefault(_digest(same_row[0]), same_row[0])
        original = by_digest.setdefault(_digest(tensor), tensor) if same_row else tensor
        if original is not tensor:
            copies[tensor] = copies.get(original, original)
            continue
        if len(tensor.shape) == 2:
            mirrors = by_first_row[_first_column(tensor)][:_MOST_MIRRORS]
            if mirror := next((other for other in mirrors if _transposed(other, tensor)), None):
                copies[tensor] = copies.get(mirror, mirror)
        same_row.append(tensor)
    return copies


def _first_row(tensor: Stored) -> Hashable:
    return tensor.shape, tensor.flat(0, min(_PROBE, tensor.shape[-1])).tobytes()


def _first_column(matrix: Stored) -> Hashable:
    """What `_first_row` would give for its transpose."""
    rows, columns = matrix.shape
    starts = (row * columns for row in range(min(_PROBE, rows)))
    return (columns, rows), b"".join(matrix.flat(start, start + 1).tobytes() for start in starts)


def _digest(tensor: Stored) -> Hashable:
    digest = hashlib.blake2b()
    for chunk in tensor.chunks():
        digest.update(chunk.tobytes())
    return tensor.shape, digest.digest()


def _transposed(first: Stored, second: Stored) -> bool:
    """Whether one is the other's transpose, bit for bit. Matrices on disk are compared a strip at a time."""
    tall, wide = (first, second) if first.shape[0] >= second.shape[0] else (second, first)
    if wide.file is None:
        return tall.read().tobytes() == wide.read().T.tobytes()
    rows, columns = tall.shape
    step = max(_STRIP // columns, 1)
    return all(_same_strip(tall, wide, start, min(start + step, rows)) for start in range(0, rows, step))


def _same_strip(tall: Stored, wide: Stored, start: int, stop: int) -> bool:
    """Whether these rows of one matrix are the same columns of the other."""
    rows, columns = tall.shape
    strip = np.empty((columns, stop - start), wide.flat(0, 1).dtype)
    for row in range(columns):
        strip[row] = wide.flat(row * rows + start, row * rows + stop)
    same_bits = f"u{strip.itemsize}" if strip.itemsize <= 8 else strip.dtype
    step = max(CHUNK // columns, 1)
    for first in range(start, stop, step):
        last = min(first + step, stop)
        block = tall.flat(first * columns, last * columns).reshape(-1, columns)
        if not np.array_equal(block.view(same_bits), strip[:, first - start : last - start].view(same_bits).T):
            return False
    return True

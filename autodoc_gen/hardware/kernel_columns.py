"""What the cost models take and give: a model's kernels as arrays, and their times.

Every array here has a column for each kernel. Those that depend on the batch also have a row for each batch.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from autodoc_gen.analysis.kernels import Kernel
from autodoc_gen.config.precision import PRECISIONS, Precision
from autodoc_gen.graph.dtypes import Array


class KernelColumns:
    """The fields of a model's kernels as arrays, so that the whole model is costed at once."""

    def __init__(self, kernels: Sequence[Kernel], port_elements: int = 0) -> None:
        self.kernels = kernels
        self.port_elements = port_elements
        """Elements of the model's inputs and first output, which must pass through memory."""
        self.kind = np.array([kernel.kind for kernel in kernels], str)
        self.winograd = np.array([kernel.winograd for kernel in kernels], bool)
        self.launches = self._column(lambda kernel: kernel.launches)
        self.macs = self._column(lambda kernel: kernel.macs)
        self.flops = self._column(lambda kernel: kernel.flops)
        self.traffic = self._column(lambda kernel: kernel.traffic)
        self.weights = self._column(lambda kernel: kernel.weights)
        self.packed_bits = self._column(lambda kernel: kernel.packed_bits)
        self.outputs = self._column(lambda kernel: kernel.outputs)
        self.channels = self._column(lambda kernel: kernel.channels)
        self.depth = self._column(lambda kernel: kernel.depth)
        self.live = self._column(lambda kernel: kernel.live)
        self.method = np.array([kernel.method for kernel in kernels], "U16")
        self.unsigned_weights = np.array([kernel.unsigned_weights for kernel in kernels], bool)
        self.conversions = self._column(lambda kernel: kernel.conversions)
        self.converted = self._column(lambda kernel: kernel.converted)
        self._own_precision = np.array([PRECISIONS.index(kernel.precision) for kernel in kernels], int)
        self.arithmetic_by_precision: Counter[Precision] = Counter()
        for kernel in kernels:
            # One more, so that a model without MACs has a precision too.
            self.arithmetic_by_precision[kernel.precision] += kernel.macs + 1

    def _column(self, field: Callable[[Kernel], int]) -> Array:
        return np.array([field(kernel) for kernel in self.kernels], float)

    def precision_index(self, asked: Precision | None) -> Array:
        """Each kernel's place in `PRECISIONS`. With none asked for, it keeps its own."""
        if asked is None:
            return self._own_precision
        return np.full_like(self._own_precision, PRECISIONS.index(asked))


class Scale(NamedTuple):
    """How many times more each kernel does at other batch sizes. Each has a row for each batch."""

    batch: Array
    """The multiple of the batch that the kernels were found at."""
    work: Array
    traffic: Array

    @classmethod
    def even(cls, multiples: Sequence[float] = (1,)) -> "Scale":
        """Everything grows with the batch."""
        column = np.array(multiples, float)[:, None]
        return cls(column[:, 0], column, column)

    @classmethod
    def between(cls, single: KernelColumns, doubled: KernelColumns, multiples: Sequence[float]) -> "Scale":
        """From the kernels at one batch and at twice that. What all samples share, such as positions, does not grow."""
        batch = np.array(multiples, float)

        def growing(before: Array, after: Array) -> Array:
            growing_share = (after - before) / np.maximum(before, 1)
            return np.asarray(1 + (batch[:, None] - 1) * growing_share)

        traffic = growing(single.traffic, doubled.traffic)
        work = growing(single.macs + single.flops, doubled.macs + doubled.flops)
        return cls(batch, np.where(single.macs + single.flops > 0, work, traffic), traffic)


class Times(NamedTuple):
    """What the kernels of one call take, in seconds."""

    total: Array
    compute: Array
    memory: Array
    launch: Array
    call: float
    """The fixed cost of the call itself."""
    ideal_compute: Array
    """For each batch, all arithmetic at the peak rate."""
    floor: Array
    """For each batch, the roofline floor."""
    moved_bytes: Array
    element_bytes: Array

    @property
    def latency(self) -> Array:
        """The time of the whole call, for each batch."""
        return np.asarray(np.maximum(self.total.sum(axis=1) + self.call, self.floor))


def padding(sizes: Array, step: Array) -> Array:
    """The factor by which each size grows when it is rounded up to a multiple of its step."""
    sizes = np.maximum(sizes, 1)
    return np.asarray(np.ceil(sizes / step) * step / sizes)


def missed_share(size: Array, cache_bytes: float) -> Array:
    """A smooth step from 0 to 1, which is one half at the cache's size."""
    return np.asarray(size**2 / (size**2 + cache_bytes**2))


def norm(a: Array, b: Array, order: float) -> Array:
    """Two times that partly overlap: order 1 adds them, and infinity takes the longer."""
    return np.asarray((a**order + b**order) ** (1 / order))

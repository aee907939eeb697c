"""The time of each kernel on a device: launch overhead, plus compute and memory traffic that partly overlap.

Every array here has a column for each kernel. Those that depend on the batch also have a row for each batch.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from autodoc_gen.analysis.kernels import Kernel
from autodoc_gen.config.precision import BITS, PRECISIONS, Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.hardware.profile import CostProfile

_LONGEST_TAIL = 2048
"""Multiply-adds for one output. A runtime splits a longer reduction across multiprocessors."""
_REFERENCE_MHZ = 1500
_REFERENCE_NANOMETRES = 12
_POWER_OVERLAP = 4
"""The order of the norm that lets the power limit take over from the arithmetic rate."""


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
        self._own_precision = np.array([PRECISIONS.index(kernel.precision) for kernel in kernels], int)

    def _column(self, field: Callable[[Kernel], int]) -> Array:
        return np.array([field(kernel) for kernel in self.kernels], float)

    def precision_index(self, asked: Precision | None) -> Array:
        """Each kernel's place in `PRECISIONS`. With none asked for, it keeps its own."""
        if asked is None:
            return self._own_precision
        return np.full_like(self._own_precision, PRECISIONS.index(asked))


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


def kernel_times(
    kernels: KernelColumns,
    device: Device,
    precision: Precision | None,
    profile: CostProfile,
    scales: Sequence[float] = (1,),
) -> Times:
    """The times on a device. `scales` are multiples of the batch that the kernels were found at."""
    model = _CostModel(kernels, device, precision, profile, scales)
    compute = model.compute_seconds()
    memory = model.memory_seconds()
    launch = model.launch_seconds()
    ideal_compute = model.ideal_compute_seconds()
    return Times(
        total=launch + _norm(compute, memory, profile.overlap),
        compute=compute,
        memory=memory,
        launch=launch,
        call=profile.call_us * 1e-6,
        ideal_compute=ideal_compute,
        floor=np.maximum(ideal_compute, model.ideal_memory_seconds()),
        moved_bytes=model.activation_bytes + model.weight_bytes,
        element_bytes=model.element_bytes,
    )


class _CostModel:
    """One model's kernels on one device, at one choice of precision."""

    def __init__(
        self,
        kernels: KernelColumns,
        device: Device,
        precision: Precision | None,
        profile: CostProfile,
        scales: Sequence[float],
    ) -> None:
        self.kernels = kernels
        self.device = device
        self.profile = profile
        self.scale = np.array(scales, float)[:, None]

        runs_as = [device.runs_as(each) for each in PRECISIONS]
        index = kernels.precision_index(precision)
        self.peak = np.array([device.peak(each) for each in runs_as], float)[index]
        self.element_bytes = np.array([BITS[each] / 8 for each in runs_as])[index]
        self.on_tensor_cores = np.array([device.uses_tensor_cores(each) for each in runs_as])[index]
        self.in_fp16 = np.array([each == "fp16" for each in runs_as])[index]
        self.depthwise = kernels.kind == "depthwise"
        self.plain_peak = device.fp32_tflops * 1e12

        self.rate = self._rate()
        self.work = self._work()
        packed_bytes = np.minimum(kernels.packed_bits / 8, self.element_bytes)
        self.weight_bytes = kernels.weights * np.where(kernels.packed_bits > 0, packed_bytes, self.element_bytes)
        self.activation_bytes = self.scale * kernels.traffic * self.element_bytes

    def _rate(self) -> Array:
        """The operations a second that each kernel's multiply-adds reach."""
        profile = self.profile
        rate = self.peak * np.where(self.on_tensor_cores, profile.tensor_efficiency, profile.plain_efficiency)
        rate *= np.where(self.in_fp16, self.device.half_accumulation_gain**profile.half_accumulation, 1)
        rate *= np.where(self.element_bytes == 1, profile.narrow_efficiency, 1)
        rate *= np.where(self.kernels.kind == "convolution", profile.convolution_efficiency, 1)
        rate *= np.where(self.kernels.kind == "attention", profile.attention_efficiency, 1)
        # A depthwise convolution has no matrix for tensor cores to work on.
        depthwise_peak = np.where(self.on_tensor_cores, self.plain_peak, self.peak)
        return np.where(self.depthwise, depthwise_peak * profile.depthwise_efficiency, rate)

    def _work(self) -> Array:
        """The operations that are really done: more where channels are padded, and fewer with Winograd's method."""
        kernels = self.kernels
        channel_padding = _padding(kernels.channels, np.where(self.on_tensor_cores, 16, 4))
        depth_padding = _padding(kernels.depth, np.where(self.on_tensor_cores, 8, 1))
        padding = np.where(self.depthwise, 1, channel_padding * depth_padding)
        saving = np.where(kernels.winograd & ~self.on_tensor_cores, self.profile.winograd_gain, 1)
        return np.asarray(2 * kernels.macs * padding / saving)

    def compute_seconds(self) -> Array:
        pointwise_rate = self.plain_peak * self.profile.pointwise_efficiency
        seconds = self.scale * (self.work / self.rate + self.kernels.flops / pointwise_rate)
        if not (self.device.tdp_w and self.device.device_class.throttles):
            return np.asarray(seconds)
        at_power_limit = self.scale * self.work * self._joules_per_operation() / self.device.tdp_w
        return _norm(seconds, at_power_limit, _POWER_OVERLAP)

    def _joules_per_operation(self) -> Array:
        process = (self.device.nanometres / _REFERENCE_NANOMETRES) ** self.profile.process_exponent
        # Energy goes with the width. The profile gives it for fp16 on tensor cores, and for fp32 off them.
        on_tensor_cores = self.profile.tensor_picojoules * self.element_bytes / 2
        on_plain_cores = self.profile.plain_picojoules * self.element_bytes / 4
        picojoules = np.where(self.on_tensor_cores & ~self.depthwise, on_tensor_cores, on_plain_cores)
        return np.asarray(1e-12 * process * picojoules)

    def memory_seconds(self) -> Array:
        device = self.device
        profile = self.profile
        cache_bytes = device.l2_mb * 2**20
        # Activations that fit the cache never leave it, and weights stay there if all of them fit.
        per_launch = self.activation_bytes / self.kernels.launches
        missed_activations = self.activation_bytes * _missed_share(per_launch, cache_bytes)
        missed_weights = self.weight_bytes * _missed_share(self.weight_bytes.sum(), cache_bytes)
        cached = self.activation_bytes + self.weight_bytes - missed_activations - missed_weights

        bandwidth = device.bandwidth_gbs * 1e9
        cache_bandwidth = max(device.units * device.boost_mhz * 1e6 * profile.cache_bytes_per_clock, bandwidth)
        if device.device_class.shares_memory:
            bandwidth *= profile.shared_memory_efficiency
        activation_seconds = missed_activations / (bandwidth * profile.bandwidth_efficiency)
        weight_seconds = missed_weights / (bandwidth * profile.streaming_efficiency)
        return np.asarray(activation_seconds + weight_seconds + cached / cache_bandwidth)

    def launch_seconds(self) -> Array:
        """A fixed cost, and the wait while one multiprocessor finishes the last tile and the others idle."""
        kernels = self.kernels
        fixed = self.profile.launch_us * 1e-6 * _REFERENCE_MHZ / self.device.boost_mhz
        if self.device.predates_ampere:
            fixed *= self.profile.launch_before_ampere
        work_per_output = np.minimum(self.work / (kernels.outputs * kernels.launches), 2 * _LONGEST_TAIL)
        last_tile = np.minimum(self.profile.tile, self.scale * kernels.outputs)
        wait = last_tile * work_per_output * (self.device.units - 1) / self.rate
        return np.asarray(kernels.launches * (fixed + wait))

    def ideal_compute_seconds(self) -> Array:
        return np.asarray(self.scale[:, 0] * (2 * self.kernels.macs / self.peak).sum())

    def ideal_memory_seconds(self) -> Array:
        """Reading the weights, the inputs and the output once, at the full bandwidth."""
        weight_bytes = (self.weight_bytes / self.kernels.launches).sum()
        port_bytes = self.scale[:, 0] * self.kernels.port_elements * self.element_bytes.min(initial=4)
        return np.asarray((weight_bytes + port_bytes) / (self.device.bandwidth_gbs * 1e9))


def _padding(sizes: Array, step: Array) -> Array:
    """The factor by which each size grows when it is rounded up to a multiple of its step."""
    sizes = np.maximum(sizes, 1)
    return np.asarray(np.ceil(sizes / step) * step / sizes)


def _missed_share(size: Array, cache_bytes: float) -> Array:
    """A smooth step from 0 to 1, which is one half at the cache's size."""
    return np.asarray(size**2 / (size**2 + cache_bytes**2))


def _norm(a: Array, b: Array, order: float) -> Array:
    return np.asarray((a**order + b**order) ** (1 / order))

"""The time of each kernel on a device: compute, memory traffic, power and launch overhead."""

from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from autodoc_gen.analysis.kernels import Kernel
from autodoc_gen.config.precision import BITS, PRECISIONS, Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.hardware.profile import CostProfile

_NANOMETRES = {
    "maxwell": 20,
    "pascal": 16,
    "volta": 12,
    "turing": 12,
    "ampere": 8,
    "ada": 4,
    "hopper": 4,
    "blackwell": 4,
}
_UNKNOWN_PROCESS = 7
_LONGEST_TAIL = 2048
"""A runtime splits a longer reduction across multiprocessors."""


class KernelColumns:
    """Kernels as columns, so that a whole model is costed at once."""

    def __init__(self, kernels: Sequence[Kernel], port_elements: int = 0) -> None:
        self.kernels, self.port_elements = kernels, port_elements
        numbers = [f.name for f in fields(Kernel) if f.type in (int, bool)]
        self.column = {name: np.array([getattr(kernel, name) for kernel in kernels], float) for name in numbers}
        self.kind = np.array([kernel.kind for kernel in kernels], str)
        self.own = np.array([PRECISIONS.index(kernel.precision) for kernel in kernels], int)

    def asked(self, precision: Precision | None) -> Array:
        """Each kernel's precision, as an index."""
        return self.own if precision is None else np.full_like(self.own, PRECISIONS.index(precision))


class Times(NamedTuple):
    """Seconds, with a row for each batch and a column for each kernel."""

    total: Array
    compute: Array
    memory: Array
    launch: Array
    call: float
    ideal_compute: Array
    """For each batch, all arithmetic at the peak rate."""
    floor: Array
    moved_bytes: Array
    element_bytes: Array

    @property
    def latency(self) -> Array:
        return np.asarray(np.maximum(self.total.sum(axis=1) + self.call, self.floor))


def kernel_times(
    load: KernelColumns, device: Device, precision: Precision | None, c: CostProfile, scales: Sequence[float] = (1,)
) -> Times:
    """`scales` are multiples of the batch that the kernels were found at."""
    k, scale, asked = load.column, np.array(scales, float)[:, None], load.asked(precision)
    runs_as = [device.runs_as(each) for each in PRECISIONS]
    peak = np.array([device.peak(each) for each in runs_as], float)[asked]
    width = np.array([BITS[each] / 8 for each in runs_as])[asked]
    tensor = np.array([_on_tensor_cores(device, each) for each in runs_as])[asked]
    plain_peak = device.fp32_tflops * 1e12

    boost = (device.fp16_acc16_tflops or 1) / (device.fp16_tflops or 1) if device.fp16_acc16_tflops else 1
    half = np.array([each == "fp16" for each in runs_as])[asked]
    rate = (
        peak * np.where(tensor, c.tensor_efficiency, c.plain_efficiency) * np.where(half, boost**c.half_accumulation, 1)
    )
    rate *= np.where(width == 1, c.narrow_efficiency, 1)
    rate *= np.select(
        [load.kind == "convolution", load.kind == "attention"], [c.convolution_efficiency, c.attention_efficiency], 1
    )
    depthwise = load.kind == "depthwise"
    rate = np.where(depthwise, np.where(tensor, plain_peak, peak) * c.depthwise_efficiency, rate)
    padding = _rounded_up(k["channels"], np.where(tensor, 16, 4)) * _rounded_up(k["depth"], np.where(tensor, 8, 1))
    work = 2 * k["macs"] * np.where(depthwise, 1, padding) / np.where((k["winograd"] > 0) & ~tensor, c.winograd_gain, 1)
    compute = scale * (work / rate + k["flops"] / (plain_peak * c.pointwise_efficiency))
    if device.tdp_w and device.family != "jetson":  # a Jetson's clocks already keep it within its power mode
        process = (_process(device) / 12) ** c.process_exponent
        joules = (
            1e-12
            * process
            * np.where(tensor & ~depthwise, c.tensor_picojoules * width / 2, c.plain_picojoules * width / 4)
        )
        compute = _norm(compute, scale * work * joules / device.tdp_w, 4)

    bandwidth, cache = device.bandwidth_gbs * 1e9, device.l2_mb * 2**20
    weight_bytes = k["weights"] * np.where(k["packed_bits"] > 0, np.minimum(k["packed_bits"] / 8, width), width)
    activation_bytes = scale * k["traffic"] * width
    # Activations that fit the cache never leave it, and weights stay there if all of them fit.
    missed = activation_bytes * _misses(activation_bytes / k["launches"], cache)
    streamed = weight_bytes * _misses(weight_bytes.sum(), cache)
    moved = activation_bytes + weight_bytes
    usable = bandwidth * (c.shared_memory_efficiency if device.family == "jetson" else 1)
    cache_bandwidth = max(device.units * device.boost_mhz * 1e6 * c.cache_bytes_per_clock, bandwidth)
    memory = (missed / c.bandwidth_efficiency + streamed / c.streaming_efficiency) / usable
    memory = memory + (moved - missed - streamed) / cache_bandwidth

    reduction = np.minimum(work / (k["outputs"] * k["launches"]), 2 * _LONGEST_TAIL)
    tail = np.minimum(c.tile, scale * k["outputs"]) * reduction * (device.units - 1) / rate
    older = _NANOMETRES.get(device.architecture, 0) > 8
    launch = k["launches"] * (
        c.launch_us * 1e-6 * 1500 / device.boost_mhz * (c.launch_before_ampere if older else 1) + tail
    )

    ideal = scale[:, 0] * (2 * k["macs"] / peak).sum()
    least_bytes = (weight_bytes / k["launches"]).sum() + scale[:, 0] * load.port_elements * width.min(initial=4)
    total = launch + _norm(compute, memory, c.overlap)
    return Times(
        total,
        compute,
        memory,
        launch,
        c.call_us * 1e-6,
        ideal,
        np.maximum(ideal, least_bytes / bandwidth),
        moved,
        width,
    )


def _on_tensor_cores(device: Device, precision: Precision) -> bool:
    """Plain cores at most double their rate with each halving of the width."""
    if device.family == "cpu" or precision == "fp32":
        return False
    return (
        bool(device.tf32_tflops) or (device.peak(precision) or 0) > 1.1e12 * device.fp32_tflops * 32 / BITS[precision]
    )


def _process(device: Device) -> float:
    # Ampere's large die, with HBM and twice the tensor cores, uses far less energy than its 8 nm siblings.
    large_ampere = device.architecture == "ampere" and device.l2_mb > 20
    return 5 if large_ampere else _NANOMETRES.get(device.architecture, _UNKNOWN_PROCESS)


def _rounded_up(sizes: Array, step: Array) -> Array:
    return np.asarray(np.ceil(np.maximum(sizes, 1) / step) * step / np.maximum(sizes, 1))


def _misses(size: Array, cache: float) -> Array:
    return np.asarray(size**2 / (size**2 + cache**2))


def _norm(a: Array, b: Array, order: float) -> Array:
    return np.asarray((a**order + b**order) ** (1 / order))

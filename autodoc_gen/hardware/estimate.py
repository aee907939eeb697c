"""Latency, memory and bottleneck of one model on any device."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from autodoc_gen.config.precision import BITS, PRECISIONS, Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.hardware.cost import KernelColumns, Times, kernel_times
from autodoc_gen.hardware.profile import fitted
from autodoc_gen.report.hardware import Bottleneck, DeviceRuns, HardwareDetail, HardwareEstimate, KernelCost, Vram

OVERHEAD_BYTES = {"datacenter": 600e6, "consumer": 600e6, "jetson": 1300e6, "cpu": 100e6}
"""Assumed, not measured: a context, libraries and workspace, and on a Jetson the system that shares the memory."""

_BATCHES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_CAUSES: tuple[Bottleneck, ...] = ("compute", "memory_bandwidth", "launch_overhead")
_MOST_KERNELS = 400


@dataclass(frozen=True)
class Workload:
    """What a model asks of any device."""

    call: KernelColumns
    batch: int
    complete: bool
    weights: list[tuple[int, int, Precision]]
    """Elements, stored bytes, and the precision that the model's own kernels hold them in."""
    packed_bytes: int
    """Weights that stay narrow at any precision, with their scales."""
    cache_elements: int
    cache_bits: int
    prompt: KernelColumns | None = None
    step: KernelColumns | None = None


def estimate(workload: Workload, device: Device, precision: Precision | None) -> HardwareEstimate:
    constants = fitted(device.family)
    times = kernel_times(workload.call, device, precision, constants)
    vram = _vram(workload, device, precision, times)
    needed = _needed(vram, 1)
    seconds, floor = float(times.latency[0]), float(times.floor[0])
    first, step = (
        float(kernel_times(load, device, precision, constants).latency[0]) if load else None
        for load in (workload.prompt, workload.step)
    )
    fits = needed <= device.memory_gb
    return HardwareEstimate(
        device=device.id,
        device_name=device.name,
        precision=_precision_used(workload, device, precision),
        batch_size=workload.batch,
        complete=workload.complete,
        vram_required_gb=_short(needed),
        vram=vram,
        fits_in_vram=fits if workload.complete or not fits else None,
        max_batch_size=_max_batch(workload, device, vram),
        theoretical_latency_ms=_short(1e3 * floor),
        estimated_latency_ms=_short(1e3 * seconds),
        latency_range_ms=(
            _short(1e3 * max(seconds / constants.range_below, floor)),
            _short(1e3 * seconds * constants.range_above),
        ),
        throughput_per_s=_short(workload.batch / seconds),
        gpu_utilization=_short(float(times.ideal_compute[0]) / seconds),
        bottleneck=_bottleneck(times, 0) if fits else "vram",
        time_to_first_token_ms=first and _short(1e3 * first),
        tokens_per_s=step and _short(workload.batch / step),
        notes=_fallbacks(workload, device, precision),
    )


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def _shares(workload: Workload, precision: Precision | None) -> Counter[Precision]:
    shares: Counter[Precision] = Counter()
    for kernel in workload.call.kernels:
        shares[precision or kernel.precision] += kernel.macs + 1
    total = sum(shares.values())
    return Counter({name: share for name, share in shares.items() if share >= 0.01 * total} or {precision or "fp32": 1})


def _precision_used(workload: Workload, device: Device, precision: Precision | None) -> str:
    return "+".join(dict.fromkeys(device.runs_as(name) for name, _ in _shares(workload, precision).most_common()))


def _fallbacks(workload: Workload, device: Device, precision: Precision | None) -> list[str]:
    return [
        f"{device.name} has no {'fast ' * bool(device.peak(name))}{name}, so it runs in {device.runs_as(name)}."
        for name in _shares(workload, precision)
        if device.runs_as(name) != name
    ]


def _vram(workload: Workload, device: Device, precision: Precision | None, times: Times) -> Vram:
    weights = workload.packed_bytes
    for elements, stored, own in workload.weights:
        unchanged = precision is None and device.runs_as(own) == own
        weights += stored if unchanged else elements * BITS[device.runs_as(precision or own)] // 8
    # A cache stays in at least 16 bits unless the model itself narrows it.
    cache_bits = min(max(BITS[device.runs_as(precision)], 16), 32) if precision else workload.cache_bits
    return Vram(
        weights=weights,
        activations=int((workload.call.column["live"] * times.element_bytes).max(initial=0)),
        kv_cache=workload.cache_elements * cache_bits // 8,
        runtime_overhead=int(OVERHEAD_BYTES[device.family]),
    )


def _needed(vram: Vram, scale: float) -> float:
    return (vram.weights + vram.runtime_overhead + scale * (vram.activations + vram.kv_cache)) / 1e9


def _max_batch(workload: Workload, device: Device, vram: Vram) -> int | None:
    room = 1e9 * (device.memory_gb - _needed(vram, 0))
    if room <= 0:
        return 0
    growing = vram.activations + vram.kv_cache
    return int(room * workload.batch / growing) if growing and workload.complete else None


def _bottleneck(times: Times, row: int) -> Bottleneck:
    busy, bound = times.total[row] - times.launch[row], times.compute[row] >= times.memory[row]
    return _CAUSES[int(np.argmax([busy[bound].sum(), busy[~bound].sum(), times.launch[row].sum() + times.call]))]


def survey(workload: Workload, first: Device, devices: Iterable[Device], precision: Precision | None) -> HardwareDetail:
    """Every device at every precision and batch. Activations and arithmetic are taken to grow with the batch."""
    batches = sorted({*_BATCHES, workload.batch})
    times = kernel_times(workload.call, first, precision, fitted(first.family))
    causes = np.argmax([times.compute[0], times.memory[0], times.launch[0]], axis=0)
    kernels = [
        KernelCost(
            name=kernel.name,
            label=kernel.label,
            kind=kernel.kind,
            milliseconds=_short(1e3 * times.total[0, index]),
            flops=2 * kernel.macs + kernel.flops,
            moved_bytes=int(times.moved_bytes[0, index]),
            bottleneck=_CAUSES[causes[index]],
        )
        for index in np.argsort(-times.total[0], kind="stable")[:_MOST_KERNELS]
        for kernel in [workload.call.kernels[index]]
    ]
    main = first.runs_as(_shares(workload, precision).most_common(1)[0][0])
    return HardwareDetail(
        batches=batches,
        choice=precision or "own",
        devices=[_runs(workload, device, batches) for device in devices],
        kernels=kernels,
        peak_flops=first.peak(main) or 0,
        bandwidth=first.bandwidth_gbs * 1e9,
    )


def _runs(workload: Workload, device: Device, batches: Sequence[int]) -> DeviceRuns:
    constants, scales = fitted(device.family), [batch / workload.batch for batch in batches]
    used, runs, max_batch = {}, {}, {}
    for precision in (None, *PRECISIONS):
        choice: str = precision or "own"
        used[choice] = _precision_used(workload, device, precision)
        if precision and device.runs_as(precision) != precision:
            continue  # the page shows the one that it falls back to
        times = kernel_times(workload.call, device, precision, constants, scales)
        vram, latency = _vram(workload, device, precision, times), times.latency
        max_batch[choice] = _max_batch(workload, device, vram)
        runs[choice] = [
            (
                _short(1e3 * latency[row]),
                _short(_needed(vram, scale)),
                float(f"{times.ideal_compute[row] / latency[row]:.3g}"),
                _bottleneck(times, row) if _needed(vram, scale) <= device.memory_gb else "vram",
            )
            for row, scale in enumerate(scales)
        ]
    return DeviceRuns(
        id=device.id,
        name=device.name,
        family=device.family,
        memory_gb=device.memory_gb,
        range_factors=(1 / constants.range_below, constants.range_above),
        precisions=used,
        runs=runs,
        max_batch=max_batch,
    )

"""Hardware estimates as tables."""

from collections.abc import Iterable

from autodoc_gen.config.precision import PRECISIONS
from autodoc_gen.devices.device import Device
from autodoc_gen.render.markup.table import Cell, Table, number, share, table
from autodoc_gen.report import units
from autodoc_gen.report.hardware import HardwareEstimate
from autodoc_gen.report.report import Report

BOTTLENECKS = {
    "compute": "compute",
    "memory_bandwidth": "memory bandwidth",
    "launch_overhead": "launch overhead",
    "vram": "does not fit",
}


def estimates_table(report: Report) -> Table:
    estimates = report.hardware_comparison
    decodes = any(each.tokens_per_s for each in estimates)
    rates = [">First token", ">Tokens/s"] if decodes else [">Samples/s"]
    return table(
        ["Device", "Precision", ">Latency", *rates, ">Memory", "Limited by"], (_row(e, decodes) for e in estimates)
    )


def _row(estimate: HardwareEstimate, decodes: bool) -> list[Cell | str]:
    whole, (low, high) = estimate.complete, estimate.latency_range_ms
    name = estimate.device_name.removeprefix("NVIDIA ")
    memory = number(1e9 * estimate.vram_required_gb, units.size, whole)
    if estimate.fits_in_vram is False:
        return [name, estimate.precision, *["–"] * (2 + decodes), memory, Cell(BOTTLENECKS["vram"], tone="error")]
    latency = number(estimate.estimated_latency_ms, units.duration, whole).text
    rates: list[Cell | str] = [f"{'' if whole else '≤ '}{units.count(estimate.throughput_per_s)}"]
    if decodes:
        rates = [number(estimate.time_to_first_token_ms, units.duration, whole), number(estimate.tokens_per_s)]
    likely = f"{units.duration(low)} to {units.duration(high)}" if whole else ""
    cause = BOTTLENECKS[estimate.bottleneck] if whole else units.UNKNOWN
    return [name, estimate.precision, Cell(latency, note=likely), *rates, memory, cause]


def memory_parts(estimate: HardwareEstimate) -> Table:
    vram = estimate.vram
    parts = {
        "Weights": vram.weights,
        "Activations, after fusion": vram.activations,
        "KV cache": vram.kv_cache,
        "Runtime overhead (assumed)": vram.runtime_overhead,
    }
    rows = ([name, number(size, units.size), share(size, sum(parts.values()))] for name, size in parts.items() if size)
    return table(["Part", ">Bytes", ">Share"], rows)


def devices_table(devices: Iterable[Device]) -> Table:
    rows = (
        [
            device.id,
            device.name,
            f"{device.memory_gb:g}",
            f"{device.bandwidth_gbs:,g}",
            *(f"{peak / 1e12:,g}" if (peak := device.peak(precision)) else "–" for precision in PRECISIONS),
        ]
        for device in devices
    )
    return table(["Id", "Name", ">GB", ">GB/s", *(f">{precision}" for precision in PRECISIONS)], rows)

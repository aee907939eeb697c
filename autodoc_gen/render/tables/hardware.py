"""Hardware estimates as tables."""

from collections.abc import Iterable

from autodoc_gen.config.precision import PRECISIONS
from autodoc_gen.devices.device import Device
from autodoc_gen.render.markup.table import Cell, Table, code, number, share, table
from autodoc_gen.render.tables.model import NodeLink
from autodoc_gen.report import units
from autodoc_gen.report.hardware import HardwareEstimate, KernelCost
from autodoc_gen.report.report import Report
from autodoc_gen.report.units import figure_text

BOTTLENECKS = {
    "compute": "compute",
    "memory_bandwidth": "memory bandwidth",
    "launch_overhead": "launch overhead",
    "vram": "does not fit",
}


def estimates_table(report: Report) -> Table:
    """A row for each device that was asked for. A decoder has token rates in place of throughput."""
    estimates = report.hardware_comparison
    decodes = any(estimate.tokens_per_s for estimate in estimates)
    rates = [">First token", ">Tokens/s"] if decodes else [">Samples/s"]
    headings = ["Device", "Precision", ">Latency", *rates, ">Model memory", ">Runtime", "Limited by"]
    return table(headings, (_row(estimate, decodes, report.param_counts.complete) for estimate in estimates))


def estimate_notes(report: Report) -> list[str]:
    """What must be said beside the table, each thing once."""
    notes = []
    for estimate in report.hardware_comparison:
        if reason := estimate.support.reason:
            notes.append(f"{reason}." if estimate.support.runtime else f"{estimate.device_name}: {reason}.")
        if not estimate.support.holds_back:
            notes += estimate.notes
    return list(dict.fromkeys(notes))


def _row(estimate: HardwareEstimate, decodes: bool, all_weights_known: bool) -> list[Cell | str]:
    name = units.short_device_name(estimate.device_name)
    own_memory = number(estimate.vram.model_bytes, units.size, estimate.complete and all_weights_known)
    overhead = estimate.vram.runtime_overhead
    memory = [own_memory, Cell(f"+ {units.size(overhead)}" if overhead else "–")]
    speeds = [_latency_cell(estimate), *_rate_cells(estimate, decodes)]
    if estimate.fits_in_vram is False:
        blanks = ["–" for _ in speeds]
        return [name, estimate.precision, *blanks, *memory, Cell(BOTTLENECKS["vram"], tone="error")]
    if estimate.support.holds_back:
        blanks = ["–" for _ in speeds]
        return [name, estimate.precision, *blanks, *memory, Cell(estimate.support.label, tone="warning")]
    cause = BOTTLENECKS[estimate.bottleneck] if estimate.complete else units.UNKNOWN
    return [name, estimate.precision, *speeds, *memory, cause]


def _latency_cell(estimate: HardwareEstimate) -> Cell:
    text = figure_text(estimate.estimated_latency_ms, units.duration, estimate.complete)
    low, high = map(units.duration, estimate.latency_range_ms)
    return Cell(text, note=f"{low} to {high}" if estimate.complete else "")


def _rate_cells(estimate: HardwareEstimate, decodes: bool) -> list[Cell]:
    if decodes:
        first_token = number(estimate.time_to_first_token_ms, units.duration, estimate.complete)
        return [first_token, number(estimate.tokens_per_s)]
    throughput = units.count(estimate.throughput_per_s)
    return [Cell(throughput if estimate.complete else f"≤ {throughput}")]


def kernels_table(kernels: Iterable[KernelCost], estimate: HardwareEstimate, node_link: NodeLink) -> Table:
    """What each kernel costs, and its share of the estimate."""
    rows = (
        [
            code(kernel.name, node_link(kernel.name)),
            kernel.label,
            BOTTLENECKS[kernel.bottleneck],
            number(kernel.flops),
            number(kernel.moved_bytes, units.size),
            number(kernel.milliseconds, units.duration),
            share(kernel.milliseconds, estimate.estimated_latency_ms),
        ]
        for kernel in kernels
    )
    return table(["Node", "Kernel", "Limited by", ">FLOPs", ">Traffic", ">Time", ">Share"], rows)


def memory_parts(report: Report) -> Table:
    """What takes memory on the first device."""
    vram = report.hardware_estimates.vram
    parts = {
        "Weights": vram.weights,
        "Activations, after fusion": vram.activations,
        "KV cache": vram.kv_cache,
        "Runtime overhead (assumed)": vram.runtime_overhead,
    }
    is_complete = {"Weights": report.param_counts.complete, "Activations, after fusion": report.flop_counts.complete}
    whole = sum(parts.values()) if all(is_complete.values()) else 0  # a share of a lower bound means nothing
    rows = []
    for name, size in parts.items():
        complete = is_complete.get(name, True)
        if size or not complete:
            rows.append([name, number(size, units.size, complete), share(size, whole)])
    return table(["Part", ">Bytes", ">Share"], rows)


def devices_table(devices: Iterable[Device]) -> Table:
    """Each device's memory, bandwidth and peak rates."""
    rows = (
        [
            device.id,
            device.name,
            f"{device.memory_gb:g}",
            f"{device.bandwidth / 1e9:,g}",
            *(f"{peak / 1e12:,g}" if (peak := device.peak(precision)) else "–" for precision in PRECISIONS),
        ]
        for device in devices
    )
    return table(["Id", "Name", ">GB", ">GB/s", *(f">{precision}" for precision in PRECISIONS)], rows)

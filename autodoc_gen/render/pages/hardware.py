"""The hardware page: the slowest kernels, a roofline and a sweep over batch sizes."""

from typing import Any

import numpy as np

from autodoc_gen.render.charts import basic as charts
from autodoc_gen.render.charts.basic import Scale, Series
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.figure import Figure, by_name
from autodoc_gen.render.markup.table import code, number, share, table
from autodoc_gen.render.tables.hardware import BOTTLENECKS, memory_parts
from autodoc_gen.render.tables.model import Link
from autodoc_gen.report import units
from autodoc_gen.report.hardware import HardwareDetail
from autodoc_gen.report.report import Report

_KINDS = {
    "convolution": palette.FAMILY["convolution"],
    "depthwise": palette.FAMILY["elementwise"],
    "matrix": palette.FAMILY["matrix"],
    "attention": palette.FAMILY["attention"],
    "other": palette.FAMILY["movement"],
}


def hardware_context(report: Report, detail: HardwareDetail, node_link: Link) -> dict[str, Any]:
    first = report.hardware_estimates
    rows = (
        [
            code(kernel.name, node_link(kernel.name)),
            kernel.label,
            BOTTLENECKS[kernel.bottleneck],
            number(kernel.flops),
            number(kernel.moved_bytes, units.size),
            number(kernel.milliseconds, units.duration),
            share(kernel.milliseconds, first.estimated_latency_ms),
        ]
        for kernel in detail.kernels[:10]
    )
    return {
        "first": first,
        "kernels": table(["Node", "Kernel", "Limited by", ">FLOPs", ">Traffic", ">Time", ">Share"], rows),
        "memory": memory_parts(first),
        "figures": by_name(_roofline(first.device_name, detail), _sweep(report, detail)),
    }


def hardware_data(report: Report, detail: HardwareDetail) -> dict[str, Any]:
    shown = detail.model_dump(include={"batches", "choice", "devices"})
    return shown | {
        "batch": report.assumptions.batch_size,
        "complete": report.flop_counts.complete,
        "causes": BOTTLENECKS,
    }


def _roofline(device: str, detail: HardwareDetail) -> Figure | None:
    kernels = [kernel for kernel in detail.kernels if kernel.flops and kernel.moved_bytes]
    if not kernels:
        return None
    ridge = detail.peak_flops / detail.bandwidth
    points = [(k.kind, k.flops / k.moved_bytes, 1e3 * k.flops / k.milliseconds) for k in kernels]
    ends = np.array([min(ridge, *(p[1] for p in points)) / 2, ridge, max(ridge, *(p[1] for p in points)) * 4])
    with charts.canvas(2.9, top=0.5) as chart:
        chart.axes.plot(ends, np.minimum(ends * detail.bandwidth, detail.peak_flops), color=palette.LINE, label="roof")
        for index, (kind, colour) in enumerate(_KINDS.items()):
            if own := sorted({point[1:] for point in points if point[0] == kind}):
                chart.axes.plot(
                    *zip(*own, strict=True), "osD^v"[index], color=colour, markersize=4.5, alpha=0.8, label=kind
                )
        charts.set_scales(
            chart.axes, Scale("FLOPs per byte moved", units.count, True), Scale("FLOP/s", units.count, True)
        )
        charts.legend(chart.axes)
        below = sum(point[1] < ridge for point in points)
        alt = (
            f"Roofline: {below} of {len(points)} kernels lie left of the ridge at {units.digits(ridge)} FLOPs per byte"
        )
        return Figure("roofline", f"Roofline on {device}", alt, chart.svg())


def _sweep(report: Report, detail: HardwareDetail) -> Figure | None:
    devices = {device.id: device for device in detail.devices}
    series = []
    for device in (devices[estimate.device] for estimate in report.hardware_comparison[:8]):
        runs = device.at(detail.choice)
        fitting = [
            (batch, 1e3 * batch / run[0]) for batch, run in zip(detail.batches, runs, strict=True) if run[3] != "vram"
        ]
        if fitting:
            series.append(
                Series(device.name.removeprefix("NVIDIA ").removeprefix("Jetson "), *zip(*fitting, strict=True))
            )
    if not series:
        return None
    x = Scale("batch size, as far as it fits", lambda batch: f"{batch:.0f}", True)
    y = Scale("samples a second" + ("" if report.flop_counts.complete else ", at most"), units.count, True)
    alt = "Throughput at the largest batch shown: " + ", ".join(
        f"{s.label} {units.count(s.y[-1])} a second" for s in series
    )
    return Figure("batch-sweep", "Throughput against batch size", alt, charts.lines(series, x, y, (1, 4, 16, 64, 256)))

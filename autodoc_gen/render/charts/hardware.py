"""The charts of the hardware page."""

from collections import defaultdict

import numpy as np

from autodoc_gen.render.charts.basic import Scale, Series, canvas, legend, line_chart, set_scales
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.figure import Figure, present
from autodoc_gen.report import units
from autodoc_gen.report.hardware import DeviceRuns, HardwareDetail
from autodoc_gen.report.report import Report

_MOST_DEVICES = 8
_KERNEL_STYLES = {
    "convolution": ("o", palette.FAMILY["convolution"]),
    "depthwise": ("s", palette.FAMILY["elementwise"]),
    "matrix": ("D", palette.FAMILY["matrix"]),
    "attention": ("^", palette.FAMILY["attention"]),
    "other": ("v", palette.FAMILY["movement"]),
}


def hardware_charts(report: Report, detail: HardwareDetail) -> list[Figure]:
    """Throughput against batch size, and the first device's roofline."""
    first = report.hardware_estimates
    setting = f"{first.device_name}, in {first.precision} at batch {first.batch_size}"
    return present(_batch_sweep(report, detail), None if first.support.holds_back else _roofline(setting, detail))


def _roofline(setting: str, detail: HardwareDetail) -> Figure | None:
    kernels = [kernel for kernel in detail.kernels if kernel.flops and kernel.moved_bytes]
    if not kernels:
        return None
    intensities = [kernel.flops / kernel.moved_bytes for kernel in kernels]
    points_by_kind = defaultdict(set)
    for kernel, intensity in zip(kernels, intensities, strict=True):
        flops_per_second = 1e3 * kernel.flops / kernel.milliseconds
        points_by_kind[kernel.kind].add((intensity, flops_per_second))
    ridge = detail.peak_flops / detail.bandwidth
    roof_x = np.array([min(ridge, *intensities) / 2, ridge, max(ridge, *intensities) * 4])
    roof_y = np.minimum(roof_x * detail.bandwidth, detail.peak_flops)
    with canvas(2.9, top=0.5) as chart:
        chart.axes.plot(roof_x, roof_y, color=palette.LINE, label="roof")
        for kind, (marker, colour) in _KERNEL_STYLES.items():
            if points := sorted(points_by_kind[kind]):
                x, y = zip(*points, strict=True)
                chart.axes.plot(x, y, marker, color=colour, markersize=4.5, alpha=0.8, label=kind)
        x_scale = Scale("FLOPs per byte moved", units.count, log=True)
        set_scales(chart.axes, x_scale, Scale("FLOP/s", units.count, log=True))
        legend(chart.axes)
        svg = chart.svg()
    below = sum(intensity < ridge for intensity in intensities)
    alt = f"Roofline: {below} of {len(kernels)} kernels lie left of the ridge at {units.digits(ridge)} FLOPs per byte"
    return Figure("roofline", f"Roofline on {setting}", alt, svg)


def _batch_sweep(report: Report, detail: HardwareDetail) -> Figure | None:
    devices = {runs.device.id: runs for runs in detail.devices}
    series = []
    running = [estimate for estimate in report.hardware_comparison if not estimate.support.holds_back]
    for estimate in running[:_MOST_DEVICES]:
        runs = devices[estimate.device]
        if points := _throughputs(runs, detail):
            series.append(Series.of(runs.device.name.removeprefix("Jetson "), points))
    if not series:
        return None
    x = Scale("batch size, as far as it fits", "{:.0f}".format, log=True)
    y = Scale("samples a second" if report.flop_counts.complete else "samples a second, at most", units.count, log=True)
    largest = ", ".join(f"{each.label} {units.count(each.y[-1])} a second" for each in series)
    alt = f"Throughput at the largest batch shown: {largest}"
    precision = "the model's own precision" if detail.choice == "own" else detail.choice
    title = f"Throughput against batch size, in {precision}"
    return Figure("batch-sweep", title, alt, line_chart(series, x, y, (1, 4, 16, 64, 256)))


def _throughputs(runs: DeviceRuns, detail: HardwareDetail) -> list[tuple[int, float]]:
    """Samples a second at each batch size that fits."""
    sweep = runs.at(detail.choice)
    steps = zip(detail.batches, sweep.milliseconds, sweep.bottlenecks, strict=True)
    return [(batch, 1e3 * batch / milliseconds) for batch, milliseconds, cause in steps if cause != "vram"]

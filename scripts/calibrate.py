"""Fits the constants of the hardware cost model, and says how well they hold for what the fit has not seen.

    python scripts/calibrate.py GRAPHS [--time-cpu] [--write]

GRAPHS is a folder with an ONNX graph for each model that calibration/published.csv names; their weights are not
needed. --time-cpu first times them in ONNX Runtime on this machine, which should be idle. --write saves the constants,
and the manual's plot and table. It needs SciPy.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from calibration.rows import HERE, Row, read_rows
from regions import DOCS, fill
from scipy.optimize import least_squares

from autodoc_gen.devices.classes import DEVICE_CLASSES
from autodoc_gen.hardware.cost import kernel_times
from autodoc_gen.hardware.profile import FILE, CostProfile
from autodoc_gen.render.charts import basic as charts
from autodoc_gen.render.markup import palette
from autodoc_gen.report import units

PULL = 1.0
"""Moving a constant by a factor of e costs as much as missing one row by a factor of e to this power."""
BOUNDS = {name: (1e-3, 1) for name in asdict(CostProfile()) if name.endswith(("efficiency", "accumulation"))}
BOUNDS |= {"overlap": (1, 8), "winograd_gain": (1, 2.25)}
# No measured board of the newest process is held back by power, so the rows cannot tell the exponent.
GPU_FREE = [name for name in asdict(CostProfile()) if not name.startswith(("range", "process"))]
CPU_START = CostProfile(call_us=10, launch_us=5, tile=256, winograd_gain=1, plain_efficiency=0.8)
CPU_FREE = [
    name for name in GPU_FREE if name.endswith(("efficiency", "_us")) and not name.startswith(("tensor", "shared"))
]
WIDEST_RANGE = 3.9


def errors(rows: list[Row], constants: CostProfile) -> np.ndarray:
    """log(estimate / measured)"""
    estimates = [kernel_times(row.load, row.device, row.precision, constants).latency[0] for row in rows]
    return np.log(1e3 * np.array(estimates) / [row.milliseconds for row in rows])


def fit(rows: list[Row], prior: CostProfile, free: list[str], start: CostProfile | None = None) -> CostProfile:
    def constants(logs: np.ndarray) -> CostProfile:
        return replace(prior, **dict(zip(free, np.exp(logs).tolist(), strict=True)))

    def residuals(logs: np.ndarray) -> np.ndarray:
        missed = errors(rows, constants(logs))
        # Sources disagree by up to a factor of two, so a far-off row must not pull with its square.
        return np.concatenate([missed / (1 + (missed / 0.5) ** 2) ** 0.25, PULL * (logs - centre)])

    centre, first = (np.log([getattr(each, name) for name in free]) for each in (prior, start or prior))
    low, high = np.log([BOUNDS.get(name, (1e-3, 1e6)) for name in free]).T
    return constants(least_squares(residuals, np.clip(first, low, high), bounds=(low, high), ftol=1e-3).x)


def left_out(
    rows: list[Row], key: Callable[[Row], str], prior: CostProfile, free: list[str], whole: CostProfile
) -> np.ndarray:
    """Each row's error under constants that were fitted without its whole group."""
    found = np.zeros(len(rows))
    for group in {key(row) for row in rows}:
        held = [index for index, row in enumerate(rows) if key(row) == group]
        constants = fit([row for row in rows if key(row) != group], prior, free, whole)
        found[held] = errors([rows[index] for index in held], constants)
    return found


def with_range(constants: CostProfile, unseen: np.ndarray) -> CostProfile:
    """The range that holds nine in ten of the left-out rows, and is never so narrow as to pretend."""
    above, below = np.maximum(np.exp(np.quantile(unseen, [0.05, 0.95]) * [-1, 1]), 1.5)
    squeeze = min((WIDEST_RANGE / (above * below)) ** 0.5, 1)
    return replace(constants, range_below=below * squeeze, range_above=above * squeeze)


def summary(label: str, missed: np.ndarray, constants: CostProfile) -> str:
    factors = np.exp(np.abs(missed))
    inside = np.mean((missed <= np.log(constants.range_below)) & (-missed <= np.log(constants.range_above)))
    ninetieth = np.quantile(factors, 0.9, method="weibull")  # NumPy's default flatters a small sample
    return f"| {label} | {len(missed)} | {np.median(factors):.2f} | {ninetieth:.2f} | {inside:.0%} |"


def plot(rows: list[Row], missed: np.ndarray) -> str:
    measured = np.array([row.milliseconds for row in rows])
    with charts.canvas(4.6, 6.4, left=0.95, top=0.35) as chart:
        ends = np.array([measured.min() / 2, measured.max() * 2])
        chart.axes.fill_between(ends, ends / 2, ends * 2, color=palette.LINE, alpha=0.15, linewidth=0)
        chart.axes.plot(ends, ends, color=palette.LINE, linewidth=1)
        for index, device_class in enumerate(DEVICE_CLASSES.values()):
            own = np.array([row.device.device_class is device_class for row in rows])
            style = {"color": palette.SERIES[index], "markersize": 4, "alpha": 0.8, "label": device_class.title}
            chart.axes.plot(measured[own], (measured * np.exp(missed))[own], "osD^"[index], **style)
        charts.set_scales(chart.axes, *(charts.Scale(name, units.duration, True) for name in ("measured", "estimated")))
        charts.legend(chart.axes, 4)
        return chart.svg()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", type=Path)
    parser.add_argument("--time-cpu", action="store_true")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    if arguments.time_cpu:
        from calibration.cpu import time_cpu

        time_cpu(arguments.graphs)
    table = ["| Rows | Count | Median factor | 90th percentile | Inside the range |", "|---|--:|--:|--:|--:|"]
    saved, every_row, every_error = {}, [], []
    for kind, file, prior, free in (
        ("gpu", "published.csv", CostProfile(), GPU_FREE),
        ("cpu", "cpu.csv", CPU_START, CPU_FREE),
    ):
        rows = read_rows(HERE / file, arguments.graphs)
        whole = fit(rows, prior, free)
        unseen = {"architecture": left_out(rows, lambda row: row.family, prior, free, whole)}
        if kind == "gpu":
            unseen["device"] = left_out(rows, lambda row: row.device.id, prior, free, whole)
        whole = with_range(whole, np.concatenate(list(unseen.values())))
        table.append(summary(f"{kind.upper()}, fitted", errors(rows, whole), whole))
        table += [summary(f"{kind.upper()}, each {name} left out", missed, whole) for name, missed in unseen.items()]
        saved[kind] = {name: float(f"{value:.4g}") for name, value in asdict(whole).items()}
        every_row += rows
        every_error.append(list(unseen.values())[-1])
    print(json.dumps(saved), *table, sep="\n")
    if arguments.write:
        FILE.write_text(json.dumps(saved, indent=1) + "\n")
        (DOCS / "images/calibration.svg").write_text(plot(every_row, np.concatenate(every_error)))
        fill("calibration", "\n".join(table))


if __name__ == "__main__":
    main()

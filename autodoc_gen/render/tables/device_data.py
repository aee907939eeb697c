"""What `hardware.js` draws from. There are hundreds of sweeps for each model, so they are written tightly."""

from typing import Any

from autodoc_gen.render.tables.hardware import BOTTLENECKS
from autodoc_gen.render.tables.measurements import runtime_text
from autodoc_gen.report.hardware import DeviceRuns, DeviceSupport, HardwareDetail, Sweep
from autodoc_gen.report.measurements import latest
from autodoc_gen.report.report import Report


def devices_data(detail: HardwareDetail) -> dict[str, Any]:
    """The part that is the same for every model of a site."""
    return {
        "devices": [runs.device.model_dump() for runs in detail.devices],
        "causes": {cause[0]: words for cause, words in BOTTLENECKS.items()},
    }


def model_data(report: Report, detail: HardwareDetail) -> dict[str, Any]:
    """The model on each device, in the order of `devices_data`."""
    supports = list(dict.fromkeys(runs.support for runs in detail.devices))
    comparable = [each for each in latest(report.measurements) if each.input_shapes == report.assumptions.input_shapes]
    return {
        "batches": detail.batches,
        "batch": report.assumptions.batch_size,
        "fixedBatch": detail.fixed_batch,
        "choice": detail.choice,
        "complete": report.flop_counts.complete,
        "memoryComplete": report.flop_counts.complete and report.param_counts.complete,
        "featured": [estimate.device for estimate in report.hardware_comparison],
        "measured": [[f"{each.label} ({runtime_text(each)})", each.median_ms, each.p90_ms] for each in comparable],
        "supports": [support.model_dump() for support in supports],
        "runs": [_device_runs(runs, supports) for runs in detail.devices],
    }


def _device_runs(runs: DeviceRuns, supports: list[DeviceSupport]) -> list[Any]:
    own = runs.sweeps["own"]
    sweeps = {choice: _sweep(sweep) for choice, sweep in runs.sweeps.items() if choice != "own" and sweep != own}
    return [runs.own_precision, supports.index(runs.support), _sweep(own), sweeps]


def _sweep(sweep: Sweep) -> list[Any]:
    causes = "".join(cause[0] for cause in sweep.bottlenecks)
    memory = [sweep.model_bytes, sweep.bytes_per_sample, sweep.max_batch]
    return [sweep.milliseconds, causes, sweep.ideal_ms, *memory, sweep.tokens_per_s]

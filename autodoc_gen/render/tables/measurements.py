"""Measured timings as tables."""

from collections.abc import Iterable

from autodoc_gen.errors import some
from autodoc_gen.render.markup.table import Cell, Table, code, number, share, table
from autodoc_gen.report import units
from autodoc_gen.report.measurements import Measurement, latest
from autodoc_gen.report.record import ReportedShape


def runtime_text(measurement: Measurement) -> str:
    """The provider with its threads, such as `CPU, 4 threads`."""
    provider = measurement.provider.removesuffix("ExecutionProvider")
    return f"{provider}, {units.plural(measurement.threads, 'thread')}" if provider == "CPU" else provider


def shapes_text(shapes: dict[str, ReportedShape]) -> str:
    """The first few inputs with their shapes."""
    return some((f"{name} = {units.shape(shape)}" for name, shape in shapes.items()), 3)


def measurements_table(measurements: Iterable[Measurement], shapes: dict[str, ReportedShape]) -> Table:
    """The newest for each setting. Those that were taken at these input shapes come first."""
    rows = (
        [
            Cell(each.label, note=each.device if each.device != each.label else ""),
            Cell(runtime_text(each), note=_runtime_note(each)),
            shapes_text(each.input_shapes),
            Cell(units.duration(each.median_ms), each.median_ms, note="" if each.steady else "not steady"),
            number(each.p90_ms, units.duration),
            number(each.load_ms, units.duration),
            number(each.peak_memory_bytes, units.size),
        ]
        for each in sorted(latest(measurements), key=lambda each: (each.input_shapes != shapes, each.median_ms))
    )
    return table(["Measured on", "Provider", "Inputs", ">Median", ">90th percentile", ">Loading", ">Memory"], rows)


def _runtime_note(measurement: Measurement) -> str:
    version = f"ONNX Runtime {measurement.versions.get('onnxruntime', '')}, {measurement.date[:10]}"
    return f"{version}; {some(measurement.fallback, 4)} fell back" if measurement.fallback else version


def node_times_table(measurement: Measurement, most: int) -> Table:
    """Where the time of one call goes."""
    whole = sum(measurement.node_ms.values())
    slowest = list(measurement.node_ms.items())[:most]
    return table(
        ["Node", ">Time", ">Share"], ([code(n), number(ms, units.duration), share(ms, whole)] for n, ms in slowest)
    )

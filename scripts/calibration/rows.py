"""Measured latencies, each with the kernels of its model."""

import csv
import functools
from pathlib import Path
from typing import NamedTuple

from autodoc_gen.config.options import Options
from autodoc_gen.config.precision import Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.devices.table import built_in
from autodoc_gen.hardware.cost import KernelColumns
from autodoc_gen.pipeline.analysis import Analysis

HERE = Path(__file__).parent


class Row(NamedTuple):
    family: str
    load: KernelColumns
    device: Device
    precision: Precision
    milliseconds: float


def analysis(graph: Path, input_shape: str) -> Analysis:
    """`input_shape` is NCHW for images, and batch x sequence for text."""
    batch, *rest = map(int, input_shape.split("x"))
    lengths = dict.fromkeys(("sequence", "sequence_length"), rest[0])
    return Analysis(graph, Options(batch_size=batch, shared_dims=lengths))


@functools.cache
def _load(graph: Path, input_shape: str) -> KernelColumns:
    return analysis(graph, input_shape).workload.call


def read_rows(file: Path, graphs: Path) -> list[Row]:
    with file.open(newline="") as lines:
        return [
            Row(
                row["model_family"],
                _load(graphs / f"{row['model']}.onnx", row["input_shape"]),
                built_in()[row["device"]],
                row["precision"],
                float(row["latency_ms"]),
            )
            for row in csv.DictReader(lines)
        ]

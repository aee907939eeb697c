"""What 16, 8 and 4 bits would cost, in the formats that runtimes have."""

from dataclasses import replace
from typing import NamedTuple

from autodoc_gen.render.markup.table import Cell, Table, decibels, share, table
from autodoc_gen.render.tables.evaluation import quality_cell
from autodoc_gen.report import units
from autodoc_gen.report.report import Report
from autodoc_gen.report.simulation import FormatResult, Lab


class _Practical(NamedTuple):
    label: str
    in_blocks: bool
    where: str
    is_for_matrices: bool = False
    """Its runtime has it for no convolution."""


_FORMATS = (
    _Practical("fp16", False, "GPUs, WebGPU, Core ML and NPUs"),
    _Practical("bf16", False, "GPUs from Ampere on"),
    _Practical("int8", False, "CPUs, GPUs and NPUs"),
    _Practical("fp8_e4m3", False, "TensorRT, from Ada and Hopper on"),
    _Practical("int4", True, "ONNX Runtime, which speeds up only matrix products with it"),
    _Practical("nf4", True, "ONNX Runtime", is_for_matrices=True),
    _Practical("nvfp4", True, "TensorRT on Blackwell", is_for_matrices=True),
)
_IN_THE_SENTENCE = {"fp16": 16, "int8": 8, "int4": 4.5}
"""With the bits of each weight. Those of int4 include a scale for each block."""
_FLOAT_BITS = {"float64": 64, "float32": 32, "float16": 16, "bfloat16": 16}
_FEW = 0.05


def _results(lab: Lab, report: Report) -> list[tuple[_Practical, FormatResult]]:
    """Only those that suit the model, and would make it smaller."""
    found = {(result.label, result.block_size is not None): result for result in lab.results}
    convolution_weights = sum(node.params for node in report.nodes if node.family == "convolution")
    is_of_matrices = convolution_weights <= _FEW * report.param_counts.total
    pairs = [
        (each, found[each.label, each.in_blocks]) for each in _FORMATS if is_of_matrices or not each.is_for_matrices
    ]
    return [(each, result) for each, result in pairs if result.size_bytes < report.metadata.total_bytes]


def savings_sentence(lab: Lab, report: Report) -> str:
    """The model's size at each width."""
    size_now = report.metadata.total_bytes
    sizes = [
        f"{units.size(result.size_bytes)} in {each.label}"
        for each, result in _results(lab, report)
        if each.label in _IN_THE_SENTENCE
    ]
    if not sizes:
        return f"Its weights are not quantized, and are too few for that to shrink its {units.size(size_now)}."
    return f"Its weights are not quantized. Its {units.size(size_now)} would be {', '.join(sizes)}."


def sizes_sentence(report: Report) -> str:
    """The same from the shapes alone, where the weights are absent."""
    size_now = report.metadata.total_bytes
    stored = report.memory_estimates.weight_bytes_by_type
    sizes = []
    for label, bits in _IN_THE_SENTENCE.items():
        saved = sum(size * max(1 - bits / _FLOAT_BITS.get(dtype, bits), 0) for dtype, size in stored.items())
        if saved:
            sizes.append(f"{units.size(round(size_now - saved))} in {label}")
    would_be = f" Its {units.size(size_now)} would be about {', '.join(sizes)}." if sizes else ""
    return f"Its weights are not quantized.{would_be} Without their values, the error is not known."


def practical_table(lab: Lab, report: Report) -> Table:
    """Each format with its size and error, and its results where there are samples."""
    results = _results(lab, report)
    was_run = any(result.outputs for _, result in results)
    rows = []
    for each, result in results:
        name = f"{each.label}, blocks of {result.block_size}" if result.block_size else each.label
        size = replace(share(result.size_bytes, report.metadata.total_bytes), text=units.size(result.size_bytes))
        row = [Cell(name, note=each.where), size, decibels(result.sqnr_db, identical=result.sqnr_db is None)]
        if was_run:
            row.append(quality_cell(result.outputs) if result.outputs else Cell("not run"))
        rows.append(row)
    headings = ["Format", ">Model size", ">Weight SQNR"]
    return table([*headings, ">On the samples"] if was_run else headings, rows)

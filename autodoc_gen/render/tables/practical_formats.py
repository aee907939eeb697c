"""What 16, 8 and 4 bits would cost, in the formats that runtimes have."""

from dataclasses import replace
from typing import NamedTuple

from autodoc_gen.render.markup.table import Cell, Table, decibels, share, table
from autodoc_gen.render.tables.evaluation import quality_cell
from autodoc_gen.report import units
from autodoc_gen.report.simulation import FormatResult, Lab


class _Practical(NamedTuple):
    label: str
    in_blocks: bool
    where: str


_FORMATS = (
    _Practical("fp16", False, "GPUs, WebGPU, Core ML and NPUs"),
    _Practical("bf16", False, "GPUs from Ampere on"),
    _Practical("int8", False, "CPUs, GPUs and NPUs"),
    _Practical("fp8_e4m3", False, "TensorRT, from Ada and Hopper on"),
    _Practical("int4", True, "ONNX Runtime's MatMulNBits, for matrix products"),
    _Practical("nf4", True, "ONNX Runtime's MatMulBnb4, for matrix products"),
    _Practical("nvfp4", True, "TensorRT on Blackwell"),
)
_IN_THE_SENTENCE = ("fp16", "int8", "int4")


def _results(lab: Lab, size_now: int) -> list[tuple[_Practical, FormatResult]]:
    """Only those that would make the model smaller."""
    found = {(result.label, result.block_size is not None): result for result in lab.results}
    pairs = [(each, found[each.label, each.in_blocks]) for each in _FORMATS]
    return [(each, result) for each, result in pairs if result.size_bytes < size_now]


def savings_sentence(lab: Lab, size_now: int) -> str:
    """The model's size at each width."""
    sizes = [
        f"{units.size(result.size_bytes)} in {each.label}"
        for each, result in _results(lab, size_now)
        if each.label in _IN_THE_SENTENCE
    ]
    if not sizes:
        return f"Its weights are not quantized, and are too few for that to shrink its {units.size(size_now)}."
    return f"Its weights are not quantized. Its {units.size(size_now)} would be {', '.join(sizes)}."


def practical_table(lab: Lab, size_now: int) -> Table:
    """Each format with its size and error, and its results where there are samples."""
    results = _results(lab, size_now)
    was_run = any(result.outputs for _, result in results)
    rows = []
    for each, result in results:
        name = f"{each.label}, blocks of {result.block_size}" if result.block_size else each.label
        size = replace(share(result.size_bytes, size_now), text=units.size(result.size_bytes))
        row = [Cell(name, note=each.where), size, decibels(result.sqnr_db, identical=result.sqnr_db is None)]
        if was_run:
            row.append(quality_cell(result.outputs) if result.outputs else Cell("not run"))
        rows.append(row)
    headings = ["Format", ">Model size", ">Weight SQNR"]
    return table([*headings, ">On the samples"] if was_run else headings, rows)

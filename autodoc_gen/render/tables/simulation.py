"""What rounding a model's weights would cost, as tables."""

from autodoc_gen.render.markup.table import Cell, Table, code, decibels, number, table
from autodoc_gen.render.tables.evaluation import cosine_text, kl_text, worst_sqnr
from autodoc_gen.report import units
from autodoc_gen.report.simulation import FormatResult, Lab, Sensitivity

_TABLED_BITS = (16, 8, 6, 4)


def tabled_formats(lab: Lab) -> list[FormatResult]:
    """The survey's results at the usual widths: the widest first, and the best of each width first."""
    return sorted((result for result in lab.results if result.bits in _TABLED_BITS), key=_widest_and_best_first)


def _widest_and_best_first(result: FormatResult) -> tuple[int, float]:
    exact = 999  # a format that changes nothing has no SQNR
    return -result.bits, -(result.sqnr_db or exact)


def formats_table(results: list[FormatResult], size_now: int) -> Table:
    """Each format's error, and the model's size in it."""
    rows = (
        [
            _format_cell(result),
            number(result.bits),
            decibels(result.sqnr_db, identical=result.sqnr_db is None),
            number(result.size_bytes, units.size),
            Cell(units.percent(result.size_bytes / size_now), result.size_bytes),
        ]
        for result in results
    )
    return table(["Format", ">Bits", ">Weight SQNR", ">Model size", ">Of now"], rows)


def _format_cell(result: FormatResult) -> Cell:
    name = result.label.partition(",")[0]
    if result.block_size:
        name += f", blocks of {result.block_size}"
    return Cell(name, note=f"the same, once scaled, as {', '.join(result.same_as)}" if result.same_as else "")


def ranking_table(ranking: list[Sensitivity], most: int) -> Table:
    """What rounding each layer alone does to the output. The ranking must not be empty."""
    has_kl = ranking[0].outputs.kl is not None
    has_cosine = ranking[0].outputs.cosine is not None
    has_agreement = ranking[0].outputs.top1_agreement is not None
    has_accuracy = ranking[0].outputs.accuracy is not None
    headings = ["Layer", ">Weights", ">Output SQNR"]
    if has_kl:
        headings.append(">KL")
    if has_cosine:
        headings.append(">Cosine")
    if has_agreement:
        headings.append(">Top-1 agreement")
    if has_accuracy:
        headings.append(">Accuracy")
    rows = []
    for layer in ranking[:most]:
        outputs = layer.outputs
        row = [code(layer.name), number(layer.weights), worst_sqnr(outputs)]
        if has_kl:
            row.append(number(outputs.kl, kl_text))
        if has_cosine:
            row.append(number(outputs.cosine, cosine_text))
        if has_agreement:
            row.append(number(outputs.top1_agreement, units.percent))
        if has_accuracy:
            row.append(number(outputs.accuracy, units.percent))
        rows.append(row)
    return table(headings, rows)

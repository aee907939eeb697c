"""The part of a float model's quantization page that asks what it would lose."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from autodoc_gen.render.charts import basic as charts
from autodoc_gen.render.charts import heatmap
from autodoc_gen.render.console.simulation import ranking_table
from autodoc_gen.render.markup.figure import Figure, by_name
from autodoc_gen.render.markup.table import Cell, number, table
from autodoc_gen.render.tables.comparison import decibels
from autodoc_gen.report import units
from autodoc_gen.report.simulation import FormatResult, Lab

_TABLED_BITS = (16, 8, 6, 4)
_SQNR = charts.Scale("SQNR in dB", "{:g}".format)


def lab_context(lab: Lab, size_bytes: int) -> tuple[dict[str, Any], dict[str, Figure]]:
    listed = sorted((r for r in lab.results if r.bits in _TABLED_BITS), key=lambda r: (-r.bits, -(r.sqnr_db or 999)))
    rows = (
        [
            Cell(
                _name(result), note=f"the same, once scaled, as {', '.join(result.same_as)}" if result.same_as else ""
            ),
            number(result.bits),
            decibels(result.sqnr_db, result.sqnr_db is None),
            number(result.size_bytes, units.size),
            Cell(units.percent(result.size_bytes / size_bytes), result.size_bytes),
        ]
        for result in listed
    )
    sample = f"These figures come from a seeded sample of {units.percent(lab.sampled_share)} of the weights."
    context = {
        "formats": table(["Format", ">Bits", ">Weight SQNR", ">Model size", ">Of now"], rows),
        "ranking": ranking_table(lab.ranking, 15),
        "ranked_at": lab.ranked_at,
        "notes": [sample, *lab.notes] if lab.sampled_share < 1 else lab.notes,
    }
    figures = by_name(
        _against_bits("format-error", "Weight error against bits", lab, lambda r: r.sqnr_db, _SQNR),
        _on_samples(lab),
        _by_layer(lab, [result for result in listed if result.bits < 16]),
    )
    return context, figures


def _on_samples(lab: Lab) -> Figure | None:
    """Accuracy where the samples have labels, else the error of the output."""
    ran = next((result.outputs for result in lab.results if result.outputs), None)
    if ran is None or ran.accuracy is None:
        title = "Output error on the samples"
        return _against_bits("format-accuracy", title, lab, lambda r: r.outputs.sqnr_db if r.outputs else None, _SQNR)
    title = f"Accuracy on {ran.samples:,} samples; {units.percent(ran.base_accuracy)} in float"
    scale = charts.Scale("top-1 accuracy", "{:.0%}".format)
    return _against_bits("format-accuracy", title, lab, lambda r: r.outputs.accuracy if r.outputs else None, scale)


def _name(result: FormatResult) -> str:
    plain = result.label.partition(",")[0]
    return f"{plain}, blocks of {result.block_size}" if result.block_size else plain


def _against_bits(
    name: str, title: str, lab: Lab, value: Callable[[FormatResult], float | None], scale: charts.Scale
) -> Figure | None:
    points = defaultdict(list)
    for result in lab.results:
        if result.bits <= 8 and not result.block_size and (found := value(result)) is not None:
            points[result.format_name].append((result.bits, found))
    series = [charts.Series(format_name, *zip(*own, strict=True)) for format_name, own in points.items()]
    if not series:
        return None
    alt = f"{title}. At the most bits: " + ", ".join(
        f"{each.label} {scale.format(round(each.y[-1], 3))}" for each in series
    )
    return Figure(name, title, alt, charts.lines(series, charts.Scale("bits", "{:g}".format), scale, range(2, 9)))


def _by_layer(lab: Lab, results: list[FormatResult]) -> Figure | None:
    cells = np.array([result.layer_sqnr_db for result in results], float).T
    if not np.isfinite(cells).any():
        return None
    worst = lab.layers[int(np.nanargmin(np.nanmin(np.nan_to_num(cells, nan=999), axis=1)))]
    columns = [f"{result.label}{', blocks' * bool(result.block_size)}" for result in results]
    svg = heatmap.grid(lab.layers, columns, cells, "weight SQNR in dB")
    return Figure(
        "format-layers", "Each layer in each format", f"Weight SQNR by layer and format. {worst} fares worst.", svg
    )

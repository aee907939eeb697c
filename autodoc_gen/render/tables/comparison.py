"""A comparison as tables, for the site, a Markdown file and the console."""

import os
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

from autodoc_gen.errors import some
from autodoc_gen.render.markup.table import Cell, Table, code, number, table
from autodoc_gen.render.tables.model import precision_name
from autodoc_gen.report import units
from autodoc_gen.report.comparison import ComparedModel, Comparison, ModelFigures


def decibels(value: float | None, identical: bool | None = False) -> Cell:
    if identical:
        return Cell("identical", 999)
    return Cell("–" if value is None else f"{value:.1f} dB", value)


def labels(comparison: Comparison) -> list[str]:
    """File names, with as many folders as it takes to tell them apart."""
    paths = [PurePath(each.path).parts for each in (comparison.base, *comparison.others)]
    depth = next((n for n in range(1, 8) if len({path[-n:] for path in paths}) == len(set(paths))), 8)
    return [os.path.splitext("/".join(path[-depth:]))[0] for path in paths]  # noqa: PTH122


def figures_table(comparison: Comparison, names: Sequence[str]) -> Table:
    base, others = comparison.base, comparison.others

    def row(label: str, field: str, write: Callable[[float], str], whole: str = "") -> list[Cell | str]:
        cells: list[Cell | str] = [label]
        for each in (base, *others):
            value, reference = getattr(each, field), getattr(base, field)
            cell = number(value, write, getattr(each, whole) if whole else True)
            changed = value and reference and abs(value / reference - 1) >= 0.005
            cells.append(Cell(f"{cell.text} ({value / reference:.2f}×)") if changed else cell)
        return cells

    def of_others(label: str, cell: Callable[[ComparedModel], Cell | str]) -> list[Cell | str]:
        return [label, "", *map(cell, others)]

    every: list[ModelFigures] = [base, *others]
    rows: list[list[Cell | str]] = [
        ["Weights", *(precision_name(each.precision) for each in every)],
        ["Scheme", *(each.scheme.replace("_", " ").replace("none", "float") for each in every)],
        row("Size", "size_bytes", units.size),
        row("Parameters", "params", units.count),
        row("MACs", "macs", units.count, "complete"),
        row("Peak activations", "peak_activation_bytes", units.size, "peak_complete"),
        row(
            f"Latency on {base.device.removeprefix('NVIDIA ')} (estimate)",
            "estimated_latency_ms",
            units.duration,
            "complete",
        ),
        of_others("Weights paired", lambda o: f"{len(o.layers)} of {len(o.layers) + len(o.only_in_base)}"),
        of_others(
            "Weight SQNR", lambda o: decibels(o.weights_sqnr_db, bool(o.layers) and all(x.identical for x in o.layers))
        ),
    ]
    if ran := next((each.outputs for each in others if each.outputs), None):
        rows.append(
            of_others("Output SQNR", lambda o: decibels(o.outputs.sqnr_db, o.outputs.identical) if o.outputs else "–")
        )
        if ran.top1_agreement is not None:
            rows.append(
                of_others("Top-1 agreement", lambda o: units.percent(o.outputs.top1_agreement if o.outputs else None))
            )
        if ran.accuracy is not None:
            rows.append([f"Accuracy on {ran.samples:,} samples", *(units.percent(each.accuracy) for each in every)])
    return table(["Figure", *(f">{name}" for name in names)], rows)


def layers_table(other: ComparedModel, worst_first: bool = False, most: int | None = None) -> Table:
    tapped = any(layer.activation_sqnr_db is not None for layer in other.layers)
    layers = [layer for layer in other.layers if not layer.identical or (layer.activation_sqnr_db and not worst_first)]
    layers = [layer for layer in layers if layer.identical is not None or layer.activation_sqnr_db is not None]
    if worst_first:
        layers.sort(key=lambda layer: 1e9 if layer.sqnr_db is None else layer.sqnr_db)
    rows = (
        [
            code(layer.name),
            decibels(layer.sqnr_db, layer.identical),
            number(layer.max_error, units.digits),
            *([decibels(layer.activation_sqnr_db)] if tapped else []),
        ]
        for layer in layers[:most]
    )
    return table(["Layer", ">Weight SQNR", ">Largest error", *([">Output SQNR"] if tapped else [])], rows)


def findings(other: ComparedModel) -> list[str]:
    changed = other.changed_layers
    found = []
    if len(changed) > 6 and {layer.identical for layer in other.layers} == {False}:
        found.append("The weights differ in every paired layer.")
    elif changed:
        verb = "differs" if len(changed) == 1 else "differ"
        found.append(f"{units.plural(len(changed), 'layer')} {verb}: {some(changed, 6)}.")
    if tapped := [(x.activation_sqnr_db, x.name) for x in other.layers if x.activation_sqnr_db is not None]:
        first, worst = (f"{name} ({decibels(value).text})" for value, name in (tapped[0], min(tapped)))
        peak = "" if first == worst else f" and is greatest at {worst}"
        found.append(f"On the samples, the error first shows at {first}{peak}.")
    for label, names in (("Only in the base", other.only_in_base), ("Only here", other.only_in_other)):
        if names:
            found.append(f"{label}: {some(names, 6)}.")
    if other.operator_changes:
        found.append(
            f"Operators: {some((f'{name} {a} → {b}' for name, (a, b) in other.operator_changes.items()), 14)}."
        )
    interface = other.interface_changes
    found += interface[:8]
    if len(interface) > 8:
        found.append(f"{len(interface) - 8} more inputs and outputs differ.")
    return [*found, *other.notes] or ["No difference was found."]


def compare_context(comparison: Comparison) -> dict[str, Any]:
    names = labels(comparison)
    sections = [
        (name, findings(other), layers_table(other)) for name, other in zip(names[1:], comparison.others, strict=True)
    ]
    shapes = ", ".join(
        f"{name} = {units.shape(shape)}" for name, shape in list(comparison.base.input_shapes.items())[:4]
    )
    return {
        "names": names,
        "summary": figures_table(comparison, names),
        "sections": sections,
        "held_for": shapes,
        "figures": {},
    }

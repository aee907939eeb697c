"""A simulation in the terminal."""

import json

from autodoc_gen.render.console.screen import Screen
from autodoc_gen.render.markup.table import Table, code, number, table
from autodoc_gen.render.tables.comparison import decibels
from autodoc_gen.report import units
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.report.simulation import FirstValues, Prediction, Sensitivity, Simulation

_MOST_LAYERS = 60


def ranking_table(ranking: list[Sensitivity], most: int) -> Table:
    shares = {">Top-1 agreement": "top1_agreement", ">Accuracy": "accuracy"}
    shares = {
        heading: field
        for heading, field in shares.items()
        if ranking and getattr(ranking[0].outputs, field) is not None
    }
    rows = (
        [
            code(each.name),
            number(each.weights),
            decibels(each.outputs.sqnr_db, each.outputs.identical),
            *(number(getattr(each.outputs, field), units.percent) for field in shares.values()),
        ]
        for each in ranking[:most]
    )
    return table(["Layer", ">Weights", ">Output SQNR", *shares], rows)


def _effect(outputs: OutputDifference) -> str:
    parts = [f"output SQNR {decibels(outputs.sqnr_db, outputs.identical).text}"]
    if outputs.top1_agreement is not None and outputs.samples > 1:
        parts.append(f"top-1 agreement {units.percent(outputs.top1_agreement)}")
    if outputs.accuracy is not None:
        parts.append(f"accuracy {units.percent(outputs.base_accuracy)} → {units.percent(outputs.accuracy)}")
    return ", ".join(parts)


def _first_values(screen: Screen, title: str, first_values: FirstValues) -> None:
    screen.heading(f"{title} {first_values.name}")
    for label, values in (("before", first_values.before), ("after", first_values.after)):
        screen.line(
            f"{label:<7}" + "".join(f"{'nan' if value is None else f'{value:.5g}':>13}" for value in values), indent=2
        )


def _predictions(screen: Screen, title: str, top: list[Prediction]) -> None:
    if top:
        screen.heading(title)
    for each in top:
        name = f" ({each.class_name})" if each.class_name not in (None, str(each.index)) else ""
        screen.line(f"Idx: {each.index}, Prob: {100 * each.probability:.2f}%{name}", indent=2)


def _what(result: Simulation) -> str:
    if result.delta is not None:
        return f"weights moved by ±{100 * result.delta:g}%"
    scales = f"blocks of {result.block_size}" if result.block_size else f"per {result.granularity}"
    kind = f"{'signed' if result.signed else 'unsigned'}, {'symmetric' if result.symmetric else 'asymmetric'}"
    return f"{result.format}, {result.bits} bits" + ("" if result.format in ("fp16", "bf16") else f", {kind}, {scales}")


def print_simulation(result: Simulation) -> None:
    screen, layers = Screen(), result.layers
    screen.line(f"{result.path}: {_what(result)}", "bold")
    size = (
        "" if result.delta else f"; {units.size(result.size_bytes_before)} would become {units.size(result.size_bytes)}"
    )
    sqnr = decibels(result.weights_sqnr_db, result.weights_sqnr_db is None).text
    screen.line(f"Weight SQNR {sqnr} over {units.plural(len(layers), 'layer')}{size}.")
    many = len(layers) > _MOST_LAYERS
    rows = (
        [x.name, number(x.weights), decibels(x.sqnr_db, not x.mse), f"{x.mse:.2e}", f"{100 * x.relative_error:.3g}%"]
        for x in (sorted(layers, key=lambda x: -x.relative_error) if many else layers)
    )
    title = "Layers, the worst first (--out-json has all)" if many else "Layers"
    screen.table(title, table(["Layer", ">Weights", ">SQNR", ">MSE", ">Relative error"], rows), _MOST_LAYERS)
    _first_values(screen, "First weights of", result.first_weights)
    if outputs := result.outputs:
        if outputs.first_layer:
            _first_values(screen, "First outputs of", outputs.first_layer)
        _predictions(screen, "Top predictions before", outputs.top_before)
        _predictions(screen, "Top predictions after", outputs.top_after)
        given = "random input" if outputs.random_input else units.plural(outputs.samples, "sample")
        screen.heading(f"On {given}: {_effect(outputs)}")
    if len(result.sensitivity) > 1:
        count = units.plural(result.sensitivity[0].outputs.samples, "sample")
        screen.table(f"One layer at a time on {count}, the most harmful first", ranking_table(result.sensitivity, 5))
    if plan := result.plan:
        screen.heading(f"Plan for {plan.budget}" + ("" if plan.met else ": it cannot be met, and this is the nearest"))
        screen.line(f"{units.size(plan.size_bytes)}. Verified by a run: {_effect(plan.outputs)}.", indent=2)
        screen.line(f"nodes_to_exclude={json.dumps(plan.nodes_to_exclude)}")
    screen.line()
    for note in result.notes:
        screen.line(note, "dim")

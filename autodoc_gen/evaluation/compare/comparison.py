"""Compares models with a base."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autodoc_gen.errors import AutodocError, some
from autodoc_gen.evaluation.compare import revisions
from autodoc_gen.evaluation.compare.pairing import Pair, pair
from autodoc_gen.evaluation.compare.runs import run_both
from autodoc_gen.evaluation.metrics import ErrorSums
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.quantization.describe import finite
from autodoc_gen.report.comparison import ComparedModel, Comparison, LayerDifference, ModelFigures
from autodoc_gen.report.report import Report
from autodoc_gen.runtime.samples import Samples, feeding, read_samples


def compare(base: Analysis, others: Sequence[Analysis], samples_file: Path | None) -> Comparison:
    samples = read_samples(samples_file) if samples_file else None
    if samples:
        feeding(base.binder, base.binding, samples)  # samples that do not fit the base are the user's error
    compared = [_other(base, other, samples) for other in others]
    accuracy = next((each.outputs.base_accuracy for each in compared if each.outputs), None)
    return Comparison(base=ModelFigures(**_figures(base.report), accuracy=accuracy), others=compared)


def _figures(report: Report) -> dict[str, Any]:
    return {
        "path": report.metadata.path,
        "precision": report.precision,
        "scheme": report.quantization.scheme,
        "size_bytes": report.metadata.total_bytes,
        "params": report.param_counts.total,
        "macs": report.flop_counts.macs,
        "complete": report.flop_counts.complete,
        "peak_activation_bytes": report.memory_estimates.peak_activation_bytes,
        "peak_complete": report.memory_estimates.peak_complete,
        "input_shapes": report.assumptions.input_shapes,
        "device": report.hardware_estimates.device_name,
        "estimated_latency_ms": report.hardware_estimates.estimated_latency_ms,
    }


def _weight_error(each: Pair) -> ErrorSums | None:
    ours, theirs = each.base.matrix(), each.other.matrix()
    return None if ours is None or theirs is None else ErrorSums().add(ours, theirs.T if each.transposed else theirs)


def _turned(each: Pair) -> bool:
    """Weights are paired with a row for each output, so between two products a transposed one is another function."""
    return each.transposed and each.base.layer.node.op_type == each.other.layer.node.op_type == "MatMul"


def _other(base: Analysis, other: Analysis, samples: Samples | None) -> ComparedModel:
    pairs, gone, new = pair(base.quant_layers, other.quant_layers)
    errors = {each: _weight_error(each) for each in pairs}
    total, notes = ErrorSums(), []
    for error in filter(None, errors.values()):
        total.merge(error)
    if unread := [each for each, error in errors.items() if error is None]:
        why = {piece.layer.problems.get("weight") for each in unread for piece in each[:2]}
        notes.append(f"{len(unread)} weights are paired by size and order alone: {some(sorted(filter(None, why)))}.")
    if unlike := [each.base.name for each, error in errors.items() if error and error.noise > error.signal / 2]:
        notes.append(
            f"The weights of {some(unlike)} differ by about as much as they are large: "
            "they were trained apart or rescaled, so their SQNR does not measure rounding."
        )
    shapes = [list(analysis.report.assumptions.input_shapes.values()) for analysis in (base, other)]
    if len(shapes[0]) == len(shapes[1]) and shapes[0] != shapes[1]:
        notes.append(
            "Its input shapes differ from the base's, so its compute, memory and latency do not compare directly."
        )
    outputs, activations = None, dict[Pair, ErrorSums]()
    if samples:
        try:
            outputs, activations = run_both(base, other, pairs, samples)
        except AutodocError as failure:
            notes.append(f"It could not be compared on the samples: {str(failure).rstrip('.')}.")
        if outputs and samples.labels is not None and outputs.accuracy is None:
            notes.append("The labels do not match the classes of the first output, so there is no accuracy.")
    changed = [each.base.layer.layer.name for each, error in errors.items() if error and not error.identical]
    twins = {each.base.layer.layer: each.other.layer.layer for each in pairs}
    changed += revisions.changed_nodes(base.view, other.view, twins)
    resized = {piece.name for piece in gone} & {piece.name for piece in new}
    changed += [piece.layer.layer.name for piece in gone if piece.name in resized]
    changed += [each.base.layer.layer.name for each in pairs if _turned(each)]
    return ComparedModel(
        **_figures(other.report),
        accuracy=outputs.accuracy if outputs else None,
        weights_sqnr_db=total.sqnr_db,
        layers=[
            LayerDifference(
                name=each.base.name,
                other_name=each.other.name,
                sqnr_db=error.sqnr_db if error else None,
                max_error=finite(error.largest) if error else None,
                identical=error.identical if error else None,
                activation_sqnr_db=activations[each].sqnr_db if each in activations else None,
            )
            for each, error in errors.items()
        ],
        changed_layers=list(dict.fromkeys(changed)),
        only_in_base=[piece.name for piece in gone],
        only_in_other=[piece.name for piece in new],
        operator_changes=revisions.operator_changes(base.report, other.report),
        interface_changes=list(revisions.interface_changes(base.report, other.report)),
        outputs=outputs,
        notes=notes,
    )

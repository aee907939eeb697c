"""The few single values that a simulation shows: of weights, of rounding steps, and the top predictions."""

from collections.abc import Iterator, Sequence

import numpy as np

from autodoc_gen.evaluation.metrics import ErrorSums
from autodoc_gen.evaluation.simulation.quantizer import Distortion, Quantizer
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.view import View
from autodoc_gen.quantization.describe import finite
from autodoc_gen.report.simulation import FirstValues, Prediction

_SHOWN = 5


def first_values(name: str, before: Array, after: Array, sums: ErrorSums) -> FirstValues:
    """The start of a tensor before and after, with the error of all of it."""
    return FirstValues(name=name, before=_start_of(before), after=_start_of(after), sqnr_db=sums.sqnr_db)


def _start_of(array: Array) -> list[float | None]:
    return [finite(float(f"{value:.6g}") + 0.0) for value in array.flat[:_SHOWN]]  # adding zero turns -0 into 0


def explain_rounding(name: str, distortion: Distortion, before: Array, after: Array) -> Iterator[str]:
    """Lines that follow a weight's first values through each step, for `--debug`."""
    rows, columns = before.shape
    yield f"{name}: {rows} output channels of {columns}, from {before.min():.6g} to {before.max():.6g}"
    steps = {"weights": before[0]}
    if isinstance(distortion, Quantizer):
        first_row = before[:1]
        scale, zero = (each[:1] for each in distortion.fit_rows(first_row if distortion.by_rows else before))
        unit = distortion.format.unit
        yield f"  first channel: scale {scale.flat[0] / unit:.6g}, zero point {zero.flat[0] * unit:.6g}"
        steps["scaled"] = (first_row / scale + zero)[0].astype(float) * unit
        steps["on the grid"] = distortion.codes(first_row, scale, zero)[0].astype(float) * unit
    steps["result"] = after[0]
    steps["error"] = after[0] - before[0]
    for label, values in steps.items():
        yield f"  {label:<12}" + "".join(f"{value + 0.0:>13.6g}" for value in values[:_SHOWN])


def top_predictions(view: View, output: Array | None, class_names: Sequence[str]) -> list[Prediction]:
    """The likeliest classes of the first example, if the model's first output holds scores."""
    last = _last_computing_layer(view)
    scores = _first_scores(output, last) if last and output is not None else None
    if last is None or scores is None or not np.isfinite(scores.max()):
        return []
    sums_to_one = scores.min() >= 0 and abs(scores.sum() - 1) < 0.02
    if last.op != "Sigmoid" and not sums_to_one:
        if scores.size < 2:
            return []
        scores = np.exp(scores - scores.max())
        scores /= scores.sum()
    has_names = len(class_names) == scores.size
    return [
        Prediction(index=index, probability=scores[index], class_name=class_names[index] if has_names else None)
        for index in np.argsort(-scores, kind="stable")[:_SHOWN].tolist()
    ]


def _last_computing_layer(view: View) -> Layer | None:
    layer = view.source_of(view.model.graph.outputs[0])
    while layer and len(layer.inputs) == 1 and layer.family in ("view", "movement"):
        layer = layer.inputs[0]
    return layer


def _first_scores(output: Array, last: Layer) -> Array | None:
    """Of the first example, and for a sequence at its last position. None for features or an image."""
    if output.dtype.kind != "f" or not output.size:
        return None
    example = output[0] if output.ndim > 1 else output
    if output.ndim < 3 or example.size == len(example):
        return np.asarray(example, np.float64).reshape(-1)
    if output.ndim == 3 and (last.linear or last.op in ("Softmax", "LogSoftmax")):
        return np.asarray(example[-1], np.float64)
    return None

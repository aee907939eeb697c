"""A layer's scales, zero points and ranges as text, for the layer picker and the list of layers."""

from typing import Any

from autodoc_gen.render.markup.pager import TextCell, column
from autodoc_gen.report import units
from autodoc_gen.report.quantization import LayerQuantization, Quantization, Requantization, Spread, TensorCoding


def coding_rows(layer: LayerQuantization) -> list[list[str]]:
    """For each quantized tensor of a layer: its role, type, granularity, scale, zero point and range."""
    codings = {"input": layer.input, "weight": layer.weight, "bias": layer.bias, "output": layer.output}
    rows = []
    for role, coding in codings.items():
        if coding:
            numbers = [_spread(coding.scale), _spread(coding.zero_point), _range(coding.range)]
            rows.append([role, coding.dtype, _granularity(coding), *numbers])
        elif role in layer.undecoded:
            rows.append([role, "", f"not decoded: {layer.undecoded[role]}", "", "", ""])
    return rows


def layer_facts(layer: LayerQuantization) -> str:
    """One line on a layer: its operator, its weights and its requantization."""
    return " · ".join([layer.op_type, *weight_facts(layer)])


def weight_facts(layer: LayerQuantization) -> list[str]:
    """A phrase on a layer's weights and one on its requantization, where it has them."""
    facts = []
    if layer.weight_dtype:
        count = units.count(layer.weight_elements)
        values = f" from {_range(layer.weight_range)}" if layer.weight_range else ", whose values are not known"
        facts.append(f"{count} {layer.weight_dtype} weights{values}")
    if layer.requantization:
        facts.append(_requantization(layer.requantization))
    return facts


def layers_pager(quantization: Quantization) -> dict[str, Any]:
    """Every layer as data for a pager. A float model has no columns of scales."""
    has_scales = quantization.scheme != "none"
    columns = [column("#", "integer"), column("Layer", "node"), column("Weights", "count"), column("Range")]
    if has_scales:
        columns += [column("Weight scale"), column("Input scale"), column("Output scale")]
    rows = []
    for number, layer in enumerate(quantization.all_layers, 1):
        cells = [number, [layer.name, layer.op_type], layer.weight_elements, _range_cell(layer)]
        if has_scales:
            cells += [_weight_scale_cell(layer), _scale_cell(layer.input), _scale_cell(layer.output)]
        rows.append({"cells": cells, "key": layer.name, "drawn": True})
    return {"columns": columns, "rows": rows}


def _range_cell(layer: LayerQuantization) -> TextCell:
    """It sorts by the largest magnitude."""
    magnitudes = [abs(end) for end in layer.weight_range or () if end is not None]
    return _range(layer.weight_range), "", max(magnitudes, default=None)


def _weight_scale_cell(layer: LayerQuantization) -> TextCell:
    if "weight" in layer.undecoded:
        return "not decoded", "", None
    return _scale_cell(layer.weight) if layer.weight_dtype else ("–", "", None)


def _scale_cell(coding: TensorCoding | None) -> TextCell:
    """It sorts by the largest scale."""
    if coding is None:
        return "float", "", None
    largest = coding.scale.max if coding.scale else None
    return _spread(coding.scale), f"{coding.dtype}, {_granularity(coding)}", largest


def _requantization(steps: Requantization) -> str:
    multiplier = f"requantization multiplier {_spread(steps.multiplier)}"
    if steps.multiplier.count == 1:
        return f"{multiplier} = {_spread(steps.integer)} / 2^{_spread(steps.shift)}"
    return f"{multiplier} (31-bit integers, shifted right by {_ends(steps.shift)})"


def _number(value: float | None) -> str:
    if value is None:
        return "not finite"
    return str(int(value)) if value == int(value) else f"{value:.5g}"


def _ends(spread: Spread) -> str:
    if spread.min == spread.max:
        return _number(spread.min)
    return f"{_number(spread.min)} to {_number(spread.max)}"


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "at run time"
    if spread.min == spread.max:
        return _number(spread.min)
    mean = None if spread.mean is None else float(f"{spread.mean:.4g}")
    return f"{_ends(spread)}, mean {_number(mean)}"


def _range(ends: tuple[float | None, float | None] | None) -> str:
    if not ends:
        return "–"
    return " to ".join("not finite" if end is None else units.digits(end) for end in ends)


def _granularity(coding: TensorCoding) -> str:
    scales = coding.scale.count if coding.scale else 0
    texts = {
        "tensor": "per tensor",
        "channel": f"per channel ({scales:,})",
        "block": f"blocks of {coding.block_size}",
        "dynamic": "dynamic",
    }
    return texts[coding.granularity]

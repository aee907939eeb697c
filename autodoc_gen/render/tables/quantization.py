"""A layer's scales, zero points and ranges as text, for the layer picker and the list of layers."""

from typing import Any

from autodoc_gen.render.markup.pager import column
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
    facts = [layer.op_type]
    if layer.weight_dtype:
        count = units.count(layer.weight_elements)
        facts.append(f"{count} {layer.weight_dtype} weights from {_range(layer.weight_range)}")
    if layer.requantization:
        facts.append(_requantization(layer.requantization))
    return " · ".join(facts)


def layers_pager(quantization: Quantization) -> dict[str, Any]:
    """Every layer as data for a pager. A float model has no columns of scales."""
    has_scales = quantization.scheme != "none"
    columns = [column("#", "integer"), column("Layer", "node"), column("Weights", "count"), column("Range")]
    if has_scales:
        columns += [column("Weight scale"), column("Input scale"), column("Output scale")]
    rows = []
    for number, layer in enumerate(quantization.all_layers, 1):
        cells = [number, [layer.name, layer.op_type], layer.weight_elements, _range(layer.weight_range)]
        if has_scales:
            cells += [_weight_scale_cell(layer), _scale_cell(layer.input), _scale_cell(layer.output)]
        rows.append({"cells": cells, "key": layer.name, "drawn": True})
    return {"columns": columns, "rows": rows}


def _weight_scale_cell(layer: LayerQuantization) -> list[str] | str:
    if "weight" in layer.undecoded:
        return ["not decoded", ""]
    return _scale_cell(layer.weight) if layer.weight_dtype else "–"


def _scale_cell(coding: TensorCoding | None) -> list[str]:
    if coding is None:
        return ["float", ""]
    return [_spread(coding.scale), f"{coding.dtype}, {_granularity(coding)}"]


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

"""How a model is quantized: its scheme, and each layer's weights, scales and zero points."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from autodoc_gen.errors import some
from autodoc_gen.render.charts.kinds import Chart, Heatmap, Scale
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.table import TextCell, column
from autodoc_gen.render.markup.text import script
from autodoc_gen.render.quantization.formats import sizes_sentence
from autodoc_gen.render.section import Content, SectionInput
from autodoc_gen.render.variants.group import VariantGroup, histograms
from autodoc_gen.report import units
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.quantization import (
    LayerQuantization,
    Quantization,
    Requantization,
    Spread,
    TensorCoding,
    WeightProfile,
)
from autodoc_gen.report.report import Report
from autodoc_gen.report.tiles import Tile
from autodoc_gen.report.units import precision_name

_RANGE_COLUMNS = 32


class _Scheme(NamedTuple):
    title: str
    meaning: str


_SCHEMES = {
    "none": _Scheme("Float", "The weights are not quantized."),
    "qdq": _Scheme("QDQ", "QuantizeLinear and DequantizeLinear nodes give weights and activations fixed scales."),
    "qoperator": _Scheme("QOperator", "Integer operators carry fixed scales for their weights and activations."),
    "dynamic": _Scheme("Dynamic", "The weights have fixed scales, and the activations get theirs on every call."),
    "weight_only": _Scheme("Weights only", "The weights are stored narrow, and the arithmetic stays in float."),
    "qonnx": _Scheme("QONNX", "Quant nodes round float weights and activations to a few bits."),
}


def quantization(given: SectionInput) -> Content | None:
    """The scheme, how much of the model it covers, and what it leaves in float. The lab speaks for a float model."""
    if given.site_data and given.site_data.lab:
        return None
    report = given.report
    schemes = [_SCHEMES[name] for name in report.quantization.scheme.split("+")]
    quantized = report.quantization.is_quantized
    lead = " ".join(scheme.meaning for scheme in schemes)
    if not quantized and report.quantization.layers and report.metadata.absent_files:
        lead = sizes_sentence(report)
    context = {
        "lead": lead,
        "tiles": _tiles(report, schemes) if quantized else [],
        "still_float": _still_float(report) if quantized else "",
        "undecoded": _undecoded(report),
    }
    return Content(context)


def weights(given: SectionInput) -> Content | None:
    """The layer picker, and a heatmap of the weights' ranges."""
    data = given.site_data
    if not data or not given.artwork or not given.report.quantization.all_layers:
        return None
    picker = _picker_data(data, given.info.slug, given.variants)
    return Content(figures=given.artwork.weights, files={"picker.js": script(picker)})


def layers(given: SectionInput) -> Content | None:
    """Every layer with its range and scales."""
    described = given.report.quantization
    if not given.site_data or not described.all_layers:
        return None
    return Content({"quantized": described.is_quantized}, files={"layers.js": script(layers_pager(described))})


def _tiles(report: Report, schemes: list[_Scheme]) -> list[Tile]:
    described = report.quantization
    quantized_layers = sum(layer.quantized for layer in described.layers)
    of_layers = f"{quantized_layers} of {units.plural(len(described.layers), 'layer')}"
    macs_label = "MACs on those weights" if described.scheme == "weight_only" else "MACs quantized"
    return [
        Tile("Scheme", " + ".join(scheme.title for scheme in schemes), f"{precision_name(report.precision)} weights"),
        Tile("Weights quantized", units.percent(described.quantized_weight_share), of_layers),
        Tile(macs_label, units.percent(described.quantized_mac_share), f"of {units.count(report.flop_counts.macs)}"),
    ]


def _still_float(report: Report) -> str:
    float_layers = [layer for layer in report.quantization.layers if not layer.quantized]
    float_layers.sort(key=lambda layer: -layer.weight_elements)
    float_names = [layer.name for layer in float_layers]
    accounted_for = {layer.name for layer in report.quantization.all_layers if layer.quantized}.union(float_names)
    products = [node for node in report.nodes if node.macs and not node.params and node.name not in accounted_for]
    phrases = []
    if float_names:
        phrases.append(f"the weights of {some(float_names, 6)}")
    if products:
        phrases.append(f"{units.plural(len(products), 'product')} of two activations, as in attention")
    return "; ".join(phrases)


def _undecoded(report: Report) -> str:
    undecoded = [layer for layer in report.quantization.layers if layer.undecoded]
    if not undecoded:
        return ""
    reasons = sorted({reason for layer in undecoded for reason in layer.undecoded.values()})
    return f"In {units.plural(len(undecoded), 'layer')}: {'; '.join(reasons[:3])}."


def _picker_data(data: SiteData, slug: str, variants: VariantGroup | None) -> dict[str, Any]:
    """For `picker.js`: each layer's facts and scales, and its histogram beside those of the other variants."""
    own_histograms = histograms(data)
    others = variants.without(slug) if variants else []
    base_names = variants.base_names(slug) if variants else None
    picked = []
    for layer in data.report.quantization.all_layers:
        base_name = layer.name if base_names is None else base_names.get(layer.name, "")
        profile = data.weights.get(layer.name)
        picked.append(
            {
                "name": layer.name,
                "quantized": layer.quantized,
                "facts": layer_facts(layer),
                "parts": coding_rows(layer),
                "scales": profile.scales if profile else [],
                "scaleCount": layer.weight.scale.count if layer.weight and layer.weight.scale else 0,
                "sampled": bool(profile and profile.sampled),
                "histograms": [own_histograms.get(layer.name), *(other.histograms.get(base_name) for other in others)],
            }
        )
    return {"layers": picked, "labels": ["this model", *(other.title for other in others)], "colours": palette.SERIES}


def weight_range_charts(profiles: dict[str, WeightProfile]) -> Iterator[Chart]:
    """A heatmap of each layer's largest weight by output channel."""
    peaks = {name: sorted(each.channel_peaks) for name, each in profiles.items() if max(each.channel_peaks) > 0}
    if not peaks:
        return
    cells = []
    for channels in peaks.values():
        step = (len(channels) - 1) / (_RANGE_COLUMNS - 1)
        cells.append([channels[round(column * step)] for column in range(_RANGE_COLUMNS)])
    colour = Scale("largest |weight|", log=True)
    heatmap = Heatmap(list(peaks), cells, colour, x_label="output channels, from the narrowest to the widest")
    widest = max(peaks, key=lambda name: peaks[name][-1])
    alt = f"Weight ranges of {units.plural(len(peaks), 'layer')}. The widest is that of {widest}."
    yield Chart("weight-ranges", "Weight ranges over the whole model", alt, heatmap)


def coding_rows(layer: LayerQuantization) -> list[list[str]]:
    """For each quantized tensor of a layer: its role, type, granularity, scale, zero point and range."""
    codings = {"input": layer.input}
    codings |= {f"input {number}": coding for number, coding in layer.other_inputs.items()}
    codings |= {role: None for role in layer.undecoded if role.startswith("input ")}
    codings |= {"weight": layer.weight, "bias": layer.bias, "output": layer.output}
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
    has_scales = quantization.is_quantized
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

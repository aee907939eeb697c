"""The quantization page: the scheme, the layers, a heatmap, and the data of the layer picker."""

from typing import Any

import numpy as np

from autodoc_gen.errors import some
from autodoc_gen.render.charts import heatmap
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.figure import Figure, by_name
from autodoc_gen.render.pages.lab import lab_context
from autodoc_gen.render.pages.operators import column
from autodoc_gen.render.pages.variants import VariantGroup
from autodoc_gen.render.tables.model import Tile, precision_name
from autodoc_gen.report import units
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.quantization import LayerQuantization, Spread, TensorCoding

_SCHEMES = {
    "none": ("Float", "The weights are not quantized."),
    "qdq": ("QDQ", "QuantizeLinear and DequantizeLinear nodes give weights and activations fixed scales."),
    "qoperator": ("QOperator", "Integer operators carry fixed scales for their weights and activations."),
    "dynamic": ("Dynamic", "The weights have fixed scales, and the activations get theirs on every call."),
    "weight_only": ("Weights only", "The weights are stored narrow, and the arithmetic stays in float."),
    "qonnx": ("QONNX", "Quant nodes round float weights and activations to a few bits."),
}
_COLUMNS = 32


def quantization_context(analysis: SiteData) -> dict[str, Any]:
    report, quantization = analysis.report, analysis.report.quantization
    schemes, layers = [_SCHEMES[name] for name in quantization.scheme.split("+")], quantization.layers
    floats = [layer for layer in layers if not layer.quantized]
    count = f"{len(layers) - len(floats)} of {units.plural(len(layers), 'layer')}"
    tiles = [
        Tile("Scheme", " + ".join(name for name, _ in schemes), f"{precision_name(report.precision)} weights"),
        Tile("Weights quantized", units.percent(quantization.quantized_weight_share), count),
        Tile(
            "MACs on those weights" if quantization.scheme == "weight_only" else "MACs quantized",
            units.percent(quantization.quantized_mac_share),
            f"of {units.count(report.flop_counts.macs)}",
        ),
    ]
    quantized = quantization.scheme != "none"
    stayed = [layer.name for layer in sorted(floats, key=lambda layer: -layer.weight_elements)]
    covered = {layer.name for layer in _all_layers(analysis) if layer.quantized}.union(stayed)
    products = [row for row in report.nodes if row.macs and not row.params and row.name not in covered]
    still_float = [f"the weights of {some(stayed, 6)}"] if stayed else []
    if products:
        still_float.append(f"{units.plural(len(products), 'product')} of two activations, as in attention")
    undecoded = units.plural(sum(bool(layer.undecoded) for layer in layers), "layer")
    reasons = sorted({reason for layer in layers for reason in layer.undecoded.values()})
    lab, lab_figures = lab_context(analysis.lab, report.metadata.total_bytes) if analysis.lab else (None, {})
    return {
        "lead": " ".join(text for _, text in schemes),
        "tiles": tiles if quantized else [],
        "still_float": "; ".join(still_float) if quantized else "",
        "undecoded": f"{undecoded}: {some(reasons, 3)}." if reasons else "",
        "lab": lab,
        "figures": by_name(_ranges(analysis)) | lab_figures,
    }


def _ranges(analysis: SiteData) -> Figure | None:
    profiles = analysis.weights
    rows = {
        name: np.sort(profile.channel_peaks) for name, profile in profiles.items() if max(profile.channel_peaks) > 0
    }
    if not rows:
        return None
    cells = np.array([peaks[np.linspace(0, len(peaks) - 1, _COLUMNS).round().astype(int)] for peaks in rows.values()])
    widest = max(rows, key=lambda name: rows[name][-1])
    svg = heatmap.ranges(list(rows), cells, "output channels, from the narrowest to the widest", "largest |weight|")
    alt = f"Weight ranges of {units.plural(len(rows), 'layer')}. The widest is that of {widest}."
    return Figure("weight-ranges", "Weight ranges over the whole model", alt, svg)


def _number(value: float | None) -> str:
    return "not finite" if value is None else str(int(value)) if value == int(value) else f"{value:.5g}"


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "at run time"
    if spread.min == spread.max:
        return _number(spread.min)
    return (
        f"{_number(spread.min)} to {_number(spread.max)}, mean {_number(spread.mean and float(f'{spread.mean:.4g}'))}"
    )


def _span(span: tuple[float | None, float | None] | None) -> str:
    return " to ".join("not finite" if end is None else units.digits(end) for end in span) if span else "–"


def _granularity(declared: TensorCoding) -> str:
    count = declared.scale.count if declared.scale else 0
    texts = {"tensor": "per tensor", "dynamic": "dynamic", "channel": f"per channel ({count:,})"}
    return texts.get(declared.granularity, f"blocks of {declared.block_size}")


def _parts(layer: LayerQuantization) -> list[list[str]]:
    rows = []
    for part in ("input", "weight", "bias", "output"):
        if declared := getattr(layer, part):
            figures = (_spread(declared.scale), _spread(declared.zero_point), _span(declared.range))
            rows.append([part, declared.dtype, _granularity(declared), *figures])
        elif part in layer.undecoded:
            rows.append([part, "", f"not decoded: {layer.undecoded[part]}", "", "", ""])
    return rows


def _facts(layer: LayerQuantization) -> str:
    facts = [layer.op_type]
    if layer.weight_dtype:
        facts.append(
            f"{units.count(layer.weight_elements)} {layer.weight_dtype} weights from {_span(layer.weight_range)}"
        )
    if steps := layer.requantization:
        exact = f" = {_spread(steps.integer)} / 2^{_spread(steps.shift)}" if steps.multiplier.count == 1 else ""
        shifts = "" if exact else f" (31-bit integers, shifted right by {_spread(steps.shift).partition(',')[0]})"
        facts.append(f"requantization multiplier {_spread(steps.multiplier)}{exact}{shifts}")
    return " · ".join(facts)


def _all_layers(analysis: SiteData) -> list[LayerQuantization]:
    return [*analysis.report.quantization.layers, *analysis.report.quantization.activation_layers]


def histograms(analysis: SiteData) -> dict[str, Any]:
    spans = {layer.name: layer.weight_range for layer in analysis.report.quantization.layers}
    return {name: [*(spans[name] or ()), profile.histogram] for name, profile in analysis.weights.items()}


def picker_data(analysis: SiteData, slug: str, family: VariantGroup | None) -> dict[str, Any]:
    own, profiles = histograms(analysis), analysis.weights
    relatives = [member for member in family.members if member.slug != slug] if family else []
    base_names = family.base_names(slug) if family else None
    layers = []
    for layer in _all_layers(analysis):
        shared_name = layer.name if base_names is None else base_names.get(layer.name, "")
        profile = profiles.get(layer.name)
        layers.append(
            {
                "name": layer.name,
                "quantized": layer.quantized,
                "facts": _facts(layer),
                "parts": _parts(layer),
                "scales": profile.scales if profile else [],
                "scaleCount": layer.weight.scale.count if layer.weight and layer.weight.scale else 0,
                "sampled": bool(profile and profile.sampled),
                "histograms": [own.get(layer.name), *(member.histograms.get(shared_name) for member in relatives)],
            }
        )
    return {
        "layers": layers,
        "labels": ["this model", *(member.title for member in relatives)],
        "colours": palette.SERIES,
    }


def layers_data(analysis: SiteData) -> dict[str, Any]:
    def scale(declared: TensorCoding | None) -> list[str]:
        if declared is None:
            return ["float", ""]
        return [_spread(declared.scale), f"{declared.dtype}, {_granularity(declared)}"]

    quantized, rows = analysis.report.quantization.scheme != "none", []
    for number, layer in enumerate(_all_layers(analysis), 1):
        cells = [number, [layer.name, layer.op_type], layer.weight_elements, _span(layer.weight_range)]
        weight = (
            ["not decoded", ""] if "weight" in layer.undecoded else scale(layer.weight) if layer.weight_dtype else "–"
        )
        cells += [weight, scale(layer.input), scale(layer.output)] * quantized
        rows.append({"cells": cells, "key": layer.name, "drawn": True})
    columns = [column("#", "integer"), column("Layer", "node"), column("Weights", "count"), column("Range")]
    return {
        "columns": columns + [column(f"{part} scale") for part in ("Weight", "Input", "Output")] * quantized,
        "rows": rows,
    }

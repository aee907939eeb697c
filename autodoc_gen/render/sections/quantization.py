"""The sections about how a model is quantized."""

from typing import Any, NamedTuple

from autodoc_gen.errors import some
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.text import script
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.practical_formats import sizes_sentence
from autodoc_gen.render.tables.quantization import coding_rows, layer_facts, layers_pager
from autodoc_gen.render.variants import VariantGroup, histograms
from autodoc_gen.report import units
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.report import Report
from autodoc_gen.report.tiles import Tile
from autodoc_gen.report.units import precision_name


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
    quantized = report.quantization.scheme != "none"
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
    picker = _picker_data(data, given.listing.slug, given.variants)
    return Content(figures=given.artwork.weights, files={"picker.js": script(picker)})


def layers(given: SectionInput) -> Content | None:
    """Every layer with its range and scales."""
    described = given.report.quantization
    if not given.site_data or not described.all_layers:
        return None
    return Content({"quantized": described.scheme != "none"}, files={"layers.js": script(layers_pager(described))})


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

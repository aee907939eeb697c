"""Puts the quantization of a model into the report."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from autodoc_gen.analysis.ranges import Range
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.graph.stored import Stored
from autodoc_gen.quantization.coding import Coding, Undecodable, requantization
from autodoc_gen.quantization.layers import QuantLayer
from autodoc_gen.quantization.statistics import SAMPLE, Statistics, statistics
from autodoc_gen.report.quantization import (
    LayerQuantization,
    Quantization,
    Requantization,
    Spread,
    TensorCoding,
    WeightProfile,
)

BINS = 48
_MOST_POINTS = 64


@dataclass(frozen=True)
class DecodedLayer:
    source: QuantLayer
    record: LayerQuantization
    statistics: Statistics | None
    """Only for quantized weights: float ones are read once, for their range."""
    code_range: tuple[float, float] | None


def decode_layers(layers: list[QuantLayer], ranges: dict[Stored, Range]) -> list[DecodedLayer]:
    return [_decode_layer(layer, ranges) for layer in layers if layer.weight or layer.form != "none"]


def _decode_layer(layer: QuantLayer, ranges: dict[Stored, Range]) -> DecodedLayer:
    weight, quantized = layer.weight, layer.form != "none"
    span = ranges.get(weight.stored) if weight and weight.stored and not quantized else None
    data = layer.data() if span is None else None
    found = None
    try:
        found = statistics(data, keep_sample=False) if data else None
    except Undecodable as reason:
        layer.problems["weight"] = str(reason)
    span = Range(found.low, found.high) if found else span
    bias = layer.bias() if quantized else None
    multiplier = layer.multiplier if quantized else None
    declared = data.coding if data else None
    record = LayerQuantization(
        name=layer.name,
        op_type=layer.node.op_type,
        quantized=quantized,
        weight_dtype=weight.precision if weight else None,
        weight_elements=layer.size,
        weight_range=(finite(span.low), finite(span.high)) if span else None,
        input=_described(layer.input),
        weight=_described(declared),
        bias=_described(bias.coding if bias else None),
        output=_described(layer.output),
        requantization=None if multiplier is None else _requantization(multiplier),
        undecoded=layer.problems,
    )
    return DecodedLayer(layer, record, found if declared else None, (declared.low, declared.high) if declared else None)


def finite(value: float) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None


def _spread(values: Array) -> Spread:
    with np.errstate(all="ignore"):
        mean = values.mean(dtype=np.float64)
    return Spread(min=finite(values.min()), mean=finite(mean), max=finite(values.max()), count=values.size)


def _requantization(multiplier: Array) -> Requantization:
    integer, shift = requantization(multiplier)
    return Requantization(multiplier=_spread(multiplier), integer=_spread(integer), shift=_spread(shift))


def _described(declared: Coding | None) -> TensorCoding | None:
    if declared is None:
        return None
    scale, zero, span = None, None, None
    if declared.scale is not None and declared.zero is not None:
        low, high = declared.real_range()
        scale, zero, span = _spread(declared.scale), _spread(declared.zero), (finite(low.min()), finite(high.max()))
    return TensorCoding(
        dtype=declared.dtype,
        granularity=declared.granularity,
        axis=declared.axis,
        block_size=declared.block or None,
        scale=scale,
        zero_point=zero,
        range=span,
    )


def describe(decoded_layers: list[DecodedLayer], binding: Binding) -> Quantization:
    weighted = [each for each in decoded_layers if each.source.weight]
    # An embedding has no arithmetic to quantize, so it follows whatever the other layers do.
    deciding = [each.source for each in weighted if each.record.quantized and each.source.layer.linear]
    forms = Counter(
        layer.form for layer in deciding or [each.source for each in decoded_layers if each.record.quantized]
    )
    elements = sum(each.record.weight_elements for each in weighted)
    quantized = {each.source.node for each in decoded_layers if each.record.quantized}
    quantized_elements = sum(each.record.weight_elements for each in weighted if each.record.quantized)
    macs, quantized_macs = binding.tally.cost[0], sum(binding.work(node).macs for node in quantized)
    return Quantization(
        scheme="+".join(form for form, _ in forms.most_common()) or "none",
        quantized_weight_share=quantized_elements / elements if elements else None,
        quantized_mac_share=quantized_macs / macs if macs and binding.complete else None,
        layers=[each.record for each in weighted],
        activation_layers=[each.record for each in decoded_layers if not each.source.weight],
    )


def profile(each: DecodedLayer) -> WeightProfile | None:
    span, data = each.record.weight_range, each.source.data()
    if not data or not span or span[0] is None or span[1] is None:
        return None
    found = statistics(data, keep_sample=True)
    width = (span[1] - span[0]) or 1
    bins = np.clip((found.sample.astype(np.float64) - span[0]) / width * BINS, 0, BINS - 1).astype(np.intp)
    counts = np.bincount(bins, minlength=BINS)
    scales = data.coding.scale if data.coding and data.coding.granularity != "tensor" else None
    return WeightProfile(
        histogram=np.ceil(999 * counts / max(counts.max(), 1)).astype(int).tolist(),
        sampled=data.size > SAMPLE,
        channel_peaks=_thinned(
            np.array([max(abs(found.low), abs(found.high))]) if found.channel_peaks is None else found.channel_peaks
        ),
        scales=[] if scales is None else _thinned(np.abs(scales).reshape(-1)),
    )


def _thinned(values: Array) -> list[float]:
    return [float(f"{part.max():.3g}") for part in np.array_split(values, min(values.size, _MOST_POINTS))]

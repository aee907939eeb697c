"""Puts the quantization of a model into the report."""

import math
from collections import Counter
from typing import NamedTuple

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


class DecodedLayer(NamedTuple):
    """A layer with its record for the report, and what reading its weight showed."""

    source: QuantLayer
    record: LayerQuantization
    statistics: Statistics | None
    """Only for quantized weights: float ones are read once, for their range."""
    code_range: tuple[float, float] | None


def decode_layers(layers: list[QuantLayer], ranges: dict[Stored, Range]) -> list[DecodedLayer]:
    """Decode the layers that have a weight or are quantized. `ranges` spares float weights a second reading."""
    return [_decode_layer(layer, ranges) for layer in layers if layer.weight or layer.form != "none"]


def _decode_layer(layer: QuantLayer, ranges: dict[Stored, Range]) -> DecodedLayer:
    weight = layer.weight
    quantized = layer.form != "none"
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
    if declared is None:
        return DecodedLayer(layer, record, statistics=None, code_range=None)
    return DecodedLayer(layer, record, found, (declared.low, declared.high))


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
    scale = zero = span = None
    if declared.scale is not None and declared.zero is not None:
        low, high = declared.real_range()
        scale = _spread(declared.scale)
        zero = _spread(declared.zero)
        span = (finite(low.min()), finite(high.max()))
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
    """The report's section on quantization."""
    weighted = [each for each in decoded_layers if each.source.weight]
    quantized = [each.source for each in decoded_layers if each.record.quantized]
    # An embedding has no arithmetic to quantize, so it follows whatever the other layers do.
    deciding = [source for source in quantized if source.weight and source.layer.linear] or quantized
    forms = Counter(source.form for source in deciding)
    elements = sum(each.record.weight_elements for each in weighted)
    quantized_elements = sum(each.record.weight_elements for each in weighted if each.record.quantized)
    macs, _ = binding.tally.cost
    quantized_macs = sum(binding.work(node).macs for node in {source.node for source in quantized})
    return Quantization(
        scheme="+".join(form for form, _ in forms.most_common()) or "none",
        quantized_weight_share=quantized_elements / elements if elements else None,
        quantized_mac_share=quantized_macs / macs if macs and binding.complete else None,
        layers=[each.record for each in weighted],
        activation_layers=[each.record for each in decoded_layers if not each.source.weight],
    )


def profile(each: DecodedLayer) -> WeightProfile | None:
    """The histogram, channel peaks and scales that a page draws for a weight, if its values are finite."""
    data = each.source.data()
    low, high = each.record.weight_range or (None, None)
    if not data or low is None or high is None:
        return None
    found = statistics(data, keep_sample=True)
    peaks = found.channel_peaks
    if peaks is None:
        peaks = np.array([max(abs(found.low), abs(found.high))])
    scales = data.coding.scale if data.coding and data.coding.granularity != "tensor" else None
    return WeightProfile(
        histogram=_histogram(found.sample, low, high),
        sampled=data.size > SAMPLE,
        channel_peaks=_thinned(peaks),
        scales=[] if scales is None else _thinned(np.abs(scales).reshape(-1)),
    )


def _histogram(sample: Array, low: float, high: float) -> list[int]:
    """The height of each bin, on a scale where the fullest has 999 and only an empty one has 0."""
    width = (high - low) or 1
    bins = np.clip((sample.astype(np.float64) - low) / width * BINS, 0, BINS - 1).astype(np.intp)
    counts = np.bincount(bins, minlength=BINS)
    return [int(height) for height in np.ceil(999 * counts / max(counts.max(), 1))]


def _thinned(values: Array) -> list[float]:
    return [float(f"{part.max():.3g}") for part in np.array_split(values, min(values.size, _MOST_POINTS))]

"""How a model is quantized."""

from typing import Literal

from autodoc_gen.report.record import Record


class Spread(Record):
    """One number, or the gist of many. `onnx-autodoc ops` and `extract_layer_params` give them all."""

    min: float | None
    mean: float | None
    max: float | None
    count: int


class TensorCoding(Record):
    """How a quantized tensor's codes stand for real numbers."""

    dtype: str
    granularity: Literal["tensor", "channel", "block", "dynamic"]
    """`dynamic` where the model works the scale out at run time."""
    axis: int | None
    block_size: int | None
    scale: Spread | None
    zero_point: Spread | None
    range: tuple[float | None, float | None] | None
    """The real numbers that it can stand for, over all its scales."""


class Requantization(Record):
    """`input scale × weight scale / output scale`, and the same as `integer / 2^shift`."""

    multiplier: Spread
    integer: Spread
    shift: Spread


class LayerQuantization(Record):
    """How one layer's input, weight, bias and output are quantized."""

    name: str
    op_type: str
    quantized: bool
    weight_dtype: str | None
    weight_elements: int
    weight_range: tuple[float | None, float | None] | None
    """The least and the greatest weight, as real numbers."""
    input: TensorCoding | None
    weight: TensorCoding | None
    bias: TensorCoding | None
    output: TensorCoding | None
    """Each is null where it is float, or where `undecoded` says why."""
    requantization: Requantization | None
    undecoded: dict[str, str]


class Quantization(Record):
    """The scheme, how much of the model it covers, and each layer's part in it."""

    scheme: str
    """`none`, `qdq`, `qoperator`, `dynamic`, `weight_only` or `qonnx`. A mix is joined by `+`."""
    quantized_weight_share: float | None
    quantized_mac_share: float | None
    """The share of MACs in layers with quantized weights, or with two quantized activations."""
    layers: list[LayerQuantization]
    """Every convolution, matrix, recurrent and embedding weight, quantized or not."""
    activation_layers: list[LayerQuantization]
    """Quantized layers without weights, such as sums and pools."""

    @property
    def all_layers(self) -> list[LayerQuantization]:
        """Those with weights, then those without."""
        return [*self.layers, *self.activation_layers]


class WeightProfile(Record):
    """For the layer picker and the heatmap."""

    histogram: list[int]
    """Over the weight's range, with the tallest bin as 999."""
    sampled: bool
    channel_peaks: list[float]
    scales: list[float]
    """In channel order. Where there are many, each is the largest of a run."""

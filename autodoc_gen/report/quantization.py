"""How a model is quantized, and how `quantize` made one."""

from typing import Literal

from autodoc_gen.report.evaluation import OutputDifference
from autodoc_gen.report.record import Document, Record

QuantizeMode = Literal["static", "dynamic", "weights"]
Width = Literal["4-bit/128", "4-bit/32", "8-bit", "float"]
"""How a layer's weight is stored. After the slash are the weights that share a scale."""
Calibration = Literal["minmax", "percentile", "average"]
CLEARLY_SMALLER = 0.95
"""Of the float model's size. A quantized model that is larger saves nothing worth having."""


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
    other_inputs: dict[int, TensorCoding] = {}
    """The quantized inputs after the first, of a layer without weights, by their number from 1. An Add's is 2."""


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
    def is_quantized(self) -> bool:
        """Whether any of the model is, however little."""
        return self.scheme != "none"

    @property
    def all_layers(self) -> list[LayerQuantization]:
        """The layers with weights, then those without."""
        return [*self.layers, *self.activation_layers]


class WeightProfile(Record):
    """A weight's values in brief, for the layer picker and the heatmap."""

    histogram: list[int]
    """Over the weight's range, with the tallest bin as 999."""
    sampled: bool
    channel_peaks: list[float]
    scales: list[float]
    """In channel order. Where there are many, each is the largest of a run."""


class Recipe(Record):
    """All the choices that make a quantized model from a float one and its samples."""

    mode: QuantizeMode
    width: Width = "8-bit"
    """Of every layer that `layers` does not name."""
    layers: dict[str, Width] = {}
    """Those that are kept wider, by their node names."""
    per_channel: bool = True
    weight_type: Literal["uint8", "int8"] = "uint8"
    """int8 uses seven bits of its range, since all eight saturate on some processors."""
    activations: Literal["inputs", "outputs", "all"] = "inputs"
    """For `static`: quantize only the inputs of layers with weights, their outputs too, or also what lies between."""
    calibration: Calibration = "minmax"
    pack_float_layers: bool = False
    """For `static`: the layers that compute in float still store their weights in 8 bits."""
    int8_compute: bool = False
    """For `weights`: the runtime may round activations to 8 bits in each product, which is several times faster."""


class Candidate(Record):
    """One model that the search made and ran."""

    recipe: Recipe
    size_bytes: int
    outputs: OutputDifference
    """On the samples that calibration did not see."""
    met: bool


class Quantized(Document):
    """The result of `quantize`. If no smaller model kept the budget, none is written, and this is the nearest."""

    path: str
    output: str | None
    budget: str
    budget_is_default: bool
    met: bool
    """Whether the model was written."""
    saves_nothing: bool = False
    """It keeps the budget, but is hardly smaller than the float model."""
    recipe: Recipe
    outputs: OutputDifference
    """On the samples that calibration did not see."""
    size_bytes_before: int
    size_bytes: int
    layers: int
    """Those with weights."""
    quantized_layers: int
    latency_ms_before: float
    latency_ms: float
    """The median for one example, measured in a default session on this machine's CPU."""
    calibration_samples: int
    onnxruntime: str
    candidates: list[Candidate]
    notes: list[str]
    advice: str | None = None
    """What to try where no model was written, if anything can help."""

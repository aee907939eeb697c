"""A quantized model that was written, how it was made, and how good it is."""

from typing import Literal

from autodoc_gen.report.evaluation import OutputDifference
from autodoc_gen.report.record import Document, Record

QuantizeMode = Literal["static", "dynamic", "weights"]
Width = Literal["4-bit/128", "4-bit/32", "8-bit", "float"]
"""How a layer's weight is stored. After the slash are the weights that share a scale."""
Calibration = Literal["minmax", "percentile", "average"]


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
    """The result of `quantize`. Where no model kept the budget, it describes the nearest, and no file is written."""

    path: str
    output: str | None
    budget: str
    budget_is_default: bool
    met: bool
    recipe: Recipe
    outputs: OutputDifference
    """On the samples that calibration did not see."""
    size_bytes_before: int
    size_bytes: int
    layers: int
    """Those with weights that this mode can quantize."""
    quantized_layers: int
    latency_ms_before: float
    latency_ms: float
    """The median for one example, measured in a default session on this machine's CPU."""
    calibration_samples: int
    onnxruntime: str
    candidates: list[Candidate]
    notes: list[str]

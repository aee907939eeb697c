"""Makes runnable float and quantized forms of a graph with ONNX Runtime's own tools. Absent weights are made up."""

import functools
import logging
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.io.export import write_model
from autodoc_gen.graph.io.load import load
from autodoc_gen.graph.model import Stored
from autodoc_gen.runtime.quantizing.preparing import prepare

_WEIGHTED = ["Conv", "MatMul", "Gemm"]
_UNSIGNED = {"activation_type": QuantType.QUInt8}
STATIC = {
    "qdq-s8s8": {},
    "qdq-u8s8": _UNSIGNED | {"per_channel": True},
    "qdq-u8u8": _UNSIGNED | {"weight_type": QuantType.QUInt8},
    "qoperator": _UNSIGNED | {"quant_format": QuantFormat.QOperator},
    "float-outputs": _UNSIGNED
    | {"op_types_to_quantize": _WEIGHTED, "extra_options": {"OpTypesToExcludeOutputQuantization": _WEIGHTED}},
}
"""By name: the activations' type and the weights', where that is given."""


class _OneCall(quantization.CalibrationDataReader):
    def __init__(self, feeds: dict[str, np.ndarray]) -> None:
        self._calls = iter([feeds])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._calls, None)


def _made_up(tensor: Stored) -> np.ndarray:
    """Small enough to keep the activations finite. Vectors are positive, since some are variances."""
    random = np.random.default_rng(0).random(tensor.shape, "float32")
    values = random + 0.5 if len(tensor.shape) < 2 else (random - 0.5) * (tensor.shape[0] / tensor.size) ** 0.5
    return values.astype(dtypes.to_numpy(tensor.dtype))


def make_form(graph: Path, form: str, feeds: dict[str, np.ndarray], work: Path) -> Path:
    """The file of one form, which is kept in `work`. The form `as-is` is the graph itself."""
    target = work / f"{graph.stem}.{form}.onnx"
    if target.exists():
        return target
    logging.disable(logging.WARNING)
    if form == "as-is":
        model = load(graph)
        absent = {each: functools.partial(_made_up, each) for each in model.stored.values() if not each.available}
        write_model(model, target, replace=absent)
        return target
    prepared = work / "prepared.onnx"
    prepared.write_bytes(make_form(graph, "as-is", feeds, work).read_bytes())
    prepare(prepared, target, "static" if form in STATIC else "dynamic", four_bits=False)
    source = onnx.load(target)
    if form in STATIC:
        quantization.quantize_static(source, target, _OneCall(feeds), **STATIC[form])
    elif form == "dynamic":
        has_convolutions = any(node.op_type == "Conv" for node in source.graph.node)
        weight_type = QuantType.QUInt8 if has_convolutions else QuantType.QInt8
        quantization.quantize_dynamic(source, target, weight_type=weight_type)
    else:
        level = {"4-bit": None, "4-bit-int8": 4}[form]
        quantizer = MatMulNBitsQuantizer(source, block_size=32, is_symmetric=True, accuracy_level=level)
        quantizer.process()
        quantizer.model.save_model_to_file(str(target))
    return target

"""Writes a quantized model by a recipe, with ONNX Runtime's own quantizers."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto

from autodoc_gen.graph.logical.weights import Weight
from autodoc_gen.graph.model import Node
from autodoc_gen.report.quantized import QuantizeMode, Recipe, Width
from autodoc_gen.runtime.quantizing.calibrate import Ranges
from autodoc_gen.runtime.quantizing.failures import using_tools
from autodoc_gen.runtime.quantizing.prepare import drop_unread, drop_unread_nodes

TABLE_OPERATOR = "Gather"
QUANTIZABLE = {
    "static": ("Conv", "ConvTranspose", "MatMul", "Gemm", TABLE_OPERATOR),
    "dynamic": ("Conv", "MatMul", "LSTM", TABLE_OPERATOR),
    "weights": ("MatMul", TABLE_OPERATOR),
}
"""The operators with weights that each mode can quantize."""
BLOCKS: dict[Width, tuple[int, int]] = {"4-bit/128": (4, 128), "4-bit/32": (4, 32), "8-bit": (8, 128)}
"""The bits and the largest block size of a matrix in mode `weights`."""
RECIPE_KEY = "onnx_autodoc.recipe"

_FOLDED_INTO_RANGE = ("Relu", "Clip")
_BETWEEN_LAYERS = (
    *("Add", "Mul", "Concat", "Relu", "Clip", "LeakyRelu", "Sigmoid"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "Resize", "Flatten", "Reshape", "Transpose"),
)
_WIDEST_RANGE = 9000
"""Beyond this, a range holds a mask's constant, and would leave no codes for the real values."""
_BLOCK_SIZES = (128, 64, 32, 16)
_SCALE_BITS = 32
_INT8_ACCURACY_LEVEL = 4
_DEQUANTIZED = "_DequantizeLinear_Output"


@dataclass(frozen=True)
class Order:
    """One model to make."""

    prepared: Path
    target: Path
    recipe: Recipe
    widths: dict[str, Width]
    """Of each layer that is not float, by its node's name."""
    ranges: Ranges


def is_quantizable(node: Node, weight: Weight | None, mode: QuantizeMode) -> bool:
    """Whether this mode's quantizer takes the layer. It knows a weight only as an initializer in its usual place."""
    if node.domain or node.op_type not in QUANTIZABLE[mode] or not weight or weight.steps or not weight.stored:
        return False
    if node.op_type == TABLE_OPERATOR:
        return len(weight.stored.shape) == 2 and not node.get("axis")
    return weight.operand > 0 and (node.op_type != "MatMul" or len(weight.stored.shape) == 2)


def block_of(width: Width, depth: int) -> tuple[int, int]:
    """The bits and the block size for rows of this length. A last block is padded, so smaller ones may take less."""
    bits, largest = BLOCKS[width]

    def row_bits(block_size: int) -> int:
        return math.ceil(depth / block_size) * ((block_size + 1) * bits + _SCALE_BITS)

    return bits, min((size for size in _BLOCK_SIZES if size <= largest), key=row_bits)


def apply(order: Order) -> None:
    """Write the model, with its recipe in its metadata."""
    with using_tools("quantize it"):
        model = {"static": _static, "dynamic": _dynamic, "weights": _weights_only}[order.recipe.mode](order)
        del model.graph.value_info[:]  # stale by now, and a large part of a small model
        drop_unread(model.graph)
        metadata = {each.key: each.value for each in model.metadata_props if each.key != "onnx.infer"}
        onnx.helper.set_model_props(model, metadata | {RECIPE_KEY: order.recipe.model_dump_json()})
        onnx.save(model, order.target)


def _static(order: Order) -> ModelProto:
    from onnxruntime import quantization
    from onnxruntime.quantization.calibrate import TensorsData, save_tensors_data

    recipe = order.recipe
    model = onnx.load(order.prepared)
    names = {*order.widths, *_nodes_between(model, order)}
    # These are quantized like the others, and then given their float input back.
    packed = {name for name, width in recipe.layers.items() if width == "float" and recipe.pack_float_layers}
    packed -= {node.name for node in model.graph.node if node.op_type == TABLE_OPERATOR}
    chosen = names | packed
    operators = sorted({node.op_type for node in model.graph.node if node.name in chosen})
    ranges = order.target.with_suffix(".json")
    as_arrays = {name: tuple(np.array(end, np.float32) for end in ends) for name, ends in order.ranges.items()}
    save_tensors_data(TensorsData(quantization.CalibrationMethod.MinMax, as_arrays), ranges)
    keeps_outputs_float = recipe.activations == "inputs"
    quantization.quantize_static(
        order.prepared,
        order.target,
        calibration_cache_path=ranges,
        op_types_to_quantize=operators,
        nodes_to_quantize=sorted(chosen),
        activation_type=quantization.QuantType.QUInt8,
        extra_options={
            "OpTypesToExcludeOutputQuantization": operators if keeps_outputs_float else [],
            "QuantizeBias": not keeps_outputs_float,
        },
        **_weight_options(recipe),
    )
    quantized = onnx.load(order.target)
    _restore_float_reads(quantized, names, names - set(order.widths) if keeps_outputs_float else names)
    drop_unread_nodes(quantized.graph)
    return quantized


def _weight_options(recipe: Recipe) -> dict[str, object]:
    from onnxruntime.quantization import QuantType

    is_signed = recipe.weight_type == "int8"
    return {
        "per_channel": recipe.per_channel,
        "weight_type": QuantType.QInt8 if is_signed else QuantType.QUInt8,
        "reduce_range": is_signed,
    }


def _nodes_between(model: ModelProto, order: Order) -> list[str]:
    """The nodes without weights that are quantized too: those that follow quantized ones, and hold no mask."""
    operators = {"inputs": (), "outputs": _FOLDED_INTO_RANGE, "all": _BETWEEN_LAYERS}[order.recipe.activations]
    quantized_values: set[str] = set()
    chosen = []
    for node in model.graph.node:
        ranges = [order.ranges[name] for name in (*node.input, *node.output) if name in order.ranges]
        is_tame = node.output[0] in order.ranges and np.abs(ranges).max() < _WIDEST_RANGE
        follows_quantized = not quantized_values.isdisjoint(node.input)
        if node.op_type in operators and is_tame and follows_quantized:
            chosen.append(node.name)
        elif node.name not in order.widths:
            continue
        quantized_values.update(node.output)
    return chosen


def _restore_float_reads(model: ModelProto, quantized_nodes: set[str], with_integer_outputs: set[str]) -> None:
    """The quantizer gives a rounded value to all its readers, but one that stays float is better off without."""
    float_results = {name for node in model.graph.node if node.name not in with_integer_outputs for name in node.output}
    float_results.update(each.name for each in model.graph.input)
    for node in model.graph.node:
        if node.name not in quantized_nodes:
            originals = [name.removesuffix(_DEQUANTIZED) for name in node.input]
            node.input[:] = [
                old if old in float_results else new for old, new in zip(originals, node.input, strict=True)
            ]


def _dynamic(order: Order) -> ModelProto:
    model = onnx.load(order.prepared)
    recurrent = [node.name for node in model.graph.node if node.op_type == "LSTM" and node.name in order.widths]
    if recurrent:  # its weights are int8 whatever is asked for, so they must keep to seven bits or they saturate
        signed = replace(order, recipe=order.recipe.model_copy(update={"weight_type": "int8"}))
        model = _quantize_dynamically(signed, model, recurrent, ("LSTM",))
    if others := [name for name in order.widths if name not in recurrent]:
        model = _quantize_dynamically(order, model, others, QUANTIZABLE["dynamic"])
    return model


def _quantize_dynamically(
    order: Order, source: Path | ModelProto, names: list[str], operators: tuple[str, ...]
) -> ModelProto:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, order.target, list(operators), nodes_to_quantize=names, **_weight_options(order.recipe))
    return onnx.load(order.target)


def _weights_only(order: Order) -> ModelProto:
    from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer

    model = onnx.load(order.prepared)
    tables = {node.name for node in model.graph.node if node.op_type == TABLE_OPERATOR}
    byte_tables = [name for name, width in order.widths.items() if name in tables and width == "8-bit"]
    level = _INT8_ACCURACY_LEVEL if order.recipe.int8_compute else None
    shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    by_block: dict[tuple[int, int], list[str]] = defaultdict(list)
    for node in model.graph.node:
        if node.name in order.widths and node.name not in byte_tables:
            depth = shapes[node.input[0]][1] if node.name in tables else shapes[node.input[1]][0]
            by_block[block_of(order.widths[node.name], depth)].append(node.name)
    for (bits, block_size), names in by_block.items():
        config = DefaultWeightOnlyQuantConfig(
            block_size, bits=bits, accuracy_level=level, op_types_to_quantize=("none but those named",)
        )
        quantizer = MatMulNBitsQuantizer(model, nodes_to_include=names, algo_config=config)
        quantizer.process()
        model = quantizer.model.model
    if byte_tables:  # the block quantizer has no 8-bit look-up
        model = _quantize_dynamically(order, model, byte_tables, (TABLE_OPERATOR,))
    return model

"""Runs ONNX Runtime's quantizers on a prepared model, as a recipe says."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto

from autodoc_gen.report.quantization import Recipe, Width
from autodoc_gen.runtime.quantizing.calibrating import Ranges
from autodoc_gen.runtime.quantizing.graphs import drop_unread, drop_unread_nodes, node_reads, sort_nodes
from autodoc_gen.runtime.quantizing.modes import QUANTIZABLE, TABLE_OPERATOR, block_of
from autodoc_gen.runtime.quantizing.tools import using_tools

RECIPE_KEY = "onnx_autodoc.recipe"
_FOLDED_INTO_RANGE = ("Relu", "Clip")
_BETWEEN_LAYERS = (
    *("Add", "Mul", "Concat", "Relu", "Clip", "LeakyRelu", "Sigmoid"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "Resize", "Flatten", "Reshape", "Transpose"),
)
_WIDEST_RANGE = 9000
"""Beyond this, a range holds a mask's constant, and would leave no codes for the real values."""
_INT8_ACCURACY_LEVEL = 4
_DEQUANTIZED = "_DequantizeLinear_Output"
_UNROUNDED = "_QuantizeLinear_Input"


@dataclass(frozen=True)
class QuantizeJob:
    prepared: Path
    target: Path
    recipe: Recipe
    widths: dict[str, Width]
    """The width of each layer that is not float, by its node's name."""
    ranges: Ranges


def apply(job: QuantizeJob) -> None:
    """Write the model, with its recipe in its metadata."""
    with using_tools("quantize it"):
        model = {"static": _static, "dynamic": _dynamic, "weights": _weights_only}[job.recipe.mode](job)
        sort_nodes(model.graph)
        del model.graph.value_info[:]  # stale by now, and a large part of a small model
        drop_unread(model.graph)
        metadata = {each.key: each.value for each in model.metadata_props if each.key != "onnx.infer"}
        onnx.helper.set_model_props(model, metadata | {RECIPE_KEY: job.recipe.model_dump_json()})
        onnx.save(model, job.target)


def _static(job: QuantizeJob) -> ModelProto:
    from onnxruntime import quantization
    from onnxruntime.quantization.calibrate import TensorsData, save_tensors_data

    recipe = job.recipe
    model = onnx.load(job.prepared)
    final = _final_nodes(model.graph, set(job.widths))
    names = {*job.widths, *_nodes_between(model, job, final)}
    # These are quantized like the others, and then given their float input back.
    packed = set()
    if recipe.pack_float_layers:
        tables = {node.name for node in model.graph.node if node.op_type == TABLE_OPERATOR}
        packed = {name for name, width in recipe.layers.items() if width == "float"} - tables
    chosen = names | packed
    operators = sorted({node.op_type for node in model.graph.node if node.name in chosen})
    ranges = job.target.with_suffix(".json")
    as_arrays = {}
    for name, (least, greatest) in job.ranges.items():
        as_arrays[name] = np.array(least, np.float32), np.array(greatest, np.float32)
    save_tensors_data(TensorsData(quantization.CalibrationMethod.MinMax, as_arrays), ranges)
    keeps_outputs_float = recipe.activations == "inputs"
    quantization.quantize_static(
        job.prepared,
        job.target,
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
    quantized = onnx.load(job.target)
    _restore_float_outputs(quantized.graph)
    _restore_float_reads(quantized, names, set() if keeps_outputs_float else names - final)
    sort_nodes(quantized.graph)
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


def _final_nodes(graph: GraphProto, layers: set[str]) -> set[str]:
    """The nodes that make an output, and those whose results reach none of the quantized `layers`.

    Rounding these saves nothing. It gives scores ties, and wipes out those that share a scale with boxes.
    """
    outputs = {output.name for output in graph.output}
    ahead_of_layers: set[str] = set()
    final = set()
    for node in reversed(graph.node):
        leads_to_layer = not ahead_of_layers.isdisjoint(node.output)
        if leads_to_layer or node.name in layers:
            ahead_of_layers |= node_reads(node)
        if not leads_to_layer or not outputs.isdisjoint(node.output):
            final.add(node.name)
    return final


def _nodes_between(model: ModelProto, job: QuantizeJob, final: set[str]) -> list[str]:
    """The nodes without weights that are quantized too: those between quantized ones that hold no mask."""
    operators = {"inputs": (), "outputs": _FOLDED_INTO_RANGE, "all": _BETWEEN_LAYERS}[job.recipe.activations]
    quantized_values: set[str] = set()
    chosen = []
    for node in model.graph.node:
        ranges = [job.ranges[name] for name in (*node.input, *node.output) if name in job.ranges]
        is_tame = node.output[0] in job.ranges and np.abs(ranges).max() < _WIDEST_RANGE
        follows_quantized = not quantized_values.isdisjoint(node.input)
        if node.op_type in operators and is_tame and follows_quantized and node.name not in final:
            chosen.append(node.name)
        elif node.name not in job.widths:
            continue
        quantized_values.update(node.output)
    return chosen


def _restore_float_outputs(graph: GraphProto) -> None:
    """The quantizer gives an output's name to its rounded value. Name the two as it does inside the graph."""
    made = {name for node in graph.node for name in node.output}
    renamed = {}
    for output in graph.output:
        if output.name + _UNROUNDED in made:
            renamed[output.name + _UNROUNDED] = output.name
            renamed[output.name] = output.name + _DEQUANTIZED
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]


def _restore_float_reads(model: ModelProto, quantized_nodes: set[str], with_integer_outputs: set[str]) -> None:
    """The quantizer gives a rounded value to all its readers, but one that stays float is better off without."""
    float_results = {name for node in model.graph.node if node.name not in with_integer_outputs for name in node.output}
    float_results.update(each.name for each in model.graph.input)
    for node in model.graph.node:
        if node.name not in quantized_nodes:
            for place, name in enumerate(node.input):
                original = name.removesuffix(_DEQUANTIZED)
                if original in float_results:
                    node.input[place] = original


def _dynamic(job: QuantizeJob) -> ModelProto:
    model = onnx.load(job.prepared)
    recurrent = [node.name for node in model.graph.node if node.op_type == "LSTM" and node.name in job.widths]
    if recurrent:  # its weights are int8 whatever is asked for, so they must keep to seven bits or they saturate
        signed = replace(job, recipe=job.recipe.model_copy(update={"weight_type": "int8"}))
        model = _quantize_dynamically(signed, model, recurrent, ("LSTM",))
    if others := [name for name in job.widths if name not in recurrent]:
        model = _quantize_dynamically(job, model, others, QUANTIZABLE["dynamic"])
    return model


def _quantize_dynamically(
    job: QuantizeJob, source: ModelProto, names: list[str], operators: tuple[str, ...]
) -> ModelProto:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, job.target, list(operators), nodes_to_quantize=names, **_weight_options(job.recipe))
    return onnx.load(job.target)


def _weights_only(job: QuantizeJob) -> ModelProto:
    from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer

    model = onnx.load(job.prepared)
    tables = {node.name for node in model.graph.node if node.op_type == TABLE_OPERATOR}
    byte_tables = [name for name, width in job.widths.items() if name in tables and width == "8-bit"]
    level = _INT8_ACCURACY_LEVEL if job.recipe.int8_compute else None
    shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    by_block: dict[tuple[int, int], list[str]] = defaultdict(list)
    for node in model.graph.node:
        if node.name in job.widths and node.name not in byte_tables:
            depth = shapes[node.input[0]][1] if node.name in tables else shapes[node.input[1]][0]
            by_block[block_of(job.widths[node.name], depth)].append(node.name)
    for (bits, block_size), names in by_block.items():
        config = DefaultWeightOnlyQuantConfig(
            block_size, bits=bits, accuracy_level=level, op_types_to_quantize=("none but those named",)
        )
        quantizer = MatMulNBitsQuantizer(model, nodes_to_include=names, algo_config=config)
        quantizer.process()
        model = quantizer.model.model
    if byte_tables:  # the block quantizer has no 8-bit look-up
        model = _quantize_dynamically(job, model, byte_tables, (TABLE_OPERATOR,))
    return model

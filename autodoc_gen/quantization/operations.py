"""Every quantized node with its scales and zero points in full, for `onnx-autodoc ops`."""

from typing import Any

import numpy as np
from onnx import AttributeProto

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.op import Operand
from autodoc_gen.quantization.coding import Undecodable
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.quantization.packed import unpack


def coding_inputs(view: View, node: Node) -> tuple[list[str], list[str]] | None:
    """The names of a node's scales and zero points, or None if it is not quantized."""
    op = ops.of(node)
    operands = [Operand(0, 1, 2)] if ops.plain(node) == "Quant" else [*op.operands_of(node), op.result or Operand(None)]
    if op.family != "quantization" and all(operand[1:] == (None, None) for operand in operands):
        return None
    scales, zeros = ([node.input(operand[part]) for operand in operands] for part in (1, 2))
    if node in view.rescales:
        source = view.flow.producer.get(node.input(0))
        if source:
            scales += source.outputs[1:2] if source.op_type == "DynamicQuantizeLinear" else source.inputs[1:2]
        scales.append(view.rescales[node].weight_scale)
    if node.op_type == "DynamicQuantizeLinear":
        scales, zeros = node.outputs[1:2], node.outputs[2:3]
    return list(dict.fromkeys(filter(None, scales))), list(dict.fromkeys(filter(None, zeros)))


def operations(view: View, constants: ConstantValues) -> list[dict[str, Any]]:
    found = []
    for node in view.flow.nodes:
        if names := coding_inputs(view, node):
            undecoded: dict[str, str] = {}
            scales, zeros = (_values(constants, node, part, undecoded) for part in names)
            attributes = {name: _attribute(node, name) for name in node.attributes}
            entry = {"name": node.name, "op_type": node.op_type, "inputs": node.inputs, "outputs": node.outputs}
            found.append(
                entry | {"attributes": attributes, "scales": scales, "zero_points": zeros, "undecoded": undecoded}
            )
    return found


def _values(constants: ConstantValues, node: Node, names: list[str], undecoded: dict[str, str]) -> dict[str, Any]:
    values = {}
    for name in names:
        try:
            array = constants.value(name)
            table = constants.flow.model.stored.get(node.input(1 if node.op_type == "MatMulNBits" else 0))
            if ops.of(node).unpacked and name == node.input(3) and array.dtype == np.uint8 and table:
                zero = unpack(constants, node, table.shape, table.flat).coding.zero  # they are packed like the codes
                array = array if zero is None else zero.astype(np.uint8)
            values[name] = _numbers(array)
        except Undecodable as reason:
            undecoded[name] = str(reason)
    return values


def _numbers(array: Array) -> Any:
    """A number, or lists of them. What JSON cannot hold is written as text: "nan", "inf"."""
    array = array.reshape(()) if array.size == 1 else array
    if "int" in array.dtype.name:
        return array.astype(np.int64).tolist()
    wide = array.astype(np.float64)
    if np.isfinite(wide).all():
        return wide.tolist()
    return np.where(np.isfinite(wide), wide.astype(object), wide.astype(str)).tolist()


def _attribute(node: Node, name: str) -> Any:
    kind, value = node.attributes[name].type, node.get(name)
    if kind in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        numbers = _numbers(np.array(value))
        return [numbers] if kind == AttributeProto.FLOATS and len(value) == 1 else numbers
    if kind == AttributeProto.TENSOR:
        return f"{dtypes.name(value.data_type)} tensor"
    if kind in (AttributeProto.INTS, AttributeProto.STRINGS):
        return list(value)
    return value if isinstance(value, int | str) else None

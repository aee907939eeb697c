"""Every quantized node with its scales and zero points in full, for `onnx-autodoc ops`."""

from typing import Any

import numpy as np
from onnx import AttributeProto

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.logical.encoding import coding_inputs
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.quantization.coding import Undecodable
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.quantization.packed import unpack


def operations(view: View, constants: ConstantValues) -> list[dict[str, Any]]:
    """A JSON object for each quantized node."""
    found = []
    for node in view.flow.nodes:
        names = coding_inputs(view.flow, node)
        if names is None:
            continue
        undecoded: dict[str, str] = {}
        scales, zeros = (_values(constants, node, part, undecoded) for part in names)
        found.append(
            {
                "name": node.name,
                "op_type": node.op_type,
                "inputs": node.inputs,
                "outputs": node.outputs,
                "attributes": attributes(node),
                "scales": scales,
                "zero_points": zeros,
                "undecoded": undecoded,
            }
        )
    return found


def _values(constants: ConstantValues, node: Node, names: list[str], undecoded: dict[str, str]) -> dict[str, Any]:
    values = {}
    for name in names:
        try:
            values[name] = numbers(_unpacked_value(constants, node, name))
        except Undecodable as reason:
            undecoded[name] = str(reason)
    return values


def _unpacked_value(constants: ConstantValues, node: Node, name: str) -> Array:
    """A scale or zero point. Zero points in bytes are packed like the codes."""
    array = constants.value(name)
    op = ops.of(node)
    if op.packing is None or not op.packing.blockwise or array.dtype != np.uint8:
        return array
    operand = op.operands_of(node)[op.packed[0]]
    codes = constants.flow.model.stored.get(node.input(operand.at))
    if codes is None or name != node.input(operand.zero):
        return array
    zero = unpack(constants, node, codes.shape, codes.flat).coding.zero
    return array if zero is None else zero.astype(np.uint8)


def numbers(array: Array) -> Any:
    """A number, or lists of them. What JSON cannot hold is written as text: "nan", "inf"."""
    array = array.reshape(()) if array.size == 1 else array
    if "int" in array.dtype.name:
        return array.astype(np.int64).tolist()
    wide = array.astype(np.float64)
    if np.isfinite(wide).all():
        return wide.tolist()
    return np.where(np.isfinite(wide), wide.astype(object), wide.astype(str)).tolist()


def attributes(node: Node) -> dict[str, Any]:
    """A node's attributes in full, as JSON can hold them."""
    return {name: _attribute(node, name) for name in node.attributes}


def _attribute(node: Node, name: str) -> Any:
    kind = node.attributes[name].type
    value = node.get(name)
    if kind in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        floats = numbers(np.array(value))
        return [floats] if kind == AttributeProto.FLOATS and len(value) == 1 else floats
    if kind == AttributeProto.TENSOR:
        return f"{dtypes.name(value.data_type)} tensor"
    if kind in (AttributeProto.INTS, AttributeProto.STRINGS):
        return list(value)
    return value if isinstance(value, int | str) else None

"""Unpacks ONNX Runtime's packed weights: MatMulNBits, MatMulBnb4 and GatherBlockQuantized."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.model import Node
from autodoc_gen.quantization.coding import Coding, Undecodable, coding, coding_between
from autodoc_gen.quantization.constants import ConstantValues

_FP4 = (0, 1 / 192, 2 / 3, 1, 1 / 3, 1 / 2, 1 / 6, 1 / 4)
BNB_FP4 = np.array([*_FP4, *(-value for value in _FP4)], np.float32)
_NF4_NEGATIVE = (-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036)
NF4 = np.array(
    [*_NF4_NEGATIVE, 0, 0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1], np.float32
)

Reader = Callable[[int, int], Array]


class Unpacked(NamedTuple):
    shape: tuple[int, ...]
    rows: Reader
    """The codes of a run of rows."""
    coding: Coding


def unpack(constants: ConstantValues, node: Node, shape: tuple[int, ...], flat: Reader) -> Unpacked:
    """`flat` reads a run of the packed tensor's elements, and `shape` is its stored shape."""
    try:
        return _FORMS[node.op_type](constants, node, shape, flat)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Undecodable("its packed data, scales and attributes do not fit together") from error


def _codes(packed: Array, bits: int, length: int) -> Array:
    """Along the last axis, lowest bits first."""
    parts = [(packed.view(np.uint8) >> shift) & (2**bits - 1) for shift in range(0, 8, bits)]
    return np.stack(parts, -1).reshape(*packed.shape[:-1], -1)[..., :length]


def _n_bits(constants: ConstantValues, node: Node, shape: tuple[int, ...], flat: Reader) -> Unpacked:
    k, n, block, bits = node.get("K"), node.get("N"), node.get("block_size"), node.get("bits", 4)
    blocks = -(-k // block)
    row = blocks * block * bits // 8
    if node.get("weight_prepacked") or bits not in (2, 4, 8) or math.prod(shape) != n * row:
        raise Undecodable("it is packed in a layout for one kind of device")
    scale, zero = constants.value(node.input(2)).reshape(n, blocks), constants.optional(node.input(3))
    if zero is not None and zero.dtype == np.uint8:
        if node.input(4):
            raise Undecodable(
                "it has both g_idx and packed zero points, and what the runtime makes of those is not known"
            )
        zero = _codes(zero.reshape(n, -1), bits, blocks)
    zero = np.broadcast_to(np.float32(2 ** (bits - 1)), scale.shape) if zero is None else zero.reshape(n, blocks)
    if node.input(4):  # each column names its own block
        order = constants.value(node.input(4))[:k]
        scale, zero, block = scale[:, order], zero[:, order], 1
    declared = coding_between(f"uint{bits}", 0, 2**bits - 1, scale, zero, 1, block)
    return Unpacked(
        (n, k), lambda start, stop: _codes(flat(start * row, stop * row).reshape(-1, row), bits, k), declared
    )


def _bnb4(constants: ConstantValues, node: Node, shape: tuple[int, ...], flat: Reader) -> Unpacked:
    """Blocks run on from row to row, so the weight is one long row. A code is given as its value in the table."""
    size, block = node.get("K") * node.get("N"), node.get("block_size")
    name, table = ("nf4", NF4) if node.get("quant_type") else ("fp4", BNB_FP4)
    if math.prod(shape) != (size + 1) // 2:
        raise ValueError

    def rows(start: int, stop: int) -> Array:
        packed = flat(start // 2, (stop + 1) // 2)
        return np.asarray(table[np.stack([packed >> 4, packed & 15], -1).reshape(-1)[start % 2 :][: stop - start]])

    return Unpacked(
        (size,), rows, coding_between(name, -1, 1, constants.value(node.input(2)).reshape(-1), None, 0, block)
    )


def _gather(constants: ConstantValues, node: Node, shape: tuple[int, ...], flat: Reader) -> Unpacked:
    dtype, bits, axis = constants.dtype(node.input(0)), node.get("bits", 4), node.get("quantize_axis", 1)
    scale, zero, row = constants.value(node.input(2)), constants.optional(node.input(3)), math.prod(shape[1:])

    def rows(start: int, stop: int) -> Array:
        return flat(start * row, stop * row).reshape(-1, *shape[1:])

    if dtype != dtypes.UINT8:
        return Unpacked(shape, rows, coding(dtype, scale, zero, axis, node.get("block_size", 128) or shape[axis]))
    length = shape[-1] * 8 // bits
    zero = np.full(scale.shape, 2 ** (bits - 1)) if zero is None else _codes(zero, bits, scale.shape[-1])
    declared = coding_between(f"uint{bits}", 0, 2**bits - 1, scale, zero, axis, node.get("block_size", 128))
    return Unpacked((*shape[:-1], length), lambda start, stop: _codes(rows(start, stop), bits, length), declared)


_FORMS = {"MatMulNBits": _n_bits, "MatMulBnb4": _bnb4, "GatherBlockQuantized": _gather}

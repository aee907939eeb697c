"""Which layers each mode quantizes, and in what blocks."""

import math
from collections.abc import Callable

from autodoc_gen.graph.logical.layers import Weight
from autodoc_gen.graph.model import Node
from autodoc_gen.report.quantization import QuantizeMode, Width

TABLE_OPERATOR = "Gather"
QUANTIZABLE = {
    "static": ("Conv", "ConvTranspose", "MatMul", "Gemm", TABLE_OPERATOR),
    "dynamic": ("Conv", "MatMul", "LSTM", TABLE_OPERATOR),
    "weights": ("MatMul", TABLE_OPERATOR),
}
"""The operators with weights that each mode can quantize."""
BLOCKS: dict[Width, tuple[int, int]] = {"4-bit/128": (4, 128), "4-bit/32": (4, 32), "8-bit": (8, 128)}
"""The bits and the largest block size of a matrix in mode `weights`."""
_BLOCK_SIZES = (128, 64, 32, 16)
_SCALE_BITS = 32


def is_plain_gemm(attribute: Callable[[str, int], object]) -> bool:
    """Whether it is only a product and a sum. `attribute` gives each of its attributes, or else a default."""
    return not attribute("transA", 0) and attribute("alpha", 1) == attribute("beta", 1) == 1


def takes_operator(node: Node, mode: QuantizeMode) -> bool:
    """Whether a mode quantizes nodes of this kind. `prepare` makes a MatMul of a plain Gemm where that is needed."""
    is_product = node.op_type == "Gemm" and is_plain_gemm(node.get)
    return not node.domain and (node.op_type in QUANTIZABLE[mode] or is_product)


def is_quantizable(node: Node, weight: Weight | None, mode: QuantizeMode) -> bool:
    """Whether this mode's quantizer takes the layer. It knows a weight only as an initializer in its usual place."""
    if not weight or weight.steps or not weight.stored:
        return False
    return takes_weight(node, weight.operand, len(weight.stored.shape), mode)


def takes_weight(node: Node, operand: int, rank: int, mode: QuantizeMode) -> bool:
    """Whether a mode quantizes a node's weight in this place and of this rank, once it is an initializer."""
    if not takes_operator(node, mode):
        return False
    if node.op_type == TABLE_OPERATOR:
        return rank == 2 and not node.get("axis")
    return operand > 0 and (node.op_type != "MatMul" or rank == 2)


def block_of(width: Width, depth: int) -> tuple[int, int]:
    """The bits and the block size for rows of this length. A last block is padded, so smaller ones may take less."""
    bits, largest = BLOCKS[width]

    def row_bits(block_size: int) -> int:
        return math.ceil(depth / block_size) * ((block_size + 1) * bits + _SCALE_BITS)

    return bits, min((size for size in _BLOCK_SIZES if size <= largest), key=row_bits)

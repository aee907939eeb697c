"""A constant operand as its layer sees it, traced back to the tensor that stores it."""

from dataclasses import dataclass
from typing import NamedTuple

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.steps import cast_type, constant_type, trace_steps
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.stored import Stored


@dataclass(frozen=True, eq=False)
class Weight:
    """One constant operand of a node. `encoding.encoding_of` says where its codes and scales are."""

    node: Node
    operand: int
    stored: Stored | None
    """None where the graph computes it from several tensors, or from none."""
    steps: tuple[Node, ...]
    """The nodes between the stored tensor and the layer, in order."""
    precision: str
    """The type of its codes if it is quantized, else its float type."""
    bits: int
    quantized: bool

    @property
    def value(self) -> str:
        """The name of the value that the node reads."""
        return ops.of(self.node).operand_value(self.node, self.operand)

    @property
    def source(self) -> str:
        """The name of the value that its steps start from."""
        return self.steps[0].input(0) if self.steps else self.value

    @property
    def channel_axis(self) -> int:
        """The axis of output channels, in the layout that the node sees."""
        axis = ops.of(self.node).channel_axis(self.node, self.operand)
        is_vector = self.stored is not None and len(self.stored.shape) < 2
        return -1 if is_vector and axis == -2 else axis


class _Precision(NamedTuple):
    name: str
    bits: int
    quantized: bool


def trace_weight(flow: Flow, node: Node, operand: int) -> Weight | None:
    """A node's operand as a weight, or None if it is left out or is not constant."""
    value = ops.of(node).operand_value(node, operand)
    if not value or flow.origin(value) != Origin.CONSTANT:
        return None
    start, steps = trace_steps(flow, value)
    dtype = constant_type(flow, start)
    packing = ops.of(node).packing
    if packing and operand in packing.operands and dtype == dtypes.UINT8:
        precision = _Precision(*packing.codes(node, operand), quantized=True)
    else:
        precision = _precision_after(flow, dtype, steps)
    return Weight(node, operand, flow.model.stored.get(start), steps, *precision)


def _precision_after(flow: Flow, dtype: int, steps: tuple[Node, ...]) -> _Precision:
    """The type of the last codes that the steps make, or the type that they start from."""
    for node in steps:
        step = ops.of(node).step
        if step == "quantize":
            dtype = constant_type(flow, node.input(2)) or node.get("output_dtype") or dtypes.UINT8
        elif step == "cast" and _makes_codes(dtype, cast_type(flow, node)):
            dtype = cast_type(flow, node)
        elif step == "fake_quantize":
            width = flow.model.stored.get(node.input(3))
            readable = width and width.available and width.size and dtypes.is_plain_number(width.dtype)
            bits = int(width.read().max()) if width and readable else 1
            return _Precision(f"{'int' if node.get('signed', 1) else 'uint'}{bits}", bits, quantized=True)
    return _Precision(dtypes.name(dtype), dtypes.bits(dtype), _is_code(dtype))


def _makes_codes(before: int, after: int) -> bool:
    """Codes that are only widened stay the codes that they were."""
    widens_codes = _is_code(before) and dtypes.bits(after) > dtypes.bits(before)
    return _is_code(after) and not widens_codes


def _is_code(dtype: int) -> bool:
    return dtypes.is_integer(dtype) or 0 < dtypes.bits(dtype) <= 8

"""A constant operand as its layer sees it, traced back to the tensor that stores it."""

from dataclasses import dataclass

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.rescale import spelled_decoder
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.stored import Stored

_REARRANGING = ("Identity", "Cast", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Flatten")
_CONVERTING = ("QuantizeLinear", "DequantizeLinear", "Quant")


@dataclass(frozen=True, eq=False)
class Weight:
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
        return self.node.input(ops.of(self.node).operands_of(self.node)[self.operand].at)


def trace_weight(flow: Flow, node: Node, operand: int) -> Weight | None:
    operands = ops.of(node).operands_of(node)
    value = node.input(operands[operand].at) if operand < len(operands) else ""
    if not value or flow.origin(value) != Origin.CONSTANT:
        return None
    steps: list[Node] = []
    for _ in flow.nodes:  # a weight that a loop carries leads round in a circle
        source = flow.producer.get(value)
        if value in flow.model.stored:
            break
        if source is None and flow.passed_from.get(value):
            value = flow.passed_from[value][0]
        elif source and (spelled := spelled_decoder(flow, source)):
            steps[:0] = spelled.nodes
            value = spelled.nodes[0].inputs[0]
        elif source and source.input(0) and _is_step(source, steps):
            steps.insert(0, source)
            value = source.inputs[0]
        else:
            break
    stored = flow.model.stored.get(value)
    dtype = stored.dtype if stored else _computed_type(flow, value)
    return Weight(node, operand, stored, tuple(steps), *_precision(flow, node, operand, dtype, steps))


def _is_step(node: Node, later: list[Node]) -> bool:
    """A Clip of the codes is how widths that ONNX has no type for are written."""
    narrows = node.op_type == "Clip" and bool(later) and ops.plain(later[0]) == "DequantizeLinear"
    return narrows or ops.plain(node) in (*_REARRANGING, *_CONVERTING)


def _computed_type(flow: Flow, value: str) -> int:
    while (source := flow.producer.get(value)) and value not in flow.model.stored:
        if source.op_type == "ConstantOfShape":
            return int(getattr(source.get("value"), "data_type", dtypes.FLOAT))
        if source.op_type == "Cast":
            return int(source.get("to", 0))
        value = source.input(0)
    return flow.model.stored[value].dtype if value in flow.model.stored else 0


def _precision(flow: Flow, node: Node, operand: int, dtype: int, steps: list[Node]) -> tuple[str, int, bool]:
    op = ops.of(node)
    if operand in op.packed and dtype == dtypes.UINT8:
        if op.packed_bits:
            bits = op.packed_bits(node, operand)
            return ("fp4" if "fp4" in node.get("quant_type", "") else f"uint{bits}"), bits, True
        if node.op_type == "MatMulBnb4":
            return ("nf4" if node.get("quant_type") else "fp4"), 4, True
        return f"uint{node.get('bits', 4)}", int(node.get("bits", 4)), True
    for step in steps:
        if ops.plain(step) == "QuantizeLinear":
            dtype = _computed_type(flow, step.input(2)) or step.get("output_dtype") or dtypes.UINT8
        elif step.op_type == "Cast" and _is_code(step.get("to", 0)):
            dtype = step.get("to")
        elif ops.plain(step) == "Quant":
            width = flow.model.stored.get(step.input(3))
            bits = int(width.read().max()) if width and width.available and width.size else 1
            return f"{'int' if step.get('signed', 1) else 'uint'}{bits}", bits, True
    return dtypes.name(dtype), dtypes.bits(dtype), _is_code(dtype)


def _is_code(dtype: int) -> bool:
    return dtypes.is_integer(dtype) or 0 < dtypes.bits(dtype) <= 8

"""The steps between a stored tensor and the layer that uses it.

Most steps are one node, and the operator's entry names them in `Op.step`: rearrange, cast, clip, quantize,
dequantize and fake-quantize. A scale that is spelled out is several nodes. Packing is no node at all: the layer's own
operator undoes it, as `Op.packing` describes.
"""

from dataclasses import dataclass

from autodoc_gen.graph import dtypes, limits, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Node

_ALWAYS_FLOAT = ("convolution", "matrix", "attention", "recurrent", "normalization", "activation")


@dataclass(frozen=True)
class SpelledScale:
    """`(Cast(codes) - zero point) × scale`, written out in place of a DequantizeLinear."""

    nodes: tuple[Node, ...]
    """The cast, the subtraction if there is one, and the product."""
    scale: str
    zero: str


def trace_steps(flow: Flow, value: str) -> tuple[str, tuple[Node, ...]]:
    """The value that a constant starts from, and the steps from there to it, in order."""
    steps: tuple[Node, ...] = ()
    for _ in flow.nodes:  # a weight that a loop carries leads round in a circle
        if value in flow.model.stored:
            break
        source = flow.producer.get(value)
        if source is None and flow.passed_from.get(value):
            value = flow.passed_from[value][0]
            continue
        earlier = _step_ending_at(flow, source, steps) if source else ()
        if not earlier:
            break
        steps = earlier + steps
        value = earlier[0].inputs[0]
    return value, steps


def _step_ending_at(flow: Flow, node: Node, later: tuple[Node, ...]) -> tuple[Node, ...]:
    """The nodes of the step that ends at this one, or none if it is arithmetic of the network's own."""
    if spelled := spelled_scale(flow, node):
        return spelled.nodes
    step = ops.of(node).step
    if step is None or not node.input(0):
        return ()
    # A Clip of the codes is how widths that ONNX has no type for are written. Any other changes the weight.
    if step == "clip" and not (later and ops.of(later[0]).step == "dequantize"):
        return ()
    return (node,)


def spelled_scale(flow: Flow, product: Node) -> SpelledScale | None:
    """The spelled-out dequantization of stored codes that ends at this node, if there is one."""
    if not is_unquantized(product, "Mul") or flow.origin_of(product) != Origin.CONSTANT:
        return None
    for codes_at, scale_at in ((0, 1), (1, 0)):
        factor = flow.producer.get(product.input(codes_at))
        shift = factor if factor and is_unquantized(factor, "Sub") else None
        cast = flow.producer.get(shift.input(0)) if shift else factor
        if cast is None or not _widens_stored_codes(flow, cast):
            continue
        if shift:
            return SpelledScale((cast, shift, product), product.input(scale_at), shift.input(1))
        return SpelledScale((cast, product), product.input(scale_at), "")
    return None


def _widens_stored_codes(flow: Flow, node: Node) -> bool:
    codes = flow.model.stored.get(node.input(0))
    if codes is None or codes.size <= 1 or codes.dtype == dtypes.BOOL:
        return False
    return 0 < dtypes.bits(codes.dtype) <= 8 and dtypes.is_float(cast_type(flow, node))


def is_unquantized(node: Node, plain: str) -> bool:
    """Whether a node is this plain operator, in a form that takes no scales or zero points."""
    return ops.plain(node) == plain and ops.of(node).operands is None


def cast_type(flow: Flow, node: Node) -> int:
    """The element type that a node casts to. It is 0 if the node is no cast, or if the graph does not show the type."""
    op = ops.of(node)
    if op.step != "cast":
        return 0
    if op.type_from is None:
        return int(node.get("to", 0))
    return _type_of_example(flow, node.input(op.type_from))


def _type_of_example(flow: Flow, value: str) -> int:
    """The type of a value that a cast imitates, as far as it shows without shapes. Of a float, the width may not."""
    for _ in range(limits.NESTING):
        stored = flow.model.stored.get(value)
        dtype = stored.dtype if stored else flow.model.declared_dtype(value)
        source = flow.producer.get(value)
        if dtype or source is None:
            return dtype
        op = ops.of(source)
        if op.step == "cast" and op.type_from is None:
            return int(source.get("to", 0))
        if op.step == "dequantize" or (op.family in _ALWAYS_FLOAT and op.operands is None):
            return dtypes.FLOAT
        if op.compares or op.operands or op.family not in ("view", "movement", "elementwise", "pooling"):
            return 0
        value = source.input(op.type_from or 0)
    return 0


def constant_type(flow: Flow, value: str) -> int:
    """The element type of a constant, which the graph may compute. It is 0 where that is not known."""
    while value not in flow.model.stored:
        source = flow.producer.get(value)
        if source is None:
            return 0
        op = ops.of(source)
        if op.fills:
            fill = source.get("value")
            return dtypes.FLOAT if fill is None else int(fill.data_type)
        if op.step == "cast":
            return cast_type(flow, source)
        value = source.input(0)
    return flow.model.stored[value].dtype

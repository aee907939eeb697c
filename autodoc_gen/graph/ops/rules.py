"""Shape rules that operators of several families share."""

from collections.abc import Callable, Sequence

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.facts import Fact, Mismatch, Shape, shape_text
from autodoc_gen.graph.ops.infer import infer, schema
from autodoc_gen.graph.ops.op import Call, ShapeRule

TypeRule = Callable[[Call], int]


def type_of(position: int, default: int = 0) -> TypeRule:
    """The type of the input at this position, or the default if it is left out."""

    def rule(call: Call) -> int:
        fact = call.raw[position] if position < len(call.raw) else None
        return fact.dtype if fact else default

    return rule


def always(dtype: int) -> TypeRule:
    return lambda _: dtype


def first_type(call: Call) -> int:
    return call.fact(0).dtype


def same(call: Call) -> list[Fact]:
    return [call.fact(0).bare()]


def same_as(dtype: TypeRule) -> ShapeRule:
    return lambda call: [Fact(dtype(call), call.fact(0).shape)]


def broadcast_shapes(shapes: Sequence[Shape | None]) -> Shape | None:
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result: list[int | None] = []
    for axis in range(-max(map(len, known)), 0):
        sizes = {shape[axis] for shape in known if len(shape) >= -axis} - {1}
        fixed = sorted(size for size in sizes if size is not None)
        if len(fixed) > 1:
            raise Mismatch(f"{' and '.join(map(shape_text, known))} do not broadcast", *fixed[:2])
        result.append(fixed[0] if fixed else None if sizes else 1)
    return tuple(result)


def broadcast(dtype: TypeRule = first_type) -> ShapeRule:
    def rule(call: Call) -> list[Fact]:
        if call.node.opset < 7 and not call.node.domain:  # the second operand was stretched to the first
            return [Fact(dtype(call), call.fact(0).shape)]
        return [Fact(dtype(call), broadcast_shapes([fact.shape for fact in call.inputs if fact]))]

    return rule


def standard(call: Call) -> list[Fact]:
    """What onnx infers for the node as it stands."""
    node = call.node
    return infer(schema(node.op_type, node.domain, node.opset), node.attributes, call.raw, len(node.outputs))


def borrow(op_type: str, arity: int | None, dtype: TypeRule = first_type, opset: int = 22) -> ShapeRule:
    """The shape that a standard operator gives for the first `arity` operands."""

    def rule(call: Call) -> list[Fact]:
        last = call.get("channels_last", 0) or call.node.op_type.startswith("Nhwc")
        shapes = [fact.shape for fact in call.inputs[:arity] if fact]
        if last:  # the fused NHWC convolution keeps its kernel in the usual layout
            moved = 2 if call.node.op_type == "NhwcConv" else 1
            shapes[:moved] = [shape and (shape[0], shape[-1], *shape[1:-1]) for shape in shapes[:moved]]
        inputs = [Fact(dtypes.FLOAT, shape) for shape in shapes]
        shape = infer(schema(op_type, "", opset), call.node.attributes, inputs, 1)[0].shape
        return [Fact(dtype(call), (shape[0], *shape[2:], shape[1]) if last and shape else shape)]

    return rule


def agree(what: str, found: int | None, wanted: int | None) -> None:
    if found is not None and wanted is not None and found != wanted:
        raise Mismatch(f"it gets {found} {what} and needs {wanted}", found, wanted)

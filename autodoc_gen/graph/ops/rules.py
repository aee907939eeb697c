"""Shape rules that operators of several families share."""

from collections.abc import Callable, Sequence

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.facts import Fact, Mismatch, Shape, shape_text
from autodoc_gen.graph.model import Node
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
    """A type that does not depend on the inputs."""
    return lambda _: dtype


def first_type(call: Call) -> int:
    """The type of the first operand."""
    return call.fact(0).dtype


def same(call: Call) -> list[Fact]:
    """One output with the type and shape of the first operand."""
    return [call.fact(0).bare()]


def same_as(dtype: TypeRule) -> ShapeRule:
    """One output with the shape of the first operand, and another type."""
    return lambda call: [Fact(dtype(call), call.fact(0).shape)]


def broadcast_shapes(shapes: Sequence[Shape | None]) -> Shape | None:
    """The shape that these broadcast to, or None if a rank is unknown."""
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result: list[int | None] = []
    for axis in range(-max(map(len, known)), 0):
        sizes = {shape[axis] for shape in known if len(shape) >= -axis} - {1}
        fixed = sorted(size for size in sizes if size is not None)
        if len(fixed) > 1:
            raise Mismatch(f"{' and '.join(map(shape_text, known))} do not broadcast", *fixed[:2])
        if fixed:
            result.append(fixed[0])
        else:
            result.append(None if sizes else 1)
    return tuple(result)


def broadcast(dtype: TypeRule = first_type) -> ShapeRule:
    """One output with the shape that all operands broadcast to."""

    def rule(call: Call) -> list[Fact]:
        if call.node.opset < 7 and not call.node.domain:  # the second operand was stretched to the first
            return [Fact(dtype(call), call.fact(0).shape)]
        return [Fact(dtype(call), broadcast_shapes([fact.shape for fact in call.inputs if fact]))]

    return rule


def standard(call: Call) -> list[Fact]:
    """What onnx infers for the node as it stands."""
    node = call.node
    return infer(schema(node.op_type, node.domain, node.opset), node.attributes, call.raw, len(node.outputs))


def borrow(
    name: str, arity: int | None, dtype: TypeRule = first_type, opset: int = 22, channels_last: int = 0
) -> ShapeRule:
    """The shape that the standard operator `name` gives for the first `arity` operands.

    The first `channels_last` operands always have their channels last. The attribute of that name says so of the first.
    """

    def rule(call: Call) -> list[Fact]:
        moved = channels_last or int(bool(call.get("channels_last")))
        shapes = [fact.shape for fact in call.inputs[:arity] if fact]
        shapes[:moved] = [shape and (shape[0], shape[-1], *shape[1:-1]) for shape in shapes[:moved]]
        inputs = [Fact(dtypes.FLOAT, shape) for shape in shapes]
        shape = infer(schema(name, "", opset), call.node.attributes, inputs, 1)[0].shape
        if moved and shape:
            shape = (shape[0], *shape[2:], shape[1])
        return [Fact(dtype(call), shape)]

    return rule


def agree(what: str, found: int | None, wanted: int | None) -> None:
    """Raise `Mismatch` if two sizes are both known and differ."""
    if found is not None and wanted is not None and found != wanted:
        raise Mismatch(f"it gets {found} {what} and needs {wanted}", found, wanted)


def unpacked_rows(shape: tuple[int, ...], dtype: int, bits: int) -> tuple[int, ...]:
    """The shape of a tensor once the codes in the bytes of its last axis are unpacked. Only uint8 is packed."""
    if dtype != dtypes.UINT8 or not shape:
        return shape
    return (*shape[:-1], shape[-1] * 8 // bits)


def unsigned_codes(node: Node, operand: int) -> tuple[str, int]:
    """The name and width of packed codes that have as many bits as the `bits` attribute says."""
    bits = node.get("bits", 4)
    return f"uint{bits}", bits

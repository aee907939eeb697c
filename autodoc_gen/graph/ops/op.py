"""What the table knows about an operator, and what its rules are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from autodoc_gen.graph.dtypes import UINT8, Array
from autodoc_gen.graph.facts import Fact, Unknown
from autodoc_gen.graph.model import Node
from autodoc_gen.report.families import Family

MS = "com.microsoft:"


class Operand(NamedTuple):
    """The input positions of one logical operand and, if it is quantized, of its scale and zero point."""

    at: int | None
    scale: int | None = None
    zero: int | None = None


@dataclass(slots=True)
class Call:
    """One node with what is known of its values. Rules index logical operands, not input positions."""

    node: Node
    raw: Sequence[Fact | None]
    inputs: Sequence[Fact | None]
    outputs: Sequence[Fact] = ()

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def fact(self, index: int) -> Fact:
        fact = self.inputs[index] if index < len(self.inputs) else None
        if fact is None:
            raise Unknown
        return fact

    def dims(self, index: int) -> tuple[int, ...]:
        return self.fact(index).dims

    def size(self, index: int) -> int:
        return self.fact(index).size

    def value(self, index: int) -> Array:
        return self.fact(index).exact()

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.node.get(attribute, default)

    def setting(self, attribute: str, index: int) -> list[int] | None:
        """Integers that old opsets hold in an attribute and new ones in an input."""
        if self.has(index):
            return [int(item) for item in self.value(index).reshape(-1)]
        found: list[int] | None = self.get(attribute)
        return found

    @property
    def out(self) -> Fact:
        return self.outputs[0]


Count = Callable[[Call], int]
ShapeRule = Callable[[Call], Sequence[Fact]]


@dataclass(frozen=True, slots=True)
class Op:
    family: Family
    macs: Count | None = None
    flops: Count | None = None
    """Arithmetic besides the multiply-accumulates. An operator with neither count is free."""
    shape: ShapeRule | None = None
    """None leaves it to onnx."""
    fold: Callable[[Call], Array] | None = None
    """A quick way to its value; onnx's reference implementation does the others."""
    moves: bool = False
    """It only rearranges elements, so it can fold shapes with unknown dimensions."""
    shaped_by: tuple[int, ...] = ()
    """Inputs whose values decide the output's shape."""
    settings: tuple[int, ...] = ()
    """Other inputs that are never parameters."""
    measures: tuple[int, ...] = ()
    """Inputs of which only the shape or the type is read."""
    like: str = ""
    """The plain operator that it is a quantized or fused form of."""
    operands: tuple[Operand, ...] | Callable[[Node], tuple[Operand, ...]] | None = None
    """Its operands in the order of that plain operator, where this differs from its inputs."""
    result: Operand | None = None
    """Where the scale and zero point of a quantized output are."""
    unpacked: tuple[int, Callable[[Node, tuple[int, ...], int], tuple[int, ...]]] | None = None
    """The operand that is packed, and its logical shape from the node, stored shape and stored type."""
    packed_bits: Callable[[Node, int], int] | None = None
    """For several weights whose last axis is packed into bytes: the width of the codes of each operand."""
    weights: tuple[int, ...] = ()
    """Operands that are weight matrices, kernels or tables when they are constant."""
    bias: int | None = None
    cache: tuple[int, ...] = ()
    """Inputs that take past keys and values."""
    skip: int | None = None
    """The operand that a fused residual connection adds."""
    fused: str | Callable[[Node], str] = ""
    """The activation or norm that it applies last."""
    heads: Callable[[Call], "Heads"] | None = None
    learnt: tuple[str, ...] = ()
    """Attributes that hold learnt numbers."""
    random: bool = False

    @property
    def packed(self) -> tuple[int, ...]:
        """The operands that may hold several codes in a byte."""
        if self.unpacked:
            return self.unpacked[:1]
        return self.weights if self.packed_bits else ()

    def operands_of(self, node: Node) -> tuple[Operand, ...]:
        if self.operands is None:
            return tuple(Operand(index) for index in range(len(node.inputs)))
        return self.operands(node) if callable(self.operands) else self.operands

    def settings_of(self, node: Node) -> set[int]:
        """Every input that is not data: shapes, indices, scales and zero points."""
        found = {*self.settings, *self.measures, *(index for index in self.shaped_by if index or not self.flops)}
        if self.operands is not None or self.result:
            quantized = (*self.operands_of(node), self.result or Operand(None))
            found.update(index for operand in quantized for index in operand[1:] if index is not None)
        return found

    def logical_shape(self, node: Node, operand: int | None, shape: tuple[int, ...], dtype: int) -> tuple[int, ...]:
        """The shape of a stored operand once it is unpacked."""
        if self.unpacked and operand == self.unpacked[0]:
            return self.unpacked[1](node, shape, dtype)
        if self.packed_bits and operand is not None and operand in self.weights and dtype == UINT8 and shape:
            return (*shape[:-1], shape[-1] * 8 // max(self.packed_bits(node, operand), 1))
        return shape

    def call(self, node: Node, raw: Sequence[Fact | None]) -> Call:
        if self.operands is None:
            return Call(node, raw, raw)
        inputs = [raw[at] if at is not None and at < len(raw) else None for at, _, _ in self.operands_of(node)]
        for operand in self.packed:
            if (fact := inputs[operand]) and fact.known:
                inputs[operand] = Fact(fact.dtype, self.logical_shape(node, operand, fact.dims, fact.dtype))
        return Call(node, raw, inputs)


class Heads(NamedTuple):
    """The dimensions of one attention call."""

    batch: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    key_width: int
    value_width: int

    @property
    def scores(self) -> int:
        return self.batch * self.heads * self.queries * self.keys


def each(names: str, op: Op, domain: str = "") -> dict[str, Op]:
    return {domain + name: op for name in names.split()}


def per_output(cost: int) -> Count:
    return lambda call: cost * call.out.size


def per_input(cost: int) -> Count:
    return lambda call: cost * call.size(0)

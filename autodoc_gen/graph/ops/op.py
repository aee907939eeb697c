"""What the table knows about an operator and its attributes, and what its rules are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from onnx import AttributeProto

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import Fact, Mismatch, Unknown
from autodoc_gen.graph.model import Node
from autodoc_gen.report.inventory import Family

# A hand-made file may have 1 for 1.0.
_ALSO_ACCEPTED = {"float": "int", "floats": "ints"}
MS = "com.microsoft:"
Step = Literal["rearrange", "cast", "clip", "quantize", "dequantize", "fake_quantize"]
"""What a node may do to a tensor on its way from storage to a layer, with the tensor staying the same weight."""
Action = Literal[
    "add",
    "subtract",
    "multiply",
    "matmul",
    "convolve",
    "upsample",
    "average",
    "softmax",
    "sigmoid",
    "tanh",
    "gelu",
    "silu",
    "layer_norm",
    "rms_norm",
    "gather",
    "slice",
    "broadcast",
    "pad",
]
"""The steps that blocks and fused kernels are recognised by. Operators that can stand for each other share one."""
AxisUse = Literal["batch", "channels", "spatial", "frames", "sequence", "samples"]
"""What an operator takes an axis for. `samples` are those of a waveform."""


class Attribute(NamedTuple):
    """What an attribute must be for the rules that read it."""

    kind: str
    """onnx's name for its type, in lower case."""
    least: int | None = None
    """The lower bound of an integer."""
    required: bool = False
    """A node without it still loads, but a rule that reads it raises `Mismatch`."""


INT = Attribute("int")
COUNT = Attribute("int", least=0)
POSITIVE = Attribute("int", least=1)
TYPE_CODE = Attribute("int", least=0)
INTS = Attribute("ints")
FLOAT = Attribute("float")
FLOATS = Attribute("floats")
TEXT = Attribute("string")
TEXTS = Attribute("strings")
TENSOR = Attribute("tensor")


def required(attribute: Attribute) -> Attribute:
    """The same declaration, for an attribute that has no default."""
    return attribute._replace(required=True)


def check_declared(node: Node, declared: Mapping[str, Attribute]) -> None:
    """Refuse a node with an attribute of the wrong type or below its bound."""
    for name, given in node.attributes.items():
        wanted = declared.get(name)
        if wanted is None or given.type == AttributeProto.UNDEFINED:
            continue
        kind = AttributeProto.AttributeType.Name(given.type).lower()
        if kind not in (wanted.kind, _ALSO_ACCEPTED.get(wanted.kind)):
            raise _damaged(node, f"has {kind} for '{name}', which takes {wanted.kind}")
        if wanted.least is not None and given.i < wanted.least:
            raise _damaged(node, f"has {name} = {given.i}, which must be at least {wanted.least}")


def _damaged(node: Node, cause: str) -> AutodocError:
    return AutodocError(f"node '{node.name}' ({node.op_type}) {cause}. Export the model again.")


class Operand(NamedTuple):
    """The input positions of one logical operand and, if it is quantized, of its scale and zero point."""

    at: int | None
    scale: int | None = None
    zero: int | None = None

    @property
    def coded(self) -> bool:
        """Whether the operator takes a scale or a zero point for it."""
        return self.scale is not None or self.zero is not None


class Packing(NamedTuple):
    """How an operator holds several codes in each byte of a weight."""

    layout: Literal["n_bits", "bnb4", "table", "experts", "opaque"]
    """Names the order of the codes, for the code that unpacks them."""
    operands: tuple[int, ...]
    shape: Callable[[Node, int, tuple[int, ...], int], tuple[int, ...]]
    """The unpacked shape, from the node, the operand, and its stored shape and type."""
    codes: Callable[[Node, int], tuple[str, int]]
    """The name and the width in bits of an operand's codes, where they are stored as bytes."""
    blockwise: bool = True
    """Whether there is always a scale for each block of codes."""


@dataclass(slots=True)
class Call:
    """One node with what is known of its values. Rules index logical operands, not input positions."""

    node: Node
    raw: Sequence[Fact | None]
    """By input position."""
    inputs: Sequence[Fact | None]
    """By logical operand."""
    outputs: Sequence[Fact] = ()
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """As the operator's entry declares them."""

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def fact(self, index: int) -> Fact:
        """What is known of an operand. Raises `Unknown` if it is left out."""
        fact = self.inputs[index] if index < len(self.inputs) else None
        if fact is None:
            raise Unknown
        return fact

    def dims(self, index: int) -> tuple[int, ...]:
        """An operand's shape. Raises `Unknown` unless every axis is known."""
        return self.fact(index).dims

    def size(self, index: int) -> int:
        return self.fact(index).size

    def value(self, index: int) -> Array:
        """An operand's values. Raises `Unknown` unless they were folded."""
        return self.fact(index).exact()

    def integer(self, index: int) -> int:
        """The value of an operand with one element."""
        return int(self.value(index).item())

    def integers(self, index: int) -> list[int]:
        """The values of an operand, as one list."""
        return [int(item) for item in self.value(index).reshape(-1)]

    def get(self, attribute: str, default: Any = None) -> Any:
        """An attribute's value. Raises `Mismatch` if it is missing and the entry requires it."""
        value = self.node.get(attribute, default)
        if value is None and attribute in self.attributes and self.attributes[attribute].required:
            raise Mismatch(f"it lacks the attribute '{attribute}'")
        return value

    def setting(self, attribute: str, index: int) -> list[int] | None:
        """Integers that old opsets hold in an attribute and new ones in an input."""
        if self.has(index):
            return self.integers(index)
        found: list[int] | None = self.get(attribute)
        return found

    @property
    def out(self) -> Fact:
        """The first output."""
        return self.outputs[0]


Count = Callable[[Call], int]
ShapeRule = Callable[[Call], Sequence[Fact]]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Op:
    """One entry of the operator table. Inputs are counted as in the node, and operands as in the plain operator."""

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
    packing: Packing | None = None
    weights: tuple[int, ...] = ()
    """Operands that are weight matrices, kernels or tables when they are constant."""
    channel_axis: Callable[[Node, int], int] = lambda node, operand: -1
    """The axis of output channels in the weight at an operand."""
    bias: int | None = None
    """The operand that is added to the result."""
    statistics: tuple[int, ...] = ()
    """Inputs that hold a running mean or variance, which is not trained."""
    tables: tuple[int, ...] = ()
    """Other inputs that training cannot change, such as rotary's cosines, a window or a condition."""
    position_table: int | None = None
    """One of those with a row for each position, which so limits the context."""
    cache: tuple[int, ...] = ()
    """Inputs that take past keys and values."""
    skip: int | None = None
    """The operand that a fused residual connection adds."""
    fused: str | Callable[[Node], str] = ""
    """The activation or norm that it applies last."""
    heads: Callable[[Call], "Heads"] | None = None
    """The dimensions of a fused attention."""
    input_axes: Callable[[Call], tuple[AxisUse, ...]] | None = None
    """What it takes each axis of its first operand for. Only an operator with a fixed layout can say."""
    class_attributes: tuple[str, ...] = ()
    """Attributes that may list the labels of its classes."""
    category_attributes: tuple[str, ...] = ()
    """Attributes that may list the values which it knows of its input."""
    learnt: tuple[str, ...] = ()
    """Attributes that hold learnt numbers."""
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """Every attribute whose value is computed with. Loading checks them, so no reader has to doubt their types."""
    layout_attributes: tuple[str, ...] = ()
    """Attributes that say nothing beyond the shape or the orientation of its weight."""
    upgrade: Callable[[Node], None] | None = None
    """Rewrites, on loading, attributes that an early version spelled otherwise."""

    # What it does, for the code that recognises patterns.
    action: Action | None = None
    """What a plain operator does. This and the next eight are read from its entry, not from those `like` it."""
    across_axis: bool = False
    """An activation whose every output depends on a whole axis of its input."""
    absorbs_padding: bool = False
    """Runtimes make a padding ahead of it part of its window."""
    landmark: bool = False
    """It marks a stage of a network though it has no weights, so a diagram shows it."""
    clamps: bool = False
    """It only bounds its input, as a quantizer's range can do in its place."""
    runs_on_codes: bool = False
    """It computes, yet can work on quantized codes as they are."""
    is_linear: bool = False
    """Without weights of its own, it is linear or affine in all its activations."""
    is_common: bool = False
    """An activation that nearly every runtime has a fast kernel for."""
    is_identity: bool = False
    """Its output is its input."""
    control: Literal["branch", "loop", "scan", "map"] | None = None
    """How it runs its subgraphs."""
    step: Step | None = None
    """What it does to its first input, if that can be a weight on its way to a layer."""
    type_from: int | None = None
    """The input whose element type a cast converts to. Not even its shape is read."""
    random: bool = False
    """Its output differs from run to run."""
    constant: bool = False
    """Its output is a tensor that the file stores."""
    fills: bool = False
    """It makes a tensor of one repeated value, which stands in for the weights of a model stripped of them."""
    reshapes: bool = False
    """It gives its first input the shape that its second holds."""
    transposes: bool = False
    """It reorders axes by its `perm` attribute."""
    looks_up: bool = False
    """It only picks rows of its first input, by the indices in its second."""
    takes_columns: bool = False
    """The same, along the last axis."""
    joins: bool = False
    """It lays its operands end to end along its `axis` attribute."""
    appends: bool = False
    """It can add new keys or values to a cache."""
    selects: bool = False
    """The size of its output is found only by running it."""
    sized_by_data: bool = True
    """False where `shaped_by` inputs only pick an item or hint at a length, so that no buffer's size follows them."""
    compares: bool = False
    """It tests which of two operands is the greater."""
    picks: bool = False
    """It only chooses among values or orders them, so an infinity is a bound to it and not an error."""
    ranks: bool = False
    """It gives the greatest or least few values, and their indices."""
    suppresses: bool = False
    """It drops the boxes that overlap a better one."""
    weighs_scores: bool = False
    """It turns scores into shares of a whole, of which minus infinity gets none."""
    triangular: bool = False
    """It keeps one triangle of a matrix, as a causal mask does."""
    causal: bool = False
    """An attention that is causal unless an attribute says otherwise."""
    quantizes_input: bool = False
    """It works out a scale for its float input at run time, and quantizes that input to uint8."""
    scaled_afterwards: bool = False
    """It gives raw integer sums, and leaves the scales to the nodes that follow."""
    fake_quantizer: Literal["uniform", "sign", "truncating"] | None = None
    """How a QONNX quantizer arrives at its codes."""
    gate_slope: Callable[[Node], float] | None = None
    """The `a` of a fused `x × sigmoid(a x)`."""
    trains: Callable[[Node], bool] | None = None
    """Whether a node's attributes and outputs put it in training mode."""
    training_flag: int | None = None
    """The input that puts it in training mode."""

    @property
    def packed(self) -> tuple[int, ...]:
        """The operands that may hold several codes in a byte."""
        return self.packing.operands if self.packing else ()

    def operands_of(self, node: Node) -> tuple[Operand, ...]:
        """A node's logical operands, in the order of the plain operator."""
        if self.operands is None:
            return tuple(Operand(index) for index in range(len(node.inputs)))
        return self.operands(node) if callable(self.operands) else self.operands

    def operand_value(self, node: Node, operand: int) -> str:
        """The name of the value at a logical operand, which is empty if the node has none."""
        if self.operands is None:
            return node.input(operand)
        operands = self.operands_of(node)
        return node.input(operands[operand].at) if operand < len(operands) else ""

    def settings_of(self, node: Node) -> set[int]:
        """Every input that is not data: shapes, indices, scales and zero points."""
        found = {*self.settings, *self.measures}
        # An operator that computes on its first input has it as data, even if it also decides the shape.
        found.update(index for index in self.shaped_by if index != 0 or not self.flops)
        if self.operands is not None or self.result:
            for operand in (*self.operands_of(node), self.result or Operand(None)):
                found.update(index for index in (operand.scale, operand.zero) if index is not None)
        return found

    def logical_shape(self, node: Node, operand: int | None, shape: tuple[int, ...], dtype: int) -> tuple[int, ...]:
        """The shape of a stored operand once it is unpacked."""
        if self.packing and operand is not None and operand in self.packing.operands:
            return self.packing.shape(node, operand, shape, dtype)
        return shape

    def call(self, node: Node, raw: Sequence[Fact | None]) -> Call:
        """What the rules are given for a node whose inputs have these facts."""
        if self.operands is None:
            return Call(node, raw, raw, attributes=self.attributes)
        inputs = [raw[at] if at is not None and at < len(raw) else None for at, _, _ in self.operands_of(node)]
        for operand in self.packed:
            fact = inputs[operand]
            if fact and fact.known:
                inputs[operand] = Fact(fact.dtype, self.logical_shape(node, operand, fact.dims, fact.dtype))
        return Call(node, raw, inputs, attributes=self.attributes)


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
        """The number of query and key pairs, over all heads."""
        return self.batch * self.heads * self.queries * self.keys


def each(names: str, op: Op, domain: str = "") -> dict[str, Op]:
    """The same entry for several operators, whose names are separated by spaces."""
    return {domain + name: op for name in names.split()}


def per_output(cost: int) -> Count:
    """A count of so many operations for each element of the output."""
    return lambda call: cost * call.out.size


def per_input(cost: int) -> Count:
    """A count of so many operations for each element of the first operand."""
    return lambda call: cost * call.size(0)

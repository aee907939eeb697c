"""What a model asks of any runtime: its nodes, grouped by operator, opset and types."""

from collections import defaultdict
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from autodoc_gen.analysis.compute import flops_of
from autodoc_gen.compatibility.table import Types, read_table
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding

_INDEX_TYPES = (dtypes.INT32, dtypes.INT64, dtypes.BOOL)
_MOST_SETTINGS = 8
"""A stored tensor with more elements than this, unless they are indices, is a weight."""


class Role(IntEnum):
    """What a node works on. Only work on data decides between `yes` and `partly`."""

    PLUMBING = 0
    """Shapes, and constants that are folded on loading."""
    INDICES = 1
    """Integer inputs, such as an attention mask, ahead of any weight."""
    DATA = 2


class Need(NamedTuple):
    """All that a table of operators is asked about a node."""

    key: str
    opset: int
    types: Types
    axes: int
    """The most that its first input or its first output has."""


class Needs:
    """One model at one set of input shapes, as runtimes see it."""

    def __init__(self, view: View, binding: Binding) -> None:
        self.view = view
        self.flow = view.flow
        self.model = view.model
        self.binding = binding
        self._typed_by = read_table("typed_by")
        self.nodes = [node for node in self.flow.nodes if not ops.of(node).constant]
        self.groups: dict[Need, list[Node]] = defaultdict(list)
        for node in self.nodes:
            self.groups[self._need(node)].append(node)
        self.roles = self._roles()
        self.open_inputs = [name for name in self.model.graph.inputs if not self._is_fixed(name)]

    def _is_fixed(self, name: str) -> bool:
        shape = self.model.declared_shape(name)
        return shape is not None and all(isinstance(size, int) for size in shape)

    def _need(self, node: Node) -> Need:
        key = f"{node.domain}:{node.op_type}" if node.domain else node.op_type
        values = (node.outputs[0] if slot < 0 else node.input(slot) for slot in self._typed_by.get(key, (0,)))
        fact = self.binding.fact
        axes = max(len(fact(node.input(0)).shape or ()), len(fact(node.outputs[0]).shape or ()))
        return Need(key, node.opset, tuple(map(self._type, values)), axes)

    def _type(self, value: str) -> str | None:
        fact = self.binding.fact(value)
        return dtypes.name(fact.dtype) if fact.dtype and fact.kind == "tensor" else None

    def _roles(self) -> dict[Node, Role]:
        weights = {
            name
            for name, tensor in self.model.stored.items()
            if tensor.dtype not in _INDEX_TYPES and tensor.size > _MOST_SETTINGS
        }
        values = dict.fromkeys(weights, Role.DATA)
        for name in self.model.graph.inputs:
            values[name] = Role.INDICES if self.binding.fact(name).dtype in _INDEX_TYPES else Role.DATA
        roles = {}
        unfolded: set[str] = set()  # ONNX Runtime folds no dequantization, nor what follows from one
        for node in self.nodes:
            op = ops.of(node)
            origin = self.flow.origin_of(node)
            read = (values.get(name, self._carried_role(name)) for name in node.reads)
            role = max(read, default=Role.PLUMBING)
            only_measures = op.measures and origin != Origin.DATA
            is_bias = op.step == "dequantize" and self.binding.fact(node.input(0)).dtype == dtypes.INT32
            if only_measures or (is_bias and origin == Origin.CONSTANT):
                role = Role.PLUMBING
            elif origin == Origin.DATA and (op.random or node.subgraphs):
                role = Role.DATA
            values.update(dict.fromkeys(node.outputs, role))
            if origin == Origin.CONSTANT:
                if op.step == "dequantize" or not unfolded.isdisjoint(node.inputs):
                    unfolded.update(filter(None, node.outputs))
                else:
                    role = Role.PLUMBING
                    is_weight = op.fills and dtypes.is_float(self.binding.fact(node.outputs[0]).dtype)
                    if is_weight:
                        values[node.outputs[0]] = Role.DATA
            roles[node] = role
        if Role.DATA not in roles.values():  # a model that only computes on integers has those as its data
            return {node: Role.DATA if role else role for node, role in roles.items()}
        return roles

    def _carried_role(self, value: str) -> Role:
        """That of a small constant, or of a value that a subgraph is given."""
        return Role.DATA if self.flow.origin(value) == Origin.DATA else Role.PLUMBING

    @cached_property
    def flops(self) -> dict[Node, int]:
        """Each node's FLOPs in one call."""
        return {node: flops_of(self.view, self.binding, node) for node in self.nodes}

    @cached_property
    def total_flops(self) -> int:
        """Of all the nodes that could be counted."""
        return sum(self.flops.values())

    @cached_property
    def removed(self) -> set[Node]:
        """The nodes that ONNX Runtime takes out, or folds into a neighbour, before it asks any provider."""
        return {node for node in self.nodes if self._is_removed(node)}

    def _is_removed(self, node: Node) -> bool:
        op = ops.of(node)
        if op.is_identity:
            return True
        if op.step == "cast":
            source = self.binding.fact(node.input(0)).dtype
            return bool(source) and source == self.binding.fact(node.outputs[0]).dtype
        if not op.statistics:
            return False
        before = self.flow.producer.get(node.input(0))
        is_only_reader = len(self.flow.readers[node.input(0)]) == 1
        if before is None or not is_only_reader or before.input(1) not in self.model.stored:
            return False
        return ops.plain(before) == "Conv"

    @cached_property
    def end_conversions(self) -> set[Node]:
        """Those that quantize an input or dequantize an output, which providers leave to the CPU on purpose."""
        ends = {*self.model.graph.inputs, *self.model.graph.outputs}
        steps = (node for node in self.nodes if ops.of(node).step in ("quantize", "dequantize"))
        return {node for node in steps if node.input(0) in ends or node.outputs[0] in ends}

    def folded_branches(self, fixed: bool) -> set[Node]:
        """Each If whose condition is known on loading, with the nodes of the branch that it does not take."""
        highest = Origin.SHAPE if fixed or not self.open_inputs else Origin.CONSTANT
        folded = set()
        for node, taken in self.view.taken.items():
            if self.flow.origin(node.input(0)) <= highest:
                folded.add(node)
                folded.update(
                    inner for graph in node.subgraphs.values() if graph is not taken for inner in graph.walk()
                )
        return folded

    @cached_property
    def sized_by_inputs(self) -> set[Node]:
        """The nodes whose shapes follow from an open axis of the inputs."""
        return self._downstream(set(self.open_inputs))

    @cached_property
    def sized_by_data(self) -> set[Node]:
        """The nodes whose shapes are known only once the model runs, however fixed its inputs are."""
        values = set()
        for node in self.nodes:
            op = ops.of(node)
            origins = (self.flow.origin(node.input(index)) for index in op.shaped_by)
            selects_data = op.selects and self.flow.origin_of(node) == Origin.DATA
            if selects_data or (op.sized_by_data and Origin.DATA in origins):
                values.update(node.outputs)
        return self._downstream(values)

    def _downstream(self, values: set[str]) -> set[Node]:
        """The nodes that touch these values, or what is made from them. A scalar has no size to pass on."""
        found: set[Node] = set()
        if not values:
            return found
        for node in self.nodes:
            if values.isdisjoint(node.reads) and node.outputs[0] not in values:
                continue
            found.add(node)
            is_shape = self.flow.origin_of(node) == Origin.SHAPE
            values.update(name for name in node.outputs if is_shape or self.binding.fact(name).shape != ())
        return found

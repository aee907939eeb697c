"""Judges open axes by the operators that consume them, where their names say too little.

The graph is walked up to its first convolutions, recurrent cells and transforms, once as it is and once for each
axis with that axis doubled. The axes of those operators' inputs that grow are the ones it has become, whatever was
transposed, padded or reshaped on the way.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.facts import Fact, Mismatch, Unknown
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Graph, Node
from autodoc_gen.graph.shapes.axes import Axis, Role
from autodoc_gen.graph.shapes.dims import Choice
from autodoc_gen.graph.shapes.walk import Walker

_MOST_AXES = 8


def judge_by_consumers(flow: Flow, stored: Mapping[str, Fact], axes: list[Axis]) -> list[Axis]:
    """The same axes, with the roles that their consumers show."""
    doubtful = [axis for axis in axes if _is_doubtful(flow, axis)][:_MOST_AXES]
    if not doubtful or not any(_is_consumer(flow, node) for node in flow.nodes):
        return axes
    probe = _Probe(flow, stored, axes)
    shown = {axis: role for axis in doubtful if (role := probe.role_of(axis))}
    roles = {axis: _judged(axis, shown) for axis in shown}
    by_symbol = {axis.symbol: role for axis, role in roles.items() if axis.symbol and role != axis.role}
    return [replace(axis, role=by_symbol.get(axis.symbol or "") or roles.get(axis, axis.role)) for axis in axes]


def _is_doubtful(flow: Flow, axis: Axis) -> bool:
    """Wide integers are tokens or indices, whose axes are a batch and a sequence."""
    dtype = flow.model.declared_dtype(axis.input)
    is_signal = dtypes.is_float(dtype) or dtypes.bits(dtype) <= 16
    return is_signal and (axis.by_position or axis.role == "sequence")


def _judged(axis: Axis, shown: Mapping[Axis, Role]) -> Role:
    """The role of an axis, given what the consumers take it and the other axes of its input for."""
    role = shown[axis]
    siblings = {other.index: shown[other] for other in shown if other.input == axis.input and other != axis}
    if not axis.by_position:  # its name says that it is a length, but not of what
        return role if role == "samples" else axis.role
    if role == "batch":  # frames and patches are folded into the batch too, so the first axis keeps its claim
        return axis.role if siblings.get(0, "batch") == "batch" else role
    if role == "spatial" and axis.role != "spatial" and "spatial" not in siblings.values():
        return "sequence"  # a spectrogram goes through 2-D convolutions too, but only its time is open
    return role


def _is_consumer(flow: Flow, node: Node) -> bool:
    return ops.of(node).input_axes is not None and flow.origin_of(node) == Origin.DATA


class _Probe:
    """Walks the front of a graph at trial sizes."""

    def __init__(self, flow: Flow, stored: Mapping[str, Fact], axes: list[Axis]) -> None:
        self._flow = flow
        self._stored = stored
        self._front = _front(flow)
        self._consumers = [node for node in self._front.walk() if _is_consumer(flow, node)]
        self._sizes = {axis: axis.default for axis in axes}
        self._usual = self._facts(self._sizes)

    def role_of(self, axis: Axis) -> Role | None:
        """What the first consumer that the axis reaches takes it for."""
        alike = [other for other in self._sizes if other == axis or (axis.symbol and other.symbol == axis.symbol)]
        doubled = self._facts(self._sizes | {other: 2 * self._sizes[other] for other in alike})
        for node in self._consumers:
            value = ops.of(node).operand_value(node, 0)
            before = self._usual.get(value, Fact()).shape or ()
            after = doubled.get(value, Fact()).shape or ()
            if len(before) != len(after):
                continue
            for position, use in enumerate(self._uses(node)[: len(before)]):
                sizes = (before[position], after[position])
                if None not in sizes and sizes[0] != sizes[1]:
                    return use
        return None

    def _uses(self, node: Node) -> tuple[Role, ...]:
        op = ops.of(node)
        assert op.input_axes
        with suppress(Unknown, Mismatch, ValueError):  # a kernel of unknown or impossible shape shows nothing
            return op.input_axes(op.call(node, [self._usual.get(name) for name in node.inputs]))
        return ()

    def _facts(self, sizes: dict[Axis, int]) -> dict[str, Fact]:
        model = self._flow.model
        choice = Choice(sizes, frozenset(), {}, batch=1)
        walker = Walker(self._flow, self._stored, {}, None)
        walker.run(
            self._front, [Fact(model.declared_dtype(name), choice.shape(model, name)) for name in model.graph.inputs]
        )
        return walker.facts


def _front(flow: Flow) -> Graph:
    """The main graph's first consumers, with the nodes that they need."""
    graph = flow.model.graph
    consumed: set[str] = set()
    first = set()
    for node in graph.nodes:
        inner = (each for subgraph in node.subgraphs.values() for each in subgraph.walk())
        if not consumed.isdisjoint(node.reads):
            consumed.update(node.outputs)
        elif any(_is_consumer(flow, each) for each in (node, *inner)):
            consumed.update(node.outputs)
            first.add(node)
    wanted: set[str] = set()
    nodes = []
    for node in reversed(graph.nodes):
        if node in first or not wanted.isdisjoint(node.outputs):
            wanted.update(node.reads)
            nodes.append(node)
    return Graph(graph.inputs, [], nodes[::-1], graph.initializers)

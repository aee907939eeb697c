"""A layer of the logical view, and the two searches that pattern matching is built on."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field

from autodoc_gen.graph import ops
from autodoc_gen.graph.logical.weights import Weight
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.op import Op
from autodoc_gen.report.families import Family

_LONGEST_SPAN = 2000
"""Layers that a search for a fork may pass, which keeps the whole analysis linear."""
_LEADS_TO_FIRST = 0b01
_LEADS_TO_SECOND = 0b10


@dataclass(eq=False)
class Layer:
    """One step of the network: a main node, with the nodes that only convert or complete its result."""

    op: str
    """The plain operator, or `Input`."""
    family: Family
    node: Node | None
    """The node that does its main work. An input has none."""
    nodes: list[Node]
    """With its conversions, bias and spelled-out steps."""
    output: str
    index: int = 0
    inputs: "list[Layer]" = field(default_factory=list)
    users: "list[Layer]" = field(default_factory=list)
    weights: list[Weight] = field(default_factory=list)
    bias: Weight | None = None
    fused: str = ""
    """An activation or norm that its node applies last."""
    skip: "Layer | None" = None
    """The input that a fused residual connection adds."""
    is_output: bool = False

    @property
    def name(self) -> str:
        """Its main node's name, or the input's."""
        return self.node.name if self.node else self.output

    @property
    def plain(self) -> Op:
        """What the table knows of its plain operator, which is the same however the layer is stored or spelled."""
        return ops.named(self.op)

    @property
    def is_input(self) -> bool:
        """Whether it is an input of the model."""
        return self.node is None

    @property
    def only_user(self) -> "Layer | None":
        """The one layer that reads it, unless it is an output of the model too."""
        return self.users[0] if len(self.users) == 1 and not self.is_output else None

    @property
    def linear(self) -> bool:
        """A convolution or product with weights."""
        return bool(self.weights) and self.family != "embedding"

    @property
    def affine(self) -> bool:
        """Arithmetic between one activation and constants."""
        node = self.node
        simple = self.op in ("Add", "Sub", "Mul", "Div") and len(self.inputs) == 1
        return simple and node is not None and len(set(node.inputs[:2])) == 2


def fork(first: Layer, second: Layer) -> Layer | None:
    """The latest layer that both derive from."""
    sides = {first: _LEADS_TO_FIRST}
    sides[second] = sides.get(second, 0) | _LEADS_TO_SECOND
    heap = sorted((-layer.index, layer) for layer in sides)
    for _ in range(_LONGEST_SPAN):
        if not heap:
            break
        layer = heapq.heappop(heap)[1]
        if sides[layer] == _LEADS_TO_FIRST | _LEADS_TO_SECOND:
            return layer
        for source in layer.inputs:
            if source not in sides:
                heapq.heappush(heap, (-source.index, source))
            sides[source] = sides.get(source, 0) | sides[layer]
    return None


def between(start: Layer, end: Layer) -> list[Layer]:
    """The layers on any path from `start` to `end`, in order, with `end` and without `start`."""
    upstream = {end}
    work = [end]
    while work:
        for source in work.pop().inputs:
            if source.index > start.index and source not in upstream:
                upstream.add(source)
                work.append(source)
    reached = {start}
    for layer in ordered(upstream):
        if not reached.isdisjoint(layer.inputs):
            reached.add(layer)
    return ordered(reached - {start})


def ordered(layers: Iterable[Layer]) -> list[Layer]:
    """The distinct layers, in the order of the view."""
    return sorted(set(layers), key=lambda layer: layer.index)

"""What values are used for in the end, past the nodes that only carry them."""

from collections.abc import Iterator
from typing import NamedTuple

from autodoc_gen.graph import ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Node


class Use(NamedTuple):
    """A node, and the input at which it reads a value."""

    node: Node
    at: int


def final_uses(flow: Flow, name: str) -> Iterator[Use]:
    """The nodes that compute with a value or mix it into data, however it is moved, converted or prepared first."""
    queue = [name]
    seen = {name}
    for value in queue:  # it grows on the way
        following = list(flow.passes_to.get(value, ()))
        for node, index in flow.readers.get(value, ()):
            if node.subgraphs or index in ops.of(node).settings_of(node):
                continue
            if _carries(flow, node, index):
                following += filter(None, node.outputs)
            else:
                yield Use(node, index)
        queue += [each for each in dict.fromkeys(following) if each not in seen]
        seen.update(following)


def _carries(flow: Flow, node: Node, index: int) -> bool:
    op = ops.of(node)
    if index in op.tables:
        return False
    if flow.origin_of(node) == Origin.CONSTANT:
        return True
    if op.joins:
        return len(set(node.inputs)) == 1 or flow.origin_of(node) != Origin.DATA
    return index == 0 and op.family in ("view", "movement", "quantization")


def activations(flow: Flow) -> set[str]:
    """The values that data has passed a convolution or a product to reach. Masks, positions and settings have not."""
    layers = (node for node in flow.nodes if ops.of(node).macs and flow.origin_of(node) == Origin.DATA)
    pending = [value for node in layers for value in node.outputs]
    found = {""}
    while pending:
        value = pending.pop()
        if value in found:
            continue
        found.add(value)
        pending += flow.passes_to.get(value, ())
        for node, index in flow.readers.get(value, ()):
            if index not in ops.of(node).measures:
                pending += node.outputs
    return found - {""}


def setting_nodes(flow: Flow, activations: set[str]) -> set[Node]:
    """The nodes that only work out settings of others, such as the scales of a Resize from a ratio that is an input."""
    found: set[Node] = set()
    outputs = set(flow.model.graph.outputs)

    def is_setting(value: str) -> bool:
        readers = flow.readers.get(value)
        if not readers or value in activations or value in outputs or value in flow.passes_to:
            return False
        return all(node in found or index in ops.of(node).settings_of(node) for node, index in readers)

    for node in reversed(flow.nodes):
        is_light = ops.of(node).family in ("view", "movement", "elementwise")
        if is_light and all(map(is_setting, filter(None, node.outputs))):
            found.add(node)
    return found

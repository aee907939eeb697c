"""Finds the scales of integer operators that take none.

MatMulInteger and ConvInteger have no scale inputs. Their result is cast to float and multiplied by
`input scale × weight scale`, and those nodes are part of the layer, not arithmetic of the network.
"""

from dataclasses import dataclass

from autodoc_gen.graph import ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.steps import is_unquantized
from autodoc_gen.graph.model import Node


@dataclass(frozen=True)
class Rescale:
    """The products that turn an integer operator's sums into real numbers."""

    nodes: tuple[Node, ...]
    weight_scale: str
    """Empty where it is multiplied into the input's scale."""


def find_rescales(flow: Flow) -> dict[Node, Rescale]:
    """Each integer operator whose scales the graph applies afterwards."""
    return {node: rescale for node in flow.nodes if (rescale := rescale_after(flow, node))}


def rescale_after(flow: Flow, node: Node) -> Rescale | None:
    """The scaling of one node's integer sums, or None if it has none."""
    if not ops.of(node).scaled_afterwards:
        return None
    cast = _only_reader(flow, node, "Cast")
    first = _only_reader(flow, cast, "Mul") if cast else None
    if not cast or not first:
        return None
    factor = _other_input(first, cast)
    both_scales = flow.producer.get(factor)
    if both_scales and is_unquantized(both_scales, "Mul"):
        others = [name for name in both_scales.inputs if not _is_input_scale(flow, name)]
        if len(others) < len(both_scales.inputs):
            return Rescale((both_scales, first), others[0] if others else "")
    if second := _only_reader(flow, first, "Mul"):  # one scale after the other
        weight_scale, input_scale = sorted((factor, _other_input(second, first)), key=flow.origin)
        if flow.origin(weight_scale) == Origin.CONSTANT and _is_input_scale(flow, input_scale):
            return Rescale((first, second), weight_scale)
    # A single constant is the two scales multiplied together, which cannot be taken apart.
    return Rescale((first,), "") if flow.origin(factor) == Origin.CONSTANT else None


def _is_input_scale(flow: Flow, name: str) -> bool:
    source = flow.producer.get(name)
    if source and ops.plain(source) == "DynamicQuantizeLinear":
        return True
    return any(
        index == 1 and ops.of(reader).step == "quantize" and flow.origin_of(reader) == Origin.DATA
        for reader, index in flow.readers.get(name, ())
    )


def _only_reader(flow: Flow, node: Node, plain: str) -> Node | None:
    readers = [reader for reader, index in flow.readers.get(node.outputs[0], ()) if index != ops.of(reader).type_from]
    return readers[0] if len(readers) == 1 and is_unquantized(readers[0], plain) else None


def _other_input(node: Node, source: Node) -> str:
    return next((name for name in node.inputs if name != source.outputs[0]), "")

"""Finds the scales of integer operators that take none.

MatMulInteger and ConvInteger have no scale inputs. Their result is cast to float and multiplied by
`input scale × weight scale`, and those nodes are part of the layer, not arithmetic of the network. So is a bias that
is added to the integer sums, with the nodes that quantize it at run time.
"""

from typing import NamedTuple

from autodoc_gen.graph import ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.steps import is_unquantized, trace_steps
from autodoc_gen.graph.model import Node

_MOST_BIAS_NODES = 12


class IntegerBias(NamedTuple):
    """A bias that is added to the integer sums, ahead of the scales."""

    add: Node
    reader: Node
    """The node that takes the constant: `add` itself, or the first of those that quantize it at run time."""
    at: int


class Rescale(NamedTuple):
    """The nodes that turn an integer operator's sums into real numbers."""

    nodes: tuple[Node, ...]
    """The products, and the nodes that quantize the bias."""
    weight_scale: str
    """Empty where it is multiplied into the input's scale."""
    bias: IntegerBias | None = None


def find_rescales(flow: Flow) -> dict[Node, Rescale]:
    """Each integer operator whose scales the graph applies afterwards."""
    return {node: rescale for node in flow.nodes if (rescale := rescale_after(flow, node))}


def rescale_after(flow: Flow, node: Node) -> Rescale | None:
    """The scaling of one node's integer sums, or None if it has none."""
    if not ops.of(node).scaled_afterwards:
        return None
    add = _only_reader(flow, node, "Add")
    rescale = _scaling_after(flow, add or node)
    if add and rescale:
        return _with_bias(flow, rescale, add, _other_input(add, node))
    return rescale


def _scaling_after(flow: Flow, sums: Node) -> Rescale | None:
    cast = _only_reader(flow, sums, "Cast")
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


def _with_bias(flow: Flow, rescale: Rescale, add: Node, addend: str) -> Rescale | None:
    """The same with its bias, or None if the addend comes from anything but constants and the input's scale."""
    bias = None
    quantizing: list[Node] = []
    reads = [(add, add.inputs.index(addend))] if addend else []
    for reader, index in reads:  # it grows on the way
        value = reader.inputs[index]
        if flow.origin(value) == Origin.CONSTANT:
            if value != rescale.weight_scale and _is_stored_array(flow, value):
                bias = IntegerBias(add, reader, index)
            continue
        source = flow.producer.get(value)
        if _is_input_scale(flow, value) or source in quantizing or source in rescale.nodes:
            continue
        if source is None or len(quantizing) == _MOST_BIAS_NODES:
            return None
        op = ops.of(source)
        if op.family not in ("view", "movement", "elementwise"):
            return None
        quantizing.append(source)
        reads += [(source, at) for at, name in enumerate(source.inputs) if name and at not in op.settings_of(source)]
    return rescale._replace(nodes=(*rescale.nodes, *quantizing), bias=bias) if bias else None


def _is_stored_array(flow: Flow, value: str) -> bool:
    start, _ = trace_steps(flow, value)
    return start in flow.model.stored and bool(flow.model.stored[start].shape)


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

"""Finds scales that plain Mul nodes apply.

MatMulInteger and ConvInteger have no scale inputs. Their result is cast to float and multiplied by
`input scale × weight scale`, and those nodes are part of the layer, not arithmetic of the network.
A stored weight may likewise be dequantized by Cast, Sub and Mul.
"""

from dataclasses import dataclass

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Node


@dataclass(frozen=True)
class Rescale:
    nodes: tuple[Node, ...]
    weight_scale: str


@dataclass(frozen=True)
class SpelledDecoder:
    nodes: tuple[Node, ...]
    scale: str
    zero: str


def spelled_decoder(flow: Flow, node: Node) -> SpelledDecoder | None:
    """`(Cast(codes) - zero point) × scale` on stored codes, given its Mul."""
    if node.op_type != "Mul" or flow.origin_of(node) != Origin.CONSTANT:
        return None
    for at in (0, 1):
        first = flow.producer.get(node.input(at))
        shift = first if first and first.op_type == "Sub" else None
        cast = flow.producer.get(shift.input(0)) if shift else first
        if not cast or cast.op_type != "Cast" or not dtypes.is_float(cast.get("to", 0)):
            continue
        codes = flow.model.stored.get(cast.input(0))
        if codes and codes.size > 1 and codes.dtype != dtypes.BOOL and 0 < dtypes.bits(codes.dtype) <= 8:
            nodes = (cast, shift, node) if shift else (cast, node)
            return SpelledDecoder(nodes, node.input(1 - at), shift.input(1) if shift else "")
    return None


def find_rescales(flow: Flow) -> dict[Node, Rescale]:
    found = {}
    for node in flow.nodes:
        if node.op_type in ("MatMulInteger", "ConvInteger") and (rescale := _after(flow, node)):
            found[node] = rescale
    return found


def _after(flow: Flow, node: Node) -> Rescale | None:
    cast = _only_reader(flow, node, "Cast")
    first = cast and _only_reader(flow, cast, "Mul")
    if not cast or not first:
        return None
    factor = _other(first, cast)
    product = flow.producer.get(factor)
    if product and product.op_type == "Mul" and any(_is_input_scale(flow, name) for name in product.inputs):
        constant = [name for name in product.inputs if not _is_input_scale(flow, name)]
        return Rescale((product, first), constant[0] if constant else "")
    if second := _only_reader(flow, first, "Mul"):  # one scale after the other
        factors = sorted((factor, _other(second, first)), key=flow.origin)
        if flow.origin(factors[0]) == Origin.CONSTANT and _is_input_scale(flow, factors[1]):
            return Rescale((first, second), factors[0])
    # A single constant is the two scales multiplied together, which cannot be taken apart.
    return Rescale((first,), "") if flow.origin(factor) == Origin.CONSTANT else None


def _is_input_scale(flow: Flow, name: str) -> bool:
    source = flow.producer.get(name)
    if source and source.op_type == "DynamicQuantizeLinear":
        return True
    readers = flow.readers.get(name, ())
    return any(n.op_type == "QuantizeLinear" and i == 1 and flow.origin_of(n) == Origin.DATA for n, i in readers)


def _only_reader(flow: Flow, node: Node, op_type: str) -> Node | None:
    readers = flow.readers.get(node.outputs[0], [])
    return readers[0][0] if len(readers) == 1 and readers[0][0].op_type == op_type else None


def _other(node: Node, source: Node) -> str:
    return next((name for name in node.inputs if name != source.outputs[0]), "")

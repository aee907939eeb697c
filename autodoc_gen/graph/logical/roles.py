"""Decides which stored tensors are parameters, by following each to the nodes that use it."""

import math
from dataclasses import dataclass, field

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.rescale import Rescale, spelled_decoder
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.stored import Stored


@dataclass(frozen=True)
class Parameter:
    owner: Node
    """The first node that applies it, which its count is booked to."""
    elements: int
    """Logical elements: a packed weight counts unpacked."""
    statistic: bool
    """A running mean or variance, which is not trained."""


@dataclass
class Roles:
    parameters: dict[Stored, Parameter] = field(default_factory=dict)
    codings: set[Stored] = field(default_factory=set)
    """The scales and zero points of quantized parameters."""


def find_roles(flow: Flow, rescales: dict[Node, Rescale]) -> Roles:
    roles = Roles()
    plumbing = {node for rescale in rescales.values() for node in rescale.nodes}
    decoders = filter(None, (spelled_decoder(flow, node) for node in flow.nodes))
    spelled = {name for decoder in decoders for name in (decoder.scale, decoder.zero)}
    for name, tensor in flow.model.stored.items():
        candidate = tensor.shape and tensor.size and tensor not in roles.parameters and name not in spelled
        if candidate and (found := _follow(flow, name, tensor, plumbing)):
            roles.parameters[tensor] = found
    names = [*spelled, *(rescale.weight_scale for rescale in rescales.values())]
    for node in flow.nodes:
        if ops.of(node).operands is not None:
            for at, scale, zero in ops.of(node).operands_of(node):
                if flow.origin(node.input(at)) == Origin.CONSTANT or _is_looked_up(flow, node.input(at)):
                    names += [node.input(scale), node.input(zero)]
    roles.codings = {flow.model.stored[name] for name in names if name in flow.model.stored} - roles.parameters.keys()
    return roles


def _is_looked_up(flow: Flow, name: str) -> bool:
    source = flow.producer.get(name)
    return bool(source and source.op_type == "Gather" and flow.origin(source.input(0)) == Origin.CONSTANT)


def _follow(flow: Flow, name: str, tensor: Stored, rescaling: set[Node]) -> Parameter | None:
    """A tensor is a parameter if, as real numbers, it reaches the data other than as a setting."""
    narrow = dtypes.is_integer(tensor.dtype) and dtypes.bits(tensor.dtype) <= 16
    work: list[tuple[str, bool, Node | None, int]] = [(name, dtypes.is_float(tensor.dtype), None, tensor.size)]
    seen = set()
    for value, real, owner, elements in work:
        if (value, real) in seen:
            continue
        seen.add((value, real))
        work += [(other, real, owner, elements) for other in flow.passes_to.get(value, ())]
        if real and value in flow.model.graph.outputs and (last := owner or flow.producer.get(value)):
            return Parameter(last, elements, False)
        for node, index in flow.readers.get(value, ()):
            op = ops.of(node)
            if node.subgraphs or node in rescaling or index in op.settings_of(node):
                continue
            operands = op.operands_of(node)
            position = next((i for i, operand in enumerate(operands) if operand.at == index), None)
            coded = (
                position is not None
                and op.operands is not None
                and (operands[position] != (index, None, None) or position == op.bias or op.family == "quantization")
            )
            size = elements
            if position in op.packed:
                size = math.prod(op.logical_shape(node, position, tensor.shape, tensor.dtype))
            weight = position in op.weights and bool(op.macs)
            now_real = real or coded or weight or (narrow and (op is ops.UNKNOWN or _casts_to_float(node)))
            origin = flow.origin_of(node)
            booked = owner or (node if origin != Origin.CONSTANT else None)
            if origin == Origin.DATA and now_real:
                return Parameter(booked or node, size, node.op_type == "BatchNormalization" and index > 2)
            # Integers may still be dequantized after they are moved or looked up, but not once they are indices.
            moved = op.family in ("movement", "view") and (index == 0 or node.op_type == "Concat")
            if now_real or (moved and (narrow or origin != Origin.DATA)):
                work += [(output, now_real, booked, size) for output in node.outputs if output]
    return None


def _casts_to_float(node: Node) -> bool:
    return node.op_type == "Cast" and dtypes.is_float(node.get("to", 0))

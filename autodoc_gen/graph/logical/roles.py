"""Decides which stored tensors are parameters, by following each to the nodes that use it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.encoding import constant_codings, reads_as_codes
from autodoc_gen.graph.logical.rescale import Rescale
from autodoc_gen.graph.logical.steps import cast_type, spelled_scale
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.stored import Stored


@dataclass(frozen=True)
class Parameter:
    """A stored tensor that the network has learnt."""

    owner: Node
    """The first node that applies it, which its count is booked to."""
    elements: int
    """Logical elements: a packed weight counts unpacked."""
    statistic: bool
    """A running mean or variance, which is not trained."""


@dataclass
class Roles:
    """What a model's stored tensors are for. Any other is a setting, such as a shape, or is unused."""

    parameters: dict[Stored, Parameter] = field(default_factory=dict)
    codings: set[Stored] = field(default_factory=set)
    """The scales and zero points of quantized parameters."""


def find_roles(flow: Flow, rescales: dict[Node, Rescale]) -> Roles:
    """Sort the stored tensors into parameters, their scales and zero points, and the rest."""
    stored = flow.model.stored
    rescaling = {node for rescale in rescales.values() for node in rescale.nodes}
    spelled_scales = filter(None, (spelled_scale(flow, node) for node in flow.nodes))
    spelled_codings = {name for spelled in spelled_scales for name in (spelled.scale, spelled.zero)}

    roles = Roles()
    for name, tensor in stored.items():
        is_array = bool(tensor.shape and tensor.size)
        undecided = tensor not in roles.parameters and name not in spelled_codings
        if is_array and undecided and (parameter := _follow(flow, name, tensor, rescaling)):
            roles.parameters[tensor] = parameter

    codings = spelled_codings | {rescale.weight_scale for rescale in rescales.values()}
    codings.update(name for node in flow.nodes for name in constant_codings(flow, node))
    roles.codings = {stored[name] for name in codings if name in stored} - roles.parameters.keys()
    return roles


class _Reached(NamedTuple):
    """A value that a stored tensor has flowed into."""

    value: str
    real: bool
    """Whether it stands for real numbers by now. Integers may yet turn out to be indices or sizes."""
    owner: Node | None
    """The first node on the way that is not a constant."""
    elements: int


def _follow(flow: Flow, name: str, tensor: Stored, rescaling: set[Node]) -> Parameter | None:
    """A tensor is a parameter if, as real numbers, it reaches the data other than as a setting."""
    queue = [_Reached(name, dtypes.is_float(tensor.dtype), None, tensor.size)]
    seen = set()
    for reached in queue:  # it grows on the way, so the nearest use is found first
        if (reached.value, reached.real) in seen:
            continue
        seen.add((reached.value, reached.real))
        queue += [reached._replace(value=other) for other in flow.passes_to.get(reached.value, ())]
        if reached.real and reached.value in flow.model.graph.outputs:
            last = reached.owner or flow.producer.get(reached.value)
            if last:
                return Parameter(last, reached.elements, statistic=False)
        for node, index in flow.readers.get(reached.value, ()):
            op = ops.of(node)
            if node.subgraphs or node in rescaling or index in op.settings_of(node):
                continue
            after = _through(flow, tensor, reached, node, index)
            meets_data = flow.origin_of(node) == Origin.DATA
            if meets_data and after.real:
                return Parameter(after.owner or node, after.elements, statistic=index in op.statistics)
            # Integers may still be dequantized after they are moved or looked up, but not once they are indices.
            may_be_codes = _only_moves(node, index) and (_is_narrow_integer(tensor) or not meets_data)
            if after.real or may_be_codes:
                queue += [after._replace(value=output) for output in node.outputs if output]
    return None


def _through(flow: Flow, tensor: Stored, reached: _Reached, node: Node, index: int) -> _Reached:
    """What a tensor has become once a node has read it at this input."""
    op = ops.of(node)
    operand = next((number for number, each in enumerate(op.operands_of(node)) if each.at == index), None)
    elements = reached.elements
    if operand in op.packed:
        elements = math.prod(op.logical_shape(node, operand, tensor.shape, tensor.dtype))
    owner = reached.owner
    if owner is None and flow.origin_of(node) != Origin.CONSTANT:
        owner = node
    return _Reached(reached.value, reached.real or _makes_real(flow, tensor, node, operand), owner, elements)


def _makes_real(flow: Flow, tensor: Stored, node: Node, operand: int | None) -> bool:
    """Whether a node takes integers at this operand for real numbers."""
    op = ops.of(node)
    if operand is not None and reads_as_codes(node, operand):
        return True
    if op.macs and operand in op.weights:
        return True
    return _is_narrow_integer(tensor) and (op is ops.UNKNOWN or dtypes.is_float(cast_type(flow, node)))


def _only_moves(node: Node, index: int) -> bool:
    op = ops.of(node)
    return op.family in ("movement", "view") and (index == 0 or op.joins)


def _is_narrow_integer(tensor: Stored) -> bool:
    return dtypes.is_integer(tensor.dtype) and dtypes.bits(tensor.dtype) <= 16

"""Finds the inputs that hold past keys and values, from what the graph does with them."""

from autodoc_gen.graph import ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Dim, Node

_MOVERS = ("view", "movement", "quantization")
_CARRIERS = (*_MOVERS, "elementwise")
_REACH = 12


def cache_inputs(flow: Flow) -> dict[str, int]:
    """Each cache input with the axis that counts its tokens.

    A cache has new tokens appended to it, and the result is multiplied with other activations. The fixed keys
    of cross-attention and the buffers of streaming convolutions are therefore not caches.
    """
    found = {}
    for name in flow.model.graph.inputs:
        shape = flow.model.declared_shape(name) or ()
        append = _append(flow, name) if len(shape) >= 3 else None
        if append:
            found[name] = _token_axis(flow, append, name, shape) % len(shape)
    return found


def is_appended_to(flow: Flow, name: str) -> bool:
    """Whether the graph sets other data after an input, which may then be empty."""
    return any(_appends_after(flow, node, index) for node, index in _downstream(flow, name, _MOVERS))


def _appends_after(flow: Flow, node: Node, index: int) -> bool:
    # The new entries come after the cache, and are not one themselves.
    return ops.of(node).appends and Origin.DATA in map(flow.origin, node.inputs[index + 1 :])


def _token_axis(flow: Flow, append: Node, name: str, shape: tuple[Dim, ...]) -> int:
    op = ops.of(append)
    if op.cache:  # the operator fixes the layout, whichever axes are left open
        return int(append.get("axis", -2)) if "axis" in op.attributes else -2
    keeps_layout = any(_before_conversions(flow, value) == name for value in append.inputs)
    if op.joins and keeps_layout and append.get("axis") is not None:
        return int(append.get("axis"))
    dynamic = [axis for axis, dim in enumerate(shape) if not isinstance(dim, int)]
    return dynamic[-1] if len(dynamic) > 1 else -2


def _append(flow: Flow, name: str) -> Node | None:
    for node, index in _downstream(flow, name, _MOVERS):
        if index in ops.of(node).cache:
            return node
        if _appends_after(flow, node, index):
            users = _downstream(flow, node.outputs[0], _CARRIERS)
            if any(_attends(flow, user) for user, _ in users):
                return node
    return None


def _attends(flow: Flow, node: Node) -> bool:
    op = ops.of(node)
    factors = (op.operand_value(node, operand) for operand in (0, 1))
    return op.family == "attention" or (op.family == "matrix" and all(flow.origin(v) == Origin.DATA for v in factors))


def _before_conversions(flow: Flow, value: str) -> str:
    """The value that this one is a cast or a quantized copy of, in the same layout."""
    while (source := flow.producer.get(value)) and ops.of(source).step in ("cast", "quantize", "dequantize"):
        value = source.input(0)
    return value


def _downstream(flow: Flow, name: str, through: tuple[str, ...]) -> list[tuple[Node, int]]:
    """The readers within a few steps, nearest first."""
    found = []
    level = [name]
    seen = {name}
    for _ in range(_REACH):
        following: list[str] = []
        for value in level:
            following += flow.passes_to.get(value, ())
            for node, index in flow.readers.get(value, ()):
                found.append((node, index))
                if ops.of(node).family in through and index not in ops.of(node).settings_of(node):
                    following += node.outputs
        level = [value for value in dict.fromkeys(following) if value not in seen]
        seen.update(level)
    return found

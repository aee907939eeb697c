"""The tests that a limit in `runtimes.json` can name. Each says whether a node is past the limit."""

from collections.abc import Callable
from typing import Any

from autodoc_gen.compatibility.needs import Needs
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.model import Graph, Node


def _attribute_not_in(needs: Needs, node: Node, name: str, *allowed: Any) -> bool:
    """Whether an attribute is set, and it or an item of it is none of those allowed."""
    value = node.get(name)
    items = value if isinstance(value, list) else [value]
    return value is not None and any(item not in allowed for item in items)


def _axes_not_in(needs: Needs, node: Node, *allowed: int) -> bool:
    shape = needs.binding.fact(node.input(0)).shape
    return shape is not None and len(shape) not in allowed


def _is_scalar(needs: Needs, node: Node, index: int) -> bool:
    return needs.binding.fact(node.input(index)).shape == ()


def _type_in(needs: Needs, node: Node, index: int, *names: str) -> bool:
    return dtypes.name(needs.binding.fact(node.input(index)).dtype) in names


def _inner_uint8(needs: Needs, node: Node) -> bool:
    """Whether it makes a uint8 tensor that is no output of the model."""
    result = node.outputs[0]
    return needs.binding.fact(result).dtype == dtypes.UINT8 and result not in needs.model.graph.outputs


def _has_input(needs: Needs, node: Node, *indices: int) -> bool:
    return any(map(node.input, indices))


def _has_output(needs: Needs, node: Node, first: int) -> bool:
    """Whether an output from this position on is read."""
    return any(name in needs.flow.readers or name in needs.model.graph.outputs for name in node.outputs[first:])


def _not_constant(needs: Needs, node: Node, *indices: int) -> bool:
    """Whether one of these inputs is still computed in each call once the shapes are known."""
    highest = Origin.CONSTANT if needs.open_inputs else Origin.SHAPE
    return any(needs.flow.origin(node.input(index)) > highest for index in indices)


def _from_data(needs: Needs, node: Node, *indices: int) -> bool:
    return any(needs.flow.origin(node.input(index)) == Origin.DATA for index in indices)


def _not_zero(needs: Needs, node: Node, index: int) -> bool | None:
    """None if the values are in a file that is absent, or are computed."""
    name = node.input(index)
    while (source := needs.flow.producer.get(name)) and ops.of(source).step in ("cast", "rearrange"):
        name = source.input(0)
    if not name:
        return False
    tensor = needs.model.stored.get(name)
    if tensor is None or not tensor.available:
        return None
    return any(chunk.any() for chunk in tensor.chunks())


def _above(needs: Needs, node: Node, index: int, most: int) -> bool:
    value = needs.binding.fact(node.input(index)).value
    return value is not None and bool((value > most).any())


def _branch_ranks_differ(needs: Needs, node: Node) -> bool:
    """PyTorch exports `squeeze(axis)` of an open axis so: a Squeeze in one branch, and an Identity in the other."""
    if needs.flow.origin(node.input(0)) == Origin.CONSTANT:
        return False
    return {_last_step(needs, graph) for graph in node.subgraphs.values()} == {"Squeeze", "Identity"}


def _last_step(needs: Needs, graph: Graph) -> str | None:
    source = needs.flow.producer.get(graph.outputs[0]) if graph.outputs else None
    return ops.plain(source) if source else None


def _dilated_volume(needs: Needs, node: Node) -> bool:
    dilations = node.get("dilations", [])
    return len(dilations) == 3 and set(dilations) != {1}


def _nearest_off_plane(needs: Needs, node: Node) -> bool:
    return node.get("mode", "nearest") == "nearest" and _axes_not_in(needs, node, 4)


def _not_last_axis(needs: Needs, node: Node) -> bool:
    shape = needs.binding.fact(node.input(0)).shape
    return shape is not None and node.get("axis", -1) not in (-1, len(shape) - 1)


def _no_unit_axis(needs: Needs, node: Node, axes: int) -> bool:
    """Whether its input or its output has so many axes, and the first is longer than 1."""
    shapes = (needs.binding.fact(name).shape or () for name in (node.input(0), node.outputs[0]))
    return any(len(shape) == axes and shape[0] != 1 for shape in shapes)


def _not_dynamically_quantized(needs: Needs, node: Node) -> bool:
    source = needs.flow.producer.get(node.input(0))
    return source is None or ops.plain(source) != "DynamicQuantizeLinear"


def _reads_codes_of(needs: Needs, node: Node, *names: str) -> bool:
    """Whether its input is dequantized from one of these types."""
    source = needs.flow.producer.get(node.input(0))
    return source is not None and ops.of(source).step == "dequantize" and _type_in(needs, source, 0, *names)


def _signs_differ(needs: Needs, node: Node) -> bool:
    """Whether its first two inputs are dequantized, one from signed codes and one from unsigned."""
    sources = (needs.flow.producer.get(node.input(index)) for index in (0, 1))
    codes = (source.input(0) for source in sources if source and ops.of(source).step == "dequantize")
    return len({dtypes.name(needs.binding.fact(name).dtype).startswith("uint") for name in codes}) == 2


def _equation_not_in(needs: Needs, node: Node, *allowed: str) -> bool:
    return _pattern(node.get("equation", "")) not in map(_pattern, allowed)


def _pattern(equation: str) -> list[int | str]:
    """An Einsum's equation, whatever letters it uses."""
    signs = equation.replace(" ", "")
    return [signs.index(sign) if sign.isalpha() else sign for sign in signs]


TESTS: dict[str, Callable[..., bool | None]] = {
    "attribute_not_in": _attribute_not_in,
    "axes_not_in": _axes_not_in,
    "is_scalar": _is_scalar,
    "type_in": _type_in,
    "inner_uint8": _inner_uint8,
    "has_input": _has_input,
    "has_output": _has_output,
    "not_constant": _not_constant,
    "from_data": _from_data,
    "not_zero": _not_zero,
    "dilated_volume": _dilated_volume,
    "nearest_off_plane": _nearest_off_plane,
    "not_last_axis": _not_last_axis,
    "no_unit_axis": _no_unit_axis,
    "not_dynamically_quantized": _not_dynamically_quantized,
    "reads_codes_of": _reads_codes_of,
    "signs_differ": _signs_differ,
    "equation_not_in": _equation_not_in,
    "above": _above,
    "branch_ranks_differ": _branch_ranks_differ,
}
"""Each is given the limit's `arguments` too. None means that the file does not tell."""

"""Decides whether the mask of spelled-out attention is causal."""

import numpy as np

from autodoc_gen.graph import ops
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.graph.stored import Stored

_MOST_VALUES = 400


def is_causal(view: View, binding: Binding, softmax: Node) -> bool | None:
    """Whether a triangular mask reaches this Softmax. None where one may, but its values are absent."""
    mask_is_absent = False
    seen: set[str] = set()
    queue = list(softmax.inputs)
    for value in queue:
        if value in seen or len(seen) > _MOST_VALUES:
            continue
        seen.add(value)
        tensor = view.model.stored.get(value)
        if tensor and _is_square(tensor):
            if not tensor.available:
                mask_is_absent = True
            elif _is_triangular(tensor):
                return True
        node = view.flow.producer.get(value)
        if node is None or not _may_carry_mask(binding, node):
            continue
        if ops.of(node).triangular:
            return True
        if _compares_positions(view, binding, node):
            return True
        queue += [name for index, name in enumerate(node.inputs) if name and index not in ops.of(node).shaped_by]
    return None if mask_is_absent else False


def _may_carry_mask(binding: Binding, node: Node) -> bool:
    op = ops.of(node)
    if op.macs or op.measures:
        return False
    # Relative positions tell before from after too, but to pick a bias and not to mask.
    return not _looks_up_pairs(binding, node)


def _looks_up_pairs(binding: Binding, node: Node) -> bool:
    """A row of a table for each pair of positions."""
    if ops.of_plain(node).action != "gather":
        return False
    table_shape = binding.fact(node.input(0)).shape or ()
    index_shape = binding.fact(node.input(1)).shape or ()
    return len(table_shape) == 2 and len(index_shape) > 1


def _compares_positions(view: View, binding: Binding, node: Node) -> bool:
    """Query positions against key positions: two ranges of different shapes, neither of which is data."""
    if not ops.of(node).compares:
        return False
    if any(view.flow.origin(name) == Origin.DATA for name in node.inputs):
        return False
    shapes = [binding.fact(name).shape for name in node.inputs]
    return all(shapes) and shapes[0] != shapes[1] and (1,) not in shapes


def _is_square(tensor: Stored) -> bool:
    return bool(tensor.size) and len(tensor.shape) > 1 and tensor.shape[-1] == tensor.shape[-2] > 2


def _is_triangular(tensor: Stored) -> bool:
    """The last position sees every other, and the first only itself."""
    size = tensor.shape[-1]
    first_row = tensor.flat(0, size)
    last_row = tensor.flat((size - 1) * size, size * size)
    visible = last_row[0]
    return bool(np.all(last_row == visible) and first_row[0] == visible and np.all(first_row[1:] != visible))

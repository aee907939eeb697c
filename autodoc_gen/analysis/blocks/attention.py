"""Attention, fused or spelled out, with its projections."""

import heapq
import math
from collections.abc import Callable, Iterator

import numpy as np

from autodoc_gen.analysis.blocks.block import Block
from autodoc_gen.graph import ops
from autodoc_gen.graph.facts import Mismatch, Unknown
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.logical.layers import Layer, between, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.graph.stored import Stored

_REACH = 24
_MASK_REACH = 400
_COMPARISONS = ("Less", "LessOrEqual", "Greater", "GreaterOrEqual")


def find_attention(view: View, binding: Binding) -> Iterator[Block]:
    learnt: set[Layer] = set()  # what has passed through weights, unlike masks and positions
    for layer in view.layers:
        if layer.weights or not learnt.isdisjoint(layer.inputs):
            learnt.add(layer)
    for layer in view.layers:
        if layer.family == "attention":
            core, details = [layer], _fused_details(binding, layer)
        elif layer.op == "Softmax" and (scores := _product(layer, _sources)) and (mix := _product(layer, _users)):
            core, details = [scores, *between(scores, mix)], _details(view, binding, scores, layer)
        else:
            continue
        upstream = [] if layer.weights else _feeding(core, learnt)
        layers = ordered([*upstream, *core, *_output_projection(core[-1])])
        sources = {source for step in upstream if step.linear for source in step.inputs}
        details["cross"] = len(sources) > 1 and _differ_in_origin(sources)
        if "heads" in details:
            if details.get("kv_heads", details["heads"]) == details["heads"]:
                details["kv_heads"] = _kv_heads(binding, upstream, details["heads"], details["head_width"])
            last = binding.fact(layers[-1].output).shape
            projected = layers[-1].op == "MatMul" and layers[-1].weights and last and last[-1]
            details["width"] = projected or details["heads"] * details["head_width"]
        yield Block("attention", "Cross-attention" if details["cross"] else "Attention", layers, details)


def _sources(layer: Layer) -> list[Layer]:
    return layer.inputs


def _users(layer: Layer) -> list[Layer]:
    return layer.users


def _product(start: Layer, step: Callable[[Layer], list[Layer]]) -> Layer | None:
    """The nearest product of two activations in one direction, before any other heavy layer."""
    level = [start]
    for _ in range(_REACH // 3):
        level = list(dict.fromkeys(other for layer in level for other in step(layer)))[:_REACH]
        if found := next((layer for layer in level if layer.family == "matrix" and not layer.weights), None):
            return found
        level = [layer for layer in level if not layer.weights and layer.op != "Softmax"]
    return None


def _feeding(core: list[Layer], learnt: set[Layer]) -> list[Layer]:
    """The layers that feed the core and nothing else, back to the projections."""
    inside, found = set(core), list[Layer]()
    heap = sorted({(-source.index, source) for layer in core for source in layer.inputs})
    while heap and len(found) < 10 * _REACH:
        layer = heapq.heappop(heap)[1]
        if layer in inside or layer not in learnt or layer.family == "embedding" or not inside.issuperset(layer.users):
            continue
        inside.add(layer)
        found.append(layer)
        for source in () if layer.linear else layer.inputs:
            heapq.heappush(heap, (-source.index, source))
    return found if any(layer.linear for layer in found) else []


def _output_projection(last: Layer) -> list[Layer]:
    path: list[Layer] = []
    while (user := last.only_user) and (user.linear or user.family in ("view", "movement") or _adds_positions(user)):
        path.append(last := user)
        if user.linear:
            return path
    return []


def _adds_positions(user: Layer) -> bool:
    """Relative positions add a second product to the mixed values."""
    return user.op == "Add" and all(source.family == "matrix" and not source.bias for source in user.inputs)


def _differ_in_origin(sources: set[Layer]) -> bool:
    """Queries and keys that differ only by added positions, a view or a low-rank adapter still attend to themselves."""
    roots = set()
    sources = set(map(_before_views, sources))
    for layer in sources:
        while (
            layer.family in ("view", "movement", "elementwise", "matrix")
            and layer.inputs
            and not sources.isdisjoint(layer.inputs)
        ):
            layer = next(source for source in layer.inputs if source in sources)
        roots.add(layer)
    return len(roots) > 1


def _before_views(layer: Layer) -> Layer:
    """An optimiser that turns each projection into a Gemm flattens its input once for each."""
    while layer.family == "view" and len(layer.inputs) == 1:
        layer = layer.inputs[0]
    return layer


def _kv_heads(binding: Binding, upstream: list[Layer], heads: int, head_width: int) -> int:
    """From the widths of the projections, since exporters repeat shared heads in many ways."""
    shapes = (binding.fact(layer.output).shape for layer in upstream if layer.linear and layer.op == "MatMul")
    widths = sorted(shape[-1] / head_width for shape in shapes if shape and shape[-1] and head_width)
    shared = 0.0
    if len(widths) == 3 and widths[0] == widths[1]:
        shared = widths[0]
    elif len(widths) == 1:  # one matrix for queries, keys and values
        shared = (widths[0] - heads) / 2
    return int(shared) if shared >= 1 and shared.is_integer() and heads % shared == 0 else heads


def _fused_details(binding: Binding, layer: Layer) -> dict[str, int | bool]:
    node = layer.node
    assert node
    causal = node.get("is_causal") or node.get("unidirectional") or node.get("causal", "GroupQuery" in node.op_type)
    details: dict[str, int | bool] = {"causal": bool(causal)}
    measure = ops.of(node).heads
    if measure and binding.work(node).counted and binding.work(node).runs:
        try:
            heads = measure(binding.call(node))
        except (Unknown, Mismatch):
            return details
        details |= {"heads": heads.heads, "kv_heads": heads.kv_heads, "head_width": heads.key_width}
    return details


def _details(view: View, binding: Binding, scores: Layer, softmax: Layer) -> dict[str, int | bool]:
    assert scores.node and softmax.node
    causal = _is_causal(view, binding, softmax.node)
    details: dict[str, int | bool] = {} if causal is None else {"causal": causal}
    fact, work = binding.fact(scores.node.outputs[0]), binding.work(scores.node)
    if fact.sized and fact.size and work.macs:
        dims = fact.dims
        heads = math.prod(dims[1:-2]) if len(dims) > 3 else math.prod(dims[:-2]) // max(binding.batch_size, 1)
        details |= {"heads": max(heads, 1), "head_width": work.macs // work.runs // fact.size}
    return details


def _is_causal(view: View, binding: Binding, softmax: Node) -> bool | None:
    """Whether the mask is triangular. None where it may be, but its values are absent."""
    flow, absent = view.flow, False
    values, seen = list(softmax.inputs), set[str]()
    for value in values:
        if value in seen or len(seen) > _MASK_REACH:
            continue
        seen.add(value)
        tensor = view.model.stored.get(value)
        if tensor and tensor.size and len(tensor.shape) > 1 and tensor.shape[-1] == tensor.shape[-2] > 2:
            if not tensor.available:
                absent = True
            elif _triangular(tensor):
                return True
        node = flow.producer.get(value)
        if node is None or ops.of(node).macs or ops.of(node).measures:
            continue
        if ops.plain(node).startswith("Gather") and _looks_up_pairs(binding, node):
            continue  # relative positions tell before from after too, but to pick a bias and not to mask
        if node.op_type == "Trilu":
            return True
        if node.op_type in _COMPARISONS and all(flow.origin(name) != Origin.DATA for name in node.inputs):
            shapes = [binding.fact(name).shape for name in node.inputs]
            if all(shapes) and shapes[0] != shapes[1] and (1,) not in shapes:
                return True  # query positions against key positions
        values += [name for index, name in enumerate(node.inputs) if name and index not in ops.of(node).shaped_by]
    return None if absent else False


def _looks_up_pairs(binding: Binding, node: Node) -> bool:
    """A row of a table for each pair of positions."""
    table, index = (binding.fact(node.input(operand)).shape or () for operand in (0, 1))
    return len(table) == 2 and len(index) > 1


def _triangular(tensor: Stored) -> bool:
    size = tensor.shape[-1]
    first, last = (tensor.flat(row * size, (row + 1) * size) for row in (0, size - 1))
    return bool(np.all(last == last[0]) and first[0] == last[0] and np.all(first[1:] != last[0]))

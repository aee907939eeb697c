"""Differences besides the weights: interface, operators, attributes, wiring and the smaller constants."""

from collections.abc import Iterator, Mapping

import numpy as np
from onnx import defs, helper

from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.infer import schema
from autodoc_gen.graph.stored import Stored
from autodoc_gen.report import units
from autodoc_gen.report.inventory import Port
from autodoc_gen.report.report import Report

_MOST_NAMES = 0.6
_NEUTRAL = {"strides": 1, "dilations": 1, "pads": 0}


def operator_changes(base: Report, other: Report) -> dict[str, tuple[int, int]]:
    before, after = base.graph_summary.op_type_counts, other.graph_summary.op_type_counts
    counts = {name: (before.get(name, 0), after.get(name, 0)) for name in before | after}
    return {name: pair for name, pair in counts.items() if pair[0] != pair[1]}


def interface_changes(base: Report, other: Report) -> Iterator[str]:
    for side, before, after in (("Input", base.inputs, other.inputs), ("Output", base.outputs, other.outputs)):
        ours, theirs = ({port.name: port for port in ports} for ports in (before, after))
        gone, new = [p for p in before if p.name not in theirs], [p for p in after if p.name not in ours]
        pairs = [(port, theirs[port.name]) for port in before if port.name in theirs]
        if len(gone) == len(new):
            pairs += zip(gone, new, strict=True)
        else:
            yield from (f"{side} '{port.name}' is gone." for port in gone)
            yield from (f"{side} '{port.name}' is new." for port in new)
        for a, b in pairs:
            if a.name != b.name:
                yield f"{side} '{a.name}' is now called '{b.name}'."
            if _form(a) != _form(b):
                yield f"{side} '{a.name}' was {_form(a)} and is {_form(b)}."


def _form(port: Port) -> str:
    """What an open axis is called makes no difference to a caller."""
    shape = port.declared_shape
    return f"{port.dtype} {units.shape(shape and [dim if isinstance(dim, int) else None for dim in shape])}"


def changed_nodes(base: View, other: View, paired: Mapping[Layer, Layer] | None = None) -> Iterator[str]:
    """Nodes of the base whose counterpart has other attributes, constants or inputs, or that have none.

    `paired` gives the counterparts that their weights have settled.
    """
    ours, theirs = ([layer for layer in view.layers if layer.node] for view in (base, other))
    by_name, paired = {layer.name: layer for layer in theirs}, paired or {}
    kept = sum(bool(layer.node and layer.node.named) and layer.name in by_name for layer in ours)
    # Only in a revision do names say which layer is which, so that a lost name or another input is a change.
    revision = kept > _MOST_NAMES * len(ours)
    same_order = [layer.op for layer in ours] == [layer.op for layer in theirs]
    for position, layer in enumerate(ours):
        named = by_name.get(layer.name)
        twin = paired.get(layer) or (theirs[position] if same_order and not (revision and named) else named)
        if twin is None:
            changed = revision and not _absorbed(layer, by_name)
        elif revision and named and (named is not twin or _rewired(layer, twin, by_name)):
            changed = True
        else:
            changed = _differs(base, layer, other, twin)
        if changed:
            yield layer.name


def _absorbed(layer: Layer, known: Mapping[str, Layer]) -> bool:
    """An activation that the layer before it now applies, as a quantizer does a ReLU."""
    return layer.family == "activation" and any(x.name in known and known[x.name].fused for x in layer.inputs)


def _rewired(layer: Layer, twin: Layer, known: Mapping[str, Layer]) -> bool:
    before, after = ([source.name if source.node else "" for source in each.inputs] for each in (layer, twin))
    # A source that is gone or renamed is reported for itself, or not at all.
    if any(name and name not in known for name in before):
        return False
    return sorted(before) != sorted(after) if layer.op in ("Add", "Mul") else before != after


def _differs(base: View, layer: Layer, other: View, twin: Layer) -> bool:
    assert layer.node and twin.node
    if layer.op != twin.op:
        return not layer.weights  # a weight's own error says whether Gemm and MatMul differ
    if layer.node.op_type == twin.node.op_type and _other_attributes(layer.node, twin.node):
        return True
    same_form = len(layer.nodes) == len(twin.nodes) and layer.node.op_type == twin.node.op_type
    if same_form and bool(layer.bias) != bool(twin.bias):
        return True
    mine, yours = _constants(base, layer), _constants(other, twin)
    if [node.op_type for node in layer.nodes] != [node.op_type for node in twin.nodes]:
        mine, yours = (
            [t for t in found if t in view.roles.parameters] for view, found in ((base, mine), (other, yours))
        )
    if [tensor.dtype for tensor in mine] != [tensor.dtype for tensor in yours]:
        return False
    return not all(_same(a.read(), b.read()) for a, b in zip(mine, yours, strict=True))


def _same(a: Array, b: Array) -> bool:
    return np.array_equal(a, b) if a.dtype.kind == "O" else a.tobytes() == b.tobytes()


def _other_attributes(first: Node, second: Node) -> bool:
    ours, theirs = _attributes(first), _attributes(second)
    # Between opsets, attributes come and go, and the same axis is counted from the other end.
    names = {*ours, *theirs} if first.opset == second.opset else (ours.keys() & theirs.keys()) - {"axis"}
    return any(ours.get(name) != theirs.get(name) for name in names)


def _attributes(node: Node) -> dict[str, object]:
    """With the defaults that an exporter may leave out. A subgraph's layers are compared for themselves."""
    known = not node.domain and defs.has(node.op_type)
    declared = schema(node.op_type, "", node.opset).attributes.items() if known else ()
    found = {name: helper.get_attribute_value(each.default_value) for name, each in declared if each.default_value.type}
    found = {name: value.decode() if isinstance(value, bytes) else value for name, value in found.items()}
    found |= {name: node.get(name) for name in node.attributes if name not in node.subgraphs}
    # Pairing has already undone a transposition, and a convolution's kernel is its weight's shape.
    ignored = {"Gemm": "transB", "Conv": "kernel_shape", "ConvTranspose": "kernel_shape"}.get(node.op_type)
    return {
        name: value
        for name, value in found.items()
        if name != ignored and not (name in _NEUTRAL and isinstance(value, list) and set(value) == {_NEUTRAL[name]})
    }


def _constants(view: View, layer: Layer) -> list[Stored]:
    """The stored tensors that a layer's constant inputs are made of, other than its weights."""
    flow, names = view.flow, [name for node in layer.nodes for name in node.inputs if name]
    names = [name for name in names if flow.origin(name) == Origin.CONSTANT]
    walked = set()
    for name in names:
        if name not in view.model.stored and (source := flow.producer.get(name)) and source not in walked:
            walked.add(source)
            names += source.inputs
    weights = {weight.stored for weight in layer.weights}
    tensors = [*map(view.model.stored.get, names), layer.bias.stored if layer.bias else None]
    return [tensor for tensor in tensors if tensor and tensor.available and tensor not in weights]

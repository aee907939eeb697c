"""Finds the scales of a quantized table whose rows are dequantized once they have been looked up.

The scale may be a DequantizeLinear's, the next quantized operator's, or a factor after a cast. It is a constant, or is
itself looked up by the same indices.
"""

from typing import NamedTuple

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.steps import cast_type, is_unquantized, may_be_codes, trace_steps
from autodoc_gen.graph.model import Node

_MOST_STEPS = 8


class TableScale(NamedTuple):
    """How the rows of one look-up become real numbers."""

    scale: str
    zero: str
    """Both are constants: where they are looked up too, their whole tables."""
    by_row: bool
    """They are looked up too."""
    moved: bool
    """The rows are rearranged before they are scaled."""
    nodes: tuple[Node, ...]
    """The nodes that only fetch and apply them."""
    decoder: Node | None
    """The DequantizeLinear, where there is one."""


class _Rows(NamedTuple):
    """The looked-up codes, some steps on."""

    value: str
    moved: bool = False
    widened: bool = False
    shift: Node | None = None
    """The subtraction of the zero point."""


def find_table_scales(flow: Flow) -> dict[Node, TableScale]:
    """Each look-up of stored codes whose scale the graph shows."""
    return {node: found for node in flow.nodes if (found := table_scale_after(flow, node))}


def table_scale_after(flow: Flow, lookup: Node) -> TableScale | None:
    """The scale of the rows that one node looks up, or None if they are no codes or have none."""
    if not ops.of(lookup).looks_up or not _holds_codes(flow, lookup.input(0)):
        return None
    level = [_Rows(lookup.outputs[0])]
    for _ in range(_MOST_STEPS):
        reads = [(rows, node, index) for rows in level for node, index in flow.readers.get(rows.value, ())]
        for rows, node, index in reads:
            if found := _scale_at(flow, lookup, rows, node, index):
                return found
        following = (_passed_on(flow, rows, node) for rows, node, index in reads if index == 0)
        level = [rows for rows in following if rows]
    return None


def _holds_codes(flow: Flow, table: str) -> bool:
    if flow.origin(table) != Origin.CONSTANT:
        return False
    start, steps = trace_steps(flow, table)
    tensor = flow.model.stored.get(start)
    if tensor is None or not tensor.shape:
        return False
    coded = may_be_codes(tensor)
    for node in steps:
        step = ops.of(node).step
        if step not in ("rearrange", "clip"):
            coded = step == "quantize"
    return coded


def _passed_on(flow: Flow, rows: _Rows, node: Node) -> _Rows | None:
    """The rows after a node, if they are still codes."""
    op = ops.of(node)
    after = rows._replace(value=node.outputs[0])
    if op.step == "cast":
        return after._replace(widened=dtypes.is_float(cast_type(flow, node)))
    if rows.shift:
        return None
    if op.step == "rearrange":
        return after._replace(moved=rows.moved or ops.plain(node) != "Identity")
    return after._replace(shift=node) if is_unquantized(node, "Sub") else None


def _scale_at(flow: Flow, lookup: Node, rows: _Rows, node: Node, index: int) -> TableScale | None:
    """The scale that a node applies to the rows at one of its inputs."""
    op = ops.of(node)
    operand = next((each for each in op.operands_of(node) if each.at == index), None)
    applying: list[Node] = []
    if operand and operand.scale is not None:
        names = (node.input(operand.scale), node.input(operand.zero))
    elif rows.widened and is_unquantized(node, "Mul") and index < 2:
        names = (node.input(1 - index), rows.shift.input(1) if rows.shift else "")
        applying = [rows.shift, node] if rows.shift else [node]
    else:
        return None
    scale, zero = (_constant_behind(flow, lookup, name) for name in names)
    if scale is None or zero is None or not scale.name:
        return None
    fetching = (*scale.nodes, *zero.nodes)
    decoder = node if op.step == "dequantize" else None
    return TableScale(scale.name, zero.name, bool(fetching), rows.moved, (*fetching, *applying), decoder)


class _Fetched(NamedTuple):
    name: str
    nodes: tuple[Node, ...]


def _constant_behind(flow: Flow, lookup: Node, value: str) -> _Fetched | None:
    """The value itself if it is constant, or else the table that it is looked up in, by the same indices."""
    if flow.origin(value) == Origin.CONSTANT:
        return _Fetched(value, ())
    start, steps = trace_steps(flow, value)
    source = flow.producer.get(start)
    if source is None or not ops.of(source).looks_up or flow.origin(source.input(0)) != Origin.CONSTANT:
        return None
    indices, _ = trace_steps(flow, source.input(1))
    own_indices, _ = trace_steps(flow, lookup.input(1))
    return _Fetched(source.input(0), (source, *steps)) if indices == own_indices else None

"""Tells constant tables from what training changes, where the graph shows the difference."""

from autodoc_gen.graph import ops
from autodoc_gen.graph.flow import Flow
from autodoc_gen.graph.logical.steps import trace_steps
from autodoc_gen.graph.logical.uses import Use, final_uses
from autodoc_gen.graph.model import Node


def is_constant_table(flow: Flow, name: str, activations: set[str]) -> bool:
    """Whether a stored tensor is only ever a running statistic, a mask, a window, or a part of rotary embedding."""
    is_one_number = flow.model.stored[name].size == 1
    used = False
    for use in final_uses(flow, name):
        op = ops.of(use.node)
        is_declared = use.at in op.statistics or use.at in op.tables
        is_bound = is_one_number and op.picks
        if not (is_declared or is_bound or _makes_angles(flow, use, activations) or _rotates(flow, use.node)):
            return False
        used = True
    return used


def _makes_angles(flow: Flow, use: Use, activations: set[str]) -> bool:
    """Frequencies: their product with positions goes into a sine and a cosine, and nowhere else."""
    node = use.node
    if ops.plain(node) not in ("Mul", "Div", "MatMul", "Einsum") or not activations.isdisjoint(node.inputs):
        return False
    functions = set()
    for later in final_uses(flow, node.outputs[0]):
        functions.add(ops.plain(later.node))
        if not functions <= {"Sin", "Cos"}:
            return False
    return len(functions) == 2


def _rotates(flow: Flow, product: Node) -> bool:
    """Whether a product is one term of `x cos + rotate_half(x) sin`, or of `a cos - b sin` beside `b cos + a sin`."""
    if ops.plain(product) != "Mul":
        return False
    total = _sum_of_products(flow, product)
    if total is None:
        return False
    factors = [factor for name in total.inputs for factor in flow.producer[name].inputs]
    if any(_is_rotated_half(flow, factor) for factor in factors):
        return True
    twins = (_sum_of_products(flow, reader) for name in product.inputs for reader, _ in flow.readers.get(name, ()))
    return any(twin and _are_one_rotation(flow, total, twin) for twin in twins)


def _sum_of_products(flow: Flow, product: Node) -> Node | None:
    readers = flow.readers.get(product.outputs[0], ())
    if len(readers) != 1 or ops.plain(product) != "Mul":
        return None
    total, _ = readers[0]
    terms = [flow.producer.get(name) for name in total.inputs]
    of_products = all(term and ops.plain(term) == "Mul" for term in terms)
    return total if of_products and ops.plain(total) in ("Add", "Sub") else None


def _are_one_rotation(flow: Flow, first: Node, second: Node) -> bool:
    """A sum and a difference of the same four factors."""

    def factors(total: Node) -> set[str]:
        return {factor for name in total.inputs for factor in flow.producer[name].inputs}

    return ops.plain(first) != ops.plain(second) and factors(first) == factors(second)


def _is_rotated_half(flow: Flow, value: str) -> bool:
    join = _source(flow, value)
    if join is None or not ops.of(join).joins:
        return False
    halves = (_source(flow, name) for name in join.inputs)
    return any(half and ops.plain(half) == "Neg" for half in halves)


def _source(flow: Flow, value: str) -> Node | None:
    start, _ = trace_steps(flow, value)
    return flow.producer.get(start)

"""Figures for another batch size than the one that a model fixes.

Such a model has its batch written into constants all through, so it is walked as exported, and whatever
depends on the inputs is then scaled.
"""

import math
from fractions import Fraction

from autodoc_gen.graph import ops
from autodoc_gen.graph.facts import Fact
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.tally import Tally


def stretch(flow: Flow, facts: dict[str, Fact], tally: Tally, batch: int, factor: Fraction) -> None:
    """Scale the facts and the tally in place."""
    axes = {name: _find(facts[name], batch, 0) for name in flow.model.graph.inputs if len(facts[name].shape or ()) > 1}
    for node in flow.nodes:
        if flow.origin_of(node) != Origin.DATA or node not in tally.work:
            continue
        work = tally.work[node]
        tally.work[node] = work._replace(macs=int(work.macs * factor), flops=int(work.flops * factor))
        source = next((name for name in node.inputs if axes.get(name) is not None), "")
        for name in filter(None, node.outputs):
            hint = _follow(node, facts[source], axes[source] or 0, facts[name]) if source else 0
            axes[name] = _find(facts[name], batch, hint)
    for name, axis in axes.items():
        if axis is not None and (shape := facts[name].shape):
            grown = int((shape[axis] or 0) * factor)
            facts[name] = Fact(facts[name].dtype, (*shape[:axis], grown, *shape[axis + 1 :]))


def _find(fact: Fact, batch: int, hint: int) -> int | None:
    """The axis that holds the batch, perhaps merged with others: the likely one if it can, else the first."""
    able = [axis for axis, size in enumerate(fact.shape or ()) if size and size % batch == 0]
    return hint if hint in able else next(iter(able), None)


def _follow(node: Node, before: Fact, axis: int, after: Fact) -> int:
    """Where an operator puts the batch axis of its input."""
    if not (before.known and after.known and before.shape and after.shape):
        return axis
    if ops.of(node).transposes:
        return list(node.get("perm") or range(len(before.dims))[::-1]).index(axis)
    if ops.of(node).family == "recurrent" and not node.get("layout"):
        return len(after.dims) - 2
    if ops.of(node).family == "view":  # the same number of elements lies ahead of it
        ahead = math.prod(before.dims[:axis])
        starts = [math.prod(after.dims[:index]) for index in range(len(after.dims))]
        return starts.index(ahead) if ahead in starts else max(sum(start < ahead for start in starts) - 1, 0)
    return axis

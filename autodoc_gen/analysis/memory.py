"""Activation memory by liveness, and the size of a KV cache."""

import math
from collections import defaultdict
from dataclasses import dataclass

from autodoc_gen.analysis.parameters import Parameters
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Graph, Node
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.report.costs import MemoryEstimates


@dataclass(frozen=True)
class Liveness:
    steps: list[tuple[Node, int]]
    """The bytes that are live while each node of the main graph runs."""
    peak: int
    complete: bool
    unsized: bool
    """Some values are strings or maps, which have no fixed size."""

    @property
    def peak_node(self) -> Node | None:
        return next((node for node, live in self.steps if live == self.peak), None)


def liveness(flow: Flow, binding: Binding, graph: Graph | None = None) -> Liveness:
    """Nodes run in order, and each value holds a buffer from its producer to its last reader.

    A subgraph adds its own peak to the step of the node that holds it.
    """
    graph = graph or flow.model.graph
    made = dict.fromkeys(graph.inputs, -1)
    made |= {name: step for step, node in enumerate(graph.nodes) for name in node.outputs if name}
    made = {name: step for name, step in made.items() if flow.origin(name) != Origin.CONSTANT}
    last = {name: step for step, node in enumerate(graph.nodes) for name in node.reads}
    last |= dict.fromkeys(graph.outputs, len(graph.nodes))
    change: dict[int, int] = defaultdict(int)
    complete, unsized = True, False
    for name, start in made.items():
        fact = binding.fact(name)
        if (size := fact.nbytes) is None:
            has_no_size = fact.kind == "opaque" or fact.dtype == dtypes.STRING
            complete, unsized = complete and has_no_size, unsized or has_no_size
            continue
        change[max(start, 0)] += size
        change[max(last.get(name, 0), start, 0) + 1] -= size
    steps, live = [], 0
    for step, node in enumerate(graph.nodes):
        live += change[step]
        ran = [g for g in node.subgraphs.values() if any(binding.work(inner).runs for inner in g.nodes)]
        inner = [liveness(flow, binding, subgraph) for subgraph in ran]
        complete = complete and all(part.complete for part in inner)
        steps.append((node, live + max((part.peak for part in inner), default=0)))
    return Liveness(steps, max((live for _, live in steps), default=change[0]), complete, unsized)


def describe_memory(binder: Binder, binding: Binding, parameters: Parameters, live: Liveness) -> MemoryEstimates:
    return MemoryEstimates(
        weight_bytes=sum(parameters.bytes_by_type.values()),
        weight_bytes_by_type=parameters.bytes_by_type,
        peak_activation_bytes=live.peak if live.peak or (live.complete and not live.unsized) else None,
        peak_complete=live.complete,
        peak_node=live.peak_node.name if live.peak_node and live.peak else None,
        live_bytes=[size for node, size in live.steps if binder.flow.origin_of(node) != Origin.CONSTANT],
        kv_cache_bytes_per_token=_kv_bytes_per_token(binder, binding),
    )


def _kv_bytes_per_token(binder: Binder, binding: Binding) -> int | None:
    """None for a model without a cache."""
    total = 0
    for name, axis in binder.caches.items():
        fact = binding.fact(name)
        elements = math.prod(size for index, size in enumerate(fact.dims) if index != axis)
        total += dtypes.nbytes(fact.dtype, elements // max(binding.batch_size, 1))
    return total or None

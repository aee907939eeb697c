"""Multiply-accumulates and floating-point operations."""

from collections import Counter

from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.costs import FlopCounts


def flops_of(view: View, binding: Binding, node: Node) -> int:
    """A node's FLOPs in one call of the model. Applying a quantized layer's scales counts as none."""
    work = binding.work(node)
    return 0 if node in view.rescaling else 2 * work.macs + work.flops


def count_compute(view: View, binding: Binding, reasons: list[str]) -> FlopCounts:
    """The model's totals. `reasons` are kept only if some node could not be counted."""
    uncounted = [node for node in view.flow.nodes if not binding.work(node).counted]
    macs, _ = binding.tally.cost
    return FlopCounts(
        macs=macs,
        total=sum(flops_of(view, binding, node) for node in binding.tally.work),
        complete=not uncounted,
        uncounted=sorted({node.op_type for node in uncounted}),
        uncounted_nodes=len(uncounted),
        reasons=reasons if uncounted else [],
    )


def dominant_precision(view: View, binding: Binding) -> str | None:
    """The type of the weights that carry most of the compute, or of the parameters where no layer has any."""
    shares: Counter[str] = Counter()
    for layer in view.weighted:
        for weight in layer.weights:
            elements = weight.stored.size if weight.stored else 1
            shares[weight.precision] += binding.work(weight.node).macs + elements
    return shares.most_common(1)[0][0] if shares else None

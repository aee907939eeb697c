"""Counts parameters and the bytes that they take."""

from collections import Counter
from dataclasses import dataclass

from autodoc_gen.analysis.copies import find_copies
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.classical import attribute_length
from autodoc_gen.graph.stored import Stored
from autodoc_gen.report.costs import ParamCounts


@dataclass(frozen=True)
class Parameters:
    counts: ParamCounts
    by_node: Counter[Node]
    bytes_by_node: Counter[Node]
    bytes_by_type: dict[str, int]
    copies: dict[Stored, Stored]


def count_parameters(view: View) -> Parameters:
    parameters = view.roles.parameters
    packed = {w.stored: w.precision for layer in view.weighted for w in layer.weights if ops.of(w.node).packed}
    by_node: Counter[Node] = Counter()
    bytes_by_node: Counter[Node] = Counter()
    by_type: Counter[str] = Counter()
    for tensor, parameter in parameters.items():
        by_node[parameter.owner] += parameter.elements
        bytes_by_node[parameter.owner] += tensor.nbytes
        by_type[packed.get(tensor) or dtypes.name(tensor.dtype)] += tensor.nbytes
    for tensor in view.roles.codings:
        by_type[dtypes.name(tensor.dtype)] += tensor.nbytes
    for node in view.flow.nodes:
        for name in ops.of(node).learnt:
            if length := attribute_length(node, name):
                dtype = node.attributes[name].t.data_type or dtypes.FLOAT
                by_node[node] += length
                bytes_by_node[node] += dtypes.nbytes(dtype, length)
                by_type[dtypes.name(dtype)] += dtypes.nbytes(dtype, length)
    copies = find_copies(parameters)
    total = sum(by_node.values())
    unique = total - sum(parameters[tensor].elements for tensor in copies)
    statistics = sum(p.elements for tensor, p in parameters.items() if p.statistic and tensor not in copies)
    counts = ParamCounts(total=total, unique=unique, trainable=unique - statistics)
    largest_first = dict(sorted(by_type.items(), key=lambda item: (-item[1], item[0])))
    return Parameters(counts, by_node, bytes_by_node, largest_first, copies)

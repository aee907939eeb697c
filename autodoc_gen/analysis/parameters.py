"""Counts parameters and the bytes that they take."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from autodoc_gen.analysis.copies import find_copies
from autodoc_gen.errors import some
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.logical.unstored import Unstored, find_unstored, unstored_users
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.classical import attribute_length
from autodoc_gen.graph.stored import Stored
from autodoc_gen.report.costs import ParamCounts
from autodoc_gen.report.units import plural


class Parameters(NamedTuple):
    """A model's parameters, in total and by where they are."""

    counts: ParamCounts
    by_node: Counter[Node]
    """A shared parameter is booked to the first node that applies it."""
    bytes_by_node: Counter[Node]
    bytes_by_type: dict[str, int]
    """With scales and zero points, the largest first."""
    copies: dict[Stored, Stored]
    """Each second copy of a matrix, with its original."""
    incomplete: set[Node]
    """The nodes that have parameters beyond those counted."""


def count_parameters(view: View) -> Parameters:
    """Count the parameters in stored tensors and in attributes."""
    parameters = view.roles.parameters
    packed_types = _packed_types(view)
    by_node: Counter[Node] = Counter()
    bytes_by_node: Counter[Node] = Counter()
    bytes_by_type: Counter[str] = Counter()
    for tensor, parameter in parameters.items():
        by_node[parameter.owner] += parameter.elements
        bytes_by_node[parameter.owner] += tensor.nbytes
        bytes_by_type[packed_types.get(tensor) or dtypes.name(tensor.dtype)] += tensor.nbytes
    for tensor in view.roles.codings:
        bytes_by_type[dtypes.name(tensor.dtype)] += tensor.nbytes
    for node, dtype, length in _learnt_attributes(view):
        size = dtypes.nbytes(dtype, length)
        by_node[node] += length
        bytes_by_node[node] += size
        bytes_by_type[dtypes.name(dtype)] += size

    copies = find_copies(parameters)
    originals = [parameter for tensor, parameter in parameters.items() if tensor not in copies]
    total = sum(by_node.values())
    unique = total - sum(parameters[tensor].elements for tensor in copies)
    fixed = sum(parameter.elements for parameter in originals if parameter.fixed)
    unstored = find_unstored(view)
    reasons = list(_reasons(unstored))
    counts = ParamCounts(total=total, unique=unique, trainable=unique - fixed, complete=not reasons, reasons=reasons)
    largest_first = dict(sorted(bytes_by_type.items(), key=lambda item: (-item[1], item[0])))
    return Parameters(counts, by_node, bytes_by_node, largest_first, copies, unstored_users(view, unstored))


def _reasons(unstored: Unstored) -> Iterator[str]:
    """A sentence for each kind of weight that cannot be counted."""
    if unstored.compiled:
        nodes = some((f"'{node.name}' ({node.op_type})" for node in unstored.compiled), 2)
        yield f"Weights are held by {nodes} in a form that cannot be read. Inspect the model that this was made from."
    if unstored.inputs:
        names = some((f"'{name}'" for name in unstored.inputs), 3)
        yield f"Weights are passed in as inputs ({names}), and not stored. Export the model with its parameters."
    if unstored.placeholders:
        weights = plural(len(unstored.placeholders), "weight tensor")
        yield f"One repeated value stands in for {weights}. Inspect the model with its real weights."


def _packed_types(view: View) -> dict[Stored | None, str]:
    """The type of the codes, such as uint4, in each tensor that is stored as plain bytes."""
    weights = (weight for layer in view.weighted for weight in layer.weights)
    return {weight.stored: weight.precision for weight in weights if ops.of(weight.node).packed}


def _learnt_attributes(view: View) -> Iterator[tuple[Node, int, int]]:
    """The node, the element type and the length of each attribute that holds learnt numbers."""
    for node in view.flow.nodes:
        for name in ops.of(node).learnt:
            if length := attribute_length(node, name):
                yield node, node.attributes[name].t.data_type or dtypes.FLOAT, length

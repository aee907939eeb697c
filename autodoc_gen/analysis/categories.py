"""Finds the categories that a model's encoders know for the columns of its inputs. Any other value may stop it."""

from collections import defaultdict
from typing import NamedTuple

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.model import Model, Node
from autodoc_gen.graph.shapes.bind import Binding

Categories = dict[int, list[int | str]]
"""By column."""


class _Column(NamedTuple):
    input: str
    place: int


_Columns = list[_Column | None]
"""Where each column of a value comes from. None for one that is no column of an input."""


def input_categories(model: Model, binding: Binding) -> dict[str, Categories]:
    """By the name of the input."""
    found: dict[str, Categories] = defaultdict(dict)
    if not any(map(_categories, model.graph.nodes)):
        return found
    columns: dict[str, _Columns] = {
        name: [_Column(name, place) for place in range(_width(binding, name))] for name in model.graph.inputs
    }
    for node in model.graph.nodes:
        if categories := _categories(node):
            for column in filter(None, columns.get(node.input(0), ())):
                # An earlier step may have turned words into numbers.
                if isinstance(categories[0], str) == (model.declared_dtype(column.input) == dtypes.STRING):
                    found[column.input].setdefault(column.place, categories)
        if not columns.keys().isdisjoint(node.inputs):
            columns[node.outputs[0]] = _passed_on(model, binding, node, columns)
    return found


def _categories(node: Node) -> list[int | str]:
    listed: list[int | str] = next(filter(None, map(node.get, ops.of(node).category_attributes)), [])
    tests_for_missing = len(listed) == 1 and "keys_strings" in node.attributes  # as an imputer does
    return [] if tests_for_missing else listed


def _width(binding: Binding, name: str) -> int:
    """A vector is one column."""
    fact = binding.fact(name)
    return fact.dims[-1] if fact.sized and len(fact.dims) > 1 else 1


def _passed_on(model: Model, binding: Binding, node: Node, columns: dict[str, _Columns]) -> _Columns:
    """The columns of a node's result: joined, picked, or as they came."""
    op = ops.of(node)
    is_along_columns = node.get("axis") in (1, -1)
    if op.joins and is_along_columns:
        return [column for name in node.inputs for column in columns.get(name) or [None] * _width(binding, name)]
    if op.takes_columns or (op.looks_up and is_along_columns):
        given = columns.get(node.input(0), [])
        indices = model.stored.get(node.input(1))
        places = indices.read().reshape(-1).tolist() if indices and indices.available else []
        return [given[place] if place in range(-len(given), len(given)) else None for place in places]
    source = next(name for name in node.inputs if name in columns)
    before = binding.fact(source)
    after = binding.fact(node.outputs[0])
    return columns[source] if before.sized and after.sized and before.size == after.size else []

"""How an entry declares the attributes that are read from its nodes, and the check of a node against that."""

from collections.abc import Mapping
from typing import NamedTuple

from onnx import AttributeProto

from autodoc_gen.errors import AutodocError
from autodoc_gen.graph.model import Node


class Attribute(NamedTuple):
    """What an attribute must be for the rules that read it."""

    kind: str
    """onnx's name for its type, in lower case."""
    least: int | None = None
    """The lower bound of an integer."""
    required: bool = False
    """A node without it still loads, but a rule that reads it raises `Mismatch`."""


INT = Attribute("int")
COUNT = Attribute("int", least=0)
POSITIVE = Attribute("int", least=1)
TYPE_CODE = Attribute("int", least=0)
INTS = Attribute("ints")
FLOAT = Attribute("float")
FLOATS = Attribute("floats")
TEXT = Attribute("string")
TEXTS = Attribute("strings")
TENSOR = Attribute("tensor")

# A hand-made file may have 1 for 1.0.
_ALSO_ACCEPTED = {"float": "int", "floats": "ints"}


def required(attribute: Attribute) -> Attribute:
    """The same declaration, for an attribute that has no default."""
    return attribute._replace(required=True)


def check(node: Node, declared: Mapping[str, Attribute]) -> None:
    """Refuse a node with an attribute of the wrong type or below its bound."""
    for name, given in node.attributes.items():
        wanted = declared.get(name)
        if wanted is None or given.type == AttributeProto.UNDEFINED:
            continue
        kind = AttributeProto.AttributeType.Name(given.type).lower()
        if kind not in (wanted.kind, _ALSO_ACCEPTED.get(wanted.kind)):
            raise _damaged(node, f"has {kind} for '{name}', which takes {wanted.kind}")
        if wanted.least is not None and given.i < wanted.least:
            raise _damaged(node, f"has {name} = {given.i}, which must be at least {wanted.least}")


def _damaged(node: Node, cause: str) -> AutodocError:
    return AutodocError(f"node '{node.name}' ({node.op_type}) {cause}. Export the model again.")

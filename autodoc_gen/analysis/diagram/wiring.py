"""Which tensors each node reads and makes, for the graph page's search and panel."""

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.graph.stored import Stored
from autodoc_gen.report.diagram import Wiring

_MOST_VALUES = 8


def wiring(view: View, binding: Binding) -> Wiring:
    """For the nodes in the order of the report's."""
    nodes = view.flow.nodes
    made = [[name for name in node.outputs if name] for node in nodes]
    read = [[name for name in node.inputs if name] for node in nodes]
    given = dict.fromkeys(name for names in read for name in names if name not in view.flow.producer)
    tensors = [*given, *(name for names in made for name in names)]
    number = {name: index for index, name in enumerate(tensors)}
    stored = {index: view.model.stored[name] for index, name in enumerate(tensors) if name in view.model.stored}
    return Wiring(
        tensors=tensors,
        types=[dtypes.name(binding.fact(name).dtype) for name in tensors],
        stored={index: _values(tensor) for index, tensor in stored.items()},
        reads=[[number[name] for name in names] for names in read],
        makes=[len(names) for names in made],
    )


def _values(tensor: Stored) -> str:
    """Those of a setting, such as a scale or a list of axes. Weights and text are not published."""
    is_setting = tensor.size == 1 or (dtypes.name(tensor.dtype) == "int64" and tensor.size <= _MOST_VALUES)
    if not (is_setting and tensor.available and dtypes.is_plain_number(tensor.dtype)):
        return ""
    values = tensor.read().ravel().tolist()
    return ", ".join(f"{value:.5g}" if isinstance(value, float) else str(value) for value in values)

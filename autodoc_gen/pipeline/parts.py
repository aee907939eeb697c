"""Lets the parts of an entry inform each other's sizes: a decoder reads as many positions as its encoder gives."""

import re
from collections.abc import Sequence

from autodoc_gen.config.options import Encoder
from autodoc_gen.errors import AutodocError
from autodoc_gen.graph.io.load import load
from autodoc_gen.graph.model import Model
from autodoc_gen.graph.shapes.bind import Binder
from autodoc_gen.graph.shapes.dims import Request
from autodoc_gen.report.connections import is_connection

_CROSS_CACHE = re.compile(r"\.encoder\.(key|value)$|cross")


def sizes_from_encoders(model: Model, encoders: Sequence[Encoder]) -> tuple[dict[str, int], list[str]]:
    """The sizes of the model's named dimensions that its encoders settle, and a note that says so."""
    sizes: dict[str, int] = {}
    notes = []
    for encoder in encoders:
        try:
            found = _sizes_from(model, encoder)
        except AutodocError:  # the encoder's own card says what is wrong with it
            notes.append(f"The part {encoder.part} cannot be read, so its sizes are not taken over.")
            continue
        if new := {name: size for name, size in found.items() if name not in sizes}:
            sizes |= new
            notes.append(f"Unless it is set, {' and '.join(new)} is taken from what {encoder.part} gives.")
    return sizes, notes


def _sizes_from(model: Model, encoder: Encoder) -> dict[str, int]:
    loaded = load(encoder.file)
    binding = Binder(loaded).bind(Request(dims=encoder.dims, input_shapes=encoder.input_shapes))
    given = {name: fact.dims for name in loaded.graph.outputs if (fact := binding.fact(name)).sized}
    sizes: dict[str, int] = {}
    for name in model.graph.inputs:
        declared = model.declared_shape(name) or ()
        for output, shape in given.items():
            if is_connection(output, shape, name, declared):
                sizes |= {dim: size for dim, size in zip(declared[1:], shape[1:], strict=True) if isinstance(dim, str)}
        # A decoder that only steps never sees the encoder's output, but a cache with as many positions.
        positions = next((shape[1] for shape in given.values() if len(shape) == 3), None)
        if positions and _CROSS_CACHE.search(name) and len(declared) == 4 and isinstance(declared[2], str):
            sizes[declared[2]] = positions
    return sizes

"""Chooses a model's pictures: the overview, and one of the inside of each of its boxes."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

from autodoc_gen.analysis.blocks.block import Block, common_scope
from autodoc_gen.analysis.diagram.dividing import Unit, divide
from autodoc_gen.analysis.diagram.folding import Run, count_boxes, fold
from autodoc_gen.analysis.diagram.merging import merge
from autodoc_gen.analysis.diagram.sketches import MOST_PORTS, Sketch, Sketcher, Stretch
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.diagram import MOST_BOXES, Picture

_FOLD_BEYOND = 16
_MERGE_BEYOND = 30
_MOST_OPERATORS = MOST_BOXES - 2 * MOST_PORTS


class _Frame(NamedTuple):
    """A picture's name, and its place among the others."""

    id: str
    title: str
    parent: str | None


class Painter:
    """Makes the pictures of one model. `caches` names the inputs that are a KV cache."""

    def __init__(self, view: View, binding: Binding, blocks: list[Block], caches: Iterable[str]) -> None:
        self._view = view
        self._binding = binding
        self._outermost = [block for block in blocks if not block.parent]
        self._caches = set(caches)
        self._sketcher = Sketcher(view, binding)
        self._pictures: dict[str, Picture] = {}
        self._numbers = itertools.count(1)

    def paint(self) -> list[Picture]:
        """The overview, then everything that it opens into, then the whole model in more detail where that fits."""
        layers = _layers_to_draw(self._view)
        self._paint_units(_Frame("overview", "Overview", None), layers, self._outermost)
        units = divide(self._binding, layers, self._outermost, self._caches)
        if len(self._pictures["overview"].boxes) < len(units) <= _MOST_OPERATORS:
            unfolded = [Run([[unit]]) for unit in units]
            sketch = self._sketcher.units(unfolded, self._pictures_showing(units))
            self._keep(_Frame("blocks", "All blocks", "overview"), sketch)
        nodes = self._sketcher.nodes_of(layers)
        if len(nodes) <= _MOST_OPERATORS:
            self._paint_operators(_Frame("operators", "All operators", "overview"), nodes)
        return list(self._pictures.values())

    def inside(self, block: Block) -> Picture:
        """The picture of one block."""
        unit = Unit(block.label, "view", block.layers, block.layers[-1], block.name, block.children)
        return self._pictures[self._paint_inside(unit, "overview", fills_parent=False)]

    def _keep(self, frame: _Frame, sketch: Sketch) -> None:
        self._pictures[frame.id] = Picture(
            id=frame.id,
            title=frame.title,
            parent=frame.parent,
            boxes=sketch.boxes,
            edges=sketch.edges,
            groups=sketch.groups,
        )

    def _pictures_showing(self, units: list[Unit]) -> dict[Unit, str]:
        """For each unit, a picture that is already made and shows its last node."""
        showing = {box.node: picture.id for picture in self._pictures.values() for box in picture.boxes if box.node}
        return {unit: showing[unit.last.name] for unit in units if unit.last.name in showing and not unit.port}

    def _paint_units(self, frame: _Frame, layers: list[Layer], blocks: list[Block]) -> None:
        runs = fold(divide(self._binding, layers, blocks, self._caches), self._binding, _FOLD_BEYOND)
        if count_boxes([run for run in runs if not run.port]) > _MERGE_BEYOND:
            runs = fold(merge(runs, self._binding, blocks), self._binding, _FOLD_BEYOND)
        self._keep(frame, Sketch())  # it takes its place now, ahead of the pictures that it opens into
        opens = {}
        for unit in (unit for run in runs for unit in run.units):
            if any(layer.nodes for layer in unit.layers):
                opens[unit] = self._paint_inside(unit, frame.id, fills_parent=len(unit.layers) >= len(layers))
        self._keep(frame, self._sketcher.units(runs, opens))

    def _paint_inside(self, unit: Unit, parent: str, fills_parent: bool) -> str:
        """Makes the picture that a unit opens into, and gives its id."""
        names = [unit.name, unit.label, ".".join(common_scope(unit.layers))]
        distinct = (
            name for name in dict.fromkeys(names) if not any(name != other and name in other for other in names)
        )
        title = " · ".join(filter(None, distinct))
        frame = _Frame(f"p{next(self._numbers)}", title, parent)
        nodes = self._sketcher.nodes_of(unit.layers)
        would_repeat_parent = fills_parent and len(unit.blocks) == 1
        if len(nodes) > _MOST_OPERATORS and unit.blocks and not would_repeat_parent:
            self._paint_units(frame, ordered(unit.layers), unit.blocks)
        else:
            self._paint_operators(frame, nodes)
        return frame.id

    def _paint_operators(self, frame: _Frame, nodes: list[Node]) -> None:
        """Too many operators for one picture are shown a stretch at a time."""
        if len(nodes) <= _MOST_OPERATORS:
            self._keep(frame, self._sketcher.operators(nodes))
            return
        size = max(_MOST_OPERATORS // 2, math.ceil(len(nodes) / _MERGE_BEYOND))
        stretches = []
        for number, start in enumerate(range(0, len(nodes), size), 1):
            part = nodes[start : start + size]
            stretches.append(Stretch(f"{frame.id}-{number}", f"Operators {start + 1} to {start + len(part)}", part))
        self._keep(frame, self._sketcher.stretches(stretches))
        for stretch in stretches:
            self._paint_operators(_Frame(stretch.id, f"{frame.title} · {stretch.label}", frame.id), stretch.nodes)


def _layers_to_draw(view: View) -> list[Layer]:
    """Those that run, without the ones that only choose a branch or only feed one that is not taken."""
    left_out: set[Layer] = set()
    for layer in reversed(view.layers):
        if layer.is_output or layer.weights or not left_out.issuperset(layer.users):
            continue
        readers = (node for node, _ in view.flow.readers.get(layer.output, ()))
        if layer.users or any(node in view.taken or node in view.idle for node in readers):
            left_out.add(layer)
    return [layer for layer in view.layers if layer not in left_out]

"""Draws a model's pictures: the overview for its card, and all of them for the graph viewer."""

from typing import Any, NamedTuple

from autodoc_gen.render.charts.dot import to_dot
from autodoc_gen.render.charts.layout import Layout
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.figure import Figure
from autodoc_gen.report import units
from autodoc_gen.report.diagram import Picture


class Drawings(NamedTuple):
    """A model's pictures after layout."""

    overview: Figure | None
    data: dict[str, Any]
    """For `graph.js`: each distinct SVG once, and each picture with what its boxes lead to."""
    failure: str
    """Why some picture is missing."""


def draw_pictures(pictures: list[Picture], layout: Layout) -> Drawings:
    """Lay out pictures, of which the first is the overview. One that fails costs only itself."""
    dots = [to_dot(picture) for picture in pictures]
    drawn = layout.draw_all(dots)
    svgs = {dot: svg for dot, svg in drawn.items() if isinstance(svg, str)}
    failures = [str(error) for error in drawn.values() if not isinstance(error, str)]
    position = {dot: number for number, dot in enumerate(svgs)}
    data = {
        "svgs": [palette.themed(svg, standalone=False) for svg in svgs.values()],
        "pictures": [_for_viewer(picture, position.get(dot)) for picture, dot in zip(pictures, dots, strict=True)],
    }
    overview = None
    if svg := svgs.get(dots[0]):
        overview = Figure("architecture", "Architecture", _alt_text(pictures[0]), palette.themed(svg))
    return Drawings(overview, data, failures[0] if failures else "")


def _for_viewer(picture: Picture, svg_position: int | None) -> dict[str, Any]:
    return {
        "id": picture.id,
        "title": picture.title,
        "parent": picture.parent,
        "svg": svg_position,
        "opens": {box.id: box.opens for box in picture.boxes if box.opens},
        "nodes": {box.id: box.node for box in picture.boxes if box.node},
    }


def _alt_text(picture: Picture) -> str:
    boxes = (f"{box.label} ({units.percent(box.share)})" if box.share else box.label for box in picture.boxes)
    return f"Blocks from input to output, with their share of FLOPs: {', '.join(boxes)}"

"""The graph page: every picture of a model, laid out, with what each box leads to."""

from typing import Any, NamedTuple

from autodoc_gen.render.charts.dot import to_dot
from autodoc_gen.render.charts.layout import Layout
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.figure import Figure
from autodoc_gen.report import units
from autodoc_gen.report.diagram import Picture
from autodoc_gen.report.page_data import CardData


class Drawings(NamedTuple):
    overview: Figure | None
    data: dict[str, Any]
    failure: str
    """Why some picture is missing."""


def draw_pictures(analysis: CardData, layout: Layout, overview_only: bool = False) -> Drawings:
    pictures = analysis.pictures[: 1 if overview_only else None]
    sources = {picture.id: to_dot(picture) for picture in pictures}
    drawn = layout.draw_all(sources.values())
    svgs = {dot: svg for dot, svg in drawn.items() if isinstance(svg, str)}
    index = {dot: number for number, dot in enumerate(svgs)}
    data = {
        "svgs": [palette.themed(svg, standalone=False) for svg in svgs.values()],
        "pictures": [_entry(picture, index.get(sources[picture.id])) for picture in pictures],
    }
    first = svgs.get(sources["overview"])
    overview = Figure("architecture", "Architecture", _described(pictures[0]), palette.themed(first)) if first else None
    return Drawings(overview, data, next((str(error) for error in drawn.values() if not isinstance(error, str)), ""))


def _entry(picture: Picture, svg: int | None) -> dict[str, Any]:
    return {
        "id": picture.id,
        "title": picture.title,
        "parent": picture.parent,
        "svg": svg,
        "opens": {box.id: box.opens for box in picture.boxes if box.opens},
        "nodes": {box.id: box.node for box in picture.boxes if box.node},
    }


def _described(picture: Picture) -> str:
    boxes = (f"{box.label} ({units.percent(box.share)})" if box.share else box.label for box in picture.boxes)
    return f"Blocks from input to output, with their share of FLOPs: {', '.join(boxes)}"

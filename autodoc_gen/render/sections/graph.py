"""The sections of the graph page."""

from typing import Any

from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.pager import bounded, column
from autodoc_gen.render.markup.text import script
from autodoc_gen.render.sections.graph_data import node_data
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.report.inventory import NodeRow
from autodoc_gen.report.structure import DetectedBlock

_BLOCK_COLUMNS = [
    column("#", "integer"),
    column("Block", "node"),
    column("Kind", "family"),
    column("Parameters", "count"),
    column("MACs", "count"),
    column("Weights", "size"),
    column("Peak activations", "size"),
]


def graph(given: SectionInput) -> Content | None:
    """The viewer of all the model's pictures."""
    if not given.site_data or not given.artwork or not given.links:
        return None
    drawings = given.artwork.drawings
    context = {"overview": drawings.overview, "failure": drawings.failure}
    return Content(context, files={"pictures.js": script(drawings.data | node_data(given, given.site_data))})


def blocks(given: SectionInput) -> Content | None:
    """Every block, with a link into the viewer. Without blocks it shows nothing, but `blocks.js` keeps its URL."""
    report = given.report
    if not given.links:
        return None
    nodes = {node.name: node for node in report.nodes}
    rows = [_block_row(number, block, nodes) for number, block in enumerate(report.detected_blocks, 1)]
    data = {"columns": _BLOCK_COLUMNS, "rows": rows, "colours": palette.FAMILY}
    return Content(files={"blocks.js": script(data)})


def _block_row(number: int, block: DetectedBlock, nodes: dict[str, NodeRow]) -> dict[str, Any]:
    main_node = max((nodes[name] for name in block.nodes), key=lambda node: (node.macs or 0, node.params))
    place = [f"in {block.parent}"] if block.parent else []
    if block.scope:
        place.append(block.scope)
    details = ", ".join(key if value is True else f"{key} {value}" for key, value in block.details.items() if value)
    named_for_its_content = block.type == "residual" and not block.label.startswith("Residual")
    kind = f"Residual: {block.label}" if named_for_its_content else block.label
    cells = [
        number,
        [block.name, ", ".join(place)],
        [kind, details.replace("_", " ")],
        bounded(block.params, block.params_complete),
        block.macs,
        bounded(block.weight_bytes, block.params_complete),
        block.peak_activation_bytes,
    ]
    return {"cells": cells, "key": main_node.name, "family": block.family, "drawn": True}

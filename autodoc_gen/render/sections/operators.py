"""The sections of the operators page."""

import csv
import io
from typing import Any, NamedTuple

from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.pager import bounded, column
from autodoc_gen.render.markup.text import csv_cell, script
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.model import operators_table
from autodoc_gen.report import units
from autodoc_gen.report.inventory import NodeRow
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.report import Report

_NODE_COLUMNS = [
    column("#", "integer"),
    column("Node and block", "node"),
    column("Operator", "family"),
    column("Output shape"),
    column("Parameters", "count"),
    column("MACs", "count"),
    column("FLOPs", "count"),
    column("Share", "share"),
]


class _NodeFields(NamedTuple):
    """A node as it is shown. These names are the headings of `nodes.csv`."""

    name: str
    op_type: str
    block: str
    input_shapes: str
    output_shapes: str
    attributes: str
    params: int | None
    macs: int | None
    flops: int | None
    share: float | None
    params_complete: bool


def operators(given: SectionInput) -> Content:
    """Totals by type of operator."""
    return Content({"totals": operators_table(given.report)})


def nodes(given: SectionInput) -> Content | None:
    """Every node, in a pager and as CSV."""
    if not given.site_data or not given.links:
        return None
    return Content(files={"nodes.js": script(_pager_data(given.site_data)), "nodes.csv": _csv(given.report)})


def _fields(node: NodeRow, total_flops: int) -> _NodeFields:
    # A stored constant's attribute is its tensor, which the output shape already describes.
    is_stored_constant = node.family == "shape" and not node.input_shapes
    attributes = {} if is_stored_constant else node.attributes
    return _NodeFields(
        name=node.name,
        op_type=node.op_type,
        block=node.block or "",
        input_shapes=", ".join(map(units.shape, node.input_shapes)) if node.runs else "not run",
        output_shapes=", ".join(map(units.shape, node.output_shapes)) if node.runs else "not run",
        attributes=", ".join(f"{name}={value}" for name, value in attributes.items()),
        params=node.params if node.params or node.params_complete else None,
        macs=node.macs,
        flops=node.flops,
        share=round(node.flops / total_flops, 7) if node.flops is not None and total_flops else None,
        params_complete=node.params_complete,
    )


def _pager_data(data: SiteData) -> dict[str, Any]:
    drawn = {box.node for picture in data.pictures for box in picture.boxes}
    rows = []
    for number, node in enumerate(data.report.nodes, 1):
        fields = _fields(node, data.report.flop_counts.total)
        cells = [
            number,
            [fields.name, fields.block],
            [fields.op_type, fields.attributes],
            [fields.output_shapes, f"from {fields.input_shapes}" if fields.input_shapes else ""],
            bounded(node.params, node.params_complete),
            fields.macs,
            fields.flops,
            fields.share,
        ]
        rows.append({"cells": cells, "key": node.name, "family": node.family, "drawn": node.name in drawn})
    return {"columns": _NODE_COLUMNS, "rows": rows, "colours": palette.FAMILY}


def _csv(report: Report) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_NodeFields._fields)
    for node in report.nodes:
        writer.writerow(map(csv_cell, _fields(node, report.flop_counts.total)))
    return out.getvalue().replace("×", "x")

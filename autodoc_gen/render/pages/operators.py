"""Every node and every block as data for a pager. As HTML, 10,000 rows would take seconds to build and to open."""

import csv
import io
from typing import Any

from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.text import csv_cell
from autodoc_gen.report import units
from autodoc_gen.report.inventory import NodeRow
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.report import Report


def column(heading: str, kind: str = "text") -> dict[str, str]:
    return {"heading": heading, "kind": kind}


def _fields(report: Report, row: NodeRow) -> list[Any]:
    total = report.flop_counts.total
    return [
        row.name,
        row.op_type,
        row.block or "",
        ", ".join(map(units.shape, row.input_shapes)) if row.runs else "not run",
        ", ".join(map(units.shape, row.output_shapes)) if row.runs else "not run",
        ", ".join(f"{name}={value}" for name, value in row.attributes.items() if row.op_type != "Constant"),
        row.params,
        row.macs,
        row.flops,
        round(row.flops / total, 7) if row.flops is not None and total else None,
    ]


def nodes_data(analysis: SiteData) -> dict[str, Any]:
    report = analysis.report
    drawn = {box.node for picture in analysis.pictures for box in picture.boxes}
    rows = []
    for number, row in enumerate(report.nodes, 1):
        name, op_type, block, inputs, outputs, attributes, *costs = _fields(report, row)
        cells = [number, [name, block], [op_type, attributes], [outputs, inputs and f"from {inputs}"], *costs]
        rows.append({"cells": cells, "key": name, "family": row.family, "drawn": name in drawn})
    columns = [
        column("#", "integer"),
        column("Node and block", "node"),
        column("Operator", "family"),
        column("Output shape"),
    ]
    columns += [column(heading, "count") for heading in ("Parameters", "MACs", "FLOPs")]
    return {"columns": [*columns, column("Share", "share")], "rows": rows, "colours": palette.FAMILY}


def blocks_data(report: Report) -> dict[str, Any]:
    by_name = {row.name: row for row in report.nodes}
    rows = []
    for number, block in enumerate(report.detected_blocks, 1):
        main = max((by_name[name] for name in block.nodes), key=lambda row: (row.macs or 0, row.params))
        place = ", ".join(filter(None, (block.parent and f"in {block.parent}", block.scope)))
        facts = ", ".join(key if value is True else f"{key} {value}" for key, value in block.details.items() if value)
        wraps = block.type == "residual" and not block.label.startswith("Residual")
        cells = [
            number,
            [block.name, place],
            [f"Residual: {block.label}" if wraps else block.label, facts.replace("_", " ")],
            block.params,
            block.macs,
        ]
        cells += [block.weight_bytes, block.peak_activation_bytes]
        rows.append({"cells": cells, "key": main.name, "family": block.family, "drawn": True})
    columns = [column("#", "integer"), column("Block", "node"), column("Kind", "family"), column("Parameters", "count")]
    return {
        "columns": [*columns, column("MACs", "count"), column("Weights", "size"), column("Peak live", "size")],
        "rows": rows,
        "colours": palette.FAMILY,
    }


def nodes_csv(report: Report) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(
        ["name", "op_type", "block", "input_shapes", "output_shapes", "attributes", "params", "macs", "flops", "share"]
    )
    writer.writerows([csv_cell(value) for value in _fields(report, row)] for row in report.nodes)
    return out.getvalue().replace("×", "x")

"""Sums of a report's rows, by operator and by kind of block."""

from collections import defaultdict
from typing import NamedTuple

from autodoc_gen.report.families import Family
from autodoc_gen.report.inventory import NodeRow
from autodoc_gen.report.report import Report
from autodoc_gen.report.structure import DetectedBlock

OUTSIDE = "Outside blocks"


class Total(NamedTuple):
    label: str
    family: Family
    count: int  # type: ignore[assignment]
    params: int
    macs: int
    flops: int
    complete: bool
    blocks: tuple[DetectedBlock, ...] = ()


def _total(label: str, rows: list[NodeRow], blocks: tuple[DetectedBlock, ...] = ()) -> Total:
    return Total(
        label,
        blocks[0].family if blocks else max(rows, key=lambda row: (row.macs or 0, row.params)).family,
        len(blocks or rows),
        sum(row.params for row in rows),
        sum(row.macs or 0 for row in rows),
        sum(row.flops or 0 for row in rows),
        all(row.flops is not None for row in rows),
        blocks,
    )


def _dearest_first(totals: list[Total]) -> list[Total]:
    return sorted(totals, key=lambda total: (-total.flops, -total.params, -total.count, total.label))


def by_operator(report: Report) -> list[Total]:
    groups = defaultdict(list)
    for row in report.nodes:
        groups[row.op_type].append(row)
    return _dearest_first([_total(op_type, rows) for op_type, rows in groups.items()])


def by_block(report: Report) -> list[Total]:
    """The outermost blocks, those of one label together, and what lies outside them."""
    rows = {row.name: row for row in report.nodes}
    groups = defaultdict(list)
    for block in report.detected_blocks:
        if block.parent is None:
            groups[block.label].append(block)
    totals = [
        _total(label, [rows.pop(name) for block in blocks for name in block.nodes], tuple(blocks))
        for label, blocks in groups.items()
    ]
    rest = [_total(OUTSIDE, list(rows.values()))] if totals and rows else []
    return _dearest_first(totals) + [total._replace(family="view") for total in rest if total.macs or total.params]

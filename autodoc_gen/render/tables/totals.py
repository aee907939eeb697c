"""Sums of a report's rows, by operator and by kind of block."""

from collections import defaultdict
from typing import NamedTuple

from autodoc_gen.report.families import Family
from autodoc_gen.report.inventory import NodeRow
from autodoc_gen.report.report import Report
from autodoc_gen.report.structure import DetectedBlock

OUTSIDE = "Outside blocks"
_WITHOUT_PRODUCTS = ("elementwise", "activation", "normalization", "pooling", "movement", "view")
"""These have no MACs, even where their shapes are not known."""


class Total(NamedTuple):
    """The sum over the nodes of one operator, or over the blocks of one kind."""

    label: str
    family: Family
    instances: int
    """How many blocks it sums, or else how many nodes."""
    params: int
    params_complete: bool
    macs: int
    macs_complete: bool
    flops: int
    complete: bool
    blocks: tuple[DetectedBlock, ...] = ()


def _total(label: str, rows: list[NodeRow], blocks: tuple[DetectedBlock, ...] = ()) -> Total:
    heaviest = blocks[0] if blocks else max(rows, key=lambda row: (row.macs or 0, row.params))
    return Total(
        label=label,
        family=heaviest.family,
        instances=len(blocks or rows),
        params=sum(row.params for row in rows),
        params_complete=all(row.params_complete for row in rows),
        macs=sum(row.macs or 0 for row in rows),
        macs_complete=all(row.macs is not None or row.family in _WITHOUT_PRODUCTS for row in rows),
        flops=sum(row.flops or 0 for row in rows),
        complete=all(row.flops is not None for row in rows),
        blocks=blocks,
    )


def _dearest_first(totals: list[Total]) -> list[Total]:
    return sorted(totals, key=lambda total: (-total.flops, -total.params, -total.instances, total.label))


def by_operator(report: Report) -> list[Total]:
    """A total for each type of operator, the dearest first."""
    groups = defaultdict(list)
    for row in report.nodes:
        groups[row.op_type].append(row)
    return _dearest_first([_total(op_type, rows) for op_type, rows in groups.items()])


def by_block(report: Report) -> list[Total]:
    """The outermost blocks, those of one label together, and last what lies outside them."""
    groups = defaultdict(list)
    for block in report.detected_blocks:
        if block.parent is None:
            groups[block.label].append(block)
    unclaimed = {row.name: row for row in report.nodes}
    totals = []
    for label, blocks in groups.items():
        rows = [unclaimed.pop(name) for block in blocks for name in block.nodes]
        totals.append(_total(label, rows, tuple(blocks)))
    totals = _dearest_first(totals)
    if totals and unclaimed:
        outside = _total(OUTSIDE, list(unclaimed.values()))
        if outside.macs or outside.params or not outside.params_complete:
            totals.append(outside._replace(family="view"))  # for its neutral grey
    return totals

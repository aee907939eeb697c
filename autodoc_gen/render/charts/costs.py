"""The charts of a model's card."""

from collections.abc import Iterator, Sequence

from autodoc_gen.render.charts import basic as charts
from autodoc_gen.render.charts.basic import Bar, Scale, Series
from autodoc_gen.render.markup import palette
from autodoc_gen.render.markup.figure import Figure, by_name
from autodoc_gen.render.tables.totals import Total, by_block, by_operator
from autodoc_gen.report import units
from autodoc_gen.report.costs import Growth
from autodoc_gen.report.page_data import CardData
from autodoc_gen.report.report import Report

_MOST_BARS = 10


def cost_charts(analysis: CardData) -> dict[str, Figure]:
    report = analysis.report
    operators, blocks = by_operator(report), by_block(report)
    stored = [Bar(name, size, palette.SERIES[0]) for name, size in report.memory_estimates.weight_bytes_by_type.items()]
    least = "" if report.flop_counts.complete else ", at least"
    return by_name(
        _totals("operator-counts", "Nodes by operator", operators, "count", "nodes"),
        _totals("parameters", "Parameters by operator", operators, "params", "parameters"),
        _totals("flops", "FLOPs by operator", operators, "flops", f"FLOPs{least}"),
        _totals("block-macs", "MACs by block", blocks, "macs", f"MACs{least}") if len(blocks) > 1 else None,
        _totals("block-parameters", "Parameters by block", blocks, "params", "parameters") if len(blocks) > 1 else None,
        _memory(report),
        ranked("weight-bytes", "Weights by stored type", stored, Scale("bytes", units.size)),
        *(figure for number, each in enumerate(analysis.growth, 1) for figure in _growth(number, each)),
    )


def ranked(name: str, title: str, items: Sequence[Bar], scale: Scale, add_rest: bool = True) -> Figure | None:
    shown = sorted((item for item in items if item.value), key=lambda item: -item.value)
    if len(shown) > _MOST_BARS:
        rest = shown[_MOST_BARS - 1 :]
        last = Bar(f"{len(rest)} others", sum(item.value for item in rest), palette.LINE) if add_rest else rest[0]
        shown = [*shown[: _MOST_BARS - 1], last]
    alt = f"{title}: " + ", ".join(f"{item.label} {scale.format(item.value)}" for item in shown)
    return Figure(name, title, alt, charts.bars(shown, scale)) if shown else None


def _totals(name: str, title: str, totals: list[Total], field: str, axis: str) -> Figure | None:
    items = [Bar(total.label, getattr(total, field), palette.FAMILY[total.family]) for total in totals]
    return ranked(name, title, items, Scale(axis, units.count))


def _memory(report: Report) -> Figure | None:
    memory = report.memory_estimates
    if not memory.peak_node or len(memory.live_bytes) < 2 or not any(memory.live_bytes):
        return None
    title = "Activation memory over one call" + ("" if memory.peak_complete else " (at least)")
    svg = charts.area(memory.live_bytes, Scale("nodes run", units.count), Scale("live", units.size), memory.peak_node)
    return Figure(
        "memory", title, f"{title}: the peak is {units.size(memory.peak_activation_bytes)}, at {memory.peak_node}", svg
    )


def _growth(number: int, growth: Growth) -> Iterator[Figure]:
    sizes = [point.size for point in growth.points]
    for name, title, values, scale in (
        ("macs", "Compute", [point.macs for point in growth.points], Scale("MACs", units.count)),
        ("memory", "Memory", [p.peak_activation_bytes for p in growth.points], Scale("peak activations", units.size)),
    ):
        if any(values):
            alt = ", ".join(f"{scale.format(value)} at {size}" for size, value in zip(sizes, values, strict=True))
            svg = charts.lines(
                [Series(title, sizes, values)], Scale(growth.dimension, lambda size: f"{size:,.0f}"), scale
            )
            yield Figure(f"growth-{number}-{name}", f"{title} against {growth.dimension}", f"{scale.label}: {alt}", svg)

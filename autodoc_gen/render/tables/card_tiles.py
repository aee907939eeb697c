"""The figures at the top of a card: how good the model is, what it costs and how fast it runs."""

from collections.abc import Sequence

from autodoc_gen.render.tables.measurements import runtime_text
from autodoc_gen.report import units
from autodoc_gen.report.hardware import is_deployable
from autodoc_gen.report.measurements import latest
from autodoc_gen.report.metrics import Metric
from autodoc_gen.report.report import Report
from autodoc_gen.report.tiles import Tile, cost_tiles


def card_tiles(report: Report, metrics: Sequence[Metric]) -> list[Tile]:
    """Quality is left out where none is declared or measured, and latency where no device runs the model."""
    costs = {tile.label: tile for tile in cost_tiles(report)}
    flops = costs.pop("FLOPs")
    if report.flop_counts.total:
        costs["MACs"] = costs["MACs"]._replace(note=f"a call; {flops.value} FLOPs")
    tiles = [_quality(metrics[0]) if metrics else None, *costs.values(), _measured(report) or _estimated(report)]
    return [tile for tile in tiles if tile]


def _quality(metric: Metric) -> Tile:
    label = metric.label[0].upper() + metric.label[1:]
    return Tile(label, metric.text, f"{metric.origin} on {metric.dataset}" if metric.dataset else metric.origin)


def _measured(report: Report) -> Tile | None:
    for each in latest(report.measurements):
        if each.input_shapes == report.assumptions.input_shapes:
            return Tile("Latency", units.duration(each.median_ms), f"measured on {each.label} ({runtime_text(each)})")
    return None


def _estimated(report: Report) -> Tile | None:
    for each in report.hardware_comparison:
        if is_deployable(each):
            value = units.figure_text(each.estimated_latency_ms, units.duration, each.complete, "at least ")
            return Tile("Latency", value, f"estimated on {units.short_device_name(each.device_name)}")
    return None

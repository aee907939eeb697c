"""The sections about where a model runs, and how fast."""

from autodoc_gen.render.charts.hardware import hardware_charts
from autodoc_gen.render.markup.text import script
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.hardware import BOTTLENECKS, estimate_notes, estimates_table, kernels_table, memory_parts


def hardware(given: SectionInput) -> Content:
    """The estimates for the devices that were asked for."""
    return Content({"estimates": estimates_table(given.report), "notes": estimate_notes(given.report)})


def devices(given: SectionInput) -> Content | None:
    """Every device at every precision and batch, a sweep over batch sizes and a roofline."""
    if not given.site_data:
        return None
    report = given.report
    detail = given.site_data.hardware
    data = detail.model_dump(include={"batches", "choice", "devices"}) | {
        "batch": report.assumptions.batch_size,
        "complete": report.flop_counts.complete,
        "memoryComplete": report.flop_counts.complete and report.param_counts.complete,
        "causes": BOTTLENECKS,
    }
    return Content(figures=hardware_charts(report, detail), files={"hardware.js": script(data)})


def latency(given: SectionInput) -> Content | None:
    """The estimate for the first device, in words."""
    estimate = given.report.hardware_estimates
    if estimate.support.holds_back:
        return None
    return Content({"first_token_ms": estimate.time_to_first_token_ms or estimate.estimated_latency_ms})


def kernels(given: SectionInput) -> Content | None:
    """The slowest kernels on the first device."""
    if (
        not given.site_data
        or not given.site_data.hardware.kernels
        or given.report.hardware_estimates.support.holds_back
    ):
        return None
    slowest = given.site_data.hardware.kernels[:10]
    return Content({"kernels": kernels_table(slowest, given.report.hardware_estimates, given.node_link)})


def device_memory(given: SectionInput) -> Content:
    """What takes memory on the first device."""
    return Content({"memory": memory_parts(given.report)})

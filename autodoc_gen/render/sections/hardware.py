"""The sections about where a model runs, and how fast."""

from autodoc_gen.devices.classes import DEVICE_CLASSES
from autodoc_gen.render.markup.text import script
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.device_data import devices_data, model_data
from autodoc_gen.render.tables.hardware import estimate_notes, estimates_table, kernels_table, memory_parts


def hardware(given: SectionInput) -> Content:
    """The estimates for the devices that were asked for."""
    return Content({"estimates": estimates_table(given.report), "notes": estimate_notes(given.report)})


def devices(given: SectionInput) -> Content | None:
    """Every device at every precision and batch: a chart by class, and a table."""
    if not given.site_data:
        return None
    detail = given.site_data.hardware
    files = {
        "hardware.js": script(model_data(given.report, detail)),
        "../../devices.js": script(devices_data(detail)),
    }
    assumed = {each.title for each in DEVICE_CLASSES.values() if not each.runtimes}
    has_assumed = any(runs.device.group in assumed for runs in detail.devices)
    return Content({"fixed_batch": detail.fixed_batch, "has_assumed": has_assumed}, files=files)


def scaling(given: SectionInput) -> Content | None:
    """A sweep over batch sizes, and the first device's roofline."""
    charts = given.artwork.scaling if given.artwork else []
    return Content(figures=charts) if charts else None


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

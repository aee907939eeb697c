"""The sections about timings from real runs."""

from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.measurements import measurements_table, node_times_table, runtime_text, shapes_text


def measurements(given: SectionInput) -> Content | None:
    """What `benchmark` has recorded of this very file."""
    report = given.report
    if not report.measurements:
        return None
    return Content({"measured": measurements_table(report.measurements, report.assumptions.input_shapes)})


def node_times(given: SectionInput) -> Content | None:
    """The slowest nodes of the newest measurement."""
    newest = max(given.report.measurements, key=lambda each: each.date, default=None)
    if newest is None or not newest.node_ms:
        return None
    where = f"{newest.label} ({runtime_text(newest)}), for {shapes_text(newest.input_shapes)}"
    return Content({"nodes": node_times_table(newest, 10), "where": where})

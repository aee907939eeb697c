"""The sections of a float model's quantization page that ask what it would lose."""

from autodoc_gen.render.charts.quantization import format_curves, layer_format_chart
from autodoc_gen.render.markup.figure import present
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.practical_formats import practical_table, savings_sentence
from autodoc_gen.render.tables.simulation import formats_table, ranking_table
from autodoc_gen.report import units
from autodoc_gen.report.simulation import FormatResult

_TABLED_BITS = (16, 8, 6, 4)


def formats(given: SectionInput) -> Content | None:
    """The size and the error of the weights in the narrower formats that runtimes have."""
    lab = given.site_data.lab if given.site_data else None
    if not lab:
        return None
    notes = list(lab.notes)
    if lab.sampled_share < 1:
        share = units.percent(lab.sampled_share)
        notes.insert(0, f"These figures come from a seeded sample of {share} of the weights.")
    report = given.report
    context = {"lead": savings_sentence(lab, report), "formats": practical_table(lab, report), "notes": notes}
    return Content(context)


def research_formats(given: SectionInput) -> Content | None:
    """Every format of the survey, and each layer in each."""
    lab = given.site_data.lab if given.site_data else None
    if not lab:
        return None
    tabled = sorted((result for result in lab.results if result.bits in _TABLED_BITS), key=_widest_and_best_first)
    curves = format_curves(lab)
    heatmaps = present(layer_format_chart(lab, [result for result in tabled if result.bits < 16]))
    every_format = formats_table(tabled, given.report.metadata.total_bytes)
    return Content({"formats": every_format, "curves": curves, "heatmaps": heatmaps}, [*curves, *heatmaps])


def sensitivity(given: SectionInput) -> Content | None:
    """The layers whose rounding harms the output most."""
    lab = given.site_data.lab if given.site_data else None
    if not lab or not lab.ranking:
        return None
    return Content({"ranking": ranking_table(lab.ranking, 15), "ranked_at": lab.ranked_at})


def _widest_and_best_first(result: FormatResult) -> tuple[int, float]:
    exact = 999  # a format that changes nothing has no SQNR
    return -result.bits, -(result.sqnr_db or exact)

"""The sections of a float model's quantization page that ask what it would lose."""

from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.practical_formats import practical_table, savings_sentence
from autodoc_gen.render.tables.simulation import formats_table, ranking_table, tabled_formats
from autodoc_gen.report import units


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
    if not lab or not given.artwork:
        return None
    curves = given.artwork.format_curves
    heatmaps = given.artwork.format_heatmaps
    every_format = formats_table(tabled_formats(lab), given.report.metadata.total_bytes)
    return Content({"formats": every_format, "curves": curves, "heatmaps": heatmaps}, [*curves, *heatmaps])


def sensitivity(given: SectionInput) -> Content | None:
    """The layers whose rounding harms the output most."""
    lab = given.site_data.lab if given.site_data else None
    if not lab or not lab.ranking:
        return None
    return Content({"ranking": ranking_table(lab.ranking, 15), "ranked_at": lab.ranked_at})

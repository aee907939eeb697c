"""Which runtimes run a model: badges on its card, and the detail on its hardware page."""

from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.runtimes import (
    badges,
    obstacles_table,
    obstacles_title,
    oldest_release_sentence,
    variants_that_run,
    verdicts_table,
)


def runs_on(given: SectionInput) -> Content | None:
    """A badge for each runtime. A report from before there were any has none."""
    report = given.report
    if not report.runtimes:
        return None
    return Content({"badges": badges(report), "oldest": oldest_release_sentence(report)})


def runtimes(given: SectionInput) -> Content | None:
    """Each verdict with its reasons, and the nodes behind it."""
    report = given.report
    if not report.runtimes:
        return None
    obstacles = [
        (each, obstacles_title(each), obstacles_table(each, given.node_link))
        for each in report.runtimes
        if each.obstacles
    ]
    others = given.variants.without(given.listing.slug) if given.variants and given.links else []
    context = {
        "verdicts": verdicts_table(report),
        "instead": variants_that_run(report, others),
        "obstacles": obstacles,
        "oldest": oldest_release_sentence(report),
    }
    return Content(context)

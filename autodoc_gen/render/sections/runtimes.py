"""Which runtimes run a model: badges on its card, and the detail on its hardware page."""

from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.runtimes import (
    badges,
    obstacles_table,
    obstacles_title,
    oldest_release_sentence,
    verdicts_table,
)
from autodoc_gen.render.variants import GroupMember
from autodoc_gen.report.report import Report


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
        "instead": _variants_that_run(report, others),
        "obstacles": obstacles,
        "oldest": oldest_release_sentence(report),
    }
    return Content(context)


def _variants_that_run(report: Report, others: list[GroupMember]) -> list[tuple[GroupMember, list[str]]]:
    """Each variant that wholly runs where this model does not, with the titles of those runtimes."""
    lacking = [each for each in report.runtimes if each.verdict != "yes"]
    gains = [(other, [each.title for each in lacking if each.id in other.runs_on]) for other in others]
    return [(other, titles) for other, titles in gains if titles]

"""The sections about a model's variants."""

from autodoc_gen.render.charts.comparison import comparison_charts
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.comparison import compared_shapes, differences_of, figures_table, measuring_note


def variants(given: SectionInput) -> Content | None:
    """Links to the other variants, and to their comparison."""
    if not given.variants or not given.links:
        return None
    return Content({"others": given.variants.without(given.listing.slug)})


def comparison(given: SectionInput) -> Content | None:
    """The figures of all the variants side by side, and their error by layer."""
    if not given.variants:
        return None
    compared = given.variants.comparison
    context = {
        "side_by_side": figures_table(compared),
        "held_for": compared_shapes(compared),
        "how": measuring_note(compared),
    }
    return Content(context, comparison_charts(compared), {"comparison.json": compared.to_json()})


def differences(given: SectionInput) -> Content | None:
    """How each variant differs from the base."""
    if not given.variants:
        return None
    return Content({"differences": differences_of(given.variants.comparison)})

"""The sections about a model's variants."""

from collections import defaultdict

from autodoc_gen.errors import some
from autodoc_gen.render.markup.table import Cell
from autodoc_gen.render.sections.section import Content, SectionInput
from autodoc_gen.render.tables.choice import advice, choice_notes, choice_table
from autodoc_gen.render.tables.comparison import compared_shapes, differences_of, figures_table, measuring_note

_MOST_RELATIVES = 12


def variants(given: SectionInput) -> Content | None:
    """The entry that the model belongs to, with links to its other variants and to their comparison."""
    place = given.listing.entry
    if relatives := given.listing.relatives:
        return Content({"place": None, "relatives": some(relatives, _MOST_RELATIVES)})
    if not place or not given.links:
        return None
    role = "One file of"
    if place.part:
        role = f"The {place.part} of"
    elif place.version:
        role = f"Version {place.version} of"
    others = given.variants.without(given.listing.slug) if given.variants else []
    return Content({"place": place, "role": role, "others": others})


def choice(given: SectionInput) -> Content | None:
    """Which variant to take for what."""
    if not given.variants or not given.links:
        return None
    group = given.variants
    names = [Cell(member.title, link=given.links.model(member.slug)) for member in group.members]
    reasons = defaultdict(list)
    for each in advice(group):
        reasons[names[each.place]].append(each)
    return Content({"reasons": reasons, "table": choice_table(group, names), "notes": choice_notes(group)})


def comparison(given: SectionInput) -> Content | None:
    """The figures of all the variants side by side, and their error by layer."""
    if not given.variants:
        return None
    compared = given.variants.comparison
    context = {
        "side_by_side": figures_table(compared, given.variants.titles),
        "held_for": compared_shapes(compared),
        "how": measuring_note(compared),
    }
    return Content(context, given.variants.charts, {"comparison.json": compared.to_json()})


def differences(given: SectionInput) -> Content | None:
    """How each variant differs from the base."""
    if not given.variants:
        return None
    return Content({"differences": differences_of(given.variants.comparison, given.variants.titles)})

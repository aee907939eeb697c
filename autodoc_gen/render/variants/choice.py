"""The sections about a model's variants, and which to take for what."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autodoc_gen.errors import some
from autodoc_gen.render.hardware.measurements import runtime_text
from autodoc_gen.render.markup.table import Cell, Table, optional, table, without_blank_columns
from autodoc_gen.render.output_differences import loses_too_much, quality_cell
from autodoc_gen.render.section import Content, SectionInput
from autodoc_gen.render.variants.differences import compared_shapes, differences_of, figures_table, measuring_note
from autodoc_gen.render.variants.group import VariantGroup
from autodoc_gen.report import units
from autodoc_gen.report.diff import ComparedModel, ModelFigures
from autodoc_gen.report.hardware import CLEAR_RATIO
from autodoc_gen.report.metrics import metric_label, metric_text

_MOST_RELATIVES = 12
_LEAST_SAVING = 0.95
"""A variant is advised for its size or its measured speed only at this share of the base's, or less."""


def variants(given: SectionInput) -> Content | None:
    """The entry that the model belongs to, with links to its other variants and to their comparison."""
    place = given.info.entry
    if relatives := given.info.relatives:
        return Content({"place": None, "relatives": some(relatives, _MOST_RELATIVES)})
    if not place or not given.links:
        return None
    role = "One file of"
    if place.part:
        role = f"The {place.part} of"
    elif place.version:
        role = f"Version {place.version} of"
    others = given.variants.without(given.info.slug) if given.variants else []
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


class Advice(NamedTuple):
    """One reason to take a variant."""

    place: int
    """Among the base and then the others."""
    purpose: str
    evidence: str


class _Speeds(NamedTuple):
    """Latencies that compare directly. None where a model has none."""

    where: str
    is_measured: bool
    milliseconds: list[float | None]


def _is_harmed(model: ModelFigures) -> bool:
    return isinstance(model, ComparedModel) and model.outputs is not None and loses_too_much(model.outputs)


def _models(group: VariantGroup) -> list[ModelFigures]:
    return [group.comparison.base, *group.comparison.others]


def _faults(group: VariantGroup) -> list[str | None]:
    """For each model, why it cannot be relied on to run. A variant is not blamed for what its base lacks too."""
    faults: list[str | None] = [None]
    for member, compared in zip(group.members[1:], group.comparison.others, strict=True):
        if "cpu" in group.base.runs_on and "cpu" not in member.runs_on:
            faults.append("does not load on a CPU")
        elif compared.run_failed:
            faults.append("could not be run")
        else:
            faults.append(None)
    return faults


def _speeds(group: VariantGroup) -> list[_Speeds]:
    """Each setting that all were measured in. Without one, the estimates: first on the device that runs the most."""
    models = _models(group)
    medians = [{each.setting: each.median_ms for each in model.measurements} for model in models]
    found = []
    for measured in models[0].measurements:
        times = [by_setting.get(measured.setting) for by_setting in medians]
        if None not in times:
            found.append(_Speeds(f"{measured.label} ({runtime_text(measured)})", True, times))
    if found:
        return found
    for device in group.base.estimates_ms:
        found.append(_Speeds(device, False, [member.estimates_ms[device] for member in group.members]))
    return sorted(found, key=lambda speeds: speeds.milliseconds.count(None))


def _candidates(group: VariantGroup, costs: Sequence[float | None]) -> dict[int, float]:
    """The cost of each model that runs and keeps its quality, by its place."""
    found = {}
    for place, (model, fault, cost) in enumerate(zip(_models(group), _faults(group), costs, strict=True)):
        if cost is not None and not fault and not _is_harmed(model):
            found[place] = cost
    return found


def _clearly_fastest(estimates: dict[int, float]) -> int | None:
    """By estimate, a variant must be well ahead of the base, or the base well ahead of every variant."""
    if not estimates:
        return None
    fastest = min(estimates, key=estimates.__getitem__)
    rivals = [time for place, time in estimates.items() if place != fastest and 0 in (place, fastest)]
    return fastest if all(time > CLEAR_RATIO * estimates[fastest] for time in rivals) else None


def _best(known: dict[int, float]) -> int | None:
    """The place of the cheapest. That is the base, unless another is clearly cheaper."""
    if not known:
        return None
    cheapest = min(known, key=known.__getitem__)
    return 0 if 0 in known and known[cheapest] > _LEAST_SAVING * known[0] else cheapest


def advice(group: VariantGroup) -> list[Advice]:
    """The variant for the smallest file, for speed on each machine, and for the original's results."""
    models = _models(group)
    original = Advice(0, "the original results", "")
    usable = _candidates(group, [model.size_bytes for model in models])
    if usable.keys() == {0}:
        return [original]  # it has no rival for size or speed
    found = []
    if smallest := _best(usable):
        sizes = f"{units.size(models[smallest].size_bytes)} against {units.size(models[0].size_bytes)}"
        found.append(Advice(smallest, "the smallest file", sizes))
    for speeds in _speeds(group):
        times = _candidates(group, speeds.milliseconds)
        fastest = _best(times) if speeds.is_measured else _clearly_fastest(times)
        if fastest is not None:
            rivals = {place: time for place, time in times.items() if place != fastest}
            evidence = _speed_evidence(group, speeds, fastest, rivals)
            found.append(Advice(fastest, f"speed on {speeds.where}", evidence))
    return [*found, original]


def _speed_evidence(group: VariantGroup, speeds: _Speeds, fastest: int, rivals: dict[int, float]) -> str:
    """With the time that it beats, since the table holds only one machine's."""
    time = units.duration(speeds.milliseconds[fastest])
    source = "measured" if speeds.is_measured else "estimated"
    if not rivals:
        return f"{time}, {source}; no other is advised there"
    if 0 in rivals:
        return f"{time} against {units.duration(rivals[0])}, {source}"
    next_best = min(rivals, key=rivals.__getitem__)
    return f"{time} against {units.duration(rivals[next_best])} for {group.members[next_best].title}, {source}"


def choice_table(group: VariantGroup, names: Sequence[Cell]) -> Table:
    """The size, speed and quality of each model, under these names."""
    speeds = _speeds(group)[0]
    rows = []
    for name, model, fault, milliseconds in zip(
        names, _models(group), _faults(group), speeds.milliseconds, strict=True
    ):
        size = Cell(units.size(model.size_bytes), note=units.precision_name(model.precision))
        quality = Cell(fault, note="not advised", tone="warning") if fault else _quality(model)
        rows.append([name, size, optional(milliseconds, units.duration), quality])
    latency_heading = ">Measured" if speeds.is_measured else ">Estimate"
    return without_blank_columns(table(["Variant", ">Size", latency_heading, ">Quality"], rows))


def choice_notes(group: VariantGroup) -> list[str]:
    """What the table's latencies hold for, and what the advice could not weigh."""
    speeds = _speeds(group)[0]
    notes = [f"Latencies are for {speeds.where}."] if any(speeds.milliseconds) else []
    if any(_is_undecided(group, each) for each in _speeds(group)):
        notes.append("Estimates that lie close do not show which is faster: time each with the benchmark command.")
    if any(not other.outputs and not other.run_failed for other in group.comparison.others):
        notes.append("A variant whose quality was not measured may be broken: name samples in the sidecar to find out.")
    return notes


def _is_undecided(group: VariantGroup, speeds: _Speeds) -> bool:
    times = _candidates(group, speeds.milliseconds)
    return not speeds.is_measured and bool(times) and _clearly_fastest(times) is None


def _quality(model: ModelFigures) -> Cell:
    if not isinstance(model, ComparedModel):
        if model.metric:
            return Cell(metric_text(*model.metric), note=metric_label(model.metric[0]))
        return Cell("the original") if model.accuracy is None else Cell(units.percent(model.accuracy), note="accuracy")
    if model.outputs is None:
        return Cell("not measured")
    cell = quality_cell(model.outputs)
    return Cell(cell.text, note=f"{cell.note}: not advised", tone="warning") if _is_harmed(model) else cell

"""The catalog page: a row for each entry, whose figures add up its parts, and which opens into its files."""

import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from autodoc_gen.errors import shorten
from autodoc_gen.render.card import architecture_name
from autodoc_gen.render.catalog.bom import bill_of_materials
from autodoc_gen.render.charts.kinds import Figure
from autodoc_gen.render.licences import licence_name
from autodoc_gen.render.markup.table import Cell, number
from autodoc_gen.render.markup.templating import render
from autodoc_gen.render.markup.text import shorten_sentence
from autodoc_gen.render.section import Files, Site
from autodoc_gen.report import units
from autodoc_gen.report.catalog import WHOLE, CatalogEntry, CatalogModel, alternatives, needed_files
from autodoc_gen.report.metrics import METRICS, Metric, is_share
from autodoc_gen.report.page_data import Download
from autodoc_gen.report.runtimes import RUNTIME_TITLES
from autodoc_gen.report.units import precision_name
from autodoc_gen.sources.readme import HUB_TASKS, task_name
from autodoc_gen.sources.source import ModelInfo

Group = Sequence[CatalogModel]
UNREADABLE = "cannot be read"


def readable(files: Group) -> list[CatalogModel]:
    """The files that were analysed."""
    return [file for file in files if not file.error]


def size_cell(files: Group) -> Cell:
    """The files' size in all."""
    size = sum(file.size_bytes or 0 for file in files)
    return number(size, units.size, all(file.size_bytes is not None for file in files))


def params_cell(files: Group) -> Cell:
    """The files' parameters in all."""
    return number(sum(file.params or 0 for file in files), complete=all(file.params_complete for file in files))


def macs_cell(files: Group) -> Cell:
    """The MACs of a call of each file, with what they hold for."""
    total = number(sum(file.macs or 0 for file in files), complete=all(file.complete for file in files))
    if len(files) > 1:
        return replace(total, note="a call of each part")
    first_shape = next(iter(files[0].input_shapes.values()), None)
    return replace(total, note=f"at {units.shape(first_shape)}" if first_shape else "")


def latency(files: Group, device: str) -> float | str:
    """The estimate for a call of each file in milliseconds, or why there is none."""
    total = 0.0
    for file in files:
        if file.error:
            return "not known"  # not even whether it fits
        milliseconds = file.latency_ms[device]
        if milliseconds is None:
            return file.held_back.get(device, "does not fit")
        total += milliseconds
    return float(f"{total:.4g}")


def latency_cell(files: Group, device: str) -> Cell:
    """The estimate for a call of each file, or why there is none."""
    estimate = latency(files, device)
    if isinstance(estimate, str):
        return Cell(estimate)
    return number(estimate, units.duration, all(file.complete for file in files))


def leading_metric(files: Group) -> Metric | None:
    """Of parts that work together, any one may have the samples."""
    return next((file.metrics[0] for file in files if file.metrics), None)


def quality_cell(files: Group) -> Cell:
    """The leading figure of quality, with its name and where it comes from."""
    metric = leading_metric(files)
    if metric is None:
        return Cell("–")
    return Cell(metric.text, _quality_order(metric), note=f"{metric.label}, {metric.source}")


def _quality_order(metric: Metric) -> float:
    """Each metric has a stretch of its own, in which better is greater. So no perplexity ranks against an accuracy."""
    known = list(METRICS)
    place = known.index(metric.name) if metric.name in known else len(known) + zlib.crc32(metric.name.encode()) % 1000
    goodness = math.atan(metric.value if metric.higher_is_better else -metric.value) / math.pi
    return round(goodness - place, 10)


def file_label(file: CatalogModel, has_parts: bool) -> str:
    """What tells a file from the others of its entry and version."""
    part = file.part or (WHOLE if has_parts else "")
    is_base_of_a_part = part and not file.variant_of
    variant = file.variant or ("" if is_base_of_a_part else units.precision_name(file.precision))
    return " · ".join(filter(None, (part, variant)))


NUMERIC = ("Quality", "Parameters", "MACs", "Size", "Measured", "Estimate")
_NOTHING = Cell("–")
_UNREADABLE = Cell(UNREADABLE, sort=1e9, tone="error")
_LONGEST_PURPOSE = 110


class Row(NamedTuple):
    """Cells by their headings, and the `data-` attributes that `catalog.js` filters by."""

    cells: dict[str, Cell]
    data: dict[str, str]


class EntryRows(NamedTuple):
    """An entry's own row stands for the files that one needs of its latest version."""

    own: Row
    files: list[Row]
    contents: str
    """Such as `2 parts, 3 variants`."""


def entry_rows(
    entry: CatalogEntry, models: Sequence[CatalogModel], site: Site, devices: Mapping[str, str]
) -> EntryRows:
    """The rows of an entry. `devices` are names by id, starting with the one whose latencies are shown first."""
    needed = needed_files([model for model in models if model.latest])
    note = shorten_sentence(entry.description, _LONGEST_PURPOSE) if entry.description else ""
    if not note and len(models) == 1:
        note = models[0].path
    name = Cell(entry.title, link=site.url(entry.slug), note=note)
    own = _row(name, entry, entry.license, needed, [], devices)
    if len(models) == 1:
        return EntryRows(own, [], "")

    has_parts = any(model.part for model in models)
    files = []
    for model in models:
        same_version = [other for other in models if other.version == model.version]
        labels = []
        if model.version:
            labels.append(f"version {model.version} (latest)" if model.latest else f"version {model.version}")
        if len(same_version) > 1 or not model.version:
            labels.append(file_label(model, has_parts))
        name = Cell(" · ".join(labels), link=site.url(model.slug), note=model.path)
        files.append(_row(name, entry, model.license, [model], _other_parts(model, same_version), devices))
    return EntryRows(own, files, _contents(models))


def _other_parts(model: CatalogModel, same_version: Sequence[CatalogModel]) -> list[CatalogModel]:
    """The files that one needs beside this one."""
    rivals = alternatives(list(dict.fromkeys(other.part for other in same_version)))
    usable = [other for other in same_version if model.part not in rivals.get(other.part, ())]
    usable = [other for other in usable if other.part not in rivals.get(model.part, ())]
    return [other for other in needed_files(usable, model.variant) if other.part != model.part]


def headings(rows: Sequence[EntryRows]) -> list[str]:
    """Those of the columns that say something."""
    every = [row for entry in rows for row in (entry.own, *entry.files)]
    order = ("Model", "Task", "Licence", *NUMERIC, "Signals")
    return [heading for heading in order if any(row.cells.get(heading, _NOTHING) != _NOTHING for row in every)]


def _contents(models: Sequence[CatalogModel]) -> str:
    latest = [model for model in models if model.latest]
    counts = {
        "version": len({model.version for model in models}),
        "part": len({model.part for model in latest}),
        "variant": max(sum(other.part == model.part for other in latest) for model in latest),
    }
    return ", ".join(units.plural(count, noun) for noun, count in counts.items() if count > 1)


def _row(
    name: Cell,
    entry: CatalogEntry,
    licence: str | None,
    files: Sequence[CatalogModel],
    other_parts: Sequence[CatalogModel],
    devices: Mapping[str, str],
) -> Row:
    """The figures of files that are used together. The row runs and fits only where `other_parts` do too."""
    first = (readable(files) or files)[0]
    task = _task_name(first.task or entry.task or "")
    licence = licence_name(licence or entry.license or "")
    kind = architecture_name(first.architecture_type)
    words = [entry.title, entry.description or "", task, licence, kind]
    for file in files:
        words += [file.title, file.path, file.precision or "", precision_name(file.precision), *file.tags]
        if file.error:
            words.append(UNREADABLE)
    if first.status:
        words.append(first.status)
        name = replace(name, note=" · ".join(filter(None, [shorten(first.status, 24), name.note])))
    cells = {"Model": name, "Task": Cell(task, note=kind) if task else _NOTHING, "Licence": Cell(licence or "–")}
    data = {"words": " ".join(words).lower(), "task": task.lower(), "licence": licence.lower()}
    if first.error:
        return Row(cells | {"Signals": _UNREADABLE}, data)

    cells |= {
        "Quality": quality_cell(files),
        "Parameters": params_cell(files),
        "MACs": macs_cell(files),
        "Size": replace(size_cell(files), note=precision_name(first.precision) if first.precision else ""),
        "Measured": _measured_cell(files),
        "Estimate": _estimate_cell(files, devices),
        "Signals": _signals_cell(files),
    }
    leading = leading_metric(files)
    is_score = leading and is_share(leading.name) and leading.higher_is_better
    together = [*files, *other_parts]
    data |= {
        "latencies": json.dumps([latency(files, device) for device in devices], separators=(",", ":")),
        "bound": "" if all(file.complete for file in files) else "≥ ",
        "quality": f"{100 * leading.value:g}" if leading and is_score else "",
        "runs": _running([file.runtimes for file in together]),
        "runs-fixed": _running([file.runtimes_if_fixed for file in together]),
    }
    if other_parts:
        data["ruled-out"] = " ".join(device for device in devices if isinstance(latency(other_parts, device), str))
    return Row(cells, data)


def _estimate_cell(files: Sequence[CatalogModel], devices: Mapping[str, str]) -> Cell:
    """For the first device. Where its runtime holds the files back, for the next one that runs them."""
    first = next(iter(devices))
    running = next((device for device in devices if isinstance(latency(files, device), float)), None)
    if running is None or not any(first in file.held_back for file in files):
        return latency_cell(files, first)
    return Cell(latency_cell(files, running).text, note=f"on {devices[running]}, not {devices[first]}")


def _measured_cell(files: Sequence[CatalogModel]) -> Cell:
    for machine in files[0].measured_ms:
        if all(machine in file.measured_ms for file in files):
            milliseconds = sum(file.measured_ms[machine] for file in files)
            return Cell(units.duration(milliseconds), milliseconds, note=machine)
    return _NOTHING


def _running(verdicts: Sequence[Mapping[str, str]]) -> str:
    """The runtimes that take all the files."""
    return " ".join(name for name in verdicts[0] if all(each.get(name) == "yes" for each in verdicts))


def _signals_cell(files: Sequence[CatalogModel]) -> Cell:
    """Only warnings and errors: nearly every model has some note."""
    if any(file.error for file in files):
        return replace(_UNREADABLE, text=f"a part {UNREADABLE}")
    errors = sum(file.risks.get("error", 0) for file in files)
    warnings = sum(file.risks.get("warning", 0) for file in files)
    texts = [units.plural(count, noun) for count, noun in ((errors, "error"), (warnings, "warning")) if count]
    if not texts:
        return _NOTHING
    # One error sorts above many warnings.
    return Cell(", ".join(texts), sort=1000 * errors + warnings, tone="error" if errors else "warning")


def catalog_pages(
    entries: list[CatalogEntry],
    models: list[CatalogModel],
    figures: list[Figure],
    site: Site,
    models_folder: str,
    devices: dict[str, str],
) -> Files:
    """The list of all entries, its charts, `catalog.json` and the bill of materials.

    `devices` gives each name by id, starting with the one whose latencies are shown first.
    """
    by_slug = {model.slug: model for model in models}
    rows = [entry_rows(entry, [by_slug[slug] for slug in entry.models], site, devices) for entry in entries]
    listed: list[CatalogEntry | CatalogModel] = [*entries, *models]
    page = render(
        "catalog.md.j2",
        "html",
        site.templates,
        site=site,
        models=models,
        folder=models_folder,
        devices=devices,
        rows=rows,
        headings=headings(rows),
        numeric=NUMERIC,
        tasks=_choices({_task_name(model.task or "") for model in models}),
        licences=_choices({licence_name(each.license or "") for each in listed}),
        runtimes=[*RUNTIME_TITLES.items(), ("qnn+fixed", f"{RUNTIME_TITLES['qnn']}, with fixed shapes")],
        has_quality=any(model.metrics for model in models),
        figures=figures,
    )
    models = list(map(_seen_from_catalog, models))
    data = {
        "schema_version": 1,
        "entries": [entry.model_dump(mode="json") | {"url": site.url(entry.slug)} for entry in entries],
        "models": [model.model_dump(mode="json") | {"url": site.url(model.slug)} for model in models],
    }
    files = {
        "index.md": page,
        "catalog.json": json.dumps(data, indent=1, ensure_ascii=False) + "\n",
        "bom.cdx.json": bill_of_materials(entries, models),
    }
    return files | {figure.file_name: figure.svg for figure in figures}


def _task_name(task: str) -> str:
    """One of the hub's tasks has the hub's spelling. Any other is its author's words."""
    name = task_name(task)
    return name if name in HUB_TASKS else task


def _choices(values: set[str]) -> list[tuple[str, str]]:
    """Those that differ only in their capitals are one choice."""
    spellings = {value.lower(): value for value in sorted(filter(None, values), reverse=True)}
    return sorted(spellings.items())


def error_page(info: ModelInfo, message: str, site: Site) -> Files:
    """The page that stands in for the card of a model that cannot be read."""
    page = render("error.md.j2", "html", site.templates, model=info, message=message, site=site, catalog=site.url(".."))
    return {"index.md": page}


def _seen_from_catalog(model: CatalogModel) -> CatalogModel:
    """A link to the site's own copy of a file is from a card, which lies one folder deeper."""

    def moved(files: list[Download]) -> list[Download]:
        return [each.model_copy(update={"url": each.url and each.url.removeprefix("../")}) for each in files]

    return model.model_copy(update={"downloads": moved(model.downloads), "companions": moved(model.companions)})

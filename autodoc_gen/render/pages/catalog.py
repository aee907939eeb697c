"""The catalog page, and the page of a model that cannot be read."""

import json
from dataclasses import replace

from autodoc_gen.render.charts.basic import Point, Scale, scatter_chart
from autodoc_gen.render.markup.figure import Figure, present
from autodoc_gen.render.markup.table import Cell, number, table
from autodoc_gen.render.markup.templating import render
from autodoc_gen.render.site import Files, Listing, Site
from autodoc_gen.render.tables.model import ARCHITECTURES, precision_name
from autodoc_gen.report import units
from autodoc_gen.report.catalog import CatalogModel
from autodoc_gen.report.runtimes import RUNTIME_TITLES
from autodoc_gen.report.structure import SEVERITIES, Severity

_HEADINGS = ["Model", "Type", "Precision", ">Parameters", ">MACs", ">Size", ">Latency", "Signals"]
_UNREADABLE = Cell("cannot be read", sort=1e9, tone="error")


def catalog_pages(models: list[CatalogModel], site: Site, models_folder: str, devices: dict[str, str]) -> Files:
    """The list of all models, its chart and `catalog.json`.

    `devices` gives each name by id, starting with the one whose latencies are shown first.
    """
    figures = present(_chart(models))
    page = render(
        "catalog.md.j2",
        "html",
        site.templates,
        site=site,
        models=models,
        folder=models_folder,
        devices=devices,
        runtimes=RUNTIME_TITLES,
        table=table(_HEADINGS, (_row(model, site, next(iter(devices))) for model in models)),
        row_data=[_row_data(model, devices) for model in models],
        figures=figures,
    )
    data = {
        "schema_version": 1,
        "models": [model.model_dump(mode="json") | {"url": site.url(model.slug)} for model in models],
    }
    files = {"index.md": page, "catalog.json": json.dumps(data, indent=1, ensure_ascii=False) + "\n"}
    return files | {figure.file_name: figure.svg for figure in figures}


def error_page(listing: Listing, message: str, site: Site) -> Files:
    """The page that stands in for the card of a model that cannot be read."""
    page = render(
        "error.md.j2", "html", site.templates, model=listing, message=message, site=site, catalog=site.url("..")
    )
    return {"index.md": page}


def _row(model: CatalogModel, site: Site, device: str) -> list[Cell | str]:
    name = Cell(model.title, link=site.url(model.slug), note=model.path)
    if model.error or not model.architecture_type:
        blanks = ["–" for _ in _HEADINGS[1:-1]]
        return [name, *blanks, _UNREADABLE]
    complete = bool(model.complete)
    macs = number(model.macs, complete=complete)
    if first_shape := next(iter(model.input_shapes.values()), None):
        macs = replace(macs, note=f"at {units.shape(first_shape)}")
    milliseconds = model.latency_ms[device]
    return [
        name,
        ARCHITECTURES[model.architecture_type],
        precision_name(model.precision),
        number(model.params, complete=bool(model.params_complete)),
        macs,
        number(model.size_bytes, units.size),
        number(milliseconds, units.duration, complete) if milliseconds else "does not fit",
        _signals_cell(model.risks),
    ]


def _signals_cell(counts: dict[Severity, int]) -> Cell:
    worst_first = [severity for severity in reversed(SEVERITIES) if counts.get(severity)]
    if not worst_first:
        return Cell("none", sort=0)
    texts = []
    for severity in worst_first:
        takes_plural = counts[severity] > 1 and severity != "info"
        texts.append(f"{counts[severity]} {severity}s" if takes_plural else f"{counts[severity]} {severity}")
    # One error sorts above many warnings, and one warning above many infos.
    gravity = sum(counts.get(severity, 0) * 100**rank for rank, severity in enumerate(SEVERITIES))
    return Cell(", ".join(texts), sort=gravity, tone=worst_first[0])


def _row_data(model: CatalogModel, devices: dict[str, str]) -> dict[str, str]:
    """The `data-` attributes that `catalog.js` filters a row by."""
    kind = ARCHITECTURES[model.architecture_type] if model.architecture_type else _UNREADABLE.text
    words = [model.title, model.path, kind, model.precision or "", precision_name(model.precision), *model.tags]
    latencies = [model.latency_ms[device] for device in devices] if model.latency_ms else []
    return {
        "words": " ".join(words).lower(),
        "latencies": json.dumps(latencies, separators=(",", ":")),
        "runs": " ".join(name for name, verdict in model.runtimes.items() if verdict == "yes"),
        "runs-fixed": " ".join(name for name, verdict in model.runtimes_if_fixed.items() if verdict == "yes"),
        "variant": "yes" if model.variant_of else "no",
        "bound": "" if model.complete else "≥ ",
    }


def _chart(models: list[CatalogModel]) -> Figure | None:
    points = []
    for model in models:
        if model.architecture_type and model.params and model.macs:
            name = model.title if model.complete and model.params_complete else f"{model.title} (at least)"
            points.append(Point(name, ARCHITECTURES[model.architecture_type], model.params, model.macs))
    if not points:
        return None
    x = Scale("parameters", units.count, log=True)
    y = Scale("MACs a call", units.count, log=True)
    alt = f"Parameters against MACs for {units.plural(len(points), 'model')}. The table has the figures."
    svg = scatter_chart(points, x, y, list(ARCHITECTURES.values()))
    return Figure("catalog", "Parameters against compute", alt, svg)

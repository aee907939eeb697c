"""The catalog page, and the page of a model that cannot be read."""

import json
from dataclasses import replace

from autodoc_gen.render.markup.figure import Figure, by_name, svg_files
from autodoc_gen.render.markup.table import Cell, number, table
from autodoc_gen.render.markup.templating import render
from autodoc_gen.render.site import Files, Listing, Site
from autodoc_gen.render.tables import model as model_tables
from autodoc_gen.report import units
from autodoc_gen.report.catalog import CatalogModel
from autodoc_gen.report.structure import SEVERITIES

_HEADINGS = ["Model", "Type", "Precision", ">Parameters", ">MACs", ">Size", ">Latency", "Signals"]


def catalog_pages(entries: list[CatalogModel], site: Site, models_folder: str, devices: dict[str, str]) -> Files:
    """`devices` gives each name by id, starting with the one whose latencies are shown first."""
    figures = by_name(_chart(entries))
    listed = table(_HEADINGS, (_row(entry, site, next(iter(devices))) for entry in entries))
    context = {"site": site, "entries": entries, "table": listed, "figures": figures, "folder": models_folder}
    row_data = [_row_data(entry, devices) for entry in entries]
    page = render("catalog.md.j2", "html", site.templates, row_data=row_data, devices=devices, **context)
    data = {
        "schema_version": 1,
        "models": [entry.model_dump(mode="json") | {"url": site.url(entry.slug)} for entry in entries],
    }
    return {
        "index.md": page,
        "catalog.json": json.dumps(data, indent=1, ensure_ascii=False) + "\n",
        **svg_files(figures),
    }


def error_page(listing: Listing, message: str, site: Site) -> Files:
    context = {"model": listing, "message": message, "site": site, "catalog": site.url("..")}
    return {"index.md": render("error.md.j2", "html", site.templates, **context)}


def _row(entry: CatalogModel, site: Site, device: str) -> list[Cell | str]:
    name = Cell(entry.title, link=site.url(entry.slug), note=entry.path)
    if entry.error or not entry.architecture_type:
        return [name, *["–"] * 6, Cell("cannot be read", 1e9, tone="error")]
    worst = next((severity for severity in reversed(SEVERITIES) if entry.risks.get(severity)), "")
    counts = [
        f"{n} {level}{'s' * (n > 1 and level != 'info')}"
        for level in reversed(SEVERITIES)
        if (n := entry.risks.get(level))
    ]
    gravity = sum(entry.risks.get(severity, 0) * 100**rank for rank, severity in enumerate(SEVERITIES))
    shape = next(iter(entry.input_shapes.values()), None)
    return [
        name,
        model_tables.ARCHITECTURES[entry.architecture_type],
        model_tables.precision_name(entry.precision),
        number(entry.params),
        replace(number(entry.macs, complete=bool(entry.complete)), note=f"at {units.shape(shape)}" if shape else ""),
        number(entry.size_bytes, units.size),
        number(ms, units.duration, bool(entry.complete)) if (ms := entry.latency_ms[device]) else "does not fit",
        Cell(", ".join(counts) or "none", gravity, tone=worst),
    ]


def _row_data(entry: CatalogModel, devices: dict[str, str]) -> dict[str, str]:
    kind = model_tables.ARCHITECTURES[entry.architecture_type] if entry.architecture_type else "cannot be read"
    precisions = (entry.precision or "", model_tables.precision_name(entry.precision))
    return {
        "words": " ".join([entry.title, entry.path, kind, *precisions, *entry.tags]).lower(),
        "latencies": json.dumps([entry.latency_ms[key] for key in devices if entry.latency_ms], separators=(",", ":")),
        "variant": "yes" if entry.variant_of else "no",
        "bound": "" if entry.complete else "≥ ",
    }


def _chart(entries: list[CatalogModel]) -> Figure | None:
    from autodoc_gen.render.charts import basic as charts

    kinds = model_tables.ARCHITECTURES
    points = [
        (
            entry.title + ("" if entry.complete else " (at least)"),
            kinds[entry.architecture_type],
            entry.params,
            entry.macs,
        )
        for entry in entries
        if entry.architecture_type and entry.params and entry.macs
    ]
    if not points:
        return None
    x, y = charts.Scale("parameters", units.count, log=True), charts.Scale("MACs a call", units.count, log=True)
    alt = f"Parameters against MACs for {units.plural(len(points), 'model')}. The table has the figures."
    return Figure("catalog", "Parameters against compute", alt, charts.scatter(points, x, y, list(kinds.values())))

"""What a model's card shows, on the site and in a file of its own."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from autodoc_gen.config.sidecar import Sidecar
from autodoc_gen.errors import some
from autodoc_gen.render.markup.figure import Figure
from autodoc_gen.render.markup.table import table
from autodoc_gen.render.site import Listing
from autodoc_gen.render.tables import model as model_tables
from autodoc_gen.render.tables.hardware import estimates_table
from autodoc_gen.report import units
from autodoc_gen.report.privacy import redact
from autodoc_gen.report.report import Report

_SHOWN_ELSEWHERE = {"title", "description", "license", "tags"}


def card_context(
    report: Report, listing: Listing, figures: dict[str, Figure], node_link: Callable[[str], str] = model_tables.no_link
) -> dict[str, Any]:
    sidecar = listing.sidecar
    kinds = [
        model_tables.ARCHITECTURES[report.architecture_type],
        report.precision and model_tables.precision_name(report.precision),
    ]
    return {
        "report": report,
        "model": listing,
        "prose": Markup(listing.prose),  # the author's own Markdown, as trusted as any other page of theirs
        "chips": list({str(chip).lower(): chip for chip in (*sidecar.tags, *kinds, sidecar.license) if chip}.values()),
        "tiles": model_tables.headline(report),
        "shapes": model_tables.input_shapes(report),
        "figures": figures,
        "growth": [name for name in figures if name.startswith("growth-")],
        # An absent weights file has a signal of its own.
        "notices": report.notices[bool(report.metadata.absent_files) :],
        "node_link": node_link,
        "relatives": [],
        "tables": {
            "blocks": model_tables.block_kinds(report),
            "costliest": model_tables.costliest(report, node_link),
            "hardware": estimates_table(report),
            "interface": model_tables.interface(report),
            "metadata": table(["Property", "Value"], [("File", listing.path), *model_tables.metadata(report)]),
            "settings": table(["Sidecar setting", "Value"], _settings(sidecar)),
        },
    }


def _settings(sidecar: Sidecar) -> list[tuple[str, str]]:
    given = sidecar.model_dump(exclude_defaults=True, exclude=_SHOWN_ELSEWHERE)
    shapes = {name: units.shape(shape) for name, shape in sidecar.input_shapes.items()}
    files = {key: given[key].replace("\\", "/").rpartition("/")[2] for key in ("inputs", "samples") if key in given}
    given.get("budgets", {}).pop("baseline", None)  # a path
    return [
        (key, redact(_written(shapes if key == "input_shapes" else value))) for key, value in (given | files).items()
    ]


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_written(item)}" for key, item in value.items())
    return some(value, 12) if isinstance(value, tuple) else f"{value:,}" if isinstance(value, int) else str(value)

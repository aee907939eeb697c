"""A model's card as a file of its own: Markdown for GitHub and the hub, or one self-contained HTML page."""

import base64
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import markdown
import yaml
from markupsafe import Markup

from autodoc_gen.render.charts.layout import Layout
from autodoc_gen.render.markup.figure import Figure, by_name
from autodoc_gen.render.markup.templating import Flavour, render
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.pages.card import card_context
from autodoc_gen.render.site import ASSETS, Listing
from autodoc_gen.report.page_data import CardData
from autodoc_gen.report.report import Report


def plots(shown: CardData) -> dict[str, Figure]:
    from autodoc_gen.render.charts.costs import cost_charts
    from autodoc_gen.render.pages.graph import draw_pictures

    with Layout() as layout:
        return cost_charts(shown) | by_name(draw_pictures(shown, layout, overview_only=True).overview)


def _body(
    report: Report,
    listing: Listing,
    figures: dict[str, Figure],
    flavour: Flavour,
    embed: Callable[[Figure], str],
    templates: Path | None,
) -> str:
    context = card_context(report, listing, figures)
    return re.sub(r"\n{3,}", "\n\n", render("card_file.md.j2", flavour, templates, embed=embed, links=None, **context))


def markdown_card(
    report: Report, listing: Listing, figures: dict[str, Figure], folder: str, templates: Path | None
) -> str:
    """`folder` is where the caller puts the figures, beside the card."""
    sidecar = listing.sidecar
    tags = ["onnx", report.architecture_type, *["quantized"] * (report.quantization.scheme != "none"), *sidecar.tags]
    # The hub takes licence ids in lower case. Anything else is its "other".
    licence = sidecar.license and (sidecar.license.lower() if re.fullmatch(r"[\w.+-]+", sidecar.license) else "other")
    front = {
        "library_name": "onnx",
        **({"license": licence} if licence else {}),
        "tags": list(dict.fromkeys(map(_tag, tags))),
    }
    body = _body(report, listing, figures, "markdown", lambda figure: quote(f"{folder}/{figure.name}.svg"), templates)
    return f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False)}---\n\n{body}"


def _tag(text: str) -> str:
    return re.sub(r"[^\w.:+ -]+", "-", printable(text))


def html_card(report: Report, listing: Listing, figures: dict[str, Figure], templates: Path | None) -> str:
    def embed(figure: Figure) -> str:
        return Markup(f"data:image/svg+xml;base64,{base64.b64encode(figure.svg.encode()).decode()}")

    body = markdown.markdown(
        _body(report, listing, figures, "html", embed, templates), extensions=["tables", "fenced_code"]
    )
    style = "".join((ASSETS / name).read_text(encoding="utf-8") for name in ("autodoc.css", "single-file.css"))
    return render("card.html.j2", "html", templates, title=listing.title, style=Markup(style), body=Markup(body))

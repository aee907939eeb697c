"""A model's card as a file of its own: Markdown for GitHub and the hub, or one self-contained HTML page."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import markdown
import yaml
from markupsafe import Markup

from autodoc_gen.config.written.readme import SIGNATURE
from autodoc_gen.config.written.tasks import HUB_TASKS
from autodoc_gen.render.charts.artwork import draw_card
from autodoc_gen.render.charts.layout import Layout
from autodoc_gen.render.markup.figure import Figure
from autodoc_gen.render.markup.templating import Embed, Flavour, render
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.pages.contents import SHARED_CARD
from autodoc_gen.render.pages.licence import hub_licence
from autodoc_gen.render.sections.registry import Sections
from autodoc_gen.render.sections.section import SectionInput
from autodoc_gen.render.site import ASSETS, Listing
from autodoc_gen.report.calling import Calling
from autodoc_gen.report.page_data import CardData
from autodoc_gen.report.privacy import redact
from autodoc_gen.report.report import Report


class SharedCard:
    """The sections of a site's card, outside a site. It has charts and a diagram only if `card_data` is given."""

    def __init__(
        self, report: Report, listing: Listing, calling: Calling, card_data: CardData | None, templates: Path | None
    ) -> None:
        self._report = report
        self._listing = listing
        self._templates = templates
        artwork = None
        if card_data:
            with Layout() as layout:
                artwork = draw_card(card_data, layout)
        self._sections = Sections(SHARED_CARD, SectionInput(report, listing, artwork, calling=calling))

    @property
    def figures(self) -> list[Figure]:
        """The files that the Markdown card links to."""
        return self._sections.figures

    def markdown(self, folder: str, authors_keys: Mapping[str, Any]) -> str:
        """The card with the hub's front matter, to which `authors_keys` add.

        `folder` is where the caller puts the figures, beside the card.
        """
        keys = self._front_matter()
        is_relicensed = keys.get("license") != authors_keys.get("license")
        outdated = ("license_name", "license_link") if is_relicensed else ()
        keys |= {key: value for key, value in authors_keys.items() if key not in (*keys, *outdated)}
        front_matter = yaml.safe_dump(keys, allow_unicode=True, sort_keys=False)
        body = self._body("markdown", lambda figure: quote(f"{folder}/{figure.file_name}"))
        if f"\n{SIGNATURE}" not in body:  # a later card knows by it that this README is no author's
            body += f"\n<!-- {SIGNATURE} -->\n"
        return f"---\n{front_matter}---\n\n{body}"

    def html(self) -> str:
        """The card as one page that holds its own style and figures."""
        body = markdown.markdown(self._body("html", _data_url), extensions=["tables", "fenced_code"])
        style = "".join((ASSETS / name).read_text(encoding="utf-8") for name in ("autodoc.css", "single-file.css"))
        title = self._listing.title
        return render("card.html.j2", "html", self._templates, title=title, style=Markup(style), body=Markup(body))

    def _body(self, flavour: Flavour, embed: Embed) -> str:
        sections = self._sections.text(flavour, self._templates, embed)
        text = render(
            "card_file.md.j2", flavour, self._templates, report=self._report, model=self._listing, sections=sections
        )
        return re.sub(r"\n{3,}", "\n\n", text)

    def _front_matter(self) -> dict[str, Any]:
        sidecar = self._listing.sidecar
        tags = ["onnx", self._report.architecture_type]
        if self._report.quantization.scheme != "none":
            tags.append("quantized")
        tags += sidecar.tags
        front_matter: dict[str, Any] = {"library_name": "onnx"}
        if sidecar.license:
            front_matter |= hub_licence(sidecar.license)
        if sidecar.task in HUB_TASKS:
            front_matter["pipeline_tag"] = sidecar.task
        background = self._listing.background
        lists = {
            "language": background.languages,
            "datasets": background.datasets,
            "base_model": background.base_models,
        }
        front_matter |= {key: list(map(redact, names)) for key, names in lists.items() if names}
        front_matter["tags"] = list(dict.fromkeys(map(_hub_tag, tags)))
        return front_matter


def _hub_tag(text: str) -> str:
    return re.sub(r"[^\w.:+ -]+", "-", printable(text))


def _data_url(figure: Figure) -> str:
    return Markup(f"data:image/svg+xml;base64,{base64.b64encode(figure.svg.encode()).decode()}")

"""Every section by name, the pages that list them, and how those become a model's files.

To add a section: write its function in its topic's file, name it in `SECTIONS`, write
`templates/sections/<name>.md.j2`, and put the name in a page's list.
"""

import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from autodoc_gen.errors import AutodocError, did_you_mean, some
from autodoc_gen.render import card, operators, quality
from autodoc_gen.render.answers import examples, trying
from autodoc_gen.render.charts.kinds import Figure
from autodoc_gen.render.graph import viewer
from autodoc_gen.render.hardware import estimates, measurements, runtimes, serving
from autodoc_gen.render.markup.templating import Embed, Flavour, render
from autodoc_gen.render.quantization import formats, layers
from autodoc_gen.render.search_words import search_words
from autodoc_gen.render.section import (
    TRY_FOLDER,
    Artwork,
    Content,
    Files,
    Links,
    SectionFunction,
    SectionInput,
    Site,
    VariantAnswers,
)
from autodoc_gen.render.usage import ports, programs
from autodoc_gen.render.variants import choice
from autodoc_gen.render.variants.group import VariantGroup
from autodoc_gen.report.answers import Answers
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.sources.source import ModelInfo

SECTIONS: dict[str, SectionFunction] = {
    "intro": card.intro,
    "standing": card.standing,
    "network": card.network,
    "figures": card.figures,
    "shapes": card.shapes,
    "runs-on": runtimes.runs_on,
    "runtimes": runtimes.runtimes,
    "notices": card.notices,
    "purpose": card.purpose,
    "quality": quality.quality,
    "measured": quality.measured,
    "classes": quality.classes,
    "confusion": quality.confusion,
    "slices": quality.slices,
    "signals": card.signals,
    "summary": card.summary,
    "about": card.about,
    "architecture": card.architecture,
    "compute": operators.compute,
    "totals-charts": operators.totals_charts,
    "memory": operators.memory,
    "growth": operators.growth,
    "examples": examples.examples,
    "trial": trying.trial,
    "inputs": ports.inputs,
    "actions": programs.actions,
    "usage": programs.usage,
    "origin": card.origin,
    "readme": card.readme,
    "details": card.details,
    "search-words": search_words,
    "operators": operators.operators,
    "nodes": operators.nodes,
    "graph": viewer.graph,
    "blocks": viewer.blocks,
    "quantization": layers.quantization,
    "weights": layers.weights,
    "layers": layers.layers,
    "formats": formats.formats,
    "research-formats": formats.research_formats,
    "sensitivity": formats.sensitivity,
    "measurements": measurements.measurements,
    "node-times": measurements.node_times,
    "hardware": estimates.hardware,
    "serving": serving.serving,
    "serving-grid": serving.serving_grid,
    "devices": estimates.devices,
    "scaling": estimates.scaling,
    "latency": estimates.latency,
    "kernels": estimates.kernels,
    "device-memory": estimates.device_memory,
    "variants": choice.variants,
    "choice": choice.choice,
    "comparison": choice.comparison,
    "differences": choice.differences,
}


class Sections:
    """Some sections of one model, in order, without the empty ones."""

    def __init__(self, names: Iterable[str], given: SectionInput) -> None:
        self._given = given
        self._contents: dict[str, Content] = {}
        for name in names:
            if content := SECTIONS[name](given):
                self._contents[name] = content

    @property
    def figures(self) -> list[Figure]:
        """Their charts and diagrams."""
        return [figure for content in self._contents.values() for figure in content.figures]

    def files(self) -> Files:
        """Their data, by its path from the page that shows them."""
        return {name: text for content in self._contents.values() for name, text in content.files.items()}

    def text(self, flavour: Flavour = "html", overrides: Path | None = None, embed: Embed | None = None) -> Markup:
        """Their Markdown. `overrides` is the user's folder of templates."""
        given = self._given
        texts = [
            render(
                f"sections/{name}.md.j2",
                flavour,
                overrides,
                embed=embed,
                report=given.report,
                model=given.info,
                links=given.links,
                figures=content.figures,
                **content.context,
            )
            for name, content in self._contents.items()
        ]
        return Markup("".join(texts))


class Page(NamedTuple):
    """One page of a model."""

    name: str
    """Its template is `<name>.md.j2`."""
    folder: str
    """Inside the model's folder."""
    tab: str
    sections: tuple[str, ...]
    """Names in `SECTIONS`."""


CARD = Page(
    "card",
    folder="",
    tab="Overview",
    sections=(
        "intro",
        "standing",
        "actions",
        "notices",
        "examples",
        "serving",
        "purpose",
        "variants",
        "origin",
        "search-words",
        "network",
        "figures",
        "runs-on",
        "signals",
        "summary",
        "inputs",
        "usage",
        "quality",
        "measurements",
        "hardware",
        "about",
        "architecture",
        "compute",
        "readme",
        "details",
    ),
)
SHARED_CARD = (*CARD.sections[:-2], "totals-charts", "memory", "growth", *CARD.sections[-2:])
"""A Markdown or HTML card has no other pages, so it shows the costs in detail before its README and details."""
TRY = Page("try", folder=TRY_FOLDER, tab="Try it", sections=("trial",))
QUALITY = Page("quality", folder="quality", tab="Quality", sections=("measured", "classes", "confusion", "slices"))
OPERATORS = Page(
    "operators", folder="operators", tab="Operators", sections=("shapes", "operators", "memory", "growth", "nodes")
)
GRAPH = Page("graph", folder="graph", tab="Graph", sections=("graph", "blocks"))
QUANTIZATION = Page(
    "quantization",
    folder="quantization",
    tab="Quantization",
    sections=("quantization", "formats", "research-formats", "sensitivity", "weights", "layers"),
)
HARDWARE = Page(
    "hardware",
    folder="hardware",
    tab="Hardware",
    sections=(
        "serving-grid",
        "devices",
        "measurements",
        "node-times",
        "runtimes",
        "scaling",
        "latency",
        "shapes",
        "kernels",
        "device-memory",
    ),
)
COMPARE = Page("compare", folder="compare", tab="Variants", sections=("choice", "comparison", "differences"))

PAGES = (CARD, TRY, QUALITY, OPERATORS, GRAPH, QUANTIZATION, HARDWARE, COMPARE)


class ModelPages:
    """Writes one model's part of a site."""

    def __init__(
        self,
        data: SiteData,
        info: ModelInfo,
        site: Site,
        variants: VariantGroup | None,
        artwork: Artwork,
        answers: Answers | None = None,
        variant_answers: Sequence[VariantAnswers] = (),
    ) -> None:
        self._data = data
        self._info = info
        self._site = site
        self._variants = variants
        self._artwork = artwork
        self.answers = answers
        self._variant_answers = variant_answers

    @property
    def slug(self) -> str:
        return self._info.slug

    def files(self) -> Files:
        """Every page with its charts and data, by path inside the model's folder."""
        files: Files = {}
        for page in self._tabs():
            if page is COMPARE and self._base_slug != self._info.slug:
                continue  # a variant's tab leads to its base's page
            files |= self._page_files(page)
        return files

    def embedded(self, name: str, to_model: str) -> str:
        """One section for a page of the user's own, from which `to_model` leads to the model's folder."""
        if name not in SECTIONS:
            hint = did_you_mean(name, SECTIONS) or f" There are: {some(SECTIONS, len(SECTIONS))}."
            raise AutodocError(f"there is no section '{name}'.{hint}")
        sections = Sections([name], self.section_input(to_model))
        page = next((page for page in PAGES if name in page.sections), CARD)
        text = str(sections.text("html", self._site.templates, _chart_addresses(to_model, page)))
        # Its data stays where its own page has it.
        for file in sections.files():
            text = text.replace(f'="{file}"', f'="{to_model}{posixpath.join(page.folder, file)}"')
        return text

    def section_input(self, to_model: str) -> SectionInput:
        """What sections take on a page from which `to_model`, such as `../`, leads to the model's folder."""
        return SectionInput(
            report=self._data.report,
            info=self._info,
            artwork=self._artwork,
            site_data=self._data,
            variants=self._variants,
            signature=self._data.signature,
            answers=self.answers,
            variant_answers=self._variant_answers,
            links=Links(self._site, to_model, self._base_slug),
        )

    @property
    def _base_slug(self) -> str:
        return self._variants.base.slug if self._variants else self._info.slug

    def _tabs(self) -> list[Page]:
        pages = list(PAGES)
        if trying.why_not(self.section_input("")):
            pages.remove(TRY)
        evaluation = self._data.report.evaluation
        if not (evaluation and evaluation.metrics):
            pages.remove(QUALITY)
        if not self._data.report.quantization.all_layers:
            pages.remove(QUANTIZATION)
        if not self._variants:
            pages.remove(COMPARE)
        return pages

    def _page_files(self, page: Page) -> Files:
        to_model = "../" if page.folder else ""
        given = self.section_input(to_model)
        sections = Sections(page.sections, given)
        text = render(
            f"{page.name}.md.j2",
            "html",
            self._site.templates,
            report=given.report,
            model=given.info,
            links=given.links,
            site=self._site,
            page=page,
            pages=self._tabs(),
            sections=sections.text("html", self._site.templates, _chart_addresses(to_model, page)),
        )
        files = {"index.md": text} | sections.files()
        if page is CARD:
            files["report.json"] = given.report.to_json()
        files |= {figure.file_name: figure.svg for figure in sections.figures}
        return {posixpath.join(page.folder, name): text for name, text in files.items()}


def _chart_addresses(to_model: str, page: Page) -> Embed:
    return lambda figure: to_model + posixpath.join(page.folder, figure.file_name)

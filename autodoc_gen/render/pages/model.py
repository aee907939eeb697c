"""All the pages of one model."""

from typing import Any
from urllib.parse import quote

from autodoc_gen.render.charts.comparison import comparison_charts
from autodoc_gen.render.charts.costs import cost_charts
from autodoc_gen.render.charts.layout import Layout
from autodoc_gen.render.markup.figure import by_name, svg_files
from autodoc_gen.render.markup.templating import render
from autodoc_gen.render.markup.text import script
from autodoc_gen.render.pages import operators as node_data
from autodoc_gen.render.pages.card import card_context
from autodoc_gen.render.pages.graph import Drawings, draw_pictures
from autodoc_gen.render.pages.hardware import hardware_context, hardware_data
from autodoc_gen.render.pages.quantization import layers_data, picker_data, quantization_context
from autodoc_gen.render.pages.variants import VariantGroup
from autodoc_gen.render.site import Files, Listing, Site
from autodoc_gen.render.tables import model as model_tables
from autodoc_gen.render.tables.comparison import compare_context
from autodoc_gen.report.page_data import SiteData

_TABS = {
    "": "Overview",
    "operators": "Operators",
    "graph": "Graph",
    "quantization": "Quantization",
    "hardware": "Hardware",
}


class ModelPages:
    def __init__(
        self, analysis: SiteData, listing: Listing, site: Site, family: VariantGroup | None, layout: Layout
    ) -> None:
        self.layout = layout
        self.analysis, self.report = analysis, analysis.report
        self.listing, self.site, self.family = listing, site, family
        self.tabs = dict(_TABS) | ({"compare": "Variants"} if family else {})
        if not self.report.quantization.layers and not self.report.quantization.activation_layers:
            del self.tabs["quantization"]

    def files(self) -> Files:
        drawings = draw_pictures(self.analysis, self.layout)
        return (
            self._card(drawings)
            | self._operators()
            | self._graph(drawings)
            | self._quantization()
            | self._hardware()
            | self._compare()
        )

    def _page(self, folder: str, template: str, data: Files | None = None, **context: Any) -> Files:
        """A page with its charts and data beside it."""
        up, site = "../" if folder else "", self.site
        links = {tab: site.url(f"{up}{tab}".rstrip("/")) for tab in self.tabs} | {"catalog": site.url(f"{up}..")}
        if self.family:
            links["compare"] = site.url(f"{up}../{self.family.members[0].slug}/compare")
        shared = {
            "report": self.report,
            "model": self.listing,
            "site": site,
            "shapes": model_tables.input_shapes(self.report),
        }
        text = render(template, "html", site.templates, tabs=self.tabs, tab=folder, links=links, **shared | context)
        files = {"index.md": text} | svg_files(context.get("figures", {})) | (data or {})
        return {f"{folder}/{name}".lstrip("/"): content for name, content in files.items()}

    def _node_link(self, folder: str) -> model_tables.Link:
        return lambda name: f"{self.site.url(folder)}#node={quote(name, safe='')}"

    def _card(self, drawings: Drawings) -> Files:
        figures = cost_charts(self.analysis) | by_name(drawings.overview)
        context = card_context(self.report, self.listing, figures, self._node_link("operators"))
        members = self.family.members if self.family else []
        context["relatives"] = [
            (m.title, self.site.url(f"../{m.slug}")) for m in members if m.slug != self.listing.slug
        ]
        return self._page("", "card.md.j2", {"report.json": self.report.to_json()}, **context)

    def _operators(self) -> Files:
        data = {"nodes.js": script(node_data.nodes_data(self.analysis)), "nodes.csv": node_data.nodes_csv(self.report)}
        return self._page("operators", "operators.md.j2", data, totals=model_tables.operators(self.report))

    def _graph(self, drawings: Drawings) -> Files:
        data = {"pictures.js": script(drawings.data), "blocks.js": script(node_data.blocks_data(self.report))}
        families = sorted({box.family for each in self.analysis.pictures for box in each.boxes if box.kind != "port"})
        return self._page("graph", "graph.md.j2", data, families=families, drawings=drawings)

    def _quantization(self) -> Files:
        if "quantization" not in self.tabs:
            return {}
        picker = picker_data(self.analysis, self.listing.slug, self.family)
        data = {"picker.js": script(picker), "layers.js": script(layers_data(self.analysis))}
        return self._page("quantization", "quantization.md.j2", data, **quantization_context(self.analysis))

    def _hardware(self) -> Files:
        detail = self.analysis.hardware
        context = hardware_context(self.report, detail, self._node_link("../operators"))
        return self._page(
            "hardware", "hardware.md.j2", {"hardware.js": script(hardware_data(self.report, detail))}, **context
        )

    def _compare(self) -> Files:
        if not self.family or self.family.members[0].slug != self.listing.slug:
            return {}
        comparison = self.family.comparison
        context = compare_context(comparison) | {"figures": comparison_charts(comparison)}
        return self._page("compare", "compare.md.j2", {"comparison.json": comparison.to_json()}, **context)

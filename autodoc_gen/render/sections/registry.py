"""Every section by name, and how a list of names becomes text.

To add one: write its function, name it in `SECTIONS`, write `templates/sections/<name>.md.j2`,
and put the name in a list in `pages/contents.py`.
"""

from collections.abc import Iterable
from pathlib import Path

from markupsafe import Markup

from autodoc_gen.render.markup.figure import Figure
from autodoc_gen.render.markup.templating import Embed, Flavour, render
from autodoc_gen.render.sections import (
    background,
    calling,
    card,
    comparison,
    graph,
    hardware,
    lab,
    measurements,
    operators,
    quantization,
    runtimes,
)
from autodoc_gen.render.sections.section import Content, SectionFunction, SectionInput
from autodoc_gen.render.site import Files

SECTIONS: dict[str, SectionFunction] = {
    "intro": card.intro,
    "figures": card.figures,
    "shapes": card.shapes,
    "runs-on": runtimes.runs_on,
    "runtimes": runtimes.runtimes,
    "notices": card.notices,
    "quality": card.quality,
    "signals": card.signals,
    "summary": card.summary,
    "about": card.about,
    "architecture": card.architecture,
    "compute": card.compute,
    "totals-charts": card.totals_charts,
    "memory": card.memory,
    "growth": card.growth,
    "inputs": calling.inputs,
    "actions": calling.actions,
    "usage": calling.usage,
    "origin": background.origin,
    "readme": background.readme,
    "details": card.details,
    "search-words": card.search_words,
    "operators": operators.operators,
    "nodes": operators.nodes,
    "graph": graph.graph,
    "blocks": graph.blocks,
    "quantization": quantization.quantization,
    "weights": quantization.weights,
    "layers": quantization.layers,
    "formats": lab.formats,
    "research-formats": lab.research_formats,
    "sensitivity": lab.sensitivity,
    "measurements": measurements.measurements,
    "node-times": measurements.node_times,
    "hardware": hardware.hardware,
    "devices": hardware.devices,
    "scaling": hardware.scaling,
    "latency": hardware.latency,
    "kernels": hardware.kernels,
    "device-memory": hardware.device_memory,
    "variants": comparison.variants,
    "choice": comparison.choice,
    "comparison": comparison.comparison,
    "differences": comparison.differences,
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
                model=given.listing,
                links=given.links,
                figures=content.figures,
                **content.context,
            )
            for name, content in self._contents.items()
        ]
        return Markup("".join(texts))

"""Which pages a model has, and the sections of each, in order."""

from typing import NamedTuple


class Page(NamedTuple):
    """One page of a model."""

    name: str
    """Its template is `<name>.md.j2`."""
    folder: str
    """Inside the model's folder."""
    tab: str
    sections: tuple[str, ...]
    """Names in `sections/registry.py`."""
    has_charts_beside_card: bool = False
    """If so they lie in the model's own folder, which keeps their addresses."""

    @property
    def chart_folder(self) -> str:
        """Where its charts are written, inside the model's folder."""
        return "" if self.has_charts_beside_card else self.folder


CARD = Page(
    "card",
    folder="",
    tab="Overview",
    sections=(
        "intro",
        "search-words",
        "figures",
        "runs-on",
        "actions",
        "variants",
        "origin",
        "notices",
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
_COST_CHARTS = ("totals-charts", "memory", "growth")
SHARED_CARD = (*CARD.sections[:-2], *_COST_CHARTS, *CARD.sections[-2:])
"""A Markdown or HTML card has no other pages, so it shows their charts before its README and details."""
OPERATORS = Page(
    "operators",
    folder="operators",
    tab="Operators",
    sections=("shapes", "operators", *_COST_CHARTS, "nodes"),
    has_charts_beside_card=True,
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
        "devices",
        "shapes",
        "measurements",
        "node-times",
        "runtimes",
        "scaling",
        "latency",
        "kernels",
        "device-memory",
    ),
)
COMPARE = Page("compare", folder="compare", tab="Variants", sections=("choice", "comparison", "differences"))

PAGES = (CARD, OPERATORS, GRAPH, QUANTIZATION, HARDWARE, COMPARE)

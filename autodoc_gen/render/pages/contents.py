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


CARD = Page(
    "card",
    folder="",
    tab="Overview",
    sections=(
        "intro",
        "origin",
        "figures",
        "runs-on",
        "variants",
        "notices",
        "signals",
        "quality",
        "summary",
        "inputs",
        "usage",
        "about",
        "architecture",
        "measurements",
        "hardware",
        "compute",
        "memory",
        "growth",
        "readme",
        "details",
    ),
)
"""The shared Markdown and HTML cards have these sections too."""
OPERATORS = Page("operators", folder="operators", tab="Operators", sections=("shapes", "operators", "nodes"))
GRAPH = Page("graph", folder="graph", tab="Graph", sections=("graph", "blocks"))
QUANTIZATION = Page(
    "quantization",
    folder="quantization",
    tab="Quantization",
    sections=("quantization", "weights", "formats", "sensitivity", "layers"),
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
COMPARE = Page("compare", folder="compare", tab="Variants", sections=("comparison", "differences"))

PAGES = (CARD, OPERATORS, GRAPH, QUANTIZATION, HARDWARE, COMPARE)

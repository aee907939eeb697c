"""What pages need beyond the report. It is internal: none of it is in the report's JSON."""

from autodoc_gen.report.calling import Calling
from autodoc_gen.report.costs import Growth
from autodoc_gen.report.diagram import Picture, Wiring
from autodoc_gen.report.hardware import HardwareDetail
from autodoc_gen.report.quantization import WeightProfile
from autodoc_gen.report.record import Record
from autodoc_gen.report.report import Report
from autodoc_gen.report.runtimes import HeldBack
from autodoc_gen.report.simulation import Lab


class CardData(Record):
    """A report with what its card's charts need."""

    report: Report
    pictures: list[Picture]
    """The overview first."""
    growth: list[Growth]


class SiteData(CardData):
    """A card's data with what the model's other pages need."""

    weights: dict[str, WeightProfile]
    """By the name of each layer whose weights could be read."""
    hardware: HardwareDetail
    wiring: Wiring
    held_back: dict[str, list[HeldBack]]
    """By the id of each runtime."""
    calling: Calling | None = None
    lab: Lab | None = None
    """What quantizing would cost. Only a float model has it."""

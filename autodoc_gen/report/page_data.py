"""What pages need beyond the report. It is internal: none of it is in the report's JSON."""

from autodoc_gen.report.costs import Growth
from autodoc_gen.report.diagram import Picture
from autodoc_gen.report.hardware import HardwareDetail
from autodoc_gen.report.quantization import WeightProfile
from autodoc_gen.report.record import Record
from autodoc_gen.report.report import Report
from autodoc_gen.report.simulation import Lab


class CardData(Record):
    """A report with what its card's charts need."""

    report: Report
    pictures: list[Picture]
    growth: list[Growth]


class SiteExtras(Record):
    weights: dict[str, WeightProfile]
    hardware: HardwareDetail
    lab: Lab | None


class SiteData(CardData):
    """With what only a site's pages need."""

    detail: SiteExtras

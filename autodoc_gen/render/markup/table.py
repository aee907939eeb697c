"""A table, described once for pages, Markdown and the console."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autodoc_gen.report import units
from autodoc_gen.report.families import Family


@dataclass(frozen=True)
class Cell:
    text: str
    sort: float | None = None
    link: str = ""
    family: Family | None = None
    bar: float | None = None
    code: bool = False
    note: str = ""
    tone: str = ""


class Table(NamedTuple):
    headings: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A heading that starts with `>` is of a column of numbers."""
    cells = [[cell if isinstance(cell, Cell) else Cell(str(cell)) for cell in row] for row in rows]
    return Table(
        [heading.lstrip(">") for heading in headings], [heading.startswith(">") for heading in headings], cells
    )


def figure_text(value: float | None, write: Callable[[float], str], complete: bool = True, least: str = "≥ ") -> str:
    """A lower bound says that it is one, and a lower bound of nothing is simply unknown."""
    if value is None or not (value or complete):
        return units.UNKNOWN
    return write(value) if complete else least + write(value)


def number(value: float | None, write: Callable[[float], str] = units.count, complete: bool = True) -> Cell:
    return Cell(figure_text(value, write, complete), value if value or complete else None)


def share(part: float | None, whole: float) -> Cell:
    if part is None or not whole:
        return Cell("–")
    return Cell(units.percent(part / whole), part / whole, bar=part / whole)


def code(text: str, link: str = "") -> Cell:
    return Cell(text, link=link, code=True)

"""A chart or diagram with what a page needs to show it."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    """The file's name, without `.svg`."""
    title: str
    alt: str
    svg: str


def svg_files(figures: dict[str, Figure]) -> dict[str, str]:
    return {f"{figure.name}.svg": figure.svg for figure in figures.values()}


def by_name(*figures: Figure | None) -> dict[str, Figure]:
    return {figure.name: figure for figure in figures if figure}

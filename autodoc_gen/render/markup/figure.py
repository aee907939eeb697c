"""A chart or diagram with what a page needs to show it."""

from typing import NamedTuple


class Figure(NamedTuple):
    """A drawn chart or diagram."""

    name: str
    title: str
    alt: str
    """What it shows, for a reader who cannot see it."""
    svg: str

    @property
    def file_name(self) -> str:
        """What it is saved as, beside its page."""
        return f"{self.name}.svg"


def present(*figures: Figure | None) -> list[Figure]:
    """The figures that had something to show."""
    return [figure for figure in figures if figure]

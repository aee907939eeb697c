"""A long table as data that `tables.js` shows a page at a time. As HTML, 10,000 rows would take seconds to open."""

from typing import Literal

ColumnKind = Literal["text", "integer", "count", "size", "share", "node", "family"]

TextCell = tuple[str, str, float | None]
"""A cell's text, its note, and the number that it sorts by. One without a number sorts last."""


def column(heading: str, kind: ColumnKind = "text") -> dict[str, str]:
    """A column, whose kind says how its cells are written and sorted. A cell may be a pair: its text and a note."""
    return {"heading": heading, "kind": kind}


def bounded(value: int, complete: bool) -> int | list[int | str] | None:
    """A cell of a numeric column. A lower bound is a pair with its sign, and one of nothing is simply unknown."""
    if complete:
        return value
    return [value, "≥ "] if value else None

"""A long table as data that `tables.js` shows a page at a time. As HTML, 10,000 rows would take seconds to open."""

from typing import Literal

ColumnKind = Literal["text", "integer", "count", "size", "share", "node", "family"]


def column(heading: str, kind: ColumnKind = "text") -> dict[str, str]:
    """A column, whose kind says how its cells are written and sorted. A cell may be a pair: its text and a note."""
    return {"heading": heading, "kind": kind}

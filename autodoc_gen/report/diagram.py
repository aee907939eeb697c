"""Pictures of a model's graph, before layout."""

from typing import Literal

from autodoc_gen.report.families import Family
from autodoc_gen.report.record import Record

MOST_BOXES = 150
"""Beyond this, a picture cannot be read and its layout takes too long."""


class Box(Record):
    """A block, an operator, an input or an output in a picture."""

    id: str
    kind: Literal["block", "operator", "port"]
    label: str
    family: Family
    shapes: list[list[int | None]] = []
    """Of its output; two where repeats differ, the first and the last."""
    caption: str = ""
    share: float | None = None
    """Of the model's FLOPs, for all its repeats."""
    skip: bool = False
    """A residual connection goes round it."""
    group: str | None = None
    opens: str | None = None
    """The picture of its inside."""
    node: str | None = None


class Edge(Record):
    """An arrow between two boxes, by their ids."""

    source: str
    target: str
    side: bool = False
    """It carries a mask, positions or a cache, not the main signal."""
    ahead_of_sum: bool = False
    """It leaves a box that has a `skip` from the box itself, as a cache does, and not from the addition after it."""


class Frame(Record):
    """A labelled frame round some boxes."""

    id: str
    label: str
    parent: str | None = None


class Picture(Record):
    """One diagram: the overview, or the inside of a box in its `parent`."""

    id: str
    title: str
    parent: str | None
    boxes: list[Box]
    edges: list[Edge]
    groups: list[Frame]

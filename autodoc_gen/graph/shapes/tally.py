"""What one pass over a graph found: the work of each node, and whatever stood in the way."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from autodoc_gen.graph.model import Graph, Node


class Work(NamedTuple):
    """The arithmetic of one node, over all its runs in a call."""

    runs: int = 0
    macs: int = 0
    flops: int = 0
    """Arithmetic besides the multiply-accumulates."""
    counted: bool = True
    """False if some run could not be counted."""


class Gap(NamedTuple):
    """The root of something unknown. What merely follows from it is not listed."""

    cause: Literal["operator", "data", "weights", "input", "mismatch", "trips", "rule"]
    node: Node | None
    detail: str = ""
    sizes: tuple[int, ...] = ()


@dataclass
class Tally:
    """The work of each node of a graph. Dicts of None are sets that keep their order."""

    work: dict[Node, Work] = field(default_factory=dict)
    gaps: dict[Gap, None] = field(default_factory=dict)
    assumed: dict[Node, str] = field(default_factory=dict)
    """The branch counted for each If whose condition is unknown."""
    forced: dict[Node, None] = field(default_factory=dict)
    """Those of them whose other branch cannot run on these shapes."""
    branches: dict[tuple[Node, Graph], None] = field(default_factory=dict)
    """Each branch that is counted, with its If."""

    def add(self, other: "Tally", times: int = 1) -> None:
        """Add the tally of a subgraph that runs so many times."""
        if not times:
            return
        for node, work in other.work.items():
            runs, macs, flops, counted = self.work.get(node, Work())
            self.work[node] = Work(
                runs + work.runs * times, macs + work.macs * times, flops + work.flops * times, counted and work.counted
            )
        self.gaps |= other.gaps
        self.assumed |= other.assumed
        self.forced |= other.forced
        self.branches |= other.branches

    @property
    def cost(self) -> tuple[int, int]:
        """All multiply-accumulates, and all other arithmetic."""
        return sum(work.macs for work in self.work.values()), sum(work.flops for work in self.work.values())

    @property
    def mismatches(self) -> list[Gap]:
        """The nodes that cannot run on these shapes, in order."""
        return [gap for gap in self.gaps if gap.cause == "mismatch"]

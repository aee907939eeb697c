"""The shapes that a real run saw, replayed in step with the walk."""

from collections import defaultdict, deque
from collections.abc import Iterable

from autodoc_gen.graph import ops
from autodoc_gen.graph.model import Graph, Node

Event = tuple[str, list[tuple[int, ...]]]
"""A node's name and the shapes of its tensor outputs, recorded when it finished."""


class Trace:
    def __init__(self, events: Iterable[Event]) -> None:
        self._events: dict[str, deque[tuple[int, list[tuple[int, ...]]]]] = defaultdict(deque)
        for order, (name, shapes) in enumerate(events):
            self._events[name].append((order, shapes))

    def take(self, node: Node) -> list[tuple[int, ...]] | None:
        """The shapes from this node's next run."""
        events = self._events.get(node.name)
        return events.popleft()[1] if events else None

    def ran(self, graph: Graph, owner: Node) -> bool | None:
        """Whether a subgraph ran once more before the current run of its owner finished; None if that left no mark."""
        finished = self._events.get(owner.name)
        if not finished or all(ops.of(node).constant for node in graph.nodes):
            return None
        return any((events := self._events.get(node.name)) and events[0][0] < finished[0][0] for node in graph.nodes)

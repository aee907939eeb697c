"""The shapes that a real run saw, replayed in step with the walk."""

from collections import defaultdict, deque
from collections.abc import Iterable

from autodoc_gen.graph import ops
from autodoc_gen.graph.model import Graph, Node

Event = tuple[str, list[tuple[int, ...]]]
"""A node's name and the shapes of its tensor outputs, recorded when it finished."""


class Trace:
    """The events of one run, by node. Each is used up when the walk reaches it."""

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
        owner_finished_at, _ = finished[0]
        queues = filter(None, (self._events.get(node.name) for node in graph.nodes))
        return any(events[0][0] < owner_finished_at for events in queues)

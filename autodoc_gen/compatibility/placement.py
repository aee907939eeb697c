"""Where a runtime puts a model's nodes, and the verdict that follows."""

from typing import NamedTuple

from autodoc_gen.compatibility.causes import Cause
from autodoc_gen.compatibility.needs import Needs, Role
from autodoc_gen.compatibility.table import Runtime
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.model import Node
from autodoc_gen.report.runtimes import RuntimeVerdict

OPEN_SHAPE = Cause("the inputs have open axes", "fix the input shapes")
_DATA_SHAPE = Cause("a shape depends on the data")
_IN_SUBGRAPH = Cause("inside a branch or a loop that falls back")


class Placement(NamedTuple):
    """What one runtime does not take of one model."""

    of_file: list[Cause]
    refused: dict[Node, Cause]
    """These stop the model from loading."""
    fallen: dict[Node, Cause]
    """Work on data that the CPU does."""
    aside: dict[Node, Cause]
    """Work on integer inputs that the CPU does."""
    has_work: bool
    """Whether any work on data is left to the runtime itself."""

    @property
    def causes(self) -> list[Cause]:
        """All that stand between the model and a `yes`."""
        return [*self.of_file, *self.refused.values(), *self.fallen.values()]

    @property
    def verdict(self) -> RuntimeVerdict:
        """What is sure comes first: an unknown node does not hide one that is refused."""
        stopping = [*self.of_file, *self.refused.values()]
        if any(cause.sure for cause in stopping) or not self.has_work:
            return "no"
        if stopping:
            return "unknown"
        if any(cause.sure for cause in self.fallen.values()):
            return "partly"
        return "unknown" if self.fallen else "yes"


class Placer(NamedTuple):
    """Places one model on one runtime. `causes` are that runtime's for each node, and `on_cpu` the CPU's."""

    needs: Needs
    runtime: Runtime
    of_file: list[Cause]
    causes: dict[Node, Cause]
    on_cpu: dict[Node, Cause]

    def place(self, fixed: bool) -> Placement:
        """With the inputs as the file declares them, or `fixed` to the bound shapes."""
        needs = self.needs
        gone = needs.folded_branches(fixed)
        if self.runtime.is_onnxruntime and (self.causes or self.runtime.needs_fixed_shapes):
            gone |= needs.removed
        causes = {node: cause for node, cause in self.causes.items() if node not in gone}
        if not self.runtime.falls_back:
            return Placement(self.of_file, causes, {}, {}, has_work=True)

        if not self.runtime.enters_subgraphs:
            inner = (node for owner in causes for graph in owner.subgraphs.values() for node in graph.walk())
            causes = dict.fromkeys(inner, _IN_SUBGRAPH) | causes
        if self.runtime.needs_fixed_shapes:
            # A node with open shapes is never offered to the runtime, and so stops nothing.
            sure = {node: cause for node, cause in causes.items() if cause.sure and not cause.stops}
            open_shapes = {} if fixed else dict.fromkeys(needs.sized_by_inputs, OPEN_SHAPE)
            causes = causes | open_shapes | dict.fromkeys(needs.sized_by_data, _DATA_SHAPE) | sure
        if not causes:
            return Placement(self.of_file, {}, {}, {}, has_work=True)
        refused = {node: self.on_cpu[node] for node in causes if node in self.on_cpu and node not in gone}
        refused |= {node: cause for node, cause in causes.items() if cause.stops}
        ends = needs.end_conversions if self.runtime.leaves_ends else needs.end_conversions.intersection(causes)
        return self._split(causes, refused, gone | ends)

    def _split(self, causes: dict[Node, Cause], refused: dict[Node, Cause], ignored: set[Node]) -> Placement:
        working = self.needs.working
        left = [node for node in causes if node in working and node not in ignored and node not in refused]
        fallen = {node: causes[node] for node in left if working[node] == Role.DATA}
        aside = {node: causes[node] for node in left if node not in fallen}
        taken = (
            node
            for node, role in working.items()
            if role == Role.DATA and not (node in causes and causes[node].sure) and node not in ignored
        )
        # A weight is only dequantized where its layer runs.
        has_work = any(self.needs.flow.origin_of(node) != Origin.CONSTANT for node in taken)
        return Placement(self.of_file, refused, fallen, aside, has_work or not fallen)

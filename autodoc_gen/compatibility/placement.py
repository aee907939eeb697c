"""Where a runtime puts a model's nodes, and the verdict that follows."""

from dataclasses import dataclass

from autodoc_gen.compatibility.causes import Cause
from autodoc_gen.compatibility.needs import Needs, Role
from autodoc_gen.compatibility.table import Runtime
from autodoc_gen.graph.model import Node
from autodoc_gen.report.runtimes import RuntimeVerdict

OPEN_SHAPE = Cause("the inputs have open axes", "fix the input shapes")
_DATA_SHAPE = Cause("a shape depends on the data")
_IN_SUBGRAPH = Cause("inside a branch or a loop that falls back")


@dataclass(frozen=True)
class Placement:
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


@dataclass(frozen=True)
class Placer:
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
            sure = {node: cause for node, cause in causes.items() if cause.sure}
            open_shapes = {} if fixed else dict.fromkeys(needs.sized_by_inputs, OPEN_SHAPE)
            causes = causes | open_shapes | dict.fromkeys(needs.sized_by_data, _DATA_SHAPE) | sure
        if not causes:
            return Placement(self.of_file, {}, {}, {}, has_work=True)
        refused = {node: self.on_cpu[node] for node in causes if node in self.on_cpu and node not in gone}
        return self._split(causes, refused, gone | needs.end_conversions)

    def _split(self, causes: dict[Node, Cause], refused: dict[Node, Cause], ignored: set[Node]) -> Placement:
        fallen = {}
        aside = {}
        has_work = False
        for node, role in self.needs.roles.items():
            if role == Role.PLUMBING or node in ignored or node in refused:
                continue
            cause = causes.get(node)
            if role == Role.DATA and not (cause and cause.sure):
                # A weight is only dequantized where its layer runs.
                has_work = has_work or bool(self.needs.flow.origin_of(node))
            if cause and role == Role.DATA:
                fallen[node] = cause
            elif cause:
                aside[node] = cause
        return Placement(self.of_file, refused, fallen, aside, has_work or not fallen)

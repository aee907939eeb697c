"""Finds the inputs that switch between branches, and the values at which the branch that is counted runs."""

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Flow
from autodoc_gen.graph.logical.steps import trace_steps
from autodoc_gen.graph.logical.view import View


def switch_values(view: View) -> dict[str, float]:
    """A value for each input that is an If's condition, or that the condition compares with a constant."""
    values: dict[str, float] = {}
    for node, branch in view.taken.items():
        values |= _making(view.flow, node.input(0), branch is node.subgraphs["then_branch"])
    return values


def _making(flow: Flow, condition: str, holds: bool) -> dict[str, float]:
    """The input and its value that make a condition hold or fail. Empty if no single value is known to."""
    start, _ = trace_steps(flow, condition)
    while (source := flow.producer.get(start)) and ops.plain(source) == "Not":
        start, _ = trace_steps(flow, source.input(0))
        holds = not holds
    inputs = flow.model.graph.inputs
    if start in inputs:
        return {start: int(holds)}
    if source is None or ops.plain(source) != "Equal" or not holds:
        return {}
    operands = [trace_steps(flow, name)[0] for name in source.inputs]
    switch = next((name for name in operands if name in inputs), None)
    wanted = next((flow.model.stored[name] for name in operands if name in flow.model.stored), None)
    if switch and wanted and wanted.available and wanted.size == 1 and dtypes.is_plain_number(wanted.dtype):
        return {switch: wanted.read().item()}
    return {}

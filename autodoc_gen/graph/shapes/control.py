"""Follows If, Loop, Scan and SequenceMap into their subgraphs."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.facts import Fact
from autodoc_gen.graph.flow import scan_states
from autodoc_gen.graph.model import Graph
from autodoc_gen.graph.ops.containers import sequence
from autodoc_gen.graph.ops.op import Call
from autodoc_gen.graph.shapes.tally import Gap, Tally, Work
from autodoc_gen.graph.shapes.trace import Trace

_TRUE = Fact(dtypes.BOOL, (), np.array(True))
_FEW_STEPS = 10_000
_NO_LIMIT = 2**31 - 1  # exporters write the largest integer for a loop that only its condition ends


class Walk(Protocol):
    trace: Trace | None
    steps_left: int

    def run(self, graph: Graph, inputs: Sequence[Fact]) -> tuple[list[Fact], Tally]: ...


def follow(walk: Walk, call: Call, tally: Tally) -> list[Fact]:
    return {"If": _branch, "Loop": _loop, "Scan": _scan, "SequenceMap": _map}[call.node.op_type](walk, call, tally)


def _scalar(fact: Fact | None) -> int | None:
    return None if fact is None or fact.value is None or fact.holes else int(fact.value.item())


def _branch(walk: Walk, call: Call, tally: Tally) -> list[Fact]:
    node = call.node
    branches = {name: node.subgraphs[f"{name}_branch"] for name in ("then", "else")}
    condition = _scalar(call.fact(0))
    if condition is None and walk.trace:
        then, otherwise = (walk.trace.ran(graph, node) for graph in branches.values())
        if then is not None:
            condition = then
        elif otherwise is not None:
            condition = not otherwise
    if condition is not None:
        outputs, inner = walk.run(branches["then" if condition else "else"], [])
        tally.add(inner)
        return outputs
    runs = {name: walk.run(graph, []) for name, graph in branches.items()}
    possible = {name: run for name, run in runs.items() if not run[1].mismatches} or runs
    if len(possible) == 1:
        tally.forced[node] = None
    dearer = max(possible, key=lambda name: possible[name][1].cost)
    outputs, inner = possible.pop(dearer)
    tally.add(inner)
    tally.assumed[node] = dearer
    for _, other in possible.values():  # a branch that cannot be counted might be the dearer one
        tally.add(Tally({n: Work(counted=False) for n, work in other.work.items() if not work.counted}, other.gaps))
    return [fact.bare() for fact in outputs]


def _loop(walk: Walk, call: Call, tally: Tally) -> list[Fact]:
    node, body = call.node, call.node.subgraphs["body"]
    state = [call.fact(index) for index in range(2, len(call.inputs))]
    carried, limit = len(state), _scalar(call.fact(0)) if call.has(0) else _NO_LIMIT
    condition = call.fact(1) if call.has(1) else _TRUE

    # A state with a value may shape what follows the loop, so it is followed where the trips are few enough.
    valued = any(fact.value is not None for fact in state) and (limit or 0) * (len(body.nodes) + 1) < _FEW_STEPS
    trip_by_trip = walk.trace or valued or walk.steps_left < 0  # else each nested loop would double the walk
    if limit is not None and 0 < limit < _NO_LIMIT and _scalar(condition) and not trip_by_trip:
        # If a trip knows its shapes without its number or its state's values, all trips are alike.
        outputs, inner = walk.run(body, [Fact(dtypes.INT64, ()), condition, *(fact.bare() for fact in state)])
        goes_on = not call.has(1) or _scalar(outputs[0])
        if goes_on and not inner.gaps and not inner.assumed and all(map(Fact.same_form, state, outputs[1:])):
            tally.add(inner, limit)
            return [*(f.bare() for f in outputs[1 : 1 + carried]), *(_stack(f, limit) for f in outputs[1 + carried :])]

    trips, outputs = 0, []
    while True:
        again = _another_trip(trips, limit, _scalar(condition) if call.has(1) else 1)
        if again is None and walk.trace:
            again = walk.trace.ran(body, node)
        if again is False:
            break
        lost = again is None or walk.steps_left < 0
        if not (lost and trips):
            outputs, inner = walk.run(body, [Fact(dtypes.INT64, (), np.array(trips)), condition, *state])
            tally.add(inner)
        if lost:
            tally.gaps[Gap("trips", node, str(max(trips, 1)))] = None
            after = [before.either(fact) for before, fact in zip(state, outputs[1:], strict=False)]
            settled = [call.fact(2 + index).either(fact) for index, fact in enumerate(after)]
            return [*settled, *(_stack(fact, None) for fact in outputs[1 + carried :])]
        condition, state, trips = outputs[0], outputs[1 : 1 + carried], trips + 1
    if not trips:  # the body never runs, but it still gives the types
        outputs, _ = walk.run(body, [Fact(dtypes.INT64, ()), condition, *state])
    return [*state, *(_stack(fact, trips) for fact in outputs[1 + carried :])]


def _another_trip(done: int, limit: int | None, condition: int | None) -> bool | None:
    if condition == 0 or (limit is not None and done >= limit):
        return False
    return None if limit is None or condition is None else True


def _stack(fact: Fact, count: int | None, axis: int = 0) -> Fact:
    if fact.shape is None:
        return Fact(fact.dtype)
    axis %= len(fact.shape) + 1
    return Fact(fact.dtype, (*fact.shape[:axis], count, *fact.shape[axis:]))


def _unstack(fact: Fact, axis: int) -> tuple[int | None, Fact]:
    if fact.shape is None:
        return None, Fact(fact.dtype)
    axis %= len(fact.shape)
    return fact.shape[axis], Fact(fact.dtype, (*fact.shape[:axis], *fact.shape[axis + 1 :]))


def _scan(walk: Walk, call: Call, tally: Tally) -> list[Fact]:
    node, body = call.node, call.node.subgraphs["body"]
    batched = node.opset < 9  # the first version had a batch axis in front of everything
    operands, batch = [call.fact(index).bare() for index in range(batched, len(call.inputs))], None
    if batched:
        batch, operands = _unstack(operands[0], 0)[0], [_unstack(fact, 0)[1] for fact in operands]
    states = scan_states(node, body)
    axes = call.get("scan_input_axes") or [0] * len(operands)
    slices = [_unstack(fact, axis) for fact, axis in zip(operands[states:], axes, strict=False)]
    length = slices[0][0]
    trips = None if length is None or (batched and batch is None) else length * (batch or 1)
    outputs, inner = walk.run(body, [*operands[:states], *(fact for _, fact in slices)])
    tally.add(inner, 1 if trips is None else trips)
    if trips is None:
        tally.gaps[Gap("trips", node, "1")] = None
    axes = call.get("scan_output_axes") or [0] * len(outputs)
    stacked = [_stack(fact, length, axis) for fact, axis in zip(outputs[states:], axes, strict=False)]
    results = [*(fact.bare() for fact in outputs[:states]), *stacked]
    return [_stack(fact, batch) for fact in results] if batched else results


def _map(walk: Walk, call: Call, tally: Tally) -> list[Fact]:
    body, items = call.node.subgraphs["body"], call.fact(0).items
    operands = [fact for fact in call.inputs if fact]
    if items is None or len(items) * len(body.nodes) > walk.steps_left:
        tally.gaps[Gap("trips", call.node, "0")] = None
        return sequence(None) * len(body.outputs)
    results = []
    for index in range(len(items)):
        outputs, inner = walk.run(body, [fact.items[index] if fact.items else fact for fact in operands])
        tally.add(inner)
        results.append(outputs)
    return [sequence(tuple(outputs[index] for outputs in results))[0] for index in range(len(body.outputs))]

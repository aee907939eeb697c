"""Computes the small values that shapes depend on."""

from collections.abc import Sequence

import numpy as np
from onnx import NodeProto, helper

from autodoc_gen.graph import dtypes, limits
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import HOLE, Fact, Unknown
from autodoc_gen.graph.ops.op import Call, Op


def fold(op: Op, call: Call) -> Sequence[Fact]:
    """The node's outputs with their values, or as they are where the values cannot be had cheaply."""
    given = [fact for index, fact in enumerate(call.raw) if fact and index not in op.measures]
    if op.macs or op.random or call.out.value is not None or any(fact.value is None for fact in given):
        return call.outputs
    for fact in call.outputs:
        # Only an operator that selects from its input may be run before the size of its output is known.
        small = fact.size <= limits.FOLDED_ELEMENTS if fact.sized else selects(call)
        if not small or dtypes.bits(fact.dtype) < 8:
            return call.outputs
    holes = any(fact.holes for fact in given)
    if holes and not op.moves:
        return call.outputs
    try:
        with np.errstate(all="ignore"):
            values = [op.fold(call)] if op.fold else _by_reference(call)
            arrays = [np.asarray(v, dtypes.to_numpy(f.dtype)) for v, f in zip(values, call.outputs, strict=False)]
    except Unknown:
        return call.outputs
    folded = [
        Fact(fact.dtype, array.shape, array, holes and bool((array == HOLE).any()))
        for array, fact in zip(arrays, call.outputs, strict=False)
    ]
    return [*folded, *call.outputs[len(folded) :]]


def selects(call: Call) -> bool:
    """Whether the size of its output is found only by running it."""
    return call.node.op_type in ("NonZero", "Unique", "Compress") and not call.node.domain


def _by_reference(call: Call) -> list[Array]:
    from onnx.reference import ReferenceEvaluator

    node = call.node
    if node.domain:
        raise Unknown
    names = [f"in{index}" if fact else "" for index, fact in enumerate(call.raw)]
    feeds = {name: fact.exact() for name, fact in zip(names, call.raw, strict=True) if fact}
    outputs = [f"out{index}" for index in range(len(node.outputs))]
    proto = NodeProto(op_type=node.op_type, input=names, output=outputs, attribute=node.attributes.values())
    ins, outs = ([helper.make_empty_tensor_value_info(name) for name in side] for side in (feeds, outputs))
    # Given a bare node, the evaluator would ignore the opset.
    model = helper.make_model(
        helper.make_graph([proto], "fold", ins, outs), opset_imports=[helper.make_opsetid("", node.opset)]
    )
    try:
        return [np.asarray(value) for value in ReferenceEvaluator(model).run(None, feeds)]
    except Exception as error:  # the value stays unknown, and whatever needs it is reported as uncounted
        raise Unknown from error

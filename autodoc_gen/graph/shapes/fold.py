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
    if not all(_is_foldable(op, fact) for fact in call.outputs):
        return call.outputs
    holes = any(fact.holes for fact in given)
    if holes and not op.moves:
        return call.outputs
    try:
        with np.errstate(all="ignore"):
            values = [op.fold(call)] if op.fold else _by_reference(call)
            folded = [_with_value(fact, value, holes) for fact, value in zip(call.outputs, values, strict=False)]
    except Unknown:
        return call.outputs
    return [*folded, *call.outputs[len(folded) :]]


def _is_foldable(op: Op, output: Fact) -> bool:
    # Only an operator that selects from its input may be run before the size of its output is known.
    small = output.size <= limits.FOLDED_ELEMENTS if output.sized else op.selects
    return small and dtypes.bits(output.dtype) >= 8 and dtypes.is_plain_number(output.dtype)


def _with_value(fact: Fact, value: Array, may_have_holes: bool) -> Fact:
    array = dtypes.convert(value, fact.dtype)
    return Fact(fact.dtype, array.shape, array, may_have_holes and bool((array == HOLE).any()))


def _by_reference(call: Call) -> list[Array]:
    from onnx.reference import ReferenceEvaluator

    node = call.node
    if node.domain:
        raise Unknown
    names = [f"in{index}" if fact else "" for index, fact in enumerate(call.raw)]
    feeds = {name: fact.exact() for name, fact in zip(names, call.raw, strict=True) if fact}
    outputs = [f"out{index}" for index in range(len(node.outputs))]
    proto = NodeProto(op_type=node.op_type, input=names, output=outputs, attribute=node.attributes.values())
    ins = [helper.make_empty_tensor_value_info(name) for name in feeds]
    outs = [helper.make_empty_tensor_value_info(name) for name in outputs]
    # Given a bare node, the evaluator would ignore the opset.
    model = helper.make_model(
        helper.make_graph([proto], "fold", ins, outs), opset_imports=[helper.make_opsetid("", node.opset)]
    )
    try:
        return [np.asarray(value) for value in ReferenceEvaluator(model).run(None, feeds)]
    except Exception as error:  # the value stays unknown, and whatever needs it is reported as uncounted
        raise Unknown from error

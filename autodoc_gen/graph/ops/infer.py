"""Asks onnx for the output types of one node, remembering the answers: layers repeat, and so do bindings."""

import functools
from collections.abc import Sequence

import onnx
from onnx import AttributeProto, NodeProto, TypeProto, helper, numpy_helper

from autodoc_gen.errors import first_line
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.facts import Fact, Mismatch, Unknown

_answers: dict[object, list[Fact]] = {}
_MOST_ANSWERS = 100_000
_LARGEST_VALUE = 256


@functools.cache
def schema(op_type: str, domain: str, opset: int) -> onnx.defs.OpSchema:
    """The schema in force, or the operator's first where a runtime offered it ahead of the standard."""
    for version in range(max(1, min(opset, 1000)), 1001):
        if onnx.defs.has(op_type, version, domain):
            return onnx.defs.get_schema(op_type, version, domain)
    raise Unknown


def infer(
    op: onnx.defs.OpSchema, attributes: dict[str, AttributeProto], inputs: Sequence[Fact | None], outputs: int
) -> list[Fact]:
    """The outputs that onnx infers for an operator with these attributes and inputs."""
    first = inputs[0] if inputs else None
    if first and not first.dtype and first.kind == "tensor" and first.shape is not None:
        # After an unknown operator a shape can be known again while the type is not.
        found = infer(op, attributes, [Fact(dtypes.FLOAT, first.shape), *inputs[1:]], outputs)
        return [Fact(0, fact.shape) if fact.dtype == dtypes.FLOAT else fact for fact in found]
    if any(fact is not None and (not fact.dtype or fact.kind != "tensor") for fact in inputs):
        raise Unknown
    values = [_usable(fact) for fact in inputs]
    key = (
        (op.name, op.domain, op.since_version, outputs),
        tuple(attribute.SerializeToString() for attribute in attributes.values()),
        tuple(f and (f.dtype, f.shape, v and f.exact().tobytes()) for f, v in zip(inputs, values, strict=True)),
    )
    if key not in _answers:
        if len(_answers) > _MOST_ANSWERS:
            _answers.clear()
        _answers[key] = _ask(op, attributes, inputs, outputs)
    return _answers[key]


def _usable(fact: Fact | None) -> bool:
    return fact is not None and fact.value is not None and not fact.holes and fact.value.size <= _LARGEST_VALUE


def _ask(
    op: onnx.defs.OpSchema, attributes: dict[str, AttributeProto], inputs: Sequence[Fact | None], outputs: int
) -> list[Fact]:
    names = [f"in{index}" if fact else "" for index, fact in enumerate(inputs)]
    while names and not names[-1]:
        names.pop()
    node = NodeProto(op_type=op.name, domain=op.domain, input=names, output=[f"out{i}" for i in range(outputs)])
    node.attribute.extend(attribute for name, attribute in attributes.items() if name in op.attributes)
    given = {name: fact for name, fact in zip(names, inputs, strict=False) if fact}
    try:
        types = {name: helper.make_tensor_type_proto(fact.dtype, fact.shape) for name, fact in given.items()}
        data = {name: numpy_helper.from_array(fact.exact()) for name, fact in given.items() if _usable(fact)}
        imports = [helper.make_opsetid(op.domain, op.since_version)]
        found = onnx.shape_inference.infer_node_outputs(op, node, types, data, opset_imports=imports)
    except onnx.shape_inference.InferenceError as error:
        raise Mismatch(first_line(error).rpartition("Error] ")[2]) from error
    except (onnx.checker.ValidationError, RuntimeError) as error:
        raise Unknown from error  # some nodes fail the checker and still run
    return [_fact(found[name]) if name in found else Fact() for name in node.output]


def _fact(proto: TypeProto) -> Fact:
    if not proto.HasField("tensor_type"):
        return Fact(kind="opaque") if proto.WhichOneof("value") else Fact()
    tensor = proto.tensor_type
    if not tensor.HasField("shape"):
        return Fact(tensor.elem_type)
    shape = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim)
    if any(dim is not None and dim < 0 for dim in shape):
        raise Mismatch("its input is too small")
    return Fact(tensor.elem_type, shape)

"""Each seed in every opset and type that its operator has."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, helper, numpy_helper, version_converter
from rows import LAST, Signature, key_of, slots_of, type_code, type_name
from seeds import MS, model_of, seeds

FLOATS = ["float32", "float16", "float64", "bfloat16"]
TYPES = [*FLOATS, "int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8", "bool", "string"]
CODES = ["int8", "uint8", "int16", "uint16", "int32", "int4", "uint4", "float8e4m3fn", "float8e5m2"]
_OLDEST_OPSET = 7
_MOST_TRIES = 4


@dataclass(frozen=True)
class Probe:
    """One question for a runtime. The answer is yes if it takes any of the models."""

    key: str
    opsets: tuple[int, int]
    signature: Signature
    models: list[bytes]


def opset_ranges(key: str) -> list[tuple[int, int]]:
    """The opsets over which each version of an operator is in force."""
    schemas = onnx.defs.get_all_schemas_with_history()
    starts = sorted(schema.since_version for schema in schemas if key_of(schema.domain, schema.name) == key) or [1]
    if key == "LayerNormalization":  # ONNX Runtime had it ahead of the standard
        starts.insert(0, 1)
    ranges = list(zip(starts, [*(start - 1 for start in starts[1:]), LAST], strict=True))
    return [(first, last) for first, last in ranges if ":" in key or last >= _OLDEST_OPSET]


def _copy(model: ModelProto) -> ModelProto:
    return ModelProto.FromString(model.SerializeToString())


def _is_valid(model: ModelProto) -> bool:
    node = model.graph.node[0]
    if not onnx.defs.has(node.op_type, node.domain):
        return True  # ONNX Runtime's own, which onnx cannot check
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def in_opset(seed: ModelProto, domain: str, opset: int) -> ModelProto | None:
    """The seed in another opset: as it is if that is valid, or else converted."""
    model = _copy(seed)
    model.ir_version = 10
    for entry in model.opset_import:
        if entry.domain == domain:
            entry.version = opset
    if _is_valid(model):
        return model
    try:
        model = version_converter.convert_version(seed, opset)
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError):
        return None
    model.ir_version = 10
    return model if len(model.graph.node) == 1 and _is_valid(model) else None


def _signature(model: ModelProto, key: str) -> Signature:
    graph = model.graph
    types = {value.name: value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    node = graph.node[0]
    return tuple(type_name(types[node.output[0] if slot < 0 else node.input[slot]]) for slot in slots_of(key))


def _array(values: Any, name: str) -> Any:
    if name == "string":
        return np.full(np.shape(values), "1", object)
    with np.errstate(all="ignore"):  # the models are never run, so any value will do
        return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(type_code(name)))


def _retyped(seed: ModelProto, key: str, name: str) -> ModelProto | None:
    """The seed with another type in its one slot, and wherever its schema wants the same type."""
    model = _copy(seed)
    node = model.graph.node[0]
    (old,) = _signature(seed, key)
    (slot,) = slots_of(key)
    if old == name:
        return model
    if slot < 0 or old == "string":
        return None
    changed = {*node.input, *node.output}
    if onnx.defs.has(node.op_type, node.domain):
        opset = next(entry.version for entry in model.opset_import if entry.domain == node.domain)
        schema = onnx.defs.get_schema(node.op_type, opset, node.domain)
        formal = {
            value: formals[min(index, len(formals) - 1)].type_str
            for values, formals in ((node.input, schema.inputs), (node.output, schema.outputs))
            for index, value in enumerate(values)
        }
        changed = {value for value in formal if formal[value] == formal[node.input[slot]]}
    elif {old, name} not in ({"float32", "float16"}, {"uint8", "int8"}, {"int4", "uint4"}):
        return None
    for value in [*model.graph.input, *model.graph.output]:
        if value.name in changed and value.type.tensor_type.elem_type == type_code(old):
            value.type.tensor_type.elem_type = type_code(name)
    for tensor in model.graph.initializer:
        if tensor.name in changed and tensor.data_type == type_code(old):
            tensor.CopyFrom(numpy_helper.from_array(_array(numpy_helper.to_array(tensor), name), tensor.name))
    return model if _is_valid(model) else None


def _made(key: str, opset: int) -> Iterator[tuple[Signature, ModelProto]]:
    """Models of the operators that need each pair of types, or neighbours, or a type in an attribute."""
    domain, _, op_type = key.rpartition(":")
    node = helper.make_node
    ones = np.ones((1, 8, 4, 4))
    if op_type in ("Cast", "CastLike"):
        narrow = [name for name in CODES if name not in TYPES]
        for source, target in [*product(TYPES, TYPES), *product(FLOATS[:2], narrow), *product(narrow, FLOATS[:2])]:
            like = {"like": _array(1, target)} if op_type == "CastLike" else {}
            cast = node(op_type, ["x", *like], ["y"], **({} if like else {"to": type_code(target)}))
            yield (source, target), model_of([cast], {"x": _array(ones, source)}, like, opset)
    elif op_type == "ConstantOfShape":
        for name in TYPES[:-1]:
            fill = node(op_type, ["x"], ["y"], value=numpy_helper.from_array(_array([1], name)))
            yield (name,), model_of([fill], {"x": np.int64([2, 2])}, {}, opset)
    elif op_type in ("QuantizeLinear", "DequantizeLinear"):
        # A provider leaves the conversions at a model's ends to the CPU on purpose, so these have neighbours.
        for real, code in product(("float32", "float16", "bfloat16"), CODES):
            inputs = {"x": _array(ones, real)}
            stored = {"scale": _array(0.5, real), "zero": _array(0, code)}
            nodes = [node("DequantizeLinear", ["codes", *stored], ["w"], domain=domain), node("Mul", ["x", "w"], ["y"])]
            if op_type == "QuantizeLinear":
                quantize = node(op_type, ["abs", *stored], ["codes"], domain=domain)
                nodes = [node("Abs", ["x"], ["abs"]), quantize, *nodes]
                yield (real, code), model_of(nodes, inputs, stored, 21 if domain else opset)
            else:
                stored["codes"] = _array(ones, code)
                yield (code, real), model_of(nodes, inputs, stored, 21 if domain else opset)
    else:
        for data, weight in product(("uint8", "int8"), repeat=2):
            shape = (8, 8, 1, 1) if "Conv" in op_type else (4, 4)
            stored = {"w": _array(np.ones(shape), weight), "s": np.float32(0.5)}
            stored |= {"xz": _array(0, data), "wz": _array(0, weight)}
            names = ["x", "w", "xz", "wz"] if "Integer" in op_type else ["x", "s", "xz", "w", "s", "wz", "s", "xz"]
            yield (data, weight), model_of([node(op_type, names, ["y"])], {"x": _array(ones, data)}, stored, opset)


def probes() -> Iterator[Probe]:
    """Every question. A version of an operator that no seed fits has none."""
    for key, models in sorted((seeds() | {f"{MS}:QuantizeLinear": [], f"{MS}:DequantizeLinear": []}).items()):
        domain = key.rpartition(":")[0]
        for opsets in opset_ranges(key):
            opset = opsets[0] if domain else max(opsets[0], _OLDEST_OPSET)
            if len(slots_of(key)) == 2 or key == "ConstantOfShape":
                for signature, model in _made(key, opset):
                    if domain or _is_valid(model):
                        yield Probe(key, opsets, signature, [model.SerializeToString()])
                continue
            fitting = [model for seed in models if (model := in_opset(seed, domain, opset))]
            if not slots_of(key):
                if fitting:
                    yield Probe(key, opsets, (), [model.SerializeToString() for model in fitting])
                continue
            for name in [*TYPES, "int4", "uint4"] if domain == MS else TYPES:
                typed = [model.SerializeToString() for seed in fitting if (model := _retyped(seed, key, name))]
                if typed:
                    yield Probe(key, opsets, (name,), typed if name == "float32" else typed[:_MOST_TRIES])

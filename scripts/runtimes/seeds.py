"""Models of one operator each: onnx's own test cases, and ours for operators that those leave out."""

import warnings
from collections import defaultdict
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import ModelProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from rows import key_of, slots_of

MS = "com.microsoft"
ML = "ai.onnx.ml"
_MOST_SEEDS = 8
_TWO_ACTIVATIONS = {"Attention", "Concat", "Einsum", "Where", "GridSample", "TensorScatter", "NonMaxSuppression"}
"""Operators whose later inputs are no weights or settings in a real model."""


def model_of(nodes: list[Any], inputs: dict[str, Any], stored: dict[str, Any], opset: int = 21) -> ModelProto:
    """A model whose outputs are those of its last node, with their types inferred where onnx can."""
    graph = helper.make_graph(
        nodes,
        "probe",
        [
            helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
            for k, v in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in nodes[-1].output if name],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in stored.items()],
    )
    domains = {node.domain: 1 for node in nodes} | {"": opset}
    imports = [helper.make_opsetid(domain, version) for domain, version in domains.items()]
    return onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=imports, ir_version=10))


def one(key: str, inputs: list[Any], given: tuple[int, ...] = (0,), outputs: int = 1, **attributes: Any) -> ModelProto:
    """One node. The inputs at `given` are the model's, None is left out, and the others are stored."""
    domain, _, op_type = key.rpartition(":")
    names = ["" if value is None else f"in{index}" for index, value in enumerate(inputs)]
    node = helper.make_node(op_type, names, [f"out{index}" for index in range(outputs)], domain=domain, **attributes)
    stored = {name: value for name, value in zip(names, inputs, strict=True) if name}
    model = model_of([node], {names[index]: stored.pop(names[index]) for index in given}, stored)
    if domain == ML:  # onnx infers nothing for these, and those below keep their input's shape
        model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    return model


def _f(*shape: int) -> Any:
    return np.full(shape, 0.5, np.float32)


def _u(*shape: int) -> Any:
    return np.full(shape, 3, np.uint8)


def _i(*shape: int) -> Any:
    return np.ones(shape, np.int32)


def _own() -> list[ModelProto]:
    tokens = _f(1, 4, 64)
    row = _f(64)
    image = _f(1, 32, 8, 8)
    grid = [_f(), _u()]
    codes = [_u(1, 8, 4, 4), *grid]
    cache = _f(1, 2, 4, 32)
    signed = [_u(64, 64).astype(np.int8), _f(), np.int8(0)]
    gates = [np.ones((1, 64, 256), np.int8), np.ones((1, 64, 256), np.int8)]
    gate_grid = [_f(1), np.zeros(1, np.int8)]
    nibbles = np.ones((8, 64), ml_dtypes.int4)
    ms = f"{MS}:"
    return [
        one("Conv", [image, _f(8, 32, 3, 3), _f(8)], kernel_shape=[3, 3]),
        one("LayerNormalization", [tokens, row, row]),
        one("GroupNormalization", [image, _f(32), _f(32)], num_groups=4),
        one("Mod", [tokens, row], fmod=1),
        one(f"{ML}:Scaler", [_f(1, 2)], offset=[0.0, 1.0], scale=[1.0, 2.0]),
        one(f"{ML}:Normalizer", [_f(1, 2)], norm="L1"),
        one("Dropout", [tokens]),
        one("Gather", [_f(9, 64), _i(1, 4).astype(np.int64)], (1,)),
        one("GlobalLpPool", [image]),
        one("MaxRoiPool", [image, _f(1, 5)], pooled_shape=[2, 2]),
        one("Multinomial", [_f(1, 8)]),
        one("RandomNormalLike", [image]),
        one("RandomUniformLike", [image]),
        one("RandomNormal", [], (), shape=[2, 8]),
        one("RandomUniform", [], (), shape=[2, 8]),
        one("Resize", [image, _f(0), np.float32([1, 1, 2, 2])], mode="linear"),
        one("LSTM", [_f(4, 1, 8), _f(1, 32, 8), _f(1, 32, 8), _f(1, 64)], outputs=3, hidden_size=8),
        one(
            "GRU", [_f(4, 1, 8), _f(1, 24, 8), _f(1, 24, 8), _f(1, 48)], outputs=2, hidden_size=8, linear_before_reset=1
        ),
        one("SimplifiedLayerNormalization", [tokens, row], axis=-1, epsilon=1e-5),
        *(one(ms + name, [tokens]) for name in ("Gelu", "QuickGelu", "FastGelu")),
        one(ms + "BiasGelu", [tokens, row]),
        one(ms + "BiasAdd", [_f(1, 4, 320), _f(320), _f(1, 4, 320)], (0, 2)),
        one(ms + "BiasSplitGelu", [_f(1, 4, 2560), _f(2560)]),
        one(ms + "GroupNorm", [image, _f(32), _f(32)], activation=0, groups=4, channels_last=0),
        one(ms + "SkipLayerNormalization", [tokens, tokens, row, row], (0, 1), epsilon=1e-5),
        one(ms + "SkipSimplifiedLayerNormalization", [tokens, tokens, row], (0, 1), epsilon=1e-5),
        one(
            ms + "EmbedLayerNormalization",
            [_i(1, 4), _i(1, 4), _f(9, 64), _f(9, 64), _f(2, 64), row, row],
            (0, 1),
            outputs=2,
            epsilon=1e-5,
        ),
        one(ms + "Attention", [tokens, _f(64, 192), _f(192)], num_heads=2),
        one(ms + "MultiHeadAttention", [tokens, tokens, tokens], (0, 1, 2), num_heads=2),
        one(
            ms + "GroupQueryAttention",
            [tokens, tokens, tokens, cache, cache, _i(1), _i()],
            tuple(range(7)),
            outputs=3,
            num_heads=2,
            kv_num_heads=2,
        ),
        one(ms + "RotaryEmbedding", [tokens, _i(1, 4).astype(np.int64), _f(9, 16), _f(9, 16)], (0, 1)),
        one(ms + "RotaryEmbedding", [cache, _i(1, 4).astype(np.int64), _f(9, 16), _f(9, 16)], (0, 1)),
        one(ms + "FusedConv", [image, _f(8, 32, 3, 3)], activation="Relu"),
        one(ms + "FusedGemm", [_f(4, 64), _f(64, 64), row], activation="Relu"),
        one(ms + "FusedMatMul", [tokens, _f(64, 64)], alpha=0.5),
        one(ms + "MatMulNBits", [tokens, _u(64, 2, 16), _f(128)], K=64, N=64, bits=4, block_size=32),
        one(ms + "MatMulBnb4", [tokens, _u(2048), _f(64)], K=64, N=64, block_size=64, quant_type=1),
        one(ms + "GatherBlockQuantized", [_u(8, 32), _i(1, 4).astype(np.int64), _f(8, 2)], (1,), block_size=32),
        one(ms + "GatherBlockQuantized", [nibbles, _i(1, 4).astype(np.int64), _f(8, 2)], (1,), block_size=32),
        one(ms + "DynamicQuantizeMatMul", [tokens, *signed]),
        one(ms + "MatMulIntegerToFloat", [_u(4, 64), signed[0], _f(), _f()]),
        one(
            ms + "DynamicQuantizeLSTM",
            [_f(4, 1, 64), *gates, None, None, None, None, None, *gate_grid, *gate_grid],
            hidden_size=64,
        ),
        one(ms + "QAttention", [_u(1, 4, 64), _u(64, 192), _f(192), _f(), _f()], num_heads=2),
        one(ms + "QGemm", [_u(4, 64), *grid, *signed, _i(64), *grid]),
        *(one(ms + name, [*codes, *codes, *grid], (0, 3)) for name in ("QLinearAdd", "QLinearMul")),
        *(one(ms + f"QLinear{name}", [*codes, *grid]) for name in ("Sigmoid", "GlobalAveragePool")),
        one(ms + "QLinearLeakyRelu", [*codes, *grid], alpha=0.1),
        one(ms + "QLinearAveragePool", [*codes, *grid], kernel_shape=[2, 2]),
        one(ms + "QLinearSoftmax", [*codes, *grid], opset=13),
        one(ms + "QLinearConcat", [*grid, *codes, *codes], (2, 5), axis=1),
        one(ms + "QLinearWhere", [np.ones((1, 8, 4, 4), bool), *codes, *codes, *grid], (0, 1, 4)),
    ]


def _with_stored_settings(case: Any) -> ModelProto:
    """A test case with its weights and settings stored, as in a real model, where the case has them as inputs."""
    model: ModelProto = onnx.ModelProto.FromString(case.model.SerializeToString())
    node = model.graph.node[0]
    values = case.data_sets[0][0]
    has_subgraph = any(attribute.HasField("g") for attribute in node.attribute)
    if node.op_type in _TWO_ACTIVATIONS or has_subgraph or not slots_of(key_of(node.domain, node.op_type)):
        return model
    for value_info, value in list(zip(model.graph.input, values, strict=True))[1:]:
        if isinstance(value, np.ndarray | np.generic):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), value_info.name))
            model.graph.input.remove(value_info)
    return model


def _plainness(model: ModelProto) -> tuple[bool, bool, int]:
    """Sorts first the cases that a runtime is likeliest to take: no empty tensor, four axes, few attributes."""
    shapes = [[dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in model.graph.input]
    return any(0 in shape for shape in shapes), not shapes or len(shapes[0]) != 4, len(model.graph.node[0].attribute)


def standard_cases() -> dict[str, ModelProto]:
    """onnx's test cases of one node, by name."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some cases overflow on purpose
        cases = [case for case in collect_testcases(None) if len(case.model.graph.node) == 1]
    return {case.name: _with_stored_settings(case) for case in cases if "expanded" not in case.name}


def seeds() -> dict[str, list[ModelProto]]:
    """A few models for each operator, the plainest first."""
    found = defaultdict(list)
    for model in [*_own(), *sorted(standard_cases().values(), key=_plainness)]:
        node = model.graph.node[0]
        if node.domain in ("", MS, ML):
            found[key_of(node.domain, node.op_type)].append(model)
    return {key: models[:_MOST_SEEDS] for key, models in found.items()}

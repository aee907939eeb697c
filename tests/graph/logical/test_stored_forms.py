"""Other forms of an operator count as the plain one does."""

import numpy as np
import onnx
import pytest
from nets import Net, run

from autodoc_gen import extract_weight_tensors, inspect_model

f32 = np.float32

CASTS = {
    "Cast": lambda net, codes, scale, x: net.Cast(codes, to=onnx.TensorProto.FLOAT),
    "CastLike a constant": lambda net, codes, scale, x: net.CastLike(codes, scale),
    "CastLike an input": lambda net, codes, scale, x: net.CastLike(codes, x),
    "CastLike an activation": lambda net, codes, scale, x: net.CastLike(codes, net.Relu(x)),
}


@pytest.mark.parametrize("cast", CASTS.values(), ids=CASTS)
def test_int8_weights_count_and_decode_behind_any_cast(cast):
    net = Net()
    x = net.input("x", [64, 64])
    codes = net.random.integers(-127, 128, (64, 32)).astype("int8")
    scale = net.constant(net.random.uniform(0.01, 0.1, 32).astype(f32))
    model = net.model(net.MatMul(x, net.Mul(cast(net, codes, scale, x), scale), name="layer"))

    report = inspect_model(model, hardware="cpu")
    assert report.param_counts.total == 64 * 32
    assert report.quantization.layers[0].weight_dtype == "int8"
    (expected,) = run(model, x=np.eye(64, dtype=f32))
    np.testing.assert_allclose(extract_weight_tensors({"m": model}, "layer")["m"]["dequantized"], expected, rtol=1e-6)


def test_a_cache_is_found_behind_a_quantized_concat():
    net = Net()
    coding = (f32(0.1), np.uint8(0))
    past = net.input("past", [1, "n", 16], "uint8")
    new = net.input("x", [1, 1, 16], "uint8")
    keys = net.QLinearConcat(*coding, past, *coding, new, *coding, axis=1, domain="com.microsoft")
    transposed = net.Transpose(net.DequantizeLinear(keys, *coding), perm=[0, 2, 1])
    model = net.model(net.MatMul(net.DequantizeLinear(new, *coding), transposed), keys)
    assert inspect_model(model, hardware="cpu").memory_estimates.kv_cache_bytes_per_token == 16


def test_a_cache_is_found_where_attention_is_quantized_too():
    net = Net()
    coding = (f32(0.1), np.uint8(0))
    past = net.QuantizeLinear(net.input("past", [1, "n", 2, 16]), *coding)
    new = net.QuantizeLinear(net.input("x", [1, 1, 2, 16]), *coding)
    keys = net.QLinearConcat(*coding, past, *coding, new, *coding, axis=1, domain="com.microsoft")
    queries = net.Transpose(new, perm=[0, 2, 1, 3])
    scores = net.QLinearMatMul(queries, *coding, net.Transpose(keys, perm=[0, 2, 3, 1]), *coding, *coding)
    report = inspect_model(net.model(scores, keys), hardware="cpu")
    assert report.memory_estimates.kv_cache_bytes_per_token == 2 * 16 * 4


def test_convolutions_whose_bias_is_quantized_at_run_time():
    net = Net()
    x = net.input("x", [1, 4, 8, 8])
    for _ in range(2):
        codes, scale, zero = net.DynamicQuantizeLinear(x, outputs=3)
        sums = net.ConvInteger(codes, np.arange(16, dtype="uint8").reshape(4, 4, 1, 1), zero, np.uint8(8))
        both = net.Mul(scale, f32(0.5))
        bias = net.Cast(net.Floor(net.Div(net.weight(4), both)), to=onnx.TensorProto.INT32)
        x = net.Mul(net.Cast(net.Add(sums, net.Reshape(bias, np.int64([1, 4, 1, 1]))), to=onnx.TensorProto.FLOAT), both)
    report = inspect_model(net.model(x), hardware="cpu")
    assert [(block.type, block.params) for block in report.detected_blocks] == [("conv", 16 + 4)] * 2
    assert [layer.weight_range for layer in report.quantization.layers] == [((0 - 8) * 0.5, (15 - 8) * 0.5)] * 2
    assert report.flop_counts.total == 2 * (2 * 16 + 4) * 64  # as the float convolutions with their biases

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

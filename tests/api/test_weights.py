import numpy as np
import onnx
import pytest
from nets import Net, mlp
from onnx import numpy_helper

from autodoc_gen import (
    compute_all_layer_ranges,
    extract_layer_params,
    extract_weight_tensors,
    get_layers_with_params,
)

f32, u8, i8 = np.float32, np.uint8, np.int8
CODES, SCALES, BIAS = (
    np.array([[-128, 0], [4, 127], [1, 2]], i8),
    np.array([0.25, 0.125], f32),
    np.array([8, -8], "int32"),
)


def quantized(form):
    """The input's scale is 0.5, and the output's 4."""
    net, before, after = Net(), (f32(0.5), u8(10)), (f32(4), u8(128))
    x = net.QuantizeLinear(net.input("x", [1, 3]), *before)
    if form == "qoperator":
        y = net.QGemm(x, *before, CODES, SCALES, np.zeros(2, i8), BIAS, *after, name="fc", domain="com.microsoft")
    else:
        operands = net.DequantizeLinear(CODES, SCALES), net.DequantizeLinear(BIAS, SCALES * 0.5, axis=0)
        y = net.QuantizeLinear(net.Gemm(net.DequantizeLinear(x, *before), *operands, name="fc"), *after)
    return net.model(net.MatMul(net.DequantizeLinear(y, *after), np.array([[-3], [5]], f32), name="head"))


@pytest.mark.parametrize("form", ["qdq", "qoperator"])
def test_a_layers_parameters(form):
    found = extract_layer_params(quantized(form), "fc")
    assert [found[part]["dtype"] for part in ("input", "weight", "bias", "output")] == [
        "uint8",
        "int8",
        "int32",
        "uint8",
    ]
    assert (found["input"]["scale"], found["input"]["zero_point"]) == (0.5, 10)
    assert found["input"]["range"] == (-10 * 0.5, 245 * 0.5)
    assert found["output"]["range"] == (-128 * 4, 127 * 4)
    assert (found["weight"]["granularity"], found["weight"]["scale"].tolist()) == ("channel", [0.25, 0.125])
    assert found["bias"]["scale"].tolist() == [0.125, 0.0625]
    steps = {name: values.tolist() for name, values in found["requantization"].items()}
    assert steps == {"multiplier": [0.5 * 0.25 / 4, 0.5 * 0.125 / 4], "integer": [2**30, 2**30], "shift": [35, 36]}


def test_layers_and_ranges(tmp_path):
    onnx.save(quantized("qdq"), tmp_path / "m.onnx")
    for model in (quantized("qdq"), tmp_path / "m.onnx", str(tmp_path / "m.onnx")):
        assert get_layers_with_params(model) == ["fc"]
        assert compute_all_layer_ranges(model) == {
            "fc": {"min": -128 * 0.25, "max": 127 * 0.125, "dtype": "int8", "quantized": True},
            "head": {"min": -3, "max": 5, "dtype": "float32", "quantized": False},
        }


def test_one_layer_across_variants_that_name_and_store_it_differently():
    net = Net()
    plain = net.model(net.Gemm(net.input("x", [1, 3]), (CODES * SCALES).T, transB=1, name="dense"))
    found = extract_weight_tensors({"fp32": plain, "int8": quantized("qoperator"), "uint8": None}, "dense")
    assert (found["fp32"]["quantization"], found["int8"]["name"], found["uint8"]) == (None, "fc", None)
    np.testing.assert_array_equal(found["int8"]["raw"], CODES.T, strict=True)
    np.testing.assert_array_equal(found["int8"]["dequantized"], found["fp32"]["dequantized"], strict=True)


def test_results_are_the_callers_to_change():
    model = mlp(4, 4)
    for part in ("raw", "dequantized"):
        extract_weight_tensors({"m": model}, "fc0")["m"][part][:] = 0
    assert numpy_helper.to_array(model.graph.initializer[0]).all()


def test_nothing_gives_nothing():
    assert get_layers_with_params(None) == get_layers_with_params(mlp(4, 4)) == []
    assert extract_layer_params(None, "fc") is extract_layer_params(mlp(4, 4), "fc0") is None
    assert extract_layer_params(quantized("qdq"), "f") is None
    assert extract_weight_tensors({"a": None}, "fc") == extract_weight_tensors(None, "fc") == {}
    assert extract_weight_tensors({"a": mlp(4, 4)}, "fc") == compute_all_layer_ranges(None) == {}

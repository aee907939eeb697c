"""A port in integers, written from the `layers` of `ops` and the weights' codes alone, matches ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest
from nets import Net, run
from numpy.lib.stride_tricks import sliding_window_view
from onnxruntime import quantization

from autodoc_gen import extract_weight_tensors, inspect_model

f32, i8, u8 = np.float32, np.int8, np.uint8
IMAGES = np.random.default_rng(1).standard_normal((8, 1, 3, 8, 8)).astype(f32)


def network():
    net = Net()

    def conv(x, filters, depth, size, **attributes):
        weight = net.weight(filters, depth, size, size) / f32(size * depth**0.5)
        return net.Conv(x, weight, net.weight(filters), pads=[size // 2] * 4, **attributes)

    stem = net.Relu(conv(net.input("x", [1, 3, 8, 8]), 4, 3, 3))
    summed = net.Add(stem, conv(net.Clip(conv(stem, 4, 1, 3, group=4), f32(0), f32(1.5)), 4, 4, 1))
    joined = net.Concat(net.Mul(summed, conv(summed, 4, 4, 1)), stem, axis=1)
    halved = net.MaxPool(joined, kernel_shape=[2, 2], strides=[2, 2])
    pooled = net.GlobalAveragePool(net.AveragePool(halved, kernel_shape=[2, 2], strides=[2, 2]))
    hidden = net.Gemm(net.Reshape(pooled, np.int64([1, 8])), net.weight(6, 8), net.weight(6), transB=1)
    return onnx.shape_inference.infer_shapes(net.model(net.Add(net.MatMul(hidden, net.weight(6, 5)), net.weight(5))))


class Images(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = ({"x": image} for image in IMAGES)

    def get_next(self):
        return next(self.feeds, None)


def quantized(folder, form, codes="QUInt8", per_channel=True):
    onnx.save(network(), folder / "float.onnx")
    path = folder / f"{form}.onnx"
    types = {"activation_type": quantization.QuantType[codes], "quant_format": quantization.QuantFormat[form]}
    # Seven bits keep the reference exact on processors without VNNI.
    quantization.quantize_static(
        folder / "float.onnx", path, Images(), per_channel=per_channel, reduce_range=True, **types
    )
    return path


def along_channels(values, like):
    return np.reshape(values, (-1, *[1] * (like.ndim - 2)))


def rescaled(values, factor, extra_bits=0):
    integer, shift = along_channels(factor["integer"], values), along_channels(factor["shift"], values) - extra_bits
    return shifted(values * integer, shift)


def shifted(values, bits):
    """Rounded as QuantizeLinear does, with ties to even."""
    is_odd = (values >> bits) & 1
    return (values + (1 << (bits - 1)) - 1 + is_odd) >> bits


def windows(x, size, attributes):
    top, left, bottom, right = attributes.get("pads", [0] * 4)
    down, across = attributes.get("strides", [1, 1])
    padded = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])
    return sliding_window_view(padded, size, (2, 3))[:, :, ::down, ::across]


def convolved(x, weight, attributes):
    groups = attributes.get("group", 1)
    pairs = zip(np.split(windows(x, weight.shape[2:], attributes), groups, 1), np.split(weight, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,fcij->nfhw", *pair) for pair in pairs], 1)


def weight_of(layer, path):
    (entry,) = layer["weights"]
    codes = extract_weight_tensors({"model": path}, entry["layer"])["model"]["raw"].astype(np.int64)
    assert list(codes.shape) == entry["shape"]
    by_channel = np.moveaxis(codes, entry["channel_axis"], 0)
    return by_channel - np.reshape(entry["zero_point"], (-1, *[1] * (codes.ndim - 1)))


def run_layer(layer, codes, path):
    """One layer's output codes, without a single float."""
    inputs, attributes = layer["inputs"], layer["attributes"]
    given = [codes[each["tensor"]] if each["values"] is None else np.array(each["values"]) for each in inputs]
    xs = [x.astype(np.int64) - each["zero_point"] for x, each in zip(given, inputs, strict=True)]
    factors = [each["requantization"] for each in inputs]
    x = xs[0]
    match layer["op"]:
        case "Conv" | "MatMul":
            weight = weight_of(layer, path)
            sums = convolved(x, weight, attributes) if layer["op"] == "Conv" else x @ weight.T
            bias = along_channels(layer["bias"]["values"], sums) if layer["bias"] else 0
            y = rescaled(sums + bias, layer["requantization"])
        case "Add":  # with spare bits, so that the sum is rounded once
            y = shifted(rescaled(x, factors[0], 20) + rescaled(xs[1], factors[1], 20), 20)
        case "Mul":
            y = rescaled(x * xs[1], layer["requantization"])
        case "Concat":
            y = np.concatenate(list(map(rescaled, xs, factors)), attributes["axis"])
        case "MaxPool":
            y = rescaled(windows(x, attributes["kernel_shape"], attributes).max((4, 5)), factors[0])
        case "AveragePool":
            y = rescaled(windows(x, attributes["kernel_shape"], attributes).sum((4, 5)), layer["requantization"])
        case "GlobalAveragePool":
            y = rescaled(x.sum((2, 3), keepdims=True), layer["requantization"])
        case "Reshape" | "Relu" | "Clip" | "QuantizeLinear":
            y = rescaled(x, factors[0]).reshape(layer["output"]["shape"])
    assert y.dtype == np.int64
    return np.clip(y + layer["output"]["zero_point"], *layer["output"]["clamp"])


def check_port(cli, path, images):
    """Each layer on ONNX Runtime's codes, and then the whole chain on its own."""
    layers = json.loads(cli("ops", path).stdout)["layers"]
    assert not any(layer["undecoded"] for layer in layers)
    first, *middle, last = layers
    assert (first["op"], last["op"]) == ("QuantizeLinear", "DequantizeLinear")
    tapped = onnx.load(path)
    names = [layer["output"]["tensor"] for layer in (first, *middle)]
    tapped.graph.ClearField("output")
    tapped.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    for image in images:
        real = dict(zip(names, run(tapped, x=image), strict=True))
        ours = {names[0]: real[names[0]]}
        for layer, name in zip(middle, names[1:], strict=True):
            assert np.abs(run_layer(layer, real, path) - real[name]).max() <= 1, layer["name"]
            ours[name] = run_layer(layer, ours, path)
        result = last["inputs"][0]
        expected = np.rint(run(path, x=image)[0] / result["scale"]) + result["zero_point"]
        assert np.abs(ours[result["tensor"]] - expected).max() <= 1
    return layers


@pytest.mark.parametrize(
    ("form", "codes", "per_channel"), [("QDQ", "QInt8", True), ("QDQ", "QUInt8", False), ("QOperator", "QUInt8", True)]
)
def test_what_onnx_runtimes_quantizer_writes(cli, tmp_path, form, codes, per_channel):
    layers = check_port(cli, quantized(tmp_path, form, codes, per_channel), IMAGES[:2])
    assert {"Conv", "MatMul", "Add", "Mul", "Concat", "MaxPool", "AveragePool"} < {layer["op"] for layer in layers}


def test_both_forms_have_the_same_deployed_peak(tmp_path):
    reports = [inspect_model(quantized(tmp_path, form), hardware="t4") for form in ("QDQ", "QOperator")]
    # While 4 + 4 channels are joined, both parts and the whole are held, in a byte each.
    assert [report.memory_estimates.deployed_activation_bytes for report in reports] == [2 * 8 * 8 * 8] * 2


def test_float_biases_clamps_and_a_second_quantizer(cli, tmp_path):
    """As training-time quantization exports them."""
    net = Net()

    def rounded(x, scale, zero):
        return net.DequantizeLinear(net.QuantizeLinear(x, f32(scale), i8(zero)), f32(scale), i8(zero))

    x = rounded(net.input("x", [1, 8]), 1 / 32, 3)
    bias = f32([1, -0.5, 0.25, 2])
    product = net.MatMul(x, rounded(net.weight(8, 4), 1 / 64, 0), name="fc")
    y = rounded(rounded(net.Clip(net.Add(product, bias), f32(0), f32(6)), 1 / 16, -20), 1 / 8, 0)
    y = net.Gemm(y, rounded(net.weight(4, 4), 1 / 64, 0), bias, alpha=0.5, beta=2.0, name="scaled")
    path = net.save(tmp_path / "m.onnx", rounded(net.Relu(rounded(y, 1 / 8, 0)), 1 / 8, 5))
    _, fc, requantize, scaled, relu, _ = check_port(cli, path, net.weight(4, 1, 8))
    assert fc["bias"] == {"dtype": "int32", "scale": 1 / 2048, "values": [2048, -1024, 512, 4096]}
    assert fc["requantization"] == {"multiplier": 16 / 2048, "integer": 2**30, "shift": 37}
    assert (fc["output"]["clamp"], relu["output"]["clamp"]) == ([-20, -20 + 6 * 16], [5, 127])
    assert requantize["inputs"][0]["requantization"]["multiplier"] == 1 / 2
    assert scaled["bias"]["values"] == (2 * bias / (0.5 / 8 / 64)).tolist()


def test_scales_that_vary_within_a_sum_give_no_multiplier(cli, tmp_path):
    net = Net()
    x = net.DequantizeLinear(net.input("x", [1, 2], "int8"), f32(0.5))
    y = net.MatMul(x, net.DequantizeLinear(np.ones((2, 2), i8), f32([1, 2]), axis=0))
    (layer,) = json.loads(cli("ops", net.save(tmp_path / "m.onnx", net.QuantizeLinear(y, f32(1)))).stdout)["layers"]
    assert layer["requantization"] is None and "differ in scale" in layer["undecoded"]["requantization"]

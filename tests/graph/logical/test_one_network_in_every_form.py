"""One small network, stored in every form that is known, has the same parameters, MACs, blocks and weights.

    y = x + down(sigmoid(up(x)))

Its weights are whole multiples of their scales, and small enough for four bits, so that every form holds them exactly.
"""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nets import Net, run
from onnx import TensorProto

from autodoc_gen import extract_weight_tensors, inspect_model

f32, i8, u8 = np.float32, np.int8, np.uint8
MS = {"domain": "com.microsoft"}
FLOAT, INT32 = TensorProto.FLOAT, TensorProto.INT32
BLOCK = 16
ACTIVATION = (f32(0.02), u8(128))


class Dense(NamedTuple):
    codes: np.ndarray
    scale: np.ndarray
    bias: np.ndarray

    @property
    def weight(self):
        return self.codes * self.scale

    @property
    def zero(self):
        return np.zeros(self.scale.shape, i8)

    @property
    def sum_scale(self):
        return ACTIVATION[0] * self.scale

    @property
    def integer_bias(self):
        return np.rint(self.bias / self.sum_scale).astype(np.int32)


def by_weight(make):
    """A form that differs only in how the weight reaches a plain MatMul."""
    return lambda net, x, d, name: net.Add(net.MatMul(x, make(net, x, d), name=name), d.bias)


def clipped(net, codes):
    return net.Clip(codes, i8(-7), i8(7))


def in_blocks(net, x, d):
    """As PyTorch decomposes a weight that is quantized in groups."""
    rows, columns = d.codes.shape
    grouped = net.Reshape(d.codes.T.copy(), np.int64([columns, -1, 8]))
    scale = np.broadcast_to(d.scale.reshape(-1, 1, 1), (columns, rows // 8, 1)).copy()
    real = net.Mul(net.Cast(grouped, to=FLOAT), scale)
    return net.Transpose(net.Reshape(real, np.int64([columns, rows])))


def shifted_as_integers(net, x, d):
    centred = net.Sub(net.Cast((d.codes + 8).astype(u8), to=INT32), np.full(d.scale.shape, 8, np.int32))
    return net.Mul(net.Cast(centred, to=FLOAT), d.scale)


def qdq(net, x, d, name):
    x = net.DequantizeLinear(net.QuantizeLinear(x, *ACTIVATION), *ACTIVATION)
    bias = net.DequantizeLinear(d.integer_bias, d.sum_scale, axis=0)
    return net.Gemm(x, net.DequantizeLinear(d.codes, d.scale, d.zero), bias, name=name)


def qoperator(net, x, d, name):
    codes = net.QuantizeLinear(x, *ACTIVATION)
    y = net.QGemm(codes, *ACTIVATION, d.codes, d.scale, d.zero, d.integer_bias, *ACTIVATION, name=name, **MS)
    return net.DequantizeLinear(y, *ACTIVATION)


def static_integer(net, x, d, name):
    scale, zero = map(net.constant, ACTIVATION)
    sums = net.Add(net.MatMulInteger(net.QuantizeLinear(x, scale, zero), d.codes, zero, name=name), d.integer_bias)
    return net.Mul(net.Cast(sums, to=FLOAT), net.Mul(scale, d.scale))


def dynamic(net, x, d, name):
    codes, scale, zero = net.DynamicQuantizeLinear(x, outputs=3)
    sums = net.MatMulInteger(codes, d.codes, zero, name=name)
    return net.Add(net.Mul(net.Cast(sums, to=FLOAT), net.Mul(scale, d.scale)), d.bias)


def dynamic_with_bias(rounding):
    def form(net, x, d, name):
        codes, scale, zero = net.DynamicQuantizeLinear(x, outputs=3)
        both = net.Mul(scale, d.scale)
        bias = net.Cast(getattr(net, rounding)(net.Div(d.bias, both)), to=INT32)
        sums = net.MatMulInteger(codes, d.codes, zero, name=name)
        return net.Mul(net.Cast(net.Add(net.Reshape(bias, np.int64([1, -1])), sums), to=FLOAT), both)

    return form


def integer_to_float(net, x, d, name):
    codes, scale, zero = net.DynamicQuantizeLinear(x, outputs=3)
    return net.MatMulIntegerToFloat(codes, d.codes, scale, d.scale, zero, d.zero, d.bias, name=name, **MS)


def packed(net, x, d, name):
    rows, columns = d.codes.shape
    codes = (d.codes.T + 8).astype(u8).reshape(columns, -1, BLOCK)
    scales = np.broadcast_to(d.scale.reshape(-1, 1), (columns, rows // BLOCK)).copy()
    sizes = {"K": rows, "N": columns, "bits": 4, "block_size": BLOCK}
    return net.Add(
        net.MatMulNBits(x, codes[..., ::2] | codes[..., 1::2] << 4, scales, name=name, **sizes, **MS), d.bias
    )


WEIGHTS = {
    "float": lambda net, x, d: d.weight,
    "transposed": lambda net, x, d: net.Transpose(d.weight.T.copy()),
    "Cast of fp16": lambda net, x, d: net.Cast(d.weight.astype(np.float16), to=FLOAT),
    "Cast": lambda net, x, d: net.Mul(net.Cast(d.codes, to=FLOAT), d.scale),
    "Cast, scale first": lambda net, x, d: net.Mul(d.scale, net.Cast(d.codes, to=FLOAT)),
    "Cast, fp16 scale": lambda net, x, d: net.Mul(
        net.Cast(d.codes, to=FLOAT), net.Cast(d.scale.astype(np.float16), to=FLOAT)
    ),
    "Cast, divided": lambda net, x, d: net.Div(net.Cast(d.codes, to=FLOAT), np.asarray(1 / d.scale)),
    "Cast, shifted as integers": shifted_as_integers,
    "Cast, transposed": lambda net, x, d: net.Mul(net.Transpose(net.Cast(d.codes.T.copy(), to=FLOAT)), d.scale),
    "Cast of int16": lambda net, x, d: net.Mul(net.Cast(d.codes.astype(np.int16), to=FLOAT), d.scale),
    "Cast, with a minimum": lambda net, x, d: net.Add(
        net.Mul(net.Cast((d.codes + 7).astype(u8), to=FLOAT), d.scale), np.asarray(-7 * d.scale)
    ),
    "Max, Min, DQ": lambda net, x, d: net.DequantizeLinear(net.Min(net.Max(i8(-7), d.codes), i8(7)), d.scale, d.zero),
    "Cast in blocks": in_blocks,
    "CastLike": lambda net, x, d: net.Mul(net.CastLike(d.codes, x), d.scale),
    "Clip, Cast": lambda net, x, d: net.Mul(net.Cast(clipped(net, d.codes), to=FLOAT), d.scale),
    "Clip, DQ": lambda net, x, d: net.DequantizeLinear(clipped(net, d.codes), d.scale, d.zero),
    "Clip, Transpose, DQ": lambda net, x, d: net.DequantizeLinear(
        net.Transpose(clipped(net, d.codes.T.copy())), d.scale, d.zero
    ),
    "Q, Clip, DQ": lambda net, x, d: net.DequantizeLinear(
        clipped(net, net.QuantizeLinear(d.weight, d.scale, d.zero)), d.scale, d.zero
    ),
    "DQ": lambda net, x, d: net.DequantizeLinear(d.codes, d.scale, d.zero),
    "DQ of int4": lambda net, x, d: net.DequantizeLinear(d.codes.astype("int4"), d.scale),
    "Cast, DQ": lambda net, x, d: net.DequantizeLinear(net.Cast(d.codes, to=INT32), d.scale),
}
FORMS = {
    **{name: by_weight(make) for name, make in WEIGHTS.items()},
    "Gemm": lambda net, x, d, name: net.Gemm(x, d.weight, d.bias, name=name),
    "QDQ": qdq,
    "QOperator": qoperator,
    "integer, stored bias": static_integer,
    "dynamic": dynamic,
    "dynamic, bias floored at run time": dynamic_with_bias("Floor"),
    "dynamic, bias rounded at run time": dynamic_with_bias("Round"),
    "packed": packed,
    "fused integer": integer_to_float,
    "fused dynamic": lambda net, x, d, name: net.DynamicQuantizeMatMul(
        x, d.codes, d.scale, d.zero, d.bias, name=name, **MS
    ),
    "fused float": lambda net, x, d, name: net.Add(net.FusedMatMul(x, d.weight, name=name, **MS), d.bias),
}


def dense(random, rows, columns, per_channel):
    scale = np.asarray(2.0 ** -random.integers(6, 9, columns if per_channel else ()), f32)
    return Dense(
        random.integers(-7, 8, (rows, columns)).astype(i8), scale, random.uniform(-0.5, 0.5, columns).astype(f32)
    )


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@settings(max_examples=4)
@given(st.integers(1, 3), st.integers(1, 2), st.integers(1, 2), st.booleans(), st.integers(0, 99))
def test_the_figures_do_not_depend_on_the_form(form, batch, width_blocks, extra_blocks, per_channel, seed):
    width = BLOCK * width_blocks
    hidden = width + BLOCK * extra_blocks
    net = Net(seed=seed)
    layers = {
        "up": dense(net.random, width, hidden, per_channel),
        "down": dense(net.random, hidden, width, per_channel),
    }
    x = net.input("x", [batch, width])
    inner = net.Sigmoid(form(net, x, layers["up"], "up"))
    model = net.model(net.Add(x, form(net, inner, layers["down"], "down")))

    # It is the same network, but for the rounding of its activations.
    values = net.random.uniform(-1, 1, (batch, width)).astype(f32)
    gates = 1 / (1 + np.exp(-(values @ layers["up"].weight + layers["up"].bias)))
    expected = values + gates @ layers["down"].weight + layers["down"].bias
    np.testing.assert_allclose(run(model, x=values)[0], expected, atol=0.05)

    report = inspect_model(model, hardware="t4")
    counts = report.param_counts
    total = 2 * width * hidden + hidden + width
    assert (counts.total, counts.trainable, counts.complete) == (total, total, True)
    assert (report.flop_counts.macs, report.flop_counts.complete) == (2 * batch * width * hidden, True)
    assert [(block.type, block.params) for block in report.detected_blocks] == [
        ("residual", total),
        ("feed_forward", total),
    ]
    for name, layer in layers.items():
        np.testing.assert_array_equal(extract_weight_tensors({"m": model}, name)["m"]["dequantized"], layer.weight)

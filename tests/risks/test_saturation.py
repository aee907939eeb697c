"""`x86_saturation` fires on just the forms that saturate, which a processor without VNNI can confirm."""

import numpy as np
import onnxruntime as ort
import pytest
from nets import Net

from autodoc_gen import inspect_model

f32, u8, i8 = np.float32, np.uint8, np.int8
IMAGE = (1, 16, 8, 8)
LAYERS = {
    "dense": ("MatMul", (8, 64), (64, 32), {}),
    "conv": ("Conv", IMAGE, (32, 16, 3, 3), {}),
    "depthwise": ("Conv", IMAGE, (16, 1, 3, 3), {"group": 16}),
    "two filters a channel": ("Conv", IMAGE, (32, 1, 3, 3), {"group": 16}),
    "transposed": ("ConvTranspose", IMAGE, (16, 16, 3, 3), {}),
}


def layer_of_ones(kind, form, activations=u8, weights=i8, peak=127):
    """A model whose inputs and weights are all 1, at their highest codes; its input; and its greatest result."""
    op, input_shape, shape, attributes = LAYERS[kind]
    terms = shape[0] if op == "MatMul" else np.prod(shape[1:])
    zero = activations(np.iinfo(activations).min)
    before, after = (f32(1 / 255), zero), (f32(terms / 250), zero)
    weight_zero = weights(128 if weights is u8 else 0)
    codes, weight_scale = np.full(shape, peak + int(weight_zero), weights), f32(1 / peak)
    net = Net()
    x = net.input("x", input_shape)
    if form == "dynamic":
        x, scale, zero = net.DynamicQuantizeLinear(x, outputs=3)
        sums = getattr(net, f"{op}Integer")(x, codes, zero, weight_zero, **attributes)
        y = net.Mul(net.Cast(sums, to=1), net.Mul(scale, weight_scale))
    elif form == "qoperator":
        operands = net.QuantizeLinear(x, *before), *before, codes, weight_scale, weight_zero, *after
        y = net.DequantizeLinear(getattr(net, f"QLinear{op}")(*operands, **attributes), *after)
    else:
        x = net.DequantizeLinear(net.QuantizeLinear(x, *before), *before)
        y = getattr(net, op)(x, net.DequantizeLinear(codes, weight_scale, weight_zero), **attributes)
        if form == "qdq":
            y = net.DequantizeLinear(net.QuantizeLinear(y, *after), *after)
    return net.model(y), np.ones(input_shape, f32), terms


def saturates(case, precise=False):
    model, x, expected = layer_of_ones(*case)
    options = ort.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", str(int(precise)))
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return session.run(None, {"x": x})[0].max() < 0.97 * expected


SATURATING = [
    ("dense", "qdq", u8),
    ("dense", "qdq", i8),
    ("conv", "qdq", i8),
    ("two filters a channel", "qdq", i8),
    ("dense", "float output", i8),
    ("dense", "qoperator"),
    ("conv", "qoperator"),
    ("dense", "dynamic"),
]
SAFE = [
    ("depthwise", "qdq", i8),
    ("depthwise", "qoperator"),
    ("transposed", "qdq"),
    ("conv", "float output"),
    ("conv", "dynamic"),
    ("dense", "qoperator", i8),
    ("conv", "qdq", i8, i8, 64),  # as reduce_range gives
    ("conv", "qdq", u8, u8),
    ("dense", "dynamic", u8, u8),
]


@pytest.mark.parametrize("case", SATURATING + SAFE, ids=str)
def test_the_signal(case):
    signals = inspect_model(layer_of_ones(*case)[0], hardware="t4").risk_signals
    assert any(signal.id == "x86_saturation" for signal in signals) == (case in SATURATING)


def test_real_runs_agree_and_so_does_the_remedy():
    if not saturates(("dense", "qoperator")):
        pytest.skip("this processor does not saturate")
    assert list(filter(saturates, SATURATING + SAFE)) == SATURATING
    assert [case for case in SATURATING if saturates(case, precise=True)] == [("dense", "qoperator")]

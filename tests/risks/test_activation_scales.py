"""A mask constant in a quantized range is a warning without samples, and a range that is merely wide is none."""

import numpy as np
import pytest
from nets import Net

from autodoc_gen import inspect_model

f32, u8 = np.float32, np.uint8
LOWEST = float(np.finfo(f32).min)
MS = {"domain": "com.microsoft"}


def down_to(least):
    """What calibration gives a range from `least` to about 0."""
    return f32(-least / 255), u8(255)


def requantized(net, x, coding):
    return net.DequantizeLinear(net.QuantizeLinear(x, *coding), *coding)


def attention(fill, form="qdq"):
    net = Net()
    x = net.input("x", [8, 4])
    scores = net.MatMul(x, net.Transpose(x))
    hidden = net.input("hidden", [1, 8])
    wide, usual, unit = down_to(fill), (f32(0.1), u8(128)), (f32(1 / 255), u8(0))
    if form == "qoperator":
        mask = net.QLinearMul(net.QuantizeLinear(hidden, *unit), *unit, u8(0), *wide, *wide, **MS)
        masked = net.QLinearAdd(net.QuantizeLinear(scores, *usual), *usual, mask, *wide, *wide, name="masked", **MS)
        real = net.DequantizeLinear(masked, *wide)
    else:
        mask = hidden if form == "mask as input" else net.Mul(hidden, net.DequantizeLinear(u8(0), *wide))
        mask = mask if form == "mask as input" else requantized(net, mask, wide)
        masked = net.Add(requantized(net, scores, usual), mask, name="masked")
        real = masked if form == "float sum" else requantized(net, masked, wide)
    return net.model(net.MatMul(net.Softmax(real), x)), masked


def signal_of(model, **options):
    signals = inspect_model(model, hardware="t4", **options).risk_signals
    return next((signal for signal in signals if signal.id == "absurd_activation_scale"), None)


@pytest.mark.parametrize("form", ["qdq", "qoperator"])
@pytest.mark.parametrize(("fill", "scale", "shown"), [(LOWEST, "1.33e+36", "-3.4e+38"), (-10000, "39.2", "-1e+04")])
def test_the_masked_scores_are_named_with_the_constant(form, fill, scale, shown):
    model, tensor = attention(fill, form)
    signal = signal_of(model)
    assert (signal.severity, signal.nodes) == ("warning", ["masked"])
    assert f"'{tensor}' is quantized in steps of {scale}" in signal.description
    assert f"mask constant {shown}" in signal.description


def test_a_mask_that_the_caller_passes_in():
    assert "attention scores" in signal_of(attention(-10000, "mask as input")[0]).description


def test_near_misses():
    assert not signal_of(attention(LOWEST, "float sum")[0])
    assert not signal_of(attention(-30)[0])


def classifier(scale):
    net = Net()
    logits = net.MatMul(net.input("x", [1, 4]), net.weight(4, 3))
    return net.model(net.Softmax(requantized(net, net.Add(logits, f32([-2000, 5, 900])), (f32(scale), u8(128)))))


def test_without_a_mask_only_a_huge_scale_counts():
    assert not signal_of(classifier(60))
    assert "Calibration met a huge value" in signal_of(classifier(1e7)).description
    assert signal_of(classifier(60), risk_thresholds={"activation_scale": 50})

"""Shapes on which ONNX Runtime differs from onnx's inference or from NumPy."""

import itertools

import numpy as np
import pytest
from nets import Net

from autodoc_gen import inspect_model

SIGNAL = np.zeros((1, 2, 10), "float32")


@pytest.mark.parametrize("padding", ["SAME_UPPER", "SAME_LOWER", "VALID"])
def test_transposed_convolutions(matches_runtime, padding):
    net = Net()
    x = net.input("x", SIGNAL.shape)
    for stride, width, dilation, extra in itertools.product((2, 4), (1, 3, 5), (1, 2), (0, 1)):
        window = {"strides": [stride], "dilations": [dilation], "output_padding": [extra]}
        net.ConvTranspose(x, net.weight(2, 2, width), auto_pad=padding, **window)
    matches_runtime(net, x=SIGNAL)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool", "LpPool"])
def test_dilated_pools_that_pad_to_the_same_size(matches_runtime, pool):
    net = Net(19)
    x = net.input("x", SIGNAL.shape)
    for stride, width, ceil in itertools.product((1, 2, 3), (2, 3), (0, 1)):
        window = {"strides": [stride], "dilations": [2], "kernel_shape": [width], "ceil_mode": ceil}
        getattr(net, pool)(x, auto_pad="SAME_UPPER", **window)
    matches_runtime(net, x=SIGNAL)


def test_slices_with_bounds_beyond_the_axis(matches_runtime):
    net = Net()
    x = net.input("x", SIGNAL.shape)
    bounds = (-(2**63), -11, -10, -1, 0, 9, 10, 2**63 - 1)
    for start, end, step in itertools.product(bounds, bounds, (-3, -1, 2)):
        net.Slice(x, *(np.int64([number]) for number in (start, end, 2, step)))
    matches_runtime(net, x=SIGNAL)


def test_grouped_attention_that_shares_another_layers_cache():
    net = Net()
    new = [net.input("q", [1, 4, 64]), net.input("k", [1, 0, 32]), net.input("v", [1, 0, 32])]
    past = [net.input(name, [1, 2, 8, 16]) for name in ("past_key", "past_value")]
    lengths = [net.input("lengths", [1], "int32"), net.input("total", [], "int32")]
    outputs = net.GroupQueryAttention(
        *new, *past, *lengths, num_heads=4, kv_num_heads=2, domain="com.microsoft", outputs=3
    )
    report = inspect_model(net.model(*outputs), hardware="t4")
    assert report.outputs[1].shape == [1, 2, 8, 16]
    assert report.flop_counts.macs == 4 * 4 * 8 * (16 + 16)  # heads × queries × keys × both products

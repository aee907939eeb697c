import numpy as np
import pytest
import zoo
from nets import Net
from zoo import HIDDEN, TOKENS, WIDTH, Zoo

from autodoc_gen.config.options import Options
from autodoc_gen.pipeline.analysis import Analysis


def kernels(model):
    return Analysis(model, Options()).workload.fused.call.kernels


def labels(model):
    return [kernel.label for kernel in kernels(model)]


def test_a_convolution_takes_its_norm_residual_and_activation():
    net = Zoo()
    x = net.input("x", [1, 16, 8, 8])
    normed = net.BatchNormalization(net.conv(x, 16, 16), *[np.ones(16, "float32")] * 4)
    (kernel,) = kernels(net.model(net.Relu(net.Add(normed, x))))
    assert (kernel.label, kernel.kind, kernel.winograd) == ("Conv + BN + Add + ReLU", "convolution", True)
    assert (kernel.macs, kernel.weights) == (16 * 8 * 8 * 16 * 9, 16 * 16 * 9)
    assert kernel.traffic == kernel.live == 2 * 16 * 8 * 8  # only the input and the result


def test_a_result_that_another_layer_reads_ends_the_kernel():
    net = Zoo()
    y = net.conv(net.input("x", [1, 8, 8, 8]), 8, 8, group=8)
    found = kernels(net.model(net.Relu(y), net.GlobalAveragePool(y)))
    assert [kernel.kind for kernel in found] == ["depthwise", "other", "other"]


def test_an_elementwise_chain_is_one_kernel_and_views_are_none():
    net = Net()
    x = net.input("x", ["batch", 4, 6])
    flat = net.Reshape(x, net.Concat(net.Shape(x, end=1), np.array([-1]), axis=0))
    assert labels(net.model(net.Unsqueeze(flat, np.array([0])))) == []
    net = Net()
    chain = net.Exp(net.Flatten(net.Abs(net.Neg(net.input("x", [1, 4, 6])))))
    assert [kernel.traffic for kernel in kernels(net.model(chain))] == [24 + 24]


@pytest.mark.parametrize(("mode", "expected"), [("constant", ["Conv"]), ("reflect", ["Pad", "Conv"])])
def test_constant_padding_is_part_of_the_convolution(mode, expected):
    net = Zoo()
    padded = net.Pad(net.input("x", [1, 4, 8, 8]), np.array([0, 0, 0, 0, 0, 0, 1, 1]), mode=mode)
    assert labels(net.model(net.conv(padded, 4, 4))) == expected


def test_fused_attention_is_the_same_two_kernels_as_when_it_is_spelled_out():
    net = Net()
    x, weight = net.input("x", [1, TOKENS, WIDTH]), net.weight(WIDTH, 3 * WIDTH)
    fused = net.model(net.Attention(x, weight, net.weight(3 * WIDTH), num_heads=zoo.HEADS, domain="com.microsoft"))
    ours, spelled = (
        [(k.kind, k.macs, k.traffic, k.outputs, k.weights) for k in found]
        for found in (kernels(fused), kernels(zoo.transformer(1))[1:3])
    )
    assert ours == spelled


def test_a_transformer_layer_is_seven_kernels():
    found = kernels(zoo.transformer(1))
    square, wide = TOKENS * WIDTH * WIDTH, TOKENS * WIDTH * HIDDEN
    # Norm, the three projections, attention, its output, norm, up and down.
    assert [kernel.macs for kernel in found] == [0, 3 * square, 2 * TOKENS * TOKENS * WIDTH, square, 0, wide, wide]
    assert (found[2].kind, found[2].traffic) == ("attention", 4 * TOKENS * WIDTH)  # the scores are never written


@pytest.mark.parametrize("form", ["qdq", "qoperator", "dynamic"])
def test_conversions_launch_nothing(form, tmp_path):
    net = Zoo()
    model = net.model(net.conv(net.Relu(net.conv(net.input("x", [1, 4, 8, 8]), 4, 8)), 8, 8))
    assert [kernel.precision for kernel in kernels(zoo.stored_as(form, model, tmp_path))] == ["int8", "int8"]


def test_quantized_weights_alone_are_computed_in_float():
    net = Net()
    weight = net.DequantizeLinear(np.ones((8, 4), "int8"), np.float32(0.1))
    (kernel,) = kernels(net.model(net.MatMul(net.input("x", [1, 8]), weight)))
    assert (kernel.precision, kernel.packed_bits, kernel.weights) == ("fp32", 8, 32)


def test_a_recurrent_layer_launches_for_each_step():
    net = Net()
    y = net.LSTM(net.input("x", [7, 1, 3]), net.weight(1, 20, 3), net.weight(1, 20, 5), hidden_size=5)
    (kernel,) = kernels(net.model(y))
    assert (kernel.launches, kernel.macs) == (7, 7 * 20 * (3 + 5))


def test_a_loop_body_launches_for_each_trip():
    body = Net()
    _, going, state = body.input("i", [], "int64"), body.input("going", [], "bool"), body.input("state", [1, 4])
    graph = body.graph(body.Identity(going), body.Tanh(body.MatMul(state, body.weight(4, 4))))
    net = Net()
    (kernel,) = kernels(net.model(net.Loop(np.array(9), np.array(True), net.input("x", [1, 4]), body=graph)))
    assert (kernel.launches, kernel.macs, kernel.weights) == (9, 9 * 16, 9 * 16)

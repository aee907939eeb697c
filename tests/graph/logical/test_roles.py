"""Which tensors are parameters, which of those are trained, and when the count is not the whole."""

import numpy as np
import pytest
from nets import Net, mlp
from onnx import TensorProto, helper, numpy_helper

from autodoc_gen import inspect_model

f32 = np.float32


def counts(model):
    return inspect_model(model, hardware="t4").param_counts


def ints(*values):
    return np.int64(values)


SETTINGS = {
    "scales": lambda net, x, ratio: net.Resize(x, "", net.Concat(f32([1, 1]), ratio, ratio, axis=0)),
    "sizes": lambda net, x, ratio: net.Resize(x, "", "", net.Cast(net.Mul(f32([1, 3, 8, 8]), ratio), to=7)),
    "bound": lambda net, x, ratio: net.Clip(x, net.Squeeze(net.Mul(ratio, f32([2])))),
}


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_a_setting_that_is_worked_out_from_an_input_is_no_parameter(setting):
    net = Net()
    x = setting(net, net.input("x", [1, 3, 8, 8]), net.input("ratio", [1]))
    assert counts(net.model(net.Conv(x, net.weight(4, 3, 3, 3)))).total == 4 * 3 * 3 * 3


def test_layers_that_predict_a_setting_keep_their_parameters():
    net = Net()
    scales = net.Add(net.MatMul(net.input("z", [5]), net.weight(5, 4)), net.weight(4))
    assert counts(net.model(net.Resize(net.input("x", [1, 3, 8, 8]), "", scales))).total == 5 * 4 + 4


def rotate_half(net, x, cos, sin):
    first, second = net.Split(x, axis=-1, num_outputs=2, outputs=2)
    return net.Add(net.Mul(x, cos), net.Mul(net.Concat(net.Neg(second), first, axis=-1), sin))


def from_frequencies(net, x, positions):
    angles = net.Mul(net.Unsqueeze(net.Cast(positions, to=TensorProto.FLOAT), ints(-1)), net.weight(4))
    angles = net.Concat(angles, angles, axis=-1)
    return rotate_half(net, x, net.Cos(angles), net.Sin(angles))


def in_pairs(net, x, positions):
    cos, sin = (net.Gather(net.weight(20, 4), positions) for _ in range(2))
    a, b = net.Split(x, axis=-1, num_outputs=2, outputs=2)
    turned = net.Sub(net.Mul(a, cos), net.Mul(b, sin)), net.Add(net.Mul(b, cos), net.Mul(a, sin))
    return net.Concat(*turned, axis=-1)


def from_tables(net, x, positions):
    return rotate_half(net, x, *(net.Gather(net.weight(20, 8), positions) for _ in range(2)))


def fused(net, x, positions):
    return net.RotaryEmbedding(x, positions, net.weight(20, 4), net.weight(20, 4), domain="com.microsoft")


def standard(net, x, positions):
    return net.RotaryEmbedding(x, net.weight(20, 4), net.weight(20, 4), positions, num_heads=1)


def masked(net, x, positions):
    return net.Where(net.Cast(np.tril(np.ones((6, 8), f32)), to=TensorProto.BOOL), x, f32([-1e4]))


def snake(net, x, positions):
    return net.Add(x, net.Sin(net.Mul(x, net.weight(8))))


def learnt_positions(net, x, positions):
    return net.Add(x, net.Gather(net.weight(20, 8), positions))


def learnt_blend(net, x, positions):
    return net.Add(net.Mul(x, net.weight(8)), net.Mul(net.Relu(x), net.weight(8)))


@pytest.mark.parametrize(
    ("step", "fixed", "learnt"),
    [
        (from_frequencies, 4, 0),
        (from_tables, 2 * 20 * 8, 0),
        (in_pairs, 2 * 20 * 4, 0),
        (fused, 2 * 20 * 4, 0),
        (standard, 2 * 20 * 4, 0),
        (masked, 6 * 8 + 1, 0),
        (snake, 0, 8),
        (learnt_positions, 0, 20 * 8),
        (learnt_blend, 0, 2 * 8),
    ],
)
def test_constant_tables_count_but_are_not_trainable(step, fixed, learnt):
    net = Net(23)
    x = net.MatMul(net.input("x", [1, 6, 8]), net.weight(8, 8))
    found = counts(net.model(step(net, x, net.input("positions", [1, 6], "int64"))))
    assert (found.total, found.trainable) == (64 + learnt + fixed, 64 + learnt)


@pytest.mark.parametrize(
    ("operator", "attributes", "complete"),
    [
        ("EPContext", {"domain": "com.microsoft", "ep_cache_context": bytes(range(256)) * 8}, False),
        ("EPContext", {"domain": "com.microsoft", "ep_cache_context": "graph_0", "embed_mode": 0}, False),
        ("Engine", {"domain": "vendor", "path": "net.engine"}, False),
        ("Dense", {"domain": "vendor", "kernel": numpy_helper.from_array(np.ones((16, 16), f32))}, False),
        ("Decode", {"domain": "vendor", "anchors": [1.0, 2.0], "mode": "fast"}, True),
    ],
)
def test_weights_inside_an_unknown_operator(operator, attributes, complete):
    net = Net()
    y = getattr(net, operator)(net.MatMul(net.input("x", [1, 4]), net.weight(4, 16)), name="box", **attributes)
    found = counts(net.model(y))
    assert (found.total, found.complete) == (64, complete)
    assert ["'box'" in reason for reason in found.reasons] == ([] if complete else [True])


def without_parameters(model):
    """As PyTorch writes a model with `export_params=False`."""
    graph = model.graph
    graph.input.extend(helper.make_tensor_value_info(f"p{t.name}_", t.data_type, t.dims) for t in graph.initializer)
    stored = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        node.input[:] = [f"p{name}_" if name in stored else name for name in node.input]
    del graph.initializer[:]
    return model


def test_weights_that_are_inputs():
    net = Net()
    conv = net.model(net.Conv(net.input("x", [1, 3, 8, 8]), net.weight(4, 3, 3, 3)))
    net = Net()
    linear = net.model(net.MatMul(net.input("x", ["batch", 5, 8]), net.Transpose(net.weight(4, 8))))
    for model in (conv, linear, mlp(4, 8, 3)):
        assert counts(model).complete
        found = counts(without_parameters(model))
        assert (found.total, found.complete) == (0, False)
        assert "passed in as inputs" in found.reasons[0]


def test_initializers_that_are_listed_as_inputs_are_stored():
    model = mlp(4, 3)
    model.graph.input.extend(
        helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in model.graph.initializer
    )
    assert (counts(model).total, counts(model).complete) == (4 * 3 + 3, True)


def test_a_product_of_two_inputs_has_no_weights():
    net = Net()
    assert counts(net.model(net.MatMul(net.input("a", [4, 8]), net.input("b", [8, 3])))).complete
    net = Net()
    query = net.MatMul(net.input("x", ["batch", 4]), net.weight(4, 8))
    assert counts(net.model(net.MatMul(query, net.input("gallery", [8, 100])))).complete


def test_placeholders_for_weights():
    net = Net()
    assert not counts(net.model(net.MatMul(net.input("x", [1, 4]), net.ConstantOfShape(ints(4, 3))))).complete

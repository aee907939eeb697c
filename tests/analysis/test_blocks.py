from collections import Counter

import numpy as np
import pytest
from nets import Net
from zoo import FORMS, HEADS, HIDDEN, TOKENS, WIDTH, Zoo, f32, mobile_net, speech_model, stored_as, transformer

from autodoc_gen import inspect_model


def blocks(model, kind):
    return [block for block in inspect_model(model).detected_blocks if block.type == kind]


def counts(model):
    return Counter(block.type for block in inspect_model(model).detected_blocks)


def test_residuals_that_all_start_at_the_input_nest_only_so_deep():
    net = Net()
    first = x = net.input("x", [1, 2])
    for _ in range(80):
        x = net.Add(net.MatMul(x, net.weight(2, 2)), first)
    found = counts(net.model(x))
    assert (found["residual"], found["dense"]) == (64, 80)


@pytest.mark.parametrize("form", FORMS)
def test_a_transformer_has_the_same_blocks_in_every_form(form, tmp_path):
    path = stored_as(form, transformer(2), tmp_path)
    assert counts(path) == {"attention": 2, "feed_forward": 2, "residual": 4, "layer_norm": 4}
    attention, feed_forward = blocks(path, "attention")[0], blocks(path, "feed_forward")[0]
    assert attention.macs == 4 * TOKENS * WIDTH * WIDTH + 2 * TOKENS * TOKENS * WIDTH
    assert attention.params == 4 * (WIDTH * WIDTH + WIDTH)
    assert [attention.details[key] for key in ("heads", "kv_heads", "width")] == [HEADS, HEADS, WIDTH]
    assert (feed_forward.macs, feed_forward.label) == (2 * TOKENS * WIDTH * HIDDEN, "Feed-forward (ReLU)")


@pytest.mark.parametrize("form", FORMS)
def test_a_mobile_network_has_the_same_blocks_in_every_form(form, tmp_path):
    path = stored_as(form, mobile_net(2), tmp_path)
    assert counts(path) == {"conv": 3 + 2 * 5, "depthwise_separable": 1, "squeeze_excite": 2, "residual": 2}
    residual, gate = blocks(path, "residual")[0], blocks(path, "squeeze_excite")[0]
    assert (gate.macs, gate.parent) == (2 * 12 * 3, residual.name)
    assert (residual.macs, residual.label) == (64 * (4 * 12 + 12 * 9 + 12 * 4) + 2 * 12 * 3, "Residual, 3 convs + SE")


def test_shared_heads_and_a_gate():
    model = transformer(1, kv_heads=2, gated=True)
    assert blocks(model, "attention")[0].details["kv_heads"] == 2
    (gated,) = blocks(model, "feed_forward")
    assert (gated.label, gated.macs) == ("Gated feed-forward (SiLU)", 3 * TOKENS * WIDTH * HIDDEN)


def test_cross_attention_is_told_from_self_attention():
    assert Counter(block.label for block in blocks(speech_model(3), "attention")) == {
        "Attention": 5,
        "Cross-attention": 3,
    }


def test_low_rank_adapters_make_no_cross_attention():
    class Adapted(Zoo):
        def dense(self, x, before, after):
            adapter = self.MatMul(self.MatMul(x, self.weight(before, 2)), self.weight(2, after))
            return self.Add(super().dense(x, before, after), adapter)

    net = Adapted()
    assert [block.label for block in blocks(net.model(net.stack(net.tokens(), 1)), "attention")] == ["Attention"]


@pytest.mark.parametrize("skip_first", [True, False])
def test_parallel_branches_are_one_residual_in_either_order(skip_first):
    net = Zoo()
    normed = net.norm(x := net.tokens())
    mixed, fed = net.attention(normed), net.feed_forward(normed)
    (block,) = blocks(
        net.model(net.Add(net.Add(mixed, x if skip_first else fed), fed if skip_first else x)), "residual"
    )
    assert (block.label, len(block.nodes)) == ("Attention + Feed-forward (ReLU)", len(net.nodes))


def test_a_projection_shortcut_and_a_blocks_memory():
    net = Zoo()
    x = net.input("x", [1, 4, 8, 8])
    long = net.conv(net.Relu(net.conv(x, 4, 8, stride=2)), 8, 8)
    (block,) = blocks(net.model(net.Relu(net.Add(long, net.conv(x, 4, 8, 1, stride=2)))), "residual")
    weights = 4 * 8 * 9 + 8 * 8 * 9 + 4 * 8
    assert block.label == "Residual, 2 convs + projection"
    assert (block.macs, block.params, block.weight_bytes) == (16 * weights, weights + 24, 4 * (weights + 24))
    assert block.peak_activation_bytes == 4 * (4 * 64 + 2 * 8 * 16)  # the input waits for the shortcut


def test_two_equal_branches_or_a_bias_are_not_a_residual():
    net = Zoo()
    x = net.input("x", [1, 4, 8, 8])
    assert counts(net.model(net.Add(net.Add(net.conv(x, 4, 4), net.conv(x, 4, 4)), net.weight(4, 1, 1)))) == {"conv": 2}


def test_conv_batch_norm_and_activation_are_one_block():
    net = Zoo()
    y = net.BatchNormalization(net.conv(net.input("x", [1, 3, 8, 8]), 3, 4), *(net.weight(4) for _ in range(4)))
    (block,) = blocks(net.model(net.Relu(y)), "conv")
    assert (block.label, len(block.nodes)) == ("Conv 3×3 + BN + ReLU", 3)


def test_embeddings_and_recurrent_layers():
    net = Zoo()
    rows = [net.Gather(net.weight(size, 8), net.input(f"ids{size}", [5, 1], "int64")) for size in (30, 2)]
    model = net.model(net.GRU(net.Add(*rows), net.weight(1, 3 * 4, 8), net.weight(1, 3 * 4, 4), hidden_size=4))
    assert [block.params for block in blocks(model, "embedding")] == [(30 + 2) * 8]
    assert [block.macs for block in blocks(model, "recurrent")] == [5 * 3 * 4 * (8 + 4)]


def mean(net, x):
    return net.ReduceMean(x, np.array([-1]))


def layer_norm(net, x):
    centred = net.Sub(x, mean(net, x))
    spread = net.Sqrt(net.Add(mean(net, net.Pow(centred, f32(2))), f32(1e-5)))
    return net.Add(net.Mul(net.Div(centred, spread), net.weight(WIDTH)), net.weight(WIDTH))


def keras_layer_norm(net, x):
    centre = mean(net, x)
    centred = net.Sub(x, centre)
    scale = net.Reciprocal(net.Sqrt(net.Add(mean(net, net.Mul(centred, centred)), f32(1e-5))))
    scale = net.Mul(scale, net.weight(WIDTH))
    return net.Add(net.Mul(x, scale), net.Sub(net.weight(WIDTH), net.Mul(centre, scale)))


def rms_norm(net, x):
    inverse = net.Reciprocal(net.Sqrt(net.Add(mean(net, net.Pow(x, f32(2))), f32(1e-5))))
    return net.Mul(net.weight(WIDTH), net.Mul(x, inverse))


def tanh_gelu(net, x):
    inner = net.Mul(net.Add(x, net.Mul(net.Pow(x, f32(3)), f32(0.044715))), f32(0.79788))
    return net.Mul(net.Mul(x, f32(0.5)), net.Add(net.Tanh(inner), f32(1)))


@pytest.mark.parametrize(
    ("kind", "spell"),
    [
        ("layer_norm", layer_norm),
        ("layer_norm", keras_layer_norm),
        ("rms_norm", rms_norm),
        ("gelu", tanh_gelu),
        ("gelu", lambda n, x: n.Mul(n.Mul(x, n.Add(n.Erf(n.Div(x, f32(1.41421))), f32(1))), f32(0.5))),
        ("gelu", lambda n, x: n.Mul(x, n.Sigmoid(n.Mul(x, f32(1.702))))),
        ("gelu", lambda n, x: n.QuickGelu(x, domain="com.microsoft")),
        ("silu", lambda n, x: n.QuickGelu(x, domain="com.microsoft", alpha=1.0)),
        ("silu", lambda n, x: n.Mul(x, n.Sigmoid(x))),
        (None, lambda n, x: n.Mul(n.tokens("other"), n.Sigmoid(x))),
    ],
)
def test_spelled_out_norms_and_activations(kind, spell):
    net = Zoo()
    found = inspect_model(net.model(spell(net, net.tokens()))).detected_blocks
    assert [(block.type, len(block.nodes)) for block in found] == ([(kind, len(net.nodes))] if kind else [])


RESNETS = ("legacy", "dynamo", "dynamic", "qdq", "qoperator")
MINILMS = ("fp32", "fp16", "quantized", "q4", "q4_qdq", "bnb4", "ort_fused")


@pytest.mark.parametrize(
    ("name", "kind", "number"),
    [
        *((f"resnet50_{form}", "residual", 3 + 4 + 6 + 3) for form in RESNETS),
        *((f"resnet8{form}", "residual", 3) for form in ("", "_int8", "_keras")),
        *((f"minilm_{form}", "attention", 6) for form in MINILMS),
        ("bert_base_external", "attention", 12),
        ("smollm2_135m_kv_dynamo", "attention", 30),
    ],
)
def test_the_corpus(shared, name, kind, number):
    assert counts(shared / "corpus" / "models" / f"{name}.onnx")[kind] == number


@pytest.mark.parametrize("sum_operator", ["Add", "Sum"])
def test_parallel_branches_are_one_residual_however_they_are_summed(sum_operator):
    net = Net()
    add = getattr(net, sum_operator)
    x = net.input("x", [1, 4])
    first = add(x, net.MatMul(x, net.weight(4, 4)))
    (residual,) = blocks(net.model(add(first, net.MatMul(x, net.weight(4, 4)))), "residual")
    assert residual.macs == 2 * 4 * 4


@pytest.mark.parametrize(("last", "nodes"), [("Relu", 3), ("Softmax", 2), ("LogSoftmax", 2), ("Hardmax", 2)])
def test_an_activation_across_an_axis_is_no_part_of_a_residual(last, nodes):
    net = Net()
    x = net.input("x", [1, 4])
    total = net.Add(x, net.MatMul(x, net.weight(4, 4)))
    (residual,) = blocks(net.model(getattr(net, last)(total)), "residual")
    assert len(residual.nodes) == nodes

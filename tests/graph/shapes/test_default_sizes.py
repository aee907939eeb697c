"""The sizes that open axes get from their consumers, from the metadata and from the model's branches."""

import numpy as np
import pytest
from nets import Net, run
from onnx import TensorProto, helper

from autodoc_gen import inspect_model


def ints(*values):
    return np.int64(values)


def chosen(model, **options):
    report = inspect_model(model, hardware="t4", **options)
    assert report.flop_counts.complete
    assert report.flop_counts.macs
    return report.assumptions.input_shapes


def one_image(net, x):
    planes = net.Unsqueeze(net.Transpose(net.Cast(x, to=TensorProto.FLOAT), perm=[2, 0, 1]), ints(0))
    return net.Conv(net.Pad(planes, ints(0, 0, 1, 1, 0, 0, 1, 1)), net.weight(4, 3, 3, 3))


def with_channel(*kernel, **attributes):
    return lambda net, x: net.Conv(net.Unsqueeze(x, ints(1)), net.weight(4, 1, *kernel), **attributes)


def tensorflow_waveform(net, x):
    planes = net.Transpose(net.Unsqueeze(x, ints(1)), perm=[0, 3, 1, 2])
    return net.Conv(planes, net.weight(4, 1, 1, 80), strides=[1, 4])


def spectrum(net, x):
    frames = net.STFT(net.Unsqueeze(x, ints(2)), np.int64(16), "", np.int64(32))
    return net.MatMul(frames, net.weight(2, 3))


def time_first(net, x):
    return net.Conv(net.Unsqueeze(net.Transpose(x), ints(0)), net.weight(5, 10, 3))


def recurrent(net, x):
    return net.GRU(x, net.weight(1, 12, 6), net.weight(1, 12, 4), hidden_size=4)


def frames_as_batch(net, x):
    return net.Conv(net.Reshape(x, ints(-1, 1, 10)), net.weight(2, 1, 3))


@pytest.mark.parametrize(
    ("build", "declared", "sizes"),
    [
        (one_image, [None, None, 3], [224, 224, 3]),
        (lambda net, x: net.Conv(net.Unsqueeze(x, ints(0)), net.weight(4, 3, 3, 3)), [3, "a", "b"], [3, 224, 224]),
        (with_channel(3, 3), ["n", "rows", "columns"], [1, 224, 224]),
        (with_channel(3, 3), ["n", None, 80], [1, 128, 80]),  # a spectrogram
        (with_channel(64, strides=[32]), [None, None], [1, 16000]),
        (with_channel(10, strides=[5]), ["batch", "sequence"], [1, 16000]),
        (with_channel(3), [None, None], [1, 128]),
        (tensorflow_waveform, ["unk__1", "unk__2", 1], [1, 16000, 1]),
        (spectrum, [None, None], [1, 16000]),
        (time_first, [None, 10], [128, 10]),
        (lambda net, x: net.MatMul(x, net.weight(8, 3)), ["n_samples", 8], [1, 8]),
        (recurrent, [None, None, 6], [128, 1, 6]),
        (frames_as_batch, [None, None, 10], [1, 128, 10]),
    ],
)
def test_an_axis_is_judged_by_what_consumes_it(build, declared, sizes):
    net = Net()
    model = net.model(build(net, net.input("x", declared)))
    assert chosen(model) == {"x": sizes}
    run(model, x=np.zeros(sizes, "float32"))


@pytest.mark.parametrize(
    ("properties", "declared", "sizes"),
    [
        ({"imgsz": "[640, 640]"}, ["batch", 3, "height", "width"], [1, 3, 640, 640]),
        ({"imgsz": "[384, 640]"}, ["batch", 3, "height", "width"], [1, 3, 384, 640]),
        ({"imgsz": "[384, 640]"}, ["batch", 3, 384, None], [1, 3, 384, 640]),
        ({"imgsz": "[384, 640]"}, ["batch", 3, "side", "side"], [1, 3, 384, 384]),
        ({"image_size": "96"}, [None, 3, None, None], [1, 3, 96, 96]),
        ({"input_size": "(3, 48, 320)"}, [None, 3, None, None], [1, 3, 48, 320]),
        ({"imgsz": "large"}, [None, 3, None, None], [1, 3, 224, 224]),
        ({"imgsz": "99999999999999"}, [None, 3, None, None], [1, 3, 224, 224]),
        ({"sample_rate": "8000"}, ["batch", 3, "samples"], [1, 3, 8000]),
    ],
)
def test_the_size_that_the_metadata_declares(properties, declared, sizes):
    net = Net()
    model = net.model(net.Conv(net.input("x", declared), net.weight(2, 3, *[3] * (len(declared) - 2))))
    helper.set_model_props(model, properties)
    assert chosen(model) == {"x": sizes}
    assert chosen(model, batch_size=2) == {"x": [2, *sizes[1:]]}


@pytest.mark.parametrize("symbol", ["past_seq_len_plus_seq_len", "past_sequence_length", "past + seq", "total_len"])
def test_a_mask_without_a_cache_is_as_long_as_the_tokens(symbol):
    net = Net()
    x = net.Mul(net.input("embeds", [1, "seq", 16]), net.Unsqueeze(net.input("mask", [1, symbol]), ints(2)))
    assert chosen(net.model(net.MatMul(x, net.weight(16, 4))))["mask"] == [1, 128]


def test_a_total_length_follows_the_tokens_where_there_is_no_past():
    net = Net()
    x = net.Mul(net.input("embeds", [1, "seq", 16]), net.Unsqueeze(net.input("mask", [1, "total_len"]), ints(2)))
    assert chosen(net.model(net.MatMul(x, net.weight(16, 4))), dims={"seq": 7})["mask"] == [1, 7]


def test_a_forecasters_history_is_not_empty():
    net = Net()
    model = net.model(net.MatMul(net.input("past_values", ["batch", "past_length", 7]), net.weight(7, 4)))
    assert chosen(model) == {"past_values": [1, 128, 7]}


def test_sizes_are_preferred_at_which_the_larger_branch_runs():
    """Like a voice detector with a network for each sample rate, each of which takes one length."""
    net, wide, narrow = Net(), Net(), Net()
    x = net.input("x", [1, None])
    branches = {
        "then_branch": wide.graph(wide.MatMul(x, wide.weight(512, 2))),
        "else_branch": narrow.graph(narrow.MatMul(x, narrow.weight(128, 2))),
    }
    model = net.model(net.If(net.Equal(net.input("rate", [], "int64"), np.int64(16000)), **branches))
    assert chosen(model)["x"] == [1, 512]
    assert chosen(model, input_shapes={"x": [1, 128]})["x"] == [1, 128]

"""Choosing input shapes, and refusing those that cannot be."""

import numpy as np
import pytest
from nets import Net, mlp

from autodoc_gen import AutodocError, inspect_model


def taking(shape, name="x", dtype="float32"):
    net = Net()
    return net.model(net.Identity(net.input(name, shape, dtype)))


def test_an_open_batch_is_one_and_the_report_says_so():
    assumptions = inspect_model(taking(["N", 3, 224, 224])).assumptions
    assert assumptions.input_shapes == {"x": [1, 3, 224, 224]}
    assert "N = 1" in assumptions.notes[0]


@pytest.mark.parametrize(
    ("name", "declared", "chosen"),
    [
        ("input_ids", ["batch_size", "sequence_length"], [1, 128]),
        ("x", ["seq", "batch", 16], [128, 1, 16]),
        ("x", [None, None, None, None], [1, 3, 224, 224]),
        ("x", ["unk__1", "unk__2", "unk__3", 3], [1, 224, 224, 3]),
        ("input_values", ["s0", "s1"], [1, 16000]),
    ],
)
def test_defaults(name, declared, chosen):
    assert inspect_model(taking(declared, name)).assumptions.input_shapes == {name: chosen}


@pytest.mark.parametrize(("side", "patch", "extra"), [(96, 16, 1), (518, 14, 5), (336, 14, 1), (56, 4, 0)])
def test_the_image_size_is_found_from_the_position_table(side, patch, extra):
    net = Net()
    x = net.Conv(net.input("x", [1, 3, "height", "width"]), net.weight(2, 3, patch, patch), strides=[patch] * 2)
    x = net.Concat(net.weight(1, 2, extra), net.Reshape(x, np.int64([1, 2, -1])), axis=2)
    model = net.model(net.Add(x, net.weight((side // patch) ** 2 + extra)))
    assert inspect_model(model).assumptions.input_shapes == {"x": [1, 3, side, side]}


def test_a_position_table_bounds_the_length():
    net = Net()
    x = net.input("x", [1, "length", 4])
    positions = net.Range(np.int64(0), net.Gather(net.Shape(x), np.int64(1)), np.int64(1))
    model = net.model(net.Add(x, net.Gather(net.weight(77, 4), positions)))
    assert inspect_model(model).assumptions.input_shapes == {"x": [1, 77, 4]}
    with pytest.raises(AutodocError, match="entry 99 of 77"):
        inspect_model(model, dims={"length": 100})


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({"input_shapes": {"image": [1, 3, 224, 224]}}, ["'image'", "[1, 3, 224, 224]", "[batch, 224, 224, 3]"]),
        ({"input_shapes": {"img": [1, 224, 224, 3]}}, ["no input named 'img'", "image"]),
        ({"dims": {"bacth": 2}}, ["no dimension named 'bacth'", "dimensions are: batch"]),
        ({"dims": {"batch": 2}, "batch_size": 3}, ["of 3 and of 2"]),
        ({"input_shapes": {"image": [2, 224, 224, 3]}, "batch_size": 3}, ["batch = 3", "Drop one"]),
    ],
)
def test_errors_list_what_the_model_has(options, parts):
    with pytest.raises(AutodocError) as error:
        inspect_model(taking(["batch", 224, 224, 3], "image"), **options)
    assert [part for part in parts if part not in str(error.value)] == []


def test_a_shape_that_fails_inside_the_model_names_the_node_and_a_shape_that_works():
    net = Net()
    model = net.model(net.MatMul(net.input("x", ["n", "features"]), net.weight(20, 3), name="fc"))
    with pytest.raises(AutodocError, match=r"node 'fc'.*runs with x = \[1, 20\]"):
        inspect_model(model, dims={"features": 21})


def test_a_fixed_batch_is_scaled_and_the_report_says_how():
    net = Net()
    x = net.Transpose(net.Reshape(net.input("x", [2, 3, 4]), np.int64([2, 12])))
    report = inspect_model(net.model(net.MatMul(net.weight(5, 12), x)), batch_size=6)
    assert (report.flop_counts.macs, report.inputs[0].shape, report.outputs[0].shape) == (6 * 60, [6, 3, 4], [5, 6])
    assert report.memory_estimates.peak_activation_bytes == 2 * 6 * 12 * 4
    assert "fixes its batch at 2" in report.assumptions.notes[0]


def test_an_input_without_a_shape_is_no_silent_zero():
    model = mlp(4, 5)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    counts = inspect_model(model).flop_counts
    assert not counts.complete
    assert "--input-shape" in counts.reasons[0]
    assert inspect_model(model, input_shapes={"x": [3, 4]}).flop_counts.macs == 3 * 20

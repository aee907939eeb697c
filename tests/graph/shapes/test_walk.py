"""Files that are valid but awkward, and what is reported when a shape cannot be known."""

import numpy as np
import onnx
import pytest
from nets import Net, mlp, run
from onnx import TensorProto, helper, numpy_helper

from autodoc_gen import inspect_model


def annotate(model, name, shape):
    model.graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))


def test_unsorted_nodes():
    model = mlp(4, 5, 6)
    model.graph.node.reverse()
    assert inspect_model(model).flop_counts.macs == 4 * 5 + 5 * 6


def test_a_sparse_initializer_counts_at_its_logical_size():
    net = Net()
    model = net.model(net.MatMul(net.input("x", [1, 4]), "w"))
    parts = numpy_helper.from_array(np.float32([1, 2]), "w"), numpy_helper.from_array(np.int64([0, 7]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [4, 3]))
    report = inspect_model(model)
    assert report.outputs[0].shape == list(run(model, x=np.ones((1, 4), "float32"))[0].shape)
    assert (report.param_counts.total, report.memory_estimates.weight_bytes) == (12, 2 * 4 + 2 * 8)


def test_stale_annotations_do_not_overrule_inference():
    model = mlp(4, 5, 6)
    annotate(model, model.graph.node[0].output[0], [32, 5])
    assert inspect_model(model, batch_size=2).flop_counts.macs == 2 * (4 * 5 + 5 * 6)


@pytest.mark.parametrize(("before", "after", "macs"), [(None, None, 0), (None, ["n", 4], 2 * 12), ([9, 4], [9, 4], 0)])
def test_what_follows_an_unknown_operator_counts_where_sound_annotations_allow(before, after, macs):
    net = Net()
    x = net.Relu(net.input("x", ["n", 4]))
    y = net.Mystery(x, domain="custom")
    model = net.model(net.MatMul(y, net.weight(4, 3)))
    annotate(model, x, before)
    annotate(model, y, after)
    counts = inspect_model(model, dims={"n": 2}).flop_counts
    assert (counts.macs, counts.complete, "Mystery" in counts.uncounted) == (macs, False, True)


def test_a_reshape_after_an_unknown_operator_brings_the_shapes_back():
    net = Net()
    x = net.Reshape(net.Mystery(net.input("x", [2, 4]), domain="custom"), np.int64([4, 2]))
    counts = inspect_model(net.model(net.MatMul(net.Transpose(x), net.weight(4, 3)))).flop_counts
    assert (counts.macs, counts.uncounted) == (2 * 4 * 3, ["Mystery"])


def test_absent_weights_leave_every_structural_figure(tmp_path):
    onnx.save(mlp(40, 50), tmp_path / "m.onnx", save_as_external_data=True, location="weights.bin")
    (tmp_path / "weights.bin").unlink()
    report = inspect_model(tmp_path / "m.onnx")
    assert (report.param_counts.total, report.flop_counts.macs, report.flop_counts.complete) == (2050, 2000, True)
    assert report.memory_estimates.weight_bytes == 4 * 2050
    assert "weights.bin" in report.notices[0]


def test_shapes_that_depend_on_data_are_a_lower_bound_until_the_model_is_run(tmp_path):
    net = Net()
    boxes = net.MatMul(net.input("boxes", [1, 3, 4]), np.eye(4, dtype="float32"))
    kept = net.NonMaxSuppression(boxes, net.input("scores", [1, 1, 3]), np.int64([9]), np.float32([0.5]))
    chosen = net.Gather(boxes, net.Gather(kept, np.int64(2), axis=1), axis=1)
    path = net.save(tmp_path / "m.onnx", net.MatMul(chosen, net.weight(4, 10)))
    report = inspect_model(path)
    assert (report.flop_counts.macs, report.flop_counts.complete) == (3 * 16, False)
    assert not report.memory_estimates.peak_complete
    assert "--inputs" in report.flop_counts.reasons[0]
    np.savez(tmp_path / "in.npz", boxes=[[[0, 0, 1, 1], [0, 0, 1, 1], [5, 5, 6, 6]]], scores=[[[0.9, 0.8, 0.7]]])
    counts = inspect_model(path, inputs=tmp_path / "in.npz").flop_counts
    assert (counts.macs, counts.complete) == (3 * 16 + 2 * 40, True)  # two of the boxes coincide


def test_only_the_root_of_an_unknown_shape_is_given_as_a_reason():
    net = Net()
    zeros = net.ConstantOfShape(net.Shape(net.NonZero(net.input("x", [5]))))
    (reason,) = inspect_model(net.model(net.MatMul(net.weight(3, 1), zeros))).flop_counts.reasons
    assert "NonZero" in reason


def test_an_optional_input_is_taken_to_be_given():
    net = Net()
    model = net.model(net.MatMul(net.OptionalGetElement("x"), net.weight(4, 3)))
    optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, ["n", 4]))
    model.graph.input.append(helper.make_value_info("x", optional))
    assert inspect_model(model, batch_size=2).flop_counts.macs == 2 * 12

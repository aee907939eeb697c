"""If, Loop, Scan and local functions."""

import numpy as np
import pytest
from nets import Net
from onnx import helper

from autodoc_gen import inspect_model

ROW = np.ones((1, 8), "float32")


def branch(x, *widths):
    net = Net()
    for before, after in zip((8, *widths), widths, strict=False):
        x = net.MatMul(x, net.weight(before, after))
    return net.graph(x)


def loop_body(state_shape=(1, 8)):
    net = Net()
    return net, net.input("i", [], "int64"), net.input("go", [], "bool"), net.input("h", state_shape)


def choice():
    net = Net()
    x = net.input("x", [1, 8])
    return net.model(net.If(net.input("c", [], "bool"), then_branch=branch(x, 8), else_branch=branch(x, 20, 8)))


def test_an_undecided_if_costs_its_dearer_branch_and_says_so():
    report = inspect_model(choice())
    assert (report.flop_counts.macs, report.param_counts.total) == (2 * 8 * 20, 64 + 2 * 8 * 20)
    assert "dearer" in " ".join(report.assumptions.notes)


def test_a_branch_that_cannot_run_is_not_said_to_be_the_cheaper_one():
    net, wide = Net(), Net()
    x = net.input("x", [1, 8])
    otherwise = wide.graph(wide.MatMul(x, wide.weight(16, 99)))
    report = inspect_model(
        net.model(net.If(net.input("c", [], "bool"), then_branch=branch(x, 8), else_branch=otherwise))
    )
    assert report.flop_counts.macs == 64
    assert "only branch that runs" in report.assumptions.notes[0]


def test_example_inputs_decide_an_if(tmp_path):
    np.savez(tmp_path / "in.npz", x=ROW, c=True)
    assert inspect_model(choice(), inputs=tmp_path / "in.npz").flop_counts.macs == 64


@pytest.mark.parametrize(("rows", "macs"), [(1, 64), (3, 3 * 2 * 8 * 20)])
def test_shapes_decide_an_if(rows, macs):
    net = Net()
    x = net.input("x", ["n", 8])
    single = net.Equal(net.Size(x), np.int64(8))
    model = net.model(net.If(single, then_branch=branch(x, 8), else_branch=branch(x, 20, 8)))
    assert inspect_model(model, dims={"n": rows}).flop_counts.macs == macs


def test_nested_control_flow_with_a_weight_from_the_outermost_scope(matches_runtime):
    net, (body, i, go, h), then, otherwise = Net(), loop_body(), Net(), Net()
    weight = net.constant(net.weight(8, 8))
    branches = {"then_branch": then.graph(then.MatMul(h, weight)), "else_branch": otherwise.graph(otherwise.Relu(h))}
    y = body.If(body.Less(i, np.int64(3)), **branches)
    graph = body.graph(body.Identity(go), y, body.Relu(y))
    outputs = net.Loop(np.int64(7), np.array(True), net.input("x", [1, 8]), body=graph, outputs=2)
    matches_runtime(net, x=ROW)
    report = inspect_model(net.model(*outputs))
    assert (report.flop_counts.macs, report.param_counts.total) == (3 * 64, 64)


def test_a_state_that_grows_is_followed_trip_by_trip(matches_runtime):
    net, (body, _, go, h) = Net(), loop_body([None, 8])
    graph = body.graph(body.Identity(go), body.Concat(h, body.MatMul(h, body.weight(8, 8)), axis=0))
    net.Loop(np.int64(4), "", net.input("x", [1, 8]), body=graph)
    assert matches_runtime(net, x=ROW).tally.cost[0] == (1 + 2 + 4 + 8) * 64


def test_a_size_that_a_loop_computes_shapes_what_follows(matches_runtime):
    net, body = Net(), Net()
    _, go, size = body.input("i", [], "int64"), body.input("go", [], "bool"), body.input("size", [2], "int64")
    graph = body.graph(body.Identity(go), body.Mul(size, np.int64([2, 1])))
    x = net.input("x", [1, 8])
    net.Expand(x, net.Loop(np.int64(3), "", net.Shape(x), body=graph))
    matches_runtime(net, x=ROW)


def test_a_loop_that_data_ends_is_a_lower_bound_until_it_is_run(tmp_path):
    net, (body, _, _, h) = Net(), loop_body()
    doubled = body.MatMul(h, 2 * np.eye(8, dtype="float32"))
    graph = body.graph(body.Less(body.ReduceMax(doubled, keepdims=0), np.float32(20)), doubled)
    path = net.save(tmp_path / "m.onnx", net.Loop("", np.array(True), net.input("x", [1, 8]), body=graph))
    counts = inspect_model(path).flop_counts
    assert (counts.macs, counts.complete) == (64, False)
    np.savez(tmp_path / "in.npz", x=ROW)
    counts = inspect_model(path, inputs=tmp_path / "in.npz").flop_counts
    assert (counts.macs, counts.complete) == (5 * 64, True)  # 2, 4, 8, 16, 32


def test_scan_costs_its_body_for_each_slice(matches_runtime):
    net, body = Net(), Net()
    h = body.Add(body.input("h", [1, 8]), body.MatMul(body.input("row", [1, 8]), body.weight(8, 8)))
    axes = {"num_scan_inputs": 1, "scan_input_axes": [1], "scan_output_axes": [-1]}
    net.Scan(ROW, net.input("x", [1, "steps", 8]), body=body.graph(h, body.Relu(h)), outputs=2, **axes)
    assert matches_runtime(net, x=np.ones((1, 5, 8), "float32")).tally.cost[0] == 5 * 64


def test_a_function_is_counted_for_each_call_and_its_weight_once():
    inner, outer, net = Net(), Net(), Net()
    y = inner.MatMul("a", inner.Constant(value=helper.make_tensor("w", 1, [8, 8], inner.weight(8, 8))))
    z = outer.Dense(outer.Dense("a", domain="local"), domain="local")
    model = net.model(net.Twice(net.Dense(net.input("x", [1, 8]), domain="local"), domain="local"))
    model.functions.append(helper.make_function("local", "Dense", ["a"], [y], inner.nodes, model.opset_import))
    model.functions.append(helper.make_function("local", "Twice", ["a"], [z], outer.nodes, model.opset_import))
    report = inspect_model(model)
    assert (report.flop_counts.macs, report.param_counts.total, report.flop_counts.complete) == (3 * 64, 64, True)

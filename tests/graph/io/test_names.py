"""The model's own names are the ones that are published."""

import numpy as np
from nets import Net, run
from onnx import ValueInfoProto, helper

from autodoc_gen import inspect_model
from autodoc_gen.graph.io.export import write_model
from autodoc_gen.graph.io.load import load


def branch(operator, output):
    return helper.make_graph([helper.make_node(operator, ["x"], [output])], "branch", [], [ValueInfoProto(name=output)])


def test_an_output_keeps_its_name_though_a_branch_uses_it_too(tmp_path):
    net = Net()
    net.input("x", [1, 4])
    branches = {"then_branch": branch("Relu", "logits"), "else_branch": branch("Neg", "logits")}
    net.nodes.append(helper.make_node("If", [net.input("flag", [], "bool")], ["logits"], **branches))
    model = net.model("logits")
    assert [port.name for port in inspect_model(model).outputs] == ["logits"]

    write_model(load(model), tmp_path / "copy.onnx")
    assert load(tmp_path / "copy.onnx").graph.outputs == ["logits"]
    (result,) = run(tmp_path / "copy.onnx", x=np.ones((1, 4), "float32"), flag=np.array(False))
    assert result.tolist() == [[-1] * 4]

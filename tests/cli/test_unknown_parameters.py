"""Parameters that cannot be counted read so wherever they are shown, and keep no budget."""

import csv
import json

import numpy as np
import pytest
from nets import Net, mlp
from sites import Project

from autodoc_gen import inspect_model


@pytest.fixture
def compiled():
    net = Net()
    return net.model(net.EPContext(net.input("x", [1, 4]), ep_cache_context=bytes(2048), domain="com.microsoft"))


@pytest.fixture
def project(tmp_path, compiled):
    project = Project(tmp_path, hardware=["t4"])
    project.write("models/compiled.onnx", compiled.SerializeToString())
    project.write("models/plain.onnx", mlp(4, 3).SerializeToString())
    return project


def test_the_console(cli, project):
    lines = cli(project.models / "compiled.onnx", "--hardware", "t4").stdout.splitlines()
    assert "not known" in next(line for line in lines if "Parameters" in line)
    assert "0" not in next(line for line in lines if line.strip().startswith("EPContext"))
    assert any("Weights are held by" in line for line in lines)


def test_a_budget_cannot_be_kept(cli, project):
    output = cli("check", project.models / "compiled.onnx", "--max-params", "1G", status=1).stdout
    assert "cannot be confirmed" in " ".join(output.split())
    cli("check", project.models / "plain.onnx", "--max-params", "1G")


def test_the_card_and_the_catalog(project):
    files = project.generate().files
    assert "Parameters are not all known" in files["models/compiled/index.md"]
    assert "Parameters are not all known" not in files["models/plain/index.md"]
    models = json.loads(files["models/catalog.json"])["models"]
    assert {model["slug"]: model["params_complete"] for model in models} == {"compiled": False, "plain": True}


def stripped():
    """A layer with a placeholder for its kernel and a real bias, one with no stored tensor, and a whole one."""
    net = Net()

    def placeholder(*shape):
        return net.ConstantOfShape(np.int64(shape))

    x = net.Relu(net.Conv(net.input("x", [1, 2, 4, 4]), placeholder(3, 2, 1, 1), net.weight(3), name="partly"))
    x = net.BatchNormalization(net.Conv(x, placeholder(3, 3, 1, 1), name="unknown"), *[placeholder(3)] * 4, name="norm")
    return net.model(net.Relu(net.Conv(net.Relu(x), net.weight(5, 3, 1, 1), name="whole")))


def pager_rows(script):
    return [row["cells"] for row in json.loads(script[script.index("{") : script.rindex("}") + 1])["rows"]]


def test_nodes_blocks_and_sizes(tmp_path):
    project = Project(tmp_path, hardware=["t4"])
    project.write("models/m.onnx", stripped().SerializeToString())
    files = project.generate().files
    nodes = {cells[1][0]: cells[4] for cells in pager_rows(files["models/m/operators/nodes.js"])}
    assert [nodes[name] for name in ("partly", "unknown", "norm", "whole")] == [[3, "≥ "], None, None, 15]
    blocks = [(cells[3], cells[5]) for cells in pager_rows(files["models/m/graph/blocks.js"])]
    assert blocks == [([3, "≥ "], [12, "≥ "]), (None, None), (15, 60)]
    rows = {row["name"]: row for row in csv.DictReader(files["models/m/operators/nodes.csv"].splitlines())}
    assert (rows["unknown"]["params"], rows["partly"]["params_complete"]) == ("", "False")
    assert "at least 72 B of float32" in files["models/m/index.md"]
    assert "≥ 72 B" in files["models/m/hardware/index.md"]


def test_a_fit_in_memory_is_not_claimed():
    estimate = inspect_model(stripped(), hardware="t4").hardware_estimates
    assert (estimate.fits_in_vram, estimate.max_batch_size) == (None, None)


def test_biases_that_are_passed_in_with_the_weights():
    net = Net()
    product = net.MatMul(net.input("x", ["batch", 4]), net.input("fc.weight", [4, 3]))
    rows = inspect_model(net.model(net.Relu(net.Add(product, net.input("fc.bias", [3])))), hardware="t4").nodes
    assert [row.params_complete for row in rows] == [False, False, True]

"""Parameters that cannot be counted read so wherever they are shown, and keep no budget."""

import json

import pytest
from nets import Net, mlp
from sites import Project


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

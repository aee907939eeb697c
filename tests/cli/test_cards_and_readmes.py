"""Shared cards use the files around a model, and lose none of them."""

import onnx
import pytest
from nets import mlp

README = "---\nlicense: mit\nlanguage: fi\n---\nIt tells the kinds of iris apart.\n"


@pytest.fixture
def model(tmp_path):
    (tmp_path / "onnx").mkdir()
    for name in ("model", "model_int8"):
        onnx.save(mlp(4, 3), tmp_path / f"onnx/{name}.onnx")
    (tmp_path / "README.md").write_text(README)
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "onnx/model.yml").write_text("owner: Botany")
    return tmp_path / "onnx/model_int8.onnx"


def test_a_card_takes_the_place_of_the_readme_and_never_holds_itself(cli, model, tmp_path):
    readme = tmp_path / "README.md"
    assert "README.original.md" in cli("inspect", model, "-q", "--out-md", readme).stderr
    first = readme.read_text("utf-8")
    assert "license: mit\nlanguage:\n- fi" in first and "Owner: Botany" in first and "<p>It tells" in first
    cli("inspect", model, "-q", "--out-md", readme)
    assert readme.read_text("utf-8") == first
    assert (tmp_path / "README.original.md").read_text() == README

    readme.write_text("Newer words.")
    assert "would be lost" in cli("inspect", model, "--out-md", readme, status=2).stderr
    assert readme.read_text() == "Newer words."


@pytest.mark.parametrize(("flag", "name"), [("--out-json", "config.json"), ("--out-html", "README.md")])
def test_other_outputs_are_refused(cli, model, tmp_path, flag, name):
    assert "would be lost" in cli("inspect", model, flag, tmp_path / name, status=2).stderr

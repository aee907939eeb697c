"""Shared cards use the files around a model, and lose none of them."""

import numpy as np
import onnx
import pytest
import yaml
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


def test_a_card_that_replaces_the_readme_keeps_its_results(cli, tmp_path):
    onnx.save(mlp(4, 3), tmp_path / "model.onnx")
    results = [
        {"dataset": {"name": "beans", "split": split}, "metrics": [{"type": "accuracy", "value": value}]}
        for split, value in {"test": 0.9, "validation": 0.95}.items()
    ]
    keys = {"license": "mit", "inference": False, "model-index": [{"results": results}]}
    (tmp_path / "README.md").write_text(f"---\n{yaml.safe_dump(keys)}---\n")
    for _ in range(2):
        cli("inspect", tmp_path / "model.onnx", "--out-md", tmp_path / "README.md")
        _, front_matter, body = (tmp_path / "README.md").read_text().split("---\n", 2)
        assert yaml.safe_load(front_matter).items() >= keys.items()
        assert "beans (validation)" in body


def test_a_card_has_the_quality_on_the_sidecars_samples_and_names_the_other_files(cli, tmp_path):
    for name in ("net", "net_opt"):
        onnx.save(mlp(4, 3), tmp_path / f"{name}.onnx")
    (tmp_path / "net.yml").write_text("samples: test.npz")
    arguments = ("inspect", tmp_path / "net.onnx", "--out-md", tmp_path / "card.md")
    assert "The results on samples are left out" in cli(*arguments).stderr
    np.savez(tmp_path / "test.npz", x=np.ones((3, 4), "float32"), labels=[0, 1, 2])
    cli(*arguments)
    card = (tmp_path / "card.md").read_text()
    assert "33.3%" in card and "_opt.onnx" in card

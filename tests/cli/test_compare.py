import json

import numpy as np
import onnx
import pytest
from nets import mlp
from onnx import numpy_helper


@pytest.fixture
def revisions(tmp_path):
    """The second has the weight of `fc1` 1% larger, which is an error of 40 dB."""
    model, paths = mlp(4, 6, 3), [tmp_path / folder / "net.onnx" for folder in ("old", "new")]
    for path in paths:
        path.parent.mkdir()
        onnx.save(model, path)
        weight = model.graph.initializer[2]
        weight.raw_data = (numpy_helper.to_array(weight) * np.float32(1.01)).tobytes()
    return paths


def test_the_console_json_and_markdown_name_the_layer(cli, revisions, tmp_path):
    np.savez(tmp_path / "s.npz", x=np.ones((5, 4), "float32"))
    outputs = "--out-json", tmp_path / "c.json", "--out-md", tmp_path / "c.md"
    printed = cli("compare", *revisions, "--samples", tmp_path / "s.npz", *outputs).stdout
    for text in (printed, (tmp_path / "c.md").read_text()):
        assert all(
            part in text
            for part in ("old/net", "new/net", "1 layer differs: fc1", "40.0 dB", "On 5 samples: output SQNR")
        )
    (other,) = json.loads((tmp_path / "c.json").read_text())["others"]
    assert [layer["sqnr_db"] for layer in other["layers"]] == [None, pytest.approx(40, abs=0.01)]
    assert (other["outputs"]["samples"], other["accuracy"]) == (5, None)


def test_a_model_equals_itself(cli, revisions):
    assert "No difference was found." in cli("compare", revisions[0], revisions[0]).stdout


def test_bad_usage_changes_no_model(cli, revisions, tmp_path):
    before = revisions[1].read_bytes()
    cli("compare", revisions[0], status=2)
    cli("compare", *revisions, "--samples", tmp_path / "absent.npz", status=2)
    cli("compare", *revisions, "--out-json", revisions[1], status=2)
    assert revisions[1].read_bytes() == before

"""Weights are published only on request, and a card says where a model cannot be tried."""

import json

import pytest
import task_models as models
from nets import mlp
from sites import Project

from autodoc_gen import AutodocError
from autodoc_gen.site import copies


def test_by_default_the_site_holds_no_weights(tmp_path, stages_run):
    project = Project(tmp_path)
    models.sentiment(project.models / "m")
    project.write("models/plain.onnx", mlp(4, 4))
    catalog = project.generate()
    assert not catalog.copies and '"url": null' in catalog.files["models/m--model/try/task.js"]
    assert "models/plain/try/index.md" not in catalog.files
    assert "cannot be tried in a browser, since it gives only tensors" in catalog.files["models/plain/index.md"]


def test_published_weights_have_links_and_a_limit(tmp_path, stages_run, monkeypatch, caplog):
    monkeypatch.setattr(copies, "_LARGEST_SITE", 100)
    project = Project(tmp_path, publish_weights=True)
    models.sentiment(project.models / "m")
    catalog = project.generate()
    (row,) = json.loads(catalog.files["models/catalog.json"])["models"]
    assert {f"models/{file['url']}" for file in row["downloads"] + row["companions"]} == catalog.copies.keys()
    assert sorted(file.name for file in catalog.copies.values()) == ["model.onnx", "vocab.txt"]
    assert "GitHub Pages holds 1 GB" in caplog.text


@pytest.mark.parametrize(
    ("value", "said"), [("node_modules", "npm install"), ("https://a:b@example.org/", "no password")]
)
def test_a_web_runtime_that_cannot_serve_is_refused(tmp_path, stages_run, value, said):
    with pytest.raises(AutodocError, match=said):
        Project(tmp_path, web_runtime=value).generate()


def test_a_file_that_is_too_large_for_a_branch_is_named_with_its_folder(tmp_path, stages_run, monkeypatch, caplog):
    monkeypatch.setattr(copies, "_LARGEST_IN_GIT", 100)
    project = Project(tmp_path, publish_weights=True)
    models.prices(project.models / "m")
    with caplog.at_level("INFO"):
        project.generate()
    assert "so publish m/model.onnx by the workflow" in caplog.text

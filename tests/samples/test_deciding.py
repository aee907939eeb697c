"""The site, the commands and the gate all go by the task's metric."""

import json
import subprocess

import numpy as np
import pytest
import task_models as models
import yaml
from sites import Project

from autodoc_gen import check, compare_models, quantize, simulate
from autodoc_gen.render.catalog.index import quality_cell
from autodoc_gen.report.catalog import CatalogModel
from autodoc_gen.report.metrics import Metric

SWAPPED = [[0, 0, 2], [0, 2, 0], [2, 0, 0]]
"""Takes red for blue, and blue for red."""


def photos(folder, each=4):
    for colour in models.COLOURS:
        for number in range(each):
            models.photo(folder / colour / f"secret{number}.png", colour)
    return folder


def test_a_site_measures_once_and_publishes_no_sample(tmp_path, stages_run):
    project = Project(tmp_path)
    models.colour_classifier(project.models / "m")
    photos(tmp_path / "secret_data")
    project.write("secret_data/red/secret_cut.png", "no picture")
    project.write("models/m/model.yml", "samples: ../../secret_data\nstatus: deprecated\nlimitations: [Dim light]")
    files = project.generate().files
    assert "Its accuracy is 100% on 12 samples" in files["models/m--model/quality/index.md"]
    assert "Dim light" in files["models/m--model/index.md"] and "Dim light" in files["models/bom.cdx.json"]
    assert not [name for name, text in files.items() if "secret" in str(text)]

    stages_run.clear()
    project.write("models/m/model.md", "New prose.")
    project.generate()
    assert "try_out" not in stages_run
    models.photo(tmp_path / "secret_data/red/secret0.png", "blue")
    assert "Its accuracy is 91.7%" in project.generate().files["models/m--model/quality/index.md"]


def test_a_page_never_quotes_why_the_samples_are_unusable(tmp_path, stages_run, caplog):
    project = Project(tmp_path)
    models.sentiment(project.models)
    project.write("models/data.csv", "text,label\ngood,secret")
    project.write("models/model.yml", "samples: data.csv")
    assert not [name for name, text in project.generate().files.items() if "secret" in str(text)]
    assert "'secret' are not among" in caplog.text


def failing_on_black(folder, name="model.onnx"):
    """The colour classifier, but for the root of the sum of a photo's means plus 2, which for black is -1."""
    net = models.Net()
    means = net.Flatten(net.GlobalAveragePool(net.input("pixel_values", ["batch", 3, 8, 8])))
    root = net.Sqrt(net.Add(net.ReduceSum(means, models.ints(1)), np.float32(2)))
    logits = net.Add(net.MatMul(means, np.float32(2 * np.eye(3))), root)
    files = {"config.json": models.config(models.COLOURS), "preprocessor_config.json": models.PROCESSOR}
    return models.save(net, folder, {"logits": logits}, files, name)


def test_an_error_names_the_sample_that_the_model_fails_on(tmp_path, cli, caplog):
    models.photo(photos(tmp_path / "data") / "red/secret_night.png", "black")
    model = failing_on_black(tmp_path / "m")
    said = cli("inspect", model, "--samples", tmp_path / "data", status=2).stderr
    assert "red/secret_night.png" in said and "holds NaN" in said

    comparison = compare_models(models.colour_classifier(tmp_path / "base"), model, samples=tmp_path / "data")
    assert "red/secret_night.png" in caplog.text
    assert "holds NaN" in comparison.to_json() and "secret" not in comparison.to_json()


def test_a_site_does_not_name_the_sample_that_a_model_fails_on(tmp_path, stages_run, caplog):
    project = Project(tmp_path)
    models.photo(photos(tmp_path / "data") / "red/secret_night.png", "black")
    models.colour_classifier(project.models / "m")
    failing_on_black(project.models / "m", "model_opt.onnx")
    project.write("models/m/model.yml", "samples: ../../data")
    files = project.generate().files
    assert any("Its metrics could not be measured" in str(text) for text in files.values())
    assert not [name for name, text in files.items() if "secret" in str(text)]
    assert "red/secret_night.png" in caplog.text


@pytest.mark.parametrize(("each", "is_clear"), [(1, False), (8, True)])
def test_a_comparison_says_when_the_samples_cannot_tell(tmp_path, each, is_clear):
    base, other = models.colour_classifier(tmp_path / "a"), models.colour_classifier(tmp_path / "b", SWAPPED)
    outputs = compare_models(base, other, samples=photos(tmp_path / "data", each)).others[0].outputs
    assert outputs.metrics[0].text == "accuracy 100% → 33.3%"
    assert (outputs.caveat is None) == is_clear


def test_texts_of_any_length_serve_a_simulation(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\ngood,positive\nbad bad a good,negative")
    assert simulate(models.sentiment(tmp_path), samples=tmp_path / "a.csv").outputs.metrics[0].after == 1


def test_the_metric_is_the_default_budget_of_quantize(tmp_path):
    net = models.Net()
    image = net.input("pixel_values", ["batch", 3, 8, 8])
    spread = np.repeat(np.repeat(np.eye(3, dtype="float32"), 64, axis=0), 64, axis=1) / 64
    logits = net.MatMul(net.Relu(net.MatMul(net.Flatten(image), spread)), spread[:, ::64])
    files = {"config.json": models.config(models.COLOURS), "preprocessor_config.json": models.PROCESSOR}
    model = models.save(net, tmp_path / "m", {"logits": logits}, files)
    result = quantize(model, tmp_path / "small.onnx", samples=photos(tmp_path / "data"), mode="dynamic")
    assert result.met and result.budget == "its accuracy at most 1.0% worse"
    assert (result.outputs.metrics[0].after, result.outputs.metrics[0].samples) == (1, 6)


def test_the_gate_holds_limits_fields_and_the_earlier_quality(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    model = models.colour_classifier(tmp_path / "m")
    photos(tmp_path / "data", 8)
    model.with_suffix(".yml").write_text("samples: ../data")
    readme = "---\nlicense: mit\n---\n## Intended uses & limitations\nSorting paint.\n"
    readme += "## Training data\n[More Information Needed]"
    (tmp_path / "m/README.md").write_text(readme)
    for command in ("init -q", "add .", "-c user.name=A -c user.email=a@example.org commit -qm First"):
        subprocess.run(["git", *command.split()], check=True)
    cli("check", model, "--min-metric", "Accuracy=99%", "--require", "intended_use,license")
    assert "training_data" in cli("check", model, "--require", "training-data", status=1).output
    assert "the samples give accuracy, macro_f1" in cli("check", model, "--max-metric", "wer=0.1", status=1).output

    models.colour_classifier(tmp_path / "m", SWAPPED)
    assert "Macro F1" in cli("check", model, "--min-metric", "macro_f1=99%", status=1).output
    (breach,) = check(model, against="HEAD").models[0].breaches
    assert breach.text.startswith("accuracy 100% → 33.3% on 24 samples")
    assert "red/secret0.png: blue (96%), not red" in cli("inspect", model, "--worst", 20).output


def test_the_gate_measures_every_model_whose_tokenizer_has_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = models.sentiment(tmp_path / "m")
    model.with_name("model_opt.onnx").write_bytes(model.read_bytes())
    (tmp_path / "a.csv").write_text("text,label\n" + "good,positive\nbad,negative\n" * 10)
    model.with_suffix(".yml").write_text("samples: ../a.csv")
    for command in ("init -q", "add .", "-c user.name=A -c user.email=a@example.org commit -qm First"):
        subprocess.run(["git", *command.split()], check=True)
    assert not check("m", against="HEAD").changes

    (file,) = (each for each in model.parent.iterdir() if each.name in ("vocab.txt", "tokenizer.json"))
    file.write_text(file.read_text().replace("good", "other").replace("bad", "good").replace("other", "bad"))
    result = check("m", against="HEAD")
    assert [change.files for change in result.changes] == [["tokenizer"]] * 2
    assert [each.breaches[0].text.partition(" on ")[0] for each in result.models] == ["accuracy 100% → 0.0%"] * 2


def test_a_readme_carries_measured_results_that_are_never_read_as_declared(tmp_path, cli):
    model = models.colour_classifier(tmp_path / "m")
    arguments = ("inspect", model, "--samples", photos(tmp_path / "data"), "--out-md", tmp_path / "m/README.md")
    cli(*arguments)
    cli(*arguments)
    _, front_matter, body = (tmp_path / "m/README.md").read_text().split("---\n", 2)
    (result,) = yaml.safe_load(front_matter)["model-index"][0]["results"]
    assert result["metrics"][0] == {"type": "accuracy", "name": "accuracy", "value": 1}
    assert "declared" not in body and "secret" not in json.dumps(result)


def test_the_catalog_ranks_only_like_against_like():
    def order(name, value):
        metric = Metric(name=name, value=value, source="measured")
        return quality_cell([CatalogModel(slug="", path="", title="", metrics=[metric])]).sort

    assert order("accuracy", 0.9) > order("accuracy", 0.1) > order("perplexity", 2) > order("perplexity", 140)

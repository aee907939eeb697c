"""What the files in a model's folder say."""

import json

import pytest

from autodoc_gen.sources.discovery import find
from autodoc_gen.sources.library import read_folder
from autodoc_gen.sources.tree import Tree

FRONT_MATTER = "---\nlicense: mit\n---\n"


def facts_of(folder, name, content):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_folder(folder, Tree())


def test_the_front_matter_of_the_hub(tmp_path):
    text = """---
license: other
license_name: acme-1.0
language: [en, no]
datasets: speech
base_model: [acme/big]
tags: [onnx, automatic-speech-recognition]
model-index:
- results:
  - dataset: {name: Clean speech, type: speech}
    metrics: [{type: wer, value: 7.5}, {type: cer, value: unknown}]
---
Text."""
    facts = facts_of(tmp_path, "readme.md", text)
    assert (facts.license, facts.task) == ("acme-1.0", "automatic-speech-recognition")
    assert (facts.languages, facts.datasets, facts.base_models) == (("en", "no"), ("speech",), ("acme/big",))
    assert [(each.name, each.value, each.dataset) for each in facts.metrics] == [("wer", "7.5", "Clean speech")]
    assert "'cer' is not one number" in facts.notices[0]


@pytest.mark.parametrize(
    "text",
    [
        "# Notes\n\nThe password is on the wall.",
        "---\ntitle: Notes\n---\nOur own notes.",
        "---\ntags: [onnx, todo]\nlanguage: en\n---\nOur own notes.",
        "---\nlicense: mit\ndraft: true\n---\nOur own notes.",
    ],
)
def test_any_other_readme_is_not_published(tmp_path, text):
    assert not any(value for _, value in facts_of(tmp_path, "README.md", text))


@pytest.mark.parametrize(
    ("body", "purpose"),
    [
        (
            "# M\n\n[![a b c d e](x.svg)](y) [one two three four](z)\n\nIt *finds* cats\nin `photos`.",
            "It finds cats in photos.",
        ),
        ("Install it with this:\n\n```\npip install a b c\n```", None),
        ("It finds cats in photos of homes. " + "Very " * 60 + "fast.", "It finds cats in photos of homes."),
    ],
)
def test_the_purpose_is_the_first_prose(tmp_path, body, purpose):
    assert facts_of(tmp_path, "README.md", FRONT_MATTER + body).description == purpose


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "---\nlicense: [mit\n---\n"),
        ("README.md", "---\nlicense: mit\n"),
        ("config.json", "{"),
        ("preprocessor_config.json", ""),
        ("preprocessor_config.json", '{"image_processor_type": "ViTImageProcessor", "image_mean": [0.5, "n/a"]}'),
        ("MLmodel", "a: b: c"),
    ],
)
def test_a_damaged_file_gives_a_notice_without_its_path(tmp_path, name, text):
    (notice,) = facts_of(tmp_path, name, text).notices
    assert notice.startswith(f"{name} is not used: ") and str(tmp_path) not in notice


def test_the_purpose_does_not_give_away_a_password_in_backticks(tmp_path):
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\nIt is in a zip whose password is `hush` for now.")
    assert read_folder(tmp_path, Tree()).description == "It is in a zip whose password is (withheld) for now."


def test_a_readme_of_front_matter_alone_is_withheld_too(tmp_path):
    (tmp_path / "README.md").write_text("---\nlicense: mit\ntags: [project-hush]\nstatus: hush\n---\n")
    left = read_folder(tmp_path, Tree()).without_readme()
    assert (left.license, left.tags, left.status) == ("mit", (), None)


def test_labels_go_by_their_numbers_and_placeholders_are_none(tmp_path):
    config = {"architectures": ["ViTForImageClassification"], "id2label": {"1": "dog", "0": "cat", "note": "x"}}
    facts = facts_of(tmp_path, "config.json", config)
    assert (facts.task, facts.class_names) == ("image-classification", ("cat", "dog"))
    assert not facts_of(tmp_path, "config.json", {"id2label": {"0": "LABEL_0"}, "architectures": 3}).class_names


def test_mlflow_names_the_entry_and_its_version_unless_the_sidecar_does(tmp_path):
    assert facts_of(tmp_path, "MLmodel", "flavors: {}\nmetadata:\n  owner: Risk").owner == "Risk"
    (tmp_path / "registered_model_meta").write_text("model_name: churn\nmodel_version: '3'\n")
    assert find(tmp_path / "model.onnx", tmp_path, Tree()).sidecar.version == "3"
    (tmp_path / "model.yml").write_text("version: 3.1")
    sidecar = find(tmp_path / "model.onnx", tmp_path, Tree()).sidecar
    assert (sidecar.entry, sidecar.version) == ("churn", "3.1")


def test_a_withheld_readme_leaves_no_notice_whatever_its_capitals(tmp_path):
    text = "---\nlicense: mit\nmodel-index: [{results: [{metrics: [{type: secret, value: unknown}]}]}]\n---\nText."
    facts = facts_of(tmp_path, "readme.md", text)
    assert len(facts.notices) == 1 and facts.without_readme().notices == ()

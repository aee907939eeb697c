"""Which files are one entry, and what the catalog says of it."""

import hashlib
import html
import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from nets import Net, mlp
from sites import Project, report_of

from autodoc_gen.config.sidecar import Sidecar
from autodoc_gen.sources.discovery import Found
from autodoc_gen.sources.entries import find_entries
from autodoc_gen.sources.layouts import place_of


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def entries_of(paths, sidecars=None):
    """Each entry's title, with the version and part of each of its files."""
    models = [
        Found(Path(name), name, place_of(Path(name)), (sidecars or {}).get(name, Sidecar())) for name in paths.split()
    ]
    entries = find_entries(models, {})
    assert len({entry.slug for entry in entries}) == len(entries)
    return {entry.title: [(member.version, member.part) for member in entry.members] for entry in entries}


def page(catalog, slug):
    return html.unescape(catalog.files[f"models/{slug}/index.md"])


def encoder(positions):
    net = Net()
    net.Relu(net.input("audio", ["batch", positions, 8]))
    net.nodes[-1].output[0] = "last_hidden_state"
    return net.model("last_hidden_state")


def decoder():
    net = Net()
    return net.model(net.MatMul(net.input("encoder_hidden_states", ["batch", "frames", 8]), net.weight(8, 4)))


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("r/1/model.onnx r/10/model.onnx r/2/model.onnx", {"r": [("10", None), ("2", None), ("1", None)]}),
        ("r/v2.0rc1/a.onnx r/v2.0/b.onnx", {"r": [("2.0", None), ("2.0rc1", None)]}),
        (
            "w/onnx/decoder_model.onnx w/onnx/encoder_model.onnx",
            {"w": [(None, "encoder_model"), (None, "decoder_model")]},
        ),
        ("sd/unet/model.onnx sd/vae_decoder/model.onnx", {"sd": [(None, "unet"), (None, "vae_decoder")]}),
        (
            "f/vae_decoder/model.onnx f/transformer/model.onnx f/text_encoder/model.onnx f/resnet/model.onnx",
            {"f": [(None, "text_encoder"), (None, "transformer"), (None, "vae_decoder")], "resnet": [(None, None)]},
        ),
        (
            "m/onnx/text_encoder.onnx m/onnx/decoder_model.onnx m/onnx/encodec_decode.onnx m/onnx/delay.onnx",
            {"m": [(None, part) for part in ("text_encoder", "delay", "decoder_model", "encodec_decode")]},
        ),
        (
            "m/encode.onnx m/preprocess.onnx m/cached_decode.onnx m/cat.onnx",
            {"m": [(None, "encode"), (None, "preprocess"), (None, "cached_decode")], "cat": [(None, None)]},
        ),
        ("zoo/transformer.onnx zoo/cat.onnx", {"transformer": [(None, None)], "cat": [(None, None)]}),
        ("work/2023/churn.onnx work/2024/fraud.onnx", {"churn": [("2023", None)], "fraud": [("2024", None)]}),
        ("work/2023/churn.onnx work/2024/churn.onnx", {"churn": [("2024", None), ("2023", None)]}),
        ("zoo/cat.onnx zoo/dog.onnx", {"cat": [(None, None)], "dog": [(None, None)]}),
        ("zoo/cat_encoder.onnx zoo/dog_decoder.onnx", {"cat_encoder": [(None, None)], "dog_decoder": [(None, None)]}),
        (
            "z/a_encoder.onnx z/a_decoder.onnx z/b_encoder.onnx z/b_decoder.onnx",
            {name: [(None, "encoder"), (None, "decoder")] for name in "ab"},
        ),
    ],
)
def test_layouts(paths, expected):
    assert entries_of(paths) == expected


def test_sidecars_join_files_that_their_names_do_not():
    sidecars = {
        "find.onnx": Sidecar(entry="Plates", part="detector"),
        "b/read.onnx": Sidecar(entry="plates", part="ocr"),
    }
    assert entries_of("find.onnx b/read.onnx", sidecars) == {"Plates": [(None, "detector"), (None, "ocr")]}


def test_a_decoder_is_costed_at_what_its_encoder_gives(project):
    project.write("models/asr/onnx/encoder_model.onnx", encoder(1500))
    for name in ("decoder_model", "decoder_model_merged"):
        project.write(f"models/asr/onnx/{name}.onnx", decoder())
    catalog = project.generate()
    assert report_of(catalog, "asr--onnx--decoder_model")["flop_counts"]["macs"] == 1500 * 8 * 4
    text = page(catalog, "asr---all")
    assert re.findall("<strong>(.*?)</strong>", text) == ["encoder_model.onnx", "decoder_model_merged.onnx"]
    assert "decoder_model_merged does the work of decoder_model." in text
    assert "encoder_hidden_states" in text.partition("## How the parts connect")[2]

    project.write("models/asr/onnx/encoder_model.onnx", encoder(30))
    project.write("models/asr/onnx/decoder_model_merged.yml", "dims: {frames: 7}")
    catalog = project.generate()
    assert report_of(catalog, "asr--onnx--decoder_model")["flop_counts"]["macs"] == 30 * 8 * 4
    assert report_of(catalog, "asr--onnx--decoder_model_merged")["flop_counts"]["macs"] == 7 * 8 * 4


def test_a_decoder_finds_its_encoder_in_the_folder_beside(project):
    project.write("models/asr/encoder/model.onnx", encoder(1500))
    project.write("models/asr/decoder/model.onnx", decoder())
    assert report_of(project.generate(), "asr--decoder--model")["flop_counts"]["macs"] == 1500 * 8 * 4


def test_an_entry_links_to_every_file_that_one_needs(tmp_path):
    project = Project(tmp_path, download_url="https://example.org/{path}")
    project.write("models/asr/encoder/model.onnx", encoder(30))
    file = project.write("models/asr/decoder/model.onnx", b"")
    onnx.save(decoder(), file, save_as_external_data=True, location="weights.bin", size_threshold=0)
    links = re.findall('href="https://example.org/asr/(.*?)">Download (.*?)<', page(project.generate(), "asr---all"))
    assert links == [(name, name) for name in ("encoder/model.onnx", "decoder/model.onnx", "decoder/weights.bin")]


def test_the_folders_of_tools_give_way_to_names(project):
    run = f"models/mlruns/0/{'3f' * 16}"
    project.write(f"{run}/meta.yaml", "run_name: calm-owl-12")
    project.write(f"{run}/artifacts/model/model.onnx", mlp(4, 3))
    project.write("models/runs/helmets/weights/best.onnx", mlp(4, 3))
    project.write("models/phi/cpu_and_mobile/cpu-int4-rtn-block-32/model.onnx", mlp(4, 3))
    project.write("models/phi/cuda/cuda-fp16/model.onnx", mlp(4, 3))
    entries = json.loads(project.generate().files["models/catalog.json"])["entries"]
    assert [entry["title"] for entry in entries] == ["calm-owl-12", "phi", "helmets (best)"]


def test_a_history_says_what_each_version_changed(project):
    first = mlp(4, 3)
    for version, model in {1: first, 2: first, 10: mlp(5, 8, 3)}.items():
        project.write(f"models/ranker/{version}/model.onnx", model)
    catalog = project.generate()
    data = json.loads(catalog.files["models/catalog.json"])
    assert [entry["title"] for entry in data["entries"]] == ["ranker"]
    assert [(row["version"], row["latest"]) for row in data["models"]] == [("10", True), ("2", False), ("1", False)]
    newest, _, oldest = page(catalog, "ranker---all").partition("### From 1 to 2")
    assert "Operators:" in newest.partition("### From 2 to 10")[2]
    assert "Its layers and weights are the same." in oldest


def test_a_history_lists_the_parts_that_came_and_went(project):
    for path in ("1/encoder", "1/decoder", "2/encoder", "2/joiner"):
        project.write(f"models/speech/{path}.onnx", mlp(4, 3))
    history = html.unescape(page(project.generate(), "speech---all"))
    assert "The part 'decoder' is gone." in history and "The part 'joiner' is new." in history


def test_a_version_that_cannot_be_read_loses_no_other(project):
    project.write("models/ranker/1/model.onnx", mlp(4, 3))
    project.write("models/ranker/2/model.onnx", b"not a model")
    catalog = project.generate()
    assert "ranker--1--model" in page(catalog, "ranker---all")
    assert len(catalog.errors) == 1


def test_the_best_trade_offs_are_those_that_nothing_beats_on_both(project):
    for name, width, accuracy in [("small", 8, "80%"), ("wasteful", 640, "70%"), ("large", 64, "90%")]:
        project.write(f"models/{name}.onnx", mlp(4, width, 3))
        project.write(f"models/{name}.yml", f"metrics: {{accuracy: {accuracy}}}")
    catalog = project.generate()
    assert "cheaper and better than: small, large." in html.unescape(catalog.files["models/index.md"])
    assert "90" in page(catalog, "large") and "declared" in page(catalog, "large").lower()


@pytest.mark.parametrize(
    ("metric", "value", "top_tick"),
    [("spearman", 0.98, 1), ("r2", 0.98, 1), ("spearman", 80, 85), ("rmse", 0.98, 1.05)],
)
def test_a_correlations_axis_has_no_tick_above_one(project, metric, value, top_tick):
    for width in (8, 16):
        project.write(f"models/m{width}.onnx", mlp(4, width, 3))
        project.write(f"models/m{width}.yml", f"metrics: {{{metric}: {value}}}")
    chart = project.generate().files["models/trade-off-1.svg"]
    assert max(map(float, re.findall(r">([\d.]+)</text>", chart))) == top_tick


def test_only_models_that_were_judged_alike_are_plotted_together(project):
    for seed, name in enumerate(["cats", "fraud"]):
        project.write(f"models/{name}/model.onnx", mlp(4, 3))
        project.write(f"models/{name}/model.yml", f"samples: test.npz\ntask: {name}\nmetrics: {{f1: 0.9}}")
        np.savez(project.models / name / "test.npz", x=np.full((4, 4), seed, "float32"), labels=[0, 1, 2, 0])
    assert "trade-off" not in project.generate().files["models/index.md"]
    project.write("models/fraud/test.npz", (project.models / "cats/test.npz").read_bytes())
    assert "Accuracy on test.npz" in project.generate().files["models/index.md"]


def test_the_bill_of_materials_is_valid_cyclonedx(project):
    model = project.write("models/ranker/2/model.onnx", mlp(4, 3))
    project.write("models/ranker/2/model.yml", "license: my own\ntask: ranking\ntags: [a]\nmetrics: {accuracy: 0.9}")
    project.write("models/ranker/1/model.onnx", b"not a model")
    bill = project.generate().files["models/bom.cdx.json"]
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(bill) is None
    latest = json.loads(bill)["components"][0]
    assert (latest["group"], latest["version"]) == ("ranker", "2")
    assert latest["hashes"][0]["content"] == hashlib.sha256(model.read_bytes()).hexdigest()


def test_only_the_card_with_a_readmes_results_says_that_it_has_more(project):
    results = [{"type": f"score{number}", "value": number} for number in range(25)]
    front_matter = {"license": "mit", "model-index": [{"results": [{"metrics": results}]}]}
    project.write("models/m/README.md", f"---\n{json.dumps(front_matter)}\n---\nText.")
    for version in (1, 2):
        project.write(f"models/m/{version}/model.onnx", mlp(4, 3))
    catalog = project.generate()
    first_screen, quality = page(catalog, "m--2--model").split("## Quality")
    assert "score23" in quality and "score24" not in quality and "more results" in quality
    assert "more results" not in first_screen + page(catalog, "m--1--model")

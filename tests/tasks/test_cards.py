"""What a card shows of a task: its examples, and a program that gives the same answer."""

import html
import io
import json
import logging
import re
import subprocess
import sys

import numpy as np
import pytest
import task_models as models
from nets import Net, mlp
from PIL import Image
from sites import Project

from autodoc_gen import AutodocError, predict
from autodoc_gen.render.answers.wording import PURPOSES
from autodoc_gen.report.answers import label_colours
from autodoc_gen.site import analyses
from autodoc_gen.tasks import predicting
from autodoc_gen.tasks.table import TASKS


@pytest.fixture
def project(tmp_path, stages_run):
    return Project(tmp_path)


def add_to_sidecar(model, text):
    with model.with_suffix(".yml").open("a") as sidecar:
        sidecar.write(f"\n{text}\n")


def file_of(catalog, model, name):
    rows = json.loads(catalog.files["models/catalog.json"])["models"]
    slug = next(row["slug"] for row in rows if row["path"].endswith(model.name))
    return catalog.files[f"models/{slug}/{name}"]


@pytest.mark.parametrize("make", models.EVERY_TASK)
def test_the_program_stands_alone_and_agrees_with_predict(project, make):
    model, given = models.with_input(make, project.models / "m")
    add_to_sidecar(model, f"examples: [{json.dumps(given.removeprefix(f'{model.parent}/'))}]")
    catalog = project.generate()
    source = file_of(catalog, model, "usage.py")
    done = subprocess.run([sys.executable, "-c", source, model, given], capture_output=True, text=True, check=False)
    assert "autodoc" not in source.lower() and not done.stderr
    assert json.loads(done.stdout) == predict(model, given).predictions[0].output
    card = file_of(catalog, model, "index.md")
    assert "ad-example" in card and "pip install numpy onnxruntime" in card


def test_a_picture_is_shrunk_and_loses_its_exif(project):
    model = models.colour_classifier(project.models)
    exif = Image.Exif()
    exif[0x010F] = "Private camera"
    Image.new("RGB", (2000, 1000), "blue").save(project.models / "photo.jpg", exif=exif)
    add_to_sidecar(model, "examples: photo.jpg")
    (data,) = [content for name, content in project.generate().files.items() if name.endswith(".webp")]
    assert Image.open(io.BytesIO(data)).size == (640, 320) and b"Private" not in data


def test_a_readmes_widget_gives_the_examples_and_stays_text(project):
    model = models.tagger(project.models / "ner")
    project.write("models/ner/README.md", "---\nlicense: mit\nwidget:\n- text: Zoe <b>in</b> Oslo\n---\nNames.")
    card = file_of(project.generate(), model, "index.md")
    assert "Oslo <small>LOC</small></mark>" in card and "&lt;b&gt;in" in card
    assert "Scores for each of 4 tags" in card


def test_an_entry_leads_to_its_latest_try_page_and_is_plotted_by_one_metric(project):
    for colour in ("red", "blue"):
        (project.root / "photos" / colour).mkdir(parents=True)
        Image.new("RGB", (8, 8), colour).save(project.root / "photos" / colour / "0.png")
    for version in (1, 2):
        add_to_sidecar(models.colour_classifier(project.models / f"m/{version}"), "samples: ../../../photos")
        project.write(f"models/plain/{version}/model.onnx", mlp(4, 3))
    files = project.generate().files
    assert re.search(r'href="../m--2--model/try/[^"]*">Try it', files["models/m---all/index.md"])
    assert '#what-to-download">Get it' in files["models/m---all/index.md"]
    assert "Try it" not in files["models/plain---all/index.md"]
    assert [name for name in files if "trade-off" in name] == ["models/trade-off-1.svg"]


def test_an_entry_opens_with_the_quality_and_the_examples_of_the_part_that_has_them(project):
    (project.root / "photos/red").mkdir(parents=True)
    Image.new("RGB", (8, 8), "red").save(project.root / "photos/red/0.png")
    project.write("models/m/a/model.onnx", mlp(4, 3))
    project.write("models/m/a/model.yml", "{entry: m, part: a}")
    model = models.colour_classifier(project.models / "m/b")
    photo = models.photo(model.with_name("red.png"), "red")
    add_to_sidecar(model, f"entry: m\npart: b\nsamples: ../../../photos\nexamples: [{photo.name}]")
    files = project.generate().files
    (page,) = (text for name, text in files.items() if name.endswith("---all/index.md"))
    opening = page.partition("## What to download")[0]
    assert "100" in opening and 'href="../m--b--model/quality/"' in opening
    assert "models/" + re.search(r'<img src="\.\./(.+?webp)', opening)[1] in files
    own_row = re.search(r"<tr [^>]*data-quality.*?</tr>", files["models/index.md"], re.DOTALL)[0]
    assert "---all" in own_row and "accuracy, measured" in own_row


def test_the_try_page_knows_that_a_mostly_float_model_is_quantized(project):
    net = Net()
    maps = net.Conv(net.input("pixel_values", ["batch", 3, 8, 8]), net.weight(3, 3, 3, 3))
    head = net.DequantizeLinear(np.eye(3, dtype="int8"), np.float32(0.5))
    logits = net.MatMul(net.Flatten(net.GlobalAveragePool(maps)), head)
    files = {"config.json": models.config(models.COLOURS), "preprocessor_config.json": models.PROCESSOR}
    model = models.save(net, project.models / "mixed", {"logits": logits}, files)
    assert '"isQuantized": true' in file_of(project.generate(), model, "try/task.js")


def test_a_class_keeps_its_colour_from_answer_to_answer():
    assert label_colours(["cat", "dog"]) == label_colours(["dog", "cat"])
    assert len(set(label_colours(["dog", "god"]).values())) == 2  # their letters add up alike


def test_a_kind_of_entity_has_one_colour_in_all_examples(project):
    model = models.tagger(project.models / "ner")
    config = model.with_name("config.json")
    config.write_text(config.read_text().replace("PER", "ORG"))  # by their names, ORG and LOC want one colour
    add_to_sidecar(model, "examples: [Zoe in Oslo, Oslo and Zoe]")
    marks = re.findall(r'--ad-tone:([^"]+)">\w+ <small>(\w+)', file_of(project.generate(), model, "index.md"))
    assert [kind for _, kind in marks] == ["ORG", "LOC", "LOC", "ORG"]
    assert len(set(marks)) == len({colour for colour, _ in marks}) == 2


def test_variants_answer_side_by_side(project):
    model = models.colour_classifier(project.models)
    model.rename(project.models / "model_int8.onnx")
    models.colour_classifier(project.models, [[0, 0, 2], [0, 2, 0], [2, 0, 0]])
    project.write("models/model_int8.yml", "variant_of: model.onnx")
    add_to_sidecar(model, f"examples: [{models.photo(project.models / 'red.png', 'red').name}]")
    card = file_of(project.generate(), model, "index.md")
    assert "<span>blue</span> <span>96.5%</span>" in card and "</a> red 96.5%" in card


def test_the_card_lists_the_tokenizer_with_its_hash(project):
    model = models.sentiment(project.models)
    card = file_of(project.generate(), model, "index.md")
    assert "vocab.txt" in card and "pip install numpy onnxruntime tokenizers" in card


def test_an_entry_lists_its_parts_and_its_tokenizer_once(project):
    models.whisper(project.models / "whisper")
    (page,) = (text for text in project.generate().files.values() if "## What to download" in text)
    downloads = html.unescape(page).partition("</details>")[0]
    assert re.findall("<strong>(.*?)</strong>", downloads) == [
        "encoder_model.onnx",
        "decoder_model.onnx",
        "tokenizer.json",
    ]


def test_without_the_extra_the_card_says_what_to_install(project, monkeypatch):
    for module in (analyses, predicting):
        monkeypatch.setattr(module, "installed_extras", list)
    model = models.sentiment(project.models)
    add_to_sidecar(model, "examples: [good]")
    catalog = project.generate()
    assert "extra: pip install tokenizers" in file_of(catalog, model, "index.md") and not catalog.errors
    assert "class Classifier" in file_of(catalog, model, "usage.py")


def test_the_build_says_what_a_model_or_an_example_lacks(project, caplog):
    models.colour_classifier(project.models / "bare")
    (project.models / "bare/preprocessor_config.json").unlink()
    add_to_sidecar(models.colour_classifier(project.models / "full"), "examples: [gone.png]")
    with caplog.at_level(logging.INFO):
        project.generate()
    assert "preprocess: {scale: 1/255" in caplog.text
    assert "Example 1 is left out: there is no file 'gone.png'" in caplog.text


def test_a_shared_card_carries_its_examples(tmp_path, cli):
    model, _ = models.with_input(models.yolo, tmp_path)
    add_to_sidecar(model, "examples: [photo.png]")
    cli("inspect", model, "--out-html", tmp_path / "card.html", "--out-md", tmp_path / "out/card.md")
    assert "data:image/webp;base64," in (tmp_path / "card.html").read_text()
    (picture,) = (tmp_path / "out").rglob("*.webp")
    assert picture.name in (tmp_path / "out/card.md").read_text()


@pytest.mark.parametrize(
    ("make", "example", "row"),
    [
        (models.tagger, "Zoe in\\nOslo", "| Zoe in ↵ Oslo | Zoe (PER) · Oslo (LOC) |"),
        (models.counter, "one", "| one | two three four |"),
    ],
)
def test_a_markdown_card_has_the_input_beside_its_answer(tmp_path, cli, make, example, row):
    model = make(tmp_path)
    add_to_sidecar(model, f'examples: ["{example}"]')
    cli(model, "--out-md", tmp_path / "card.md")
    assert row in re.sub(" +", " ", (tmp_path / "card.md").read_text("utf-8"))


def test_without_a_description_a_card_and_an_entry_lead_with_what_the_task_does(project):
    models.yolo(project.models / "finder")
    models.whisper(project.models / "ears")
    catalog = project.generate()
    opening, _, costs = catalog.files["models/finder--model/index.md"].partition("## Cost")
    assert '<p class="ad-lead">Finds the objects in a picture' in opening
    assert json.loads(catalog.files["models/finder--model/report.json"])["description"] in costs
    assert '<p class="ad-lead">Writes down what is said' in catalog.files["models/ears---all/index.md"]
    assert PURPOSES.keys() == TASKS.keys()


def test_an_example_by_name_is_told_how_to_name_the_columns(project, caplog):
    model = models.prices(project.models)
    model.with_suffix(".yml").write_text("task: tabular-regression\nexamples: [{rooms: 2, area: 50}]")
    project.generate()
    assert "a list of 2 numbers. To name them, give `preprocess: {columns:" in caplog.text


@pytest.mark.parametrize(
    ("shape", "advice"),
    [(["batch", 4], "a `task`, such as `tabular-regression`"), (["batch", "phonemes"], "a `task`")],
)
def test_a_tabular_task_is_suggested_only_for_rows(tmp_path, shape, advice):
    net = Net()
    model = models.save(net, tmp_path, {"y": net.Abs(net.input("x", shape))})
    with pytest.raises(AutodocError) as raised:
        predict(model, "text")
    assert str(raised.value).endswith(f"In its sidecar, give {advice}.")

"""What the catalog's page and the site's search say of models."""

import json
import re

import pytest
from nets import Net, mlp
from sites import Project


def test_spellings_are_merged_and_empty_columns_left_out(tmp_path, stages_run):
    project = Project(tmp_path)
    for name, width in (("a", 4), ("b", 5)):
        project.write(f"models/{name}.onnx", mlp(width, 2))
    page = project.generate().files["models/index.md"]
    assert not [heading for heading in ("Task", "Licence", "Quality") if f">{heading}</th>" in page]

    project.write("models/a.yml", "license: Apache License 2.0\ntask: Depth Estimation")
    project.write("models/b.yml", "license: apache-2.0\ntask: depth_estimation")
    page = project.generate().files["models/index.md"]
    assert page.count('data-task="depth-estimation" data-licence="apache-2.0"') == 2


def test_a_rebuild_is_the_same_and_other_plugins_still_see_each_page(tmp_path):
    project = Project(tmp_path)
    project.write("models/ppocr_cls.onnx", mlp(4, 2))
    project.write("stamp.py", "import os\n\ndef on_page_content(html, **_):\n    return html + os.environ['STAMP']\n")
    config = project.config.read_text().replace("plugins:\n", "hooks: [stamp.py]\nplugins:\n- search\n")
    project.write("mkdocs.yml", config)
    site = tmp_path / "site"

    def built(stamp):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STAMP", stamp)
            project.build("--strict")
        pages = {path: path.read_text() for path in site.rglob("index.html")}
        assert all(stamp in text for text in pages.values())
        return {path: text.replace(stamp, "") for path, text in pages.items()}

    assert built("first-stamp") == built("second-stamp")
    assert len(json.loads((tmp_path / ".cache/onnx-autodoc/pages.json").read_text())) > 3
    texts = " ".join(each["text"] for each in json.loads((site / "search/search_index.json").read_text())["docs"])
    assert "it is also found under ppocr, cls, ocr." in texts and "import numpy" not in texts


def test_a_name_is_found_by_the_words_inside_it(tmp_path):
    project = Project(tmp_path)
    project.write("models/RealESRGAN4plus.onnx", mlp(4, 2))
    card = project.generate().files["models/RealESRGAN4plus/index.md"]
    assert "found under realesrgan4plus, gan4plus, esrgan, plus." in card


def test_a_later_version_does_not_take_an_earlier_ones_status(tmp_path, stages_run):
    project = Project(tmp_path)
    for version in (1, 2):
        project.write(f"models/net/{version}/model.onnx", mlp(4, 2, seed=version))
    project.write("models/net/1/model.yml", "status: deprecated\nlicense: mit")
    rows = json.loads(project.generate().files["models/catalog.json"])["models"]
    assert {row["version"]: (row["status"], row["license"]) for row in rows} == {
        "1": ("deprecated", "mit"),
        "2": (None, "mit"),
    }


def test_chips_spell_a_licence_as_the_catalog_does_and_say_each_thing_once(tmp_path, stages_run):
    project = Project(tmp_path)
    for version in (1, 2):
        net = Net()
        project.write(f"models/m/{version}/model.onnx", net.model(net.Abs(net.input("x", [1, 4]))))
    project.write("models/m/2/model.yml", "license: apache-2.0\ntags: [Sentence Transformers, sentence-transformers]")
    files = project.generate().files

    def chips(slug):
        (line,) = re.findall('class="ad-chips".*', files[f"models/{slug}/index.md"])
        return re.findall("<span>(.*?)</span>", line)

    assert chips("m--2--model") == ["sentence-transformers", "Apache-2.0"]
    assert chips("m---all") == ["Apache-2.0"]

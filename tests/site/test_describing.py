"""What a site's cards take from the files around a model, and what they offer for download."""

import hashlib
import html
import json
import logging
import re

import onnx
import pytest
from nets import Net, mlp
from sites import Project

from autodoc_gen import AutodocError

README = (
    "---\nlicense: mit\npipeline_tag: tabular-classification\nlanguage: [fi]\n---\nIt tells the kinds of iris apart.\n"
)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def card(catalog, slug):
    return html.unescape(catalog.files[f"models/{slug}/index.md"])


def rows(catalog):
    return {row["slug"]: row for row in json.loads(catalog.files["models/catalog.json"])["models"]}


def test_a_sidecar_wins_over_its_base_and_that_over_the_readme(project, caplog):
    for name in ("model", "model_fp16", "model_int8"):
        project.write(f"models/iris/onnx/{name}.onnx", mlp(4, 3))
    project.write("models/iris/README.md", README)
    project.write("models/iris/config.json", '{"id2label": {"0": "setosa", "1": "versicolor", "2": "virginica"}}')
    sidecar = "title: Own title\nlicense: bsd\ndownload: https://example.org/a.onnx\nports: {x: Sepals and petals}"
    project.write("models/iris/onnx/model.yml", sidecar)
    project.write("models/iris/onnx/model_int8.yml", "license: isc")
    catalog = project.generate()
    half = card(catalog, "iris--onnx--model_fp16")
    for text in (">bsd<", "tabular-classification", "Languages: fi", "Sepals and petals", "virginica"):
        assert text in half
    assert "# Own title" not in half and "example.org" not in half
    assert ">ISC<" in card(catalog, "iris--onnx--model_int8")
    assert {row["description"] for row in rows(catalog).values()} == {"It tells the kinds of iris apart."}

    project.write("models/iris/README.md", README.replace("iris", "rose"))
    project.write("models/iris/onnx/model.yml", sidecar.replace("Sepals", "Leaves"))
    with caplog.at_level(logging.INFO):
        caplog.clear()
        half = card(project.generate(), "iris--onnx--model_fp16")
    assert "kinds of rose" in half and "Leaves" in half and "Analysing" not in caplog.text


def test_a_readme_among_unrelated_models_belongs_to_none(project):
    for name in ("a", "b", "zoo/c", "zoo/d", "alone/e"):
        project.write(f"models/{name}.onnx", mlp(4, 3))
    for folder in ("", "zoo/", "alone/"):
        project.write(f"models/{folder}README.md", README)
    assert [slug for slug, row in rows(project.generate()).items() if row["description"]] == ["alone--e"]


def test_a_hostile_readme_and_a_damaged_config_pass_a_strict_build(project):
    project.write("models/m/model.onnx", mlp(4, 3))
    project.write("models/m/config.json", "{")
    body = """# Title
[gone](other.md) [anchor](#none) [run](javascript:alert(1)) [kept](https://example.org/a) ![badge](https://example.org/b)

<script>alert(1)</script><img src="//example.org/c" onerror="alert(1)"></section></details><p style="x" id="y">

```
{{ config }} {% raw %}
--8<-- "secret"
```
"""
    project.write("models/m/README.md", README + body)
    project.build("--strict")
    page = (project.root / "site/models/m--model/index.html").read_text("utf-8")
    shown = re.search(r'class="ad-readme".*?>(.*?)</section>', page, re.DOTALL)[1]
    assert re.findall(r'\b(?:href|src|style|id|onerror)="(.*?)"', shown) == ["https://example.org/a"]
    assert "<h3>Title" in shown and "badge" in shown and "{{ config }}" in html.unescape(shown)
    assert not re.search(r"<script|[{\n]", shown)
    assert "config.json is not used" in page
    assert "InferenceSession" in (project.root / "site/models/m--model/usage.py").read_text()


def test_labels_that_the_model_holds(project):
    detector = mlp(4, 6)
    names = {number: f"thing {number}" for number in range(300)}
    properties = {"author": "Ultralytics", "task": "detect", "names": str(names)}
    properties["description"] = "YOLO trained on /home/jo/things.yaml"
    onnx.helper.set_model_props(detector, properties)
    project.write("models/yolo.onnx", detector)
    net = Net()
    attributes = {"coefficients": [1.0, -1.0], "intercepts": [0.0, 0.0], "classlabels_strings": ["ham", "spam"]}
    outputs = net.LinearClassifier(net.input("x", [1, 1]), domain="ai.onnx.ml", outputs=2, **attributes)
    project.write("models/linear.onnx", net.model(*outputs))
    catalog = project.generate()
    assert "thing 299" in card(catalog, "yolo") and "object-detection" in card(catalog, "yolo")
    assert rows(catalog)["yolo"]["description"] == "YOLO trained on things.yaml"
    assert "<code>ham</code>, <code>spam</code>" in card(catalog, "linear")


def test_each_file_has_its_link_and_its_checksum(project):
    project.configure(download_url="https://example.org/{path}?raw=1")
    for folder in ("a b", "own"):
        (project.models / folder).mkdir()
        onnx.save(mlp(64, 64), project.models / folder / "m.onnx", save_as_external_data=True, location="m.data")
    project.write("models/own/m.yml", "download: https://example.com/v1/net.onnx")
    catalog = project.generate()
    slug = next(slug for slug in rows(catalog) if slug != "own--m")
    links = {name: re.findall(r'href="(https://example.*?)"', card(catalog, name)) for name in (slug, "own--m")}
    assert links[slug] == ["https://example.org/a%20b/m.onnx?raw=1", "https://example.org/a%20b/m.data?raw=1"]
    assert links["own--m"] == ["https://example.com/v1/net.onnx", "https://example.com/v1/m.data"]
    model, data = (hashlib.sha256((project.models / "own" / n).read_bytes()).hexdigest() for n in ("m.onnx", "m.data"))
    assert rows(catalog)["own--m"]["sha256"] == model and data in card(catalog, "own--m")


@pytest.mark.parametrize(
    "pattern", ["javascript:alert(1)", "https://jo:key@example.org/", "https://example.org/{file}"]
)
def test_a_bad_download_pattern_is_refused(project, pattern):
    project.configure(download_url=pattern)
    with pytest.raises(AutodocError, match="download_url"):
        project.generate()

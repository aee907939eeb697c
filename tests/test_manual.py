"""The manual says what the code does."""

import importlib
import json
import re
import shlex
from collections import defaultdict
from pathlib import Path

import jsonschema
import pytest

import autodoc_gen
from autodoc_gen.evaluation.search import candidates

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module


def test_generated_parts_are_current(script):
    reference, regions = script("reference"), script("regions")
    for name, text in reference.regions().items():
        page = regions.page_of(name).read_text(encoding="utf-8")
        assert regions.filled(page, name, text) == page, "run scripts/reference.py"
    published, current = (
        json.loads(text)["$defs"] for text in (reference.SCHEMA.read_text("utf-8"), reference.schema())
    )
    assert {name: part["properties"].keys() for name, part in published.items()} == {
        name: part["properties"].keys() for name, part in current.items()
    }, "run scripts/reference.py"


@pytest.mark.parametrize("name", ["resnet8_int8", "digit_decoder_q4"])
def test_reports_follow_the_schema_and_open_again_whole(examples, tmp_path, name):
    text = autodoc_gen.inspect_model(examples / f"{name}.onnx").to_json()
    jsonschema.validate(json.loads(text), json.loads((ROOT / "docs/report.schema.json").read_text("utf-8")))
    later = json.loads(text) | {"a_key_of_a_later_release": [1]}
    (tmp_path / "report.json").write_text(json.dumps(later))
    assert json.loads(autodoc_gen.Report.load(tmp_path / "report.json").to_json()) == later


def test_every_key_of_the_report_and_every_public_name_is_in_the_manual():
    report, python = ((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("report", "python"))
    assert [key for key in autodoc_gen.Report.model_fields if f"`{key}" not in report] == []
    assert [name for name in autodoc_gen.__all__ if name not in python] == []


def test_the_commands_shown_on_the_examples_run_and_print_what_is_shown(cli, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(candidates, "_TIMING_SECONDS", 0.05)
    (tmp_path / "models").symlink_to(examples)
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))))
    shown = re.findall(
        r"(?m)^(?:\$ )?onnx-autodoc (.*models/(?:resnet8|iris|digit).*)\n((?:(?!```|onnx-|\$ ).*\n)*)", pages
    )
    assert len(shown) > 8
    lines_shown = defaultdict(list)
    for command, output in shown:
        lines_shown[command] += output.splitlines()
    for command, lines in lines_shown.items():
        # Digits may differ in the last place from one processor to the next.
        printed = re.sub(r"[-\d.\s]+", " ", cli(*shlex.split(command, comments=True)).stdout)
        for line in lines:
            assert line == "…" or re.sub(r"[-\d.\s]+", " ", line).strip() in printed, command


def test_the_python_examples_run(examples, monkeypatch):
    monkeypatch.chdir(examples.parent)
    pages = "".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md")))
    blocks = re.findall(r"```python\n(from autodoc_gen import.*?)```", pages, re.DOTALL)
    assert len(blocks) >= 3
    for block in blocks:
        exec(block, {})


def test_nothing_installs_the_package_by_its_bare_name():
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob(".github/workflows/*")):
        assert not re.search(r"pip install [\"']?onnx.autodoc(\[[\w,]*\])?(?![\[\w]| @)", path.read_text("utf-8")), path

"""Whole pages and a DOT file, so that a change shows all that it does to them.

After a change that is meant, run this file with AUTODOC_UPDATE_SNAPSHOTS=1 and read the diff.
"""

import os
from pathlib import Path

import pytest
from sites import Project

SNAPSHOTS = Path(__file__).parent / "snapshots"
PAGES = {
    "catalog.md": "index.md",
    "card.md": "resnet8/index.md",
    "operators.md": "resnet8/operators/index.md",
    "graph.md": "resnet8/graph/index.md",
    "hardware.md": "resnet8/hardware/index.md",
    "compare.md": "resnet8/compare/index.md",
    "float_quantization.md": "resnet8/quantization/index.md",
    "int8_quantization.md": "resnet8_int8/quantization/index.md",
    "decoder_card.md": "digit_decoder_q4/index.md",
}


def assert_unchanged(name, text):
    # The ending keeps formatters and MkDocs away from them.
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("AUTODOC_UPDATE_SNAPSHOTS"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")


@pytest.fixture
def project(tmp_path, examples):
    """Without samples, since the last digits of a run depend on the processor."""
    project = Project(tmp_path, hardware=["t4", "jetson-orin-nano-8gb", "cpu"])
    for name in ("resnet8", "resnet8_int8", "digit_decoder_q4"):
        project.write(f"models/{name}.onnx", (examples / f"{name}.onnx").read_bytes())
    project.write("models/resnet8.yml", "title: Digits\nlicense: MIT\ntags: [vision]\nbudgets: {params: 1M}\n")
    project.write("models/resnet8.md", "Trained on *digits*.\n")
    return project


def test_site_pages(project):
    files = project.generate().files
    for name, page in PAGES.items():
        assert_unchanged(name, files[f"models/{page}"])


def test_shared_card(project, cli, tmp_path):
    cli(project.models / "resnet8.onnx", "--hardware", "t4", "--out-md", tmp_path / "card.md")
    assert_unchanged("shared_card.md", (tmp_path / "card.md").read_text(encoding="utf-8"))


def test_diagram(project, cli, tmp_path):
    cli("graph", project.models / "digit_decoder_q4.onnx", "-o", tmp_path / "decoder.dot")
    assert_unchanged("decoder.dot", (tmp_path / "decoder.dot").read_text(encoding="utf-8"))

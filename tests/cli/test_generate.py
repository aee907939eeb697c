import subprocess

from nets import mlp
from sites import Project, mkdocs


def test_pages_on_disk_build_without_the_hook_and_spare_the_users_files(cli, tmp_path):
    project = Project(tmp_path)
    project.write("models/a.onnx", mlp(4, 8, 3))
    project.write("models/b.onnx", mlp(4, 3))
    project.write("docs/models/notes.md", "# Mine\n")
    generate = ("generate", "-f", project.config, "-o", tmp_path / "docs")
    cli(*generate)
    cached = sorted((tmp_path / ".cache").rglob("*.zip"))
    project.build("--strict")  # the hook knows those pages for its own
    assert sorted((tmp_path / ".cache").rglob("*.zip")) == cached
    plain = project.write("plain.yml", "site_name: Plain\ntheme: {name: material}\n")
    subprocess.run(mkdocs("build", "--strict", "-f", plain), check=True, capture_output=True)
    assert 'href="../../autodoc.css"' in (tmp_path / "site/models/a/graph/index.html").read_text()

    (project.models / "b.onnx").unlink()
    cli(*generate)
    assert not (tmp_path / "docs/models/b").exists()
    assert (tmp_path / "docs/models/notes.md").read_text() == "# Mine\n"

    project.write("docs/models/a/index.md", "# Edited\n")
    assert "models/a/index.md" in cli(*generate, status=2).stderr
    assert (tmp_path / "docs/models/a/index.md").read_text() == "# Edited\n"


def test_a_template_can_be_replaced_or_extended(tmp_path):
    project = Project(tmp_path, templates_dir="overrides")
    project.write("models/a.onnx", mlp(4, 8, 3))
    extended = '{% extends "default/card.md.j2" %}{% block content %}'
    extended += "OURS {{ report.param_counts.total }}\n{{ super() }}{% endblock %}"
    project.write("overrides/card.md.j2", extended)
    card = project.generate().files["models/a/index.md"]
    assert "OURS 67" in card and "## Inputs and outputs" in card
    project.write("overrides/card.md.j2", "{% if %}")
    assert "template card.md.j2, line 1" in project.generate().errors[0]

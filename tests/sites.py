"""Makes small MkDocs sites for tests, and builds them."""

import hashlib
import json
import subprocess
import sys

import onnx
import pytest
import yaml

from autodoc_gen.config.measurement_file import add_measurement, measurement_file
from autodoc_gen.config.settings import read_settings
from autodoc_gen.render.section import Site
from autodoc_gen.report.hardware import Measurement
from autodoc_gen.site.build import build_catalog
from autodoc_gen.site.workers import Workers, run_stage

_IN_WORKER = Workers._in_worker


def mkdocs(*arguments):
    """The command line that runs MkDocs with this Python."""
    return [sys.executable, "-m", "mkdocs", *map(str, arguments)]


class Project:
    """A site's source folder. Keyword arguments are its `extra.autodoc` settings."""

    has_workers = False

    def __init__(self, root, **settings):
        self.root, self.models, self.config = root, root / "models", root / "mkdocs.yml"
        self.models.mkdir(parents=True)
        self.write("docs/index.md", "# Home\n")
        self.write("gen.py", "from autodoc_gen.hook import generate\n\ngenerate()\n")
        self.configure(**settings)

    def configure(self, **settings):
        self.settings = {"workers": 1} | settings
        config = {
            "site_name": "Test",
            "theme": {"name": "material", "font": False},
            "plugins": [{"gen-files": {"scripts": ["gen.py"]}}],
            "extra": {"autodoc": self.settings},
        }
        self.write("mkdocs.yml", yaml.safe_dump(config))

    def write(self, name, content):
        """Text, bytes or a model, at a path from the project's root."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.SerializeToString() if isinstance(content, onnx.ModelProto) else content
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def generate(self):
        """The catalog's files and errors without MkDocs, which is much quicker. So is a stage without a worker."""
        settings = read_settings(self.settings, self.config)
        with pytest.MonkeyPatch.context() as patch:
            # Two stages in one process would share its Graphviz.
            if not self.has_workers and settings.workers == 1 and Workers._in_worker is _IN_WORKER:
                patch.setattr(Workers, "_in_worker", staticmethod(run_stage))
            return build_catalog(settings, Site(templates=settings.templates_dir))

    def build(self, *flags, status=0):
        """Runs `mkdocs build` into `site`, and gives what it said."""
        result = subprocess.run(mkdocs("build", "-f", self.config, *flags), capture_output=True, text=True, timeout=300)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr


def record_time(model, label, milliseconds, x, **fields):
    """As if `benchmark` had measured that file on an input of the shape `x`. `fields` replace the usual ones."""
    usual = {
        "label": label,
        "device": label,
        "provider": "CPUExecutionProvider",
        "threads": 2,
        "input_shapes": {"x": x},
        "median_ms": milliseconds,
        "p90_ms": milliseconds,
        "runs": 20,
        "steady": True,
        "load_ms": 1,
        "peak_memory_bytes": None,
        "fallback": [],
        "node_ms": {},
        "versions": {},
        "date": "2026-01-01T00:00:00Z",
        "model_sha256": hashlib.sha256(model.read_bytes()).hexdigest(),
    }
    add_measurement(measurement_file(model), Measurement(**usual | fields))


def report_of(catalog, slug):
    return json.loads(catalog.files[f"models/{slug}/report.json"])

"""A first build of real models, beside an earlier release. Each builds the site that its own `init` makes."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.process import build, measure, python, site_megabytes

_MODELS = 40


def run(folder: Path, other: Path) -> str:
    models = sorted(folder.glob("*.onnx"), key=lambda path: (path.stat().st_size, path.name))[:_MODELS]
    release_seconds, release_size = _first_build(models, other)
    seconds, size = _first_build(models, None)
    rows = [
        f"| {len(models)} models | Release | Now | Against the release |",
        "|---|--:|--:|--:|",
        f"| Cold build | {release_seconds:.1f} s | {seconds:.1f} s | {seconds / release_seconds:.2f}× |",
        f"| Site size | {release_size:.1f} MB | {size:.1f} MB | {size / release_size:.2f}× |",
    ]
    return "\n".join(rows)


def _first_build(models: list[Path], other: Path | None) -> tuple[float, float]:
    """Its seconds, and the site's megabytes."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "mkdocs.yml")
        measure([python("-m", "autodoc_gen", "init", scratch, other=other)])
        for model in models:
            shutil.copy(model, config.with_name("models"))
        (cost,) = measure([build(config, other)])
        return cost.seconds, site_megabytes(config)

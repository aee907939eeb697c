"""Opens a model for a command or a call that will write files."""

from collections.abc import Sequence
from pathlib import Path

from autodoc_gen.config.options import Options
from autodoc_gen.graph.io.load import Source, load
from autodoc_gen.graph.model import Model
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.system.files import guard_outputs


def data_files(model: Model) -> list[Path]:
    """The model's own file, and those that hold its weights."""
    return [model.path, *(model.path.parent / name for name in model.external)]


def open_guarded(
    source: Source, options: Options, outputs: Sequence[Path | None], shown_path: str | None = None
) -> Analysis:
    """Load and bind a model, unless an output would replace a file that it reads."""
    model = load(source)
    guard_outputs(outputs, [*data_files(model), *options.array_files.values()])
    return Analysis(model, options, shown_path)

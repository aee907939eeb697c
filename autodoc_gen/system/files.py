"""Writes files whole or not at all, and never over the user's own."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from autodoc_gen.errors import AutodocError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file beside `path`, which takes its place once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_output(path: Path, data: str | bytes) -> None:
    """Write a file whole, or raise and leave what was there."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(content)
            return
        with replacing(path.resolve()) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise AutodocError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from error


class OutputClash(AutodocError):
    """An output would replace a file that must be kept."""


def guard_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the inputs, or another output."""
    existing = [path for path in inputs if path and path.exists()]
    seen = set()
    for output in filter(None, outputs):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise OutputClash(
                f"{output}: this is one of the model's own files, and would be lost. Choose another name."
            )
        if os.path.realpath(output) in seen:
            raise OutputClash(f"{output}: two outputs are given this name. Choose one for each.")
        seen.add(os.path.realpath(output))

"""What commands write: their files, their warnings and their progress."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from autodoc_gen.system.files import write_output
from autodoc_gen.system.log import log

T = TypeVar("T")
_QUIET_SECONDS = 5


def write(path: Path, data: str | bytes) -> None:
    """Write a report, a card or a picture."""
    write_output(path, data)
    log.info("Wrote %s", path)


def warn(model: Path, notices: Iterable[str]) -> None:
    """Print a model's notices on stderr."""
    from autodoc_gen.render.markup.text import printable

    for notice in notices:
        log.warning("%s: %s", model, printable(notice))


def with_progress(items: Sequence[T], label: str) -> Iterable[T]:
    """The items, with a bar on a terminal, and otherwise a line every few seconds."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, label, console=console, transient=True)
        return
    last_told = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_told > _QUIET_SECONDS:
            click.echo(f"{label}: {done} of {len(items)}", err=True)
            last_told = time.monotonic()
        yield item

"""Failures of this machine at this moment, which say nothing about the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from autodoc_gen.errors import AutodocError

_noted: ContextVar[list[str] | None] = ContextVar("setbacks", default=None)


class Setback(AutodocError):
    """A process was killed or took too long, or memory or disk ran out. Trying again may help."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        if (noted := _noted.get()) is not None:
            noted.append(message)


@contextmanager
def noting_setbacks() -> Iterator[list[str]]:
    """Lists every setback inside the block, also those that are caught and become a note on a page.

    A result that was made despite one must not be cached.
    """
    noted: list[str] = []
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)

"""Lays pictures out with Graphviz, in a child process and against the clock."""

import atexit
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from autodoc_gen.system.child import Child, ChildFailed

SECONDS = 20.0
"""For one picture."""
SECONDS_IN_ALL = 60.0
"""For all the pictures of one model."""

_child = Child()
atexit.register(_child.close)


def draw(dot: str, kind: str, seconds: float = SECONDS) -> bytes:
    return _child.call(_draw, dot, kind, seconds=seconds)


def draw_all(sources: Iterable[str]) -> dict[str, str | ChildFailed]:
    """The SVG of each distinct DOT text, or why there is none. Repeated layers are laid out once."""
    drawn: dict[str, str | ChildFailed] = {}
    deadline = time.monotonic() + SECONDS_IN_ALL
    for dot in dict.fromkeys(sources):
        try:
            if time.monotonic() > deadline:
                raise ChildFailed(f"the model's pictures took more than {SECONDS_IN_ALL:g} s")
            # The titles would show internal ids as tooltips.
            drawn[dot] = re.sub(r"<!--.*?-->\n?|<title>.*?</title>\n?", "", draw(dot, "svg").decode(), flags=re.DOTALL)
        except ChildFailed as error:
            drawn[dot] = error
    return drawn


def _draw(dot: str, kind: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=dot)
    if kind == "png":
        graph.graph_attr["dpi"] = "144"
    with _without_font_warnings():
        return bytes(graph.draw(format=kind, prog="dot"))


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """The bundled fontconfig complains on stderr about settings newer than itself."""
    with tempfile.TemporaryFile("w+") as caught:
        stderr = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            caught.seek(0)
            sys.stderr.writelines(line for line in caught if not line.startswith("Fontconfig"))

"""Reads the text and YAML files that people write by hand."""

import json
from pathlib import Path
from typing import Any

import yaml

from autodoc_gen.errors import AutodocError, first_line

_MOST_BYTES = 4 << 20


def read_text(path: Path) -> str:
    """A file in UTF-8 or UTF-16, with `\\n` for its line ends."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise AutodocError(f"{path}: it is over 4 MB, which is too large for a sidecar. Shorten it.")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise AutodocError(f"{path}: line {line} is neither UTF-8 nor UTF-16. Save the file as UTF-8.") from error
    except OSError as error:
        raise AutodocError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error


def skim_text(path: Path) -> str:
    """As much of a file as can be read as text, to search in where `read_text` or `read_yaml` refuses it."""
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES)
    return data.decode(json.detect_encoding(data), errors="replace")


def read_yaml(path: Path) -> Any:
    """A YAML file as dicts, lists and text. An empty value is None."""
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: Path) -> Any:
    """The same for text that the file at `path` starts with."""
    try:
        # Text copied from a web page has no-break spaces, which look like spaces but are none to YAML.
        return yaml.load(text.replace("\N{NO-BREAK SPACE}", " "), _PlainLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}: " if mark else ""
        problem = getattr(error, "problem", None) or first_line(error)
        raise AutodocError(f"{path}: {place}{problem}. Indent with spaces, and quote text that holds ': '.") from error


class _PlainLoader(yaml.BaseLoader):
    """Leaves scalars as text. YAML's own guesses turn a class called `no` into False, and the shape 0x16 into 22."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be a word", problem_mark=key.start_mark)
            if key.value in mapping:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            is_unquoted = isinstance(value, yaml.ScalarNode) and not value.style
            is_empty = is_unquoted and value.value in ("", "~", "null")
            mapping[key.value] = None if is_empty else self.construct_object(value, deep=True)
        return mapping

"""Parses the YAML of a sidecar or a README, without YAML's guesses at types."""

from pathlib import Path
from typing import Any

import yaml

from autodoc_gen.errors import AutodocError, first_line


def plain_data(text: str, path: Path) -> Any:
    """Dicts, lists and text. An error names the file at `path`."""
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

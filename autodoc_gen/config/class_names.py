"""The names of a model's classes: a list, a block of lines, a mapping from numbers, or a file of any of those."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from autodoc_gen.config.text_files import read_text, read_yaml
from autodoc_gen.config.validation import Strict, validated
from autodoc_gen.errors import AutodocError

_KEYS_IN_FILES = ("id2label", "names")
"""Where the hub's config.json and Ultralytics' data.yaml keep them."""


def _listed(value: Any) -> Any:
    if isinstance(value, Mapping):
        by_number = {str(number): name for number, name in value.items()}
        in_order = [str(number) for number in range(len(by_number))]
        if by_number.keys() != set(in_order):
            raise ValueError("its keys must be the class numbers, from 0 and without gaps")
        return [by_number[number] for number in in_order]
    if not isinstance(value, str):
        return value
    lines = [line.strip() for line in value.lstrip("\n").rstrip().split("\n")]
    # A name on a line of its own may hold commas, as ImageNet's do.
    is_one_list = all(line.endswith(",") for line in lines[:-1])
    return [name.strip() for name in value.split(",") if name.strip()] if is_one_list else lines


ClassNames = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class _InFile(Strict):
    class_names: ClassNames = ()


def names_file(given: tuple[str, ...]) -> str | None:
    """The name of the file that the setting may stand for."""
    return given[0].replace("\\", "/") if len(given) == 1 else None


def read_class_names(given: tuple[str, ...], folder: Path) -> tuple[str, ...]:
    """The names themselves, or those in the file that they name from `folder`."""
    name = names_file(given)
    if not name or not (folder / name).is_file():
        return given
    path = folder / name
    content = _content(path)
    if isinstance(content, Mapping):
        content = next((content[key] for key in _KEYS_IN_FILES if key in content), content)
    return validated(_InFile, {"class_names": content}, str(path)).class_names


def _content(path: Path) -> Any:
    ending = path.suffix.lower()
    if ending in (".yml", ".yaml"):
        return read_yaml(path)
    text = read_text(path)
    if ending != ".json":
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AutodocError(f"{path}: this is not JSON ({error}). Mend it, or list the names in a .txt file.") from error

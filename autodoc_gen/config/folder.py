"""Finds the files that go with a model: those beside it of the same name, whatever their capitals."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from autodoc_gen.errors import AutodocError

MODEL_ENDINGS = (".onnx",)
SIDECAR_ENDINGS = (".yml", ".yaml")
PROSE_ENDINGS = (".md",)


class Folder:
    """The names in one folder, listed once so that any number of look-ups is quick."""

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self.path = path
        self.names = sorted(names)
        self._spellings = defaultdict(list)
        for name in self.names:
            self._spellings[name.casefold()].append(name)

    @classmethod
    def around(cls, file: Path) -> Self:
        """The folder that a file is in. One that does not exist is empty."""
        try:
            return cls(file.parent, os.listdir(file.parent))  # noqa: PTH208 - a Path for each name is slow
        except (FileNotFoundError, NotADirectoryError):
            return cls(file.parent, [])
        except OSError as error:
            raise AutodocError(f"{file.parent}: cannot be listed ({error.strerror}). Check the path.") from error

    def ending_in(self, endings: tuple[str, ...]) -> list[Path]:
        """Every file with one of these endings."""
        return [self.path / name for name in self.names if name.lower().endswith(endings)]

    def beside(self, file: Path, endings: tuple[str, ...]) -> list[Path]:
        """The files that have the stem of `file` and one of these endings."""
        found = [path for ending in endings for path in self._named(file.stem + ending)]
        # Where both a.onnx and A.onnx exist, a.yml goes with the first alone.
        other_stems = {twin.stem for twin in self._named(file.name)} - {file.stem}
        same_capitals = [path for path in found if path.stem == file.stem]
        return same_capitals or [path for path in found if path.stem not in other_stems]

    def _named(self, name: str) -> list[Path]:
        return [self.path / spelling for spelling in self._spellings.get(name.casefold(), ())]

"""A model's title and address, from its path."""

import hashlib
import os
import re
import unicodedata
from pathlib import PurePath, PurePosixPath

from autodoc_gen.render.markup.text import printable

_PLAIN_NAME = re.compile(r"[^\W_](?:[\w.]|-(?!-))*(?<![.-])")
_FILE_ENDINGS = (".json", ".svg", ".md", ".html", ".css", ".js")
_LONGEST_SLUG = 100


def title_of(path: PurePath) -> str:
    """The file's name, unless that is as bare as the hub's `name/onnx/model_q4.onnx`."""
    folders = [part for part in path.parent.parts if part.lower() != "onnx" and part not in (path.anchor, "..")]
    bare = re.fullmatch(r"model(?:[_.-](.+))?", path.stem, re.IGNORECASE)
    is_named_by_folder = bare or path.parent.name.lower() == "onnx"
    if not (folders and is_named_by_folder):
        return printable(path.stem)
    detail = bare[1] if bare else path.stem
    return printable(f"{folders[-1]} ({detail})" if detail else folders[-1])


def slug(relative: str) -> str:
    """A folder name that depends on the model's own path alone, and that no other path gets.

    Folders are joined by `--`. A path that cannot be read back from the result gets a hash too.
    """
    path = PurePosixPath(unicodedata.normalize("NFC", relative))
    parts = [*path.parent.parts, path.stem]
    joined = "--".join(parts)
    reads_back = all(map(_PLAIN_NAME.fullmatch, parts)) and path.suffix == ".onnx" and str(path) == relative
    looks_like_a_file = joined.lower().endswith(_FILE_ENDINGS)  # it could take the place of one of the catalog's own
    if reads_back and not looks_like_a_file and len(joined.encode()) <= _LONGEST_SLUG:
        return joined
    readable = re.sub(r"[\W_]+", "-", joined)[: _LONGEST_SLUG // 2].strip("-") or "model"
    return f"{readable}---{hashlib.sha256(os.fsencode(relative)).hexdigest()[:8]}"

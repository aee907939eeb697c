"""Finds the models in a folder, and gives each its address."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from autodoc_gen.config.sidecar import YAML_ENDINGS, Sidecar, read_prose, read_sidecar
from autodoc_gen.errors import AutodocError, did_you_mean
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.site import Listing

_PLAIN = re.compile(r"[^\W_](?:[\w.]|-(?!-))*(?<![.-])")
# A folder with one of these endings could take the place of one of the catalog's own files.
_FILE_ENDINGS = (".json", ".svg", ".md", ".html", ".css", ".js")
_LONGEST = 100
_HUB_SOURCE = re.compile(
    rb"""(?mi)^(?:[^#\n]{0,5}|[^#\n]*[{,]\s*["']?)source["']?\s*:[^\w#]*"""
    rb"(?:hf:|https://(?:huggingface|hf)\.co/(?!datasets/|spaces/))"
)
_SIDECAR_KEY = re.compile(rf"(?m)^\W{{0,3}}(?:{'|'.join(Sidecar.model_fields)})\s*:".encode())


@dataclass(frozen=True)
class Found:
    file: Path
    listing: Listing
    error: str | None = None
    """Why its sidecar cannot be used."""


def _files(folder: Path) -> Iterator[list[Path]]:
    """The files of a folder, and of each one below it. Hidden ones are skipped."""

    def refuse(error: OSError) -> None:
        raise AutodocError(f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions.")

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        again = os.path.realpath(parent) in visited  # a link back up would never end
        visited.add(os.path.realpath(parent))
        folders[:] = [] if again else sorted(name for name in folders if not name.startswith("."))
        yield [] if again else [Path(parent, name) for name in sorted(names) if not name.startswith(".")]


def model_files(folder: Path) -> list[Path]:
    """Every .onnx file in a folder and below it, and where each hub model's would be."""
    found = []
    for shown in _files(folder):
        models = [path for path in shown if path.suffix.lower() == ".onnx"]
        stems = {path.stem for path in models}
        remote = {path.with_suffix(".onnx") for path in shown if path.stem not in stems and names_a_source(path)}
        found += [*models, *remote]
    return sorted(found, key=lambda path: (path.with_suffix("").as_posix().lower(), path.as_posix()))


def stray_sidecars(folder: Path) -> Iterator[str]:
    """A notice for each sidecar that no model goes with, since its settings and budgets then hold for nothing."""
    for shown in _files(folder):
        stems = {path.stem for path in shown if path.suffix.lower() == ".onnx"}
        for path in shown:
            if path.stem not in stems and _SIDECAR_KEY.search(_yaml_text(path)) and not names_a_source(path):
                hint = did_you_mean(path.name, [stem + path.suffix for stem in sorted(stems)])
                name = path.relative_to(folder).as_posix()
                yield printable(f"{name} is not used: it has no {path.stem}.onnx beside it, and no hub source.{hint}")


def names_a_source(path: Path) -> bool:
    """By its text, so that a sidecar with some other mistake still gets its error page, and other YAML gets none."""
    return bool(_HUB_SOURCE.search(_yaml_text(path)))


def _yaml_text(path: Path) -> bytes:
    """Good enough to search in any encoding. Other files give nothing."""
    if path.suffix.lower() not in YAML_ENDINGS or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(1 << 20).replace(b"\0", b"").replace(b"\r", b"\n")


def title_of(path: PurePath) -> str:
    """The file's name, unless that is as bare as the hub's `name/onnx/model_q4.onnx`."""
    folders = [part for part in path.parent.parts if part.lower() != "onnx" and part not in (path.anchor, "..")]
    bare = re.fullmatch(r"model(?:[_.-](.+))?", path.stem, re.IGNORECASE)
    if not folders or not (bare or path.parent.name.lower() == "onnx"):
        return printable(path.stem)
    detail = bare[1] if bare else path.stem
    return printable(f"{folders[-1]} ({detail})" if detail else folders[-1])


def discover(folder: Path) -> list[Found]:
    return [describe(file, file.relative_to(folder).as_posix()) for file in model_files(folder)]


def describe(file: Path, relative: str) -> Found:
    sidecar, prose, error = Sidecar(), "", None
    try:
        sidecar, prose = read_sidecar(file), read_prose(file)
    except AutodocError as failure:
        error = str(failure)
    title = printable(sidecar.title or "") or title_of(PurePosixPath(relative))
    return Found(
        file, Listing(path=printable(relative), slug=slug(relative), title=title, sidecar=sidecar, prose=prose), error
    )


def slug(relative: str) -> str:
    """A folder name that depends on the model's own path alone, and that no other path gets.

    Folders are joined by `--`. A path that cannot be read back from the result gets a hash too.
    """
    path = PurePosixPath(unicodedata.normalize("NFC", relative))
    parts = [*path.parent.parts, path.stem]
    joined = "--".join(parts)
    plain = all(map(_PLAIN.fullmatch, parts)) and not joined.lower().endswith(_FILE_ENDINGS)
    if plain and path.suffix == ".onnx" and len(joined.encode()) <= _LONGEST and str(path) == relative:
        return joined
    readable = re.sub(r"[\W_]+", "-", joined)[: _LONGEST // 2].strip("-") or "model"
    return f"{readable}---{hashlib.sha256(os.fsencode(relative)).hexdigest()[:8]}"

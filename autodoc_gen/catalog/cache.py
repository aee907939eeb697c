"""Results kept between builds. An entry is a zip file named by its key, so damage shows and a write is atomic."""

import functools
import hashlib
import json
import re
import time
import zipfile
import zlib
from importlib import metadata
from pathlib import Path
from typing import Any

from autodoc_gen.system.files import replacing

Bundle = dict[str, str]

_OURS = re.compile(r"[0-9a-f]{64}\.zip|\.[0-9a-f]{32}\.tmp")
_MEMO = "0" * 64
_STALE_SECONDS = 3600
_LIBRARIES = ("onnx", "onnxruntime", "matplotlib", "pygraphviz")


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(f"{path.relative_to(folder).as_posix()}\0".encode() + path.read_bytes())
    return digest.hexdigest()


@functools.cache
def _code_digest() -> str:
    return folder_digest(Path(__file__).parents[1]) + " ".join(map(metadata.version, _LIBRARIES))


def stamp(path: Path) -> list[int] | None:
    """Changes whenever the file does, even if its size and date are put back."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problem: str | None = None
        """Why the cache cannot be written. The build goes on without it."""
        self._used: set[str] = set()
        self._started = time.time()
        self._remembered: dict[str, Any] = json.loads((self.get(_MEMO) or {}).get("digests", "{}"))
        self._digests: dict[str, Any] = {}

    def key(self, *parts: Any) -> str:
        return hashlib.sha256(json.dumps([_code_digest(), *parts], default=str).encode()).hexdigest()

    def digest(self, path: Path | None) -> str | None:
        """A file's content, hashed again only when its stamp has changed. None if it cannot be read."""
        if path is None or (now := stamp(path)) is None or not path.is_file():
            return None
        known = self._digests.get(str(path)) or self._remembered.get(str(path))
        if not known or known[0] != now:
            try:
                with path.open("rb") as file:
                    known = [now, hashlib.file_digest(file, "sha256").hexdigest()]
            except OSError:
                return None  # the analysis meets the same fault, and reports it
        self._digests[str(path)] = known
        return str(known[1])

    def unchanged(self, path: Path) -> bool:
        """Whether a file is still as it was when it was last hashed."""
        return str(path) not in self._digests or self._digests[str(path)][0] == stamp(path)

    def get(self, key: str) -> Bundle | None:
        self._used.add(key)
        try:
            with zipfile.ZipFile(self.folder / f"{key}.zip") as archive:
                bundle = {name: archive.read(name).decode() for name in archive.namelist()}
                whole = archive.comment == _seal(key, bundle)
        except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
            return None  # absent or damaged, it is simply made again
        return bundle if whole else None

    def put(self, key: str, bundle: Bundle) -> None:
        self._used.add(key)
        try:
            if not self.folder.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
            with replacing(self.folder / f"{key}.zip") as scratch, zipfile.ZipFile(scratch, "w") as archive:
                archive.comment = _seal(key, bundle)
                for name, text in bundle.items():
                    archive.writestr(name, text, zipfile.ZIP_DEFLATED, 1)
        except OSError as error:
            self.problem = error.strerror

    def finish(self) -> None:
        """Remember the digests, and drop entries that this build did not use and that no other is now writing."""
        if self._digests != self._remembered:
            self.put(_MEMO, {"digests": json.dumps(self._digests)})
        try:
            for path in self.folder.iterdir() if self.folder.is_dir() else ():
                if _OURS.fullmatch(path.name) and path.stem not in self._used:
                    age = self._started - (stamp(path) or [0, 0])[1] / 1e9
                    if age > (_STALE_SECONDS if path.suffix == ".tmp" else 0):
                        path.unlink(missing_ok=True)
        except OSError as error:
            self.problem = error.strerror


def _seal(key: str, bundle: Bundle) -> bytes:
    """Zip checks each file's content, but not that the list of files is whole."""
    return hashlib.sha256("\0".join([key, *bundle]).encode()).hexdigest().encode()

"""Writes a catalog's files to disk. A list of what was written lets the next run replace those, and only those."""

import hashlib
import json
from pathlib import Path, PurePosixPath

from autodoc_gen.errors import AutodocError, some
from autodoc_gen.render.site import asset_links
from autodoc_gen.system.files import write_output

MANIFEST = ".onnx-autodoc.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]  # git may have changed the line ends


def _read(path: Path) -> dict[str, list[str]]:
    try:
        return (
            {str(name): list(digests) for name, digests in json.loads(path.read_bytes()).items()}
            if path.exists()
            else {}
        )
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise AutodocError(f"{path}: it is damaged. Remove the generated folder, and generate again.") from error


def generated_files(root: Path, folder: str) -> set[str]:
    """The files under `root` that an earlier run wrote, and that nobody has edited since."""
    listed = _read(root / folder / MANIFEST)
    inside = (name for name in listed if name.startswith(f"{folder}/") and ".." not in PurePosixPath(name).parts)
    return {name for name in inside if (root / name).is_file() and _digest((root / name).read_bytes()) in listed[name]}


def _standalone(name: str, text: str, folder: str) -> str:
    """Added after the cache, so that `generate` and the hook share their pages."""
    return text + asset_links(name.count("/") - folder.count("/") - 1) if name.endswith(".md") else text


def write_catalog(files: dict[str, str], root: Path, folder: str) -> None:
    manifest, ours = root / folder / MANIFEST, generated_files(root, folder)
    new = {name: _standalone(name, text, folder).encode() for name, text in files.items()}
    same = {name for name, data in new.items() if (root / name).is_file() and (root / name).read_bytes() == data}
    if theirs := [name for name in new if name not in ours and name not in same and (root / name).exists()]:
        raise AutodocError(
            f"{root}: {some(theirs, 3)} is yours or was edited, and would be lost. Move it, or choose another folder."
        )
    listing = {name: [_digest(data)] for name, data in new.items()}
    # Listed first with both contents, so that a run that is killed leaves nothing that looks like the user's.
    before = {name: [*listing.get(name, ()), _digest((root / name).read_bytes())] for name in ours}
    write_output(manifest, json.dumps(listing | before))
    for name in new.keys() - same:
        write_output(root / name, new[name])
    for name in ours - new.keys():
        (root / name).unlink()
        for parent in (root / name).parents[:2]:
            if not any(parent.iterdir()):
                parent.rmdir()
    write_output(manifest, json.dumps(listing, indent=0) + "\n")

"""The files that a site copies as they are, on request: weights, and the libraries that run them in a browser."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from autodoc_gen.config.settings import Settings
from autodoc_gen.config.web_libraries import IN_SITE, INSTALL, RUNTIMES, TOKENIZER
from autodoc_gen.errors import AutodocError, some
from autodoc_gen.report import units
from autodoc_gen.report.page_data import Download
from autodoc_gen.system.log import log

_WEIGHTS = "site---files"
_LARGEST_SITE = 10**9
_LARGEST_IN_GIT = 100 << 20


def library_copies(settings: Settings) -> dict[str, Path]:
    """By path in the catalog's folder."""
    folder = settings.web_runtime
    if not isinstance(folder, Path):
        return {}
    libraries = [*RUNTIMES["wasm"], *RUNTIMES["webgpu"], TOKENIZER]
    missing = [each.path for each in libraries if not (folder / each.path).is_file()]
    if set(missing) - {TOKENIZER.path}:
        raise AutodocError(f"web_runtime: {folder} lacks {some(missing, 2)}. Run `{INSTALL}` in the folder above it.")
    if missing:
        log.warning("web_runtime: %s lacks the tokenizer, so no text can be tried. Run `%s`.", folder.name, INSTALL)
    return {f"{IN_SITE}/{each.path}": folder / each.path for each in libraries if each.path not in missing}


def published(download: Download, file: Path, copies: dict[str, Path]) -> Download:
    """The download from the site's own copy, which joins `copies`. Models that share a file share its copy."""
    if download.sha256 is None:
        return download
    place = f"{_WEIGHTS}/{download.sha256[:16]}/{download.saved_as.rpartition('/')[2]}"
    copies[place] = file
    return download.model_copy(update={"url": f"../{quote(place)}"})


def check_size(copies: Iterable[Path], models_folder: Path) -> None:
    sizes = [(os.path.relpath(file, models_folder), file.stat().st_size) for file in copies]
    if (total := sum(size for _, size in sizes)) > _LARGEST_SITE:
        remedy = "Turn it off, and give the models `download` links"
        log.warning("publish_weights adds %s, and GitHub Pages holds 1 GB. %s.", units.size(total), remedy)
    elif large := [name for name, size in sizes if size > _LARGEST_IN_GIT]:
        log.info("GitHub takes no file of over 100 MiB into a branch, so publish %s by the workflow.", some(large, 3))

"""One build of a catalog: discover, analyse, render, each step from the cache where it can be."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autodoc_gen.catalog import hub
from autodoc_gen.catalog.cache import Bundle, Cache, folder_digest
from autodoc_gen.catalog.discover import Found, discover, stray_sidecars
from autodoc_gen.catalog.variants import Member, find_bases
from autodoc_gen.catalog.workers import Pool
from autodoc_gen.config.options import Options
from autodoc_gen.config.settings import Llm, Settings
from autodoc_gen.devices.table import all_devices, check_devices, find_device
from autodoc_gen.errors import AutodocError
from autodoc_gen.graph.io.external import locate
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.site import Files, Site, assets
from autodoc_gen.report.catalog import CatalogModel
from autodoc_gen.report.privacy import redact
from autodoc_gen.system.child import ChildFailed

if TYPE_CHECKING:
    from autodoc_gen.report.report import LlmSummary

log = logging.getLogger("mkdocs.plugins.onnx_autodoc")  # only a logger under mkdocs counts for --strict


@dataclass(eq=False)
class Item:
    """One model on its way through a build."""

    found: Found
    options: Options
    error: str | None = None
    file: Path = field(init=False)
    """Where the model really is, which for a hub model is in the hub's cache."""
    llm_summary: "LlmSummary | None" = None
    key: str = ""
    reads: list[Path] = field(default_factory=list)
    analysis: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    base: "Item | None" = None
    """The model that it is a variant of."""
    family_key: str = ""
    family: str | None = None
    pages: Files = field(default_factory=dict)


@dataclass(frozen=True)
class Catalog:
    files: Files
    """By path within the site."""
    errors: list[str]


def build_catalog(settings: Settings, site: Site) -> Catalog:
    check_devices(settings)
    if settings.templates_dir and not settings.templates_dir.is_dir():
        raise AutodocError(
            f"templates_dir: there is no folder {settings.templates_dir}. Create it, or drop the setting."
        )
    if not settings.models_dir.is_dir():
        raise AutodocError(
            f"models_dir: there is no folder {settings.models_dir}. Create it, or set extra.autodoc.models_dir."
        )
    for notice in stray_sidecars(settings.models_dir):
        log.info("%s", notice)
    with Pool(settings.workers, settings.timeout) as pool:
        return _Build(settings, site.model_copy(update={"templates": settings.templates_dir}), pool).run()


class _Build:
    def __init__(self, settings: Settings, site: Site, pool: Pool) -> None:
        self.settings, self.site, self.pool = settings, site, pool
        self.cache = Cache(settings.cache_dir)
        self.look = [site.model_dump(exclude={"templates"}), site.templates and folder_digest(site.templates)]
        self.items = [
            Item(
                found,
                found.listing.sidecar.options(found.file.parent, settings),
                found.error and self._public(found.error),
            )
            for found in discover(settings.models_dir)
        ]

    def run(self) -> Catalog:
        self.pool.map(self._analyse, range(len(self.items)))
        groups = self._families()
        self.pool.map(self._compare, [members for members in groups if len(members) > 1])
        if self.settings.llm:
            self._summarise(self.settings.llm)
        self.pool.map(self._render, self.items)
        files = assets() | self.pool.map(self._catalog, [[_entry(item) for members in groups for item in members]])[0]
        for item in self.items:
            listing = item.found.listing
            pages = self._error_page(item, item.error) if item.error else item.pages
            files |= {f"{listing.slug}/{name}": text for name, text in pages.items()}
            for notice in item.summary.get("notices", ()):
                log.info("%s: %s", listing.path, printable(notice))
        self.cache.finish()
        if self.cache.problem:
            log.info("The cache cannot be written (%s), so the next build will be no faster.", self.cache.problem)
        placed = {f"{self.settings.output_dir}/{name}": text for name, text in files.items()}
        return Catalog(placed, [item.error for item in self.items if item.error])

    def _job(self, key: str, reads: Sequence[Path], job: str, *arguments: Any, announce: str = "") -> Bundle:
        if (bundle := self.cache.get(key)) is not None:
            return bundle
        if announce:
            log.info("%s", announce)
        bundle = self.pool.call(job, *arguments)
        if not all(map(self.cache.unchanged, reads)):
            raise ChildFailed("it changed while it was read, so it is probably still being copied")
        self.cache.put(key, bundle)
        return bundle

    def _external_files(self, file: Path) -> list[str]:
        if (content := self.cache.digest(file)) is None:
            raise AutodocError(f"{file}: it cannot be opened. Check its permissions, or the link that it is.")
        return list(json.loads(self._job(self.cache.key("external", content), [file], "external_files", file)["names"]))

    def _summarise(self, llm: Llm) -> None:
        from autodoc_gen.catalog.summaries import summarise

        items = {item.found.listing.path: item for item in self.items if not item.error}
        digests = {path: item.summary["digest"] for path, item in items.items()}
        written, notices = summarise(digests, llm, self.settings.cache_dir)
        for path, summary in written.items():
            items[path].llm_summary = summary
        for notice in notices:
            log.info("%s", printable(notice))

    def _analyse(self, index: int) -> None:
        item = self.items[index]
        item.file, listing, options = item.found.file, item.found.listing, item.options
        if item.error:
            return
        try:
            if listing.sidecar.source and not item.file.is_symlink() and not item.file.exists():
                item.file = hub.fetch(listing.sidecar.source, self._external_files)
            file, names = item.file, self._external_files(item.file)
            arrays = {name: value for name, value in options if isinstance(value, Path)}
            item.reads = [file, *(locate(file, name) for name in names), *arrays.values()]
            asked = options.model_dump(mode="json", exclude=set(arrays))
            item.key = self.cache.key(
                "analysis", listing.path, list(map(self.cache.digest, item.reads)), list(arrays), asked
            )
            announce = f"Analysing {listing.path} ({index + 1} of {len(self.items)})"
            bundle = self._job(item.key, item.reads, "analyse", file, options, listing.path, announce=announce)
            item.analysis, item.summary = bundle["analysis"], json.loads(bundle["summary"])
        except AutodocError as error:
            self._fail(item, error)

    def _families(self) -> list[list[Item]]:
        """Every model, each base followed by its variants."""
        by_path = {item.found.listing.path: item for item in self.items}
        members = {
            path: Member(
                item.found.listing.sidecar.variant_of, item.summary["structure"], item.summary["figures"]["precision"]
            )
            for path, item in by_path.items()
            if not item.error
        }
        bases, errors = find_bases(members, by_path.keys() - members.keys())
        for path, message in errors.items():
            self._fail(by_path[path], AutodocError(message))
        for path, base in bases.items():
            by_path[path].base = by_path[base]
        groups = {item: [item] for item in self.items if not item.base}
        for item in self.items:
            if item.base:
                groups[item.base].append(item)
        return list(groups.values())

    def _compare(self, members: list[Item]) -> None:
        key = self.cache.key("family", [(item.key, item.found.listing.title) for item in members])
        given = [(item.file, item.options, item.found.listing, item.analysis) for item in members]
        reads, path = [file for item in members for file in item.reads], members[0].found.listing.path
        try:
            bundle = self._job(key, reads, "family", given, announce=f"Comparing {path} with its variants")
        except AutodocError as error:
            log.warning("%s could not be compared with its variants: %s", path, self._public(str(error)))
            return
        for item in members:
            item.family_key, item.family = key, bundle["family"]

    def _render(self, item: Item) -> None:
        if item.error:
            return
        listing = item.found.listing
        key = self.cache.key(
            "pages", item.key, item.family_key, item.llm_summary, listing.model_dump(mode="json"), self.look
        )
        try:
            item.pages = self._job(key, (), "pages", item.analysis, listing, self.site, item.family, item.llm_summary)
        except AutodocError as error:
            self._fail(item, error)

    def _error_page(self, item: Item, message: str) -> Files:
        from autodoc_gen.render.pages.catalog import error_page

        return error_page(item.found.listing, message, self.site)

    def _catalog(self, entries: list[CatalogModel]) -> Files:
        folder = self.settings.models_dir.name
        known = all_devices(self.settings.devices)
        ordered = (*(find_device(name, known) for name in self.settings.hardware), *known.values())
        devices = {device.id: device.name.removeprefix("NVIDIA ") for device in ordered}
        key = self.cache.key("catalog", [entry.model_dump_json() for entry in entries], folder, devices, self.look)
        try:
            return self._job(key, (), "catalog", entries, self.site, folder, devices)
        except ChildFailed as error:  # this one page holds the site together
            from autodoc_gen.render.pages.catalog import catalog_pages

            log.info("The catalog page is made without a worker, since that stopped: %s.", error)
            return catalog_pages(entries, self.site, folder, devices)

    def _fail(self, item: Item, error: AutodocError) -> None:
        path = item.found.listing.path
        message = self._public(str(error).replace(str(item.file), path))
        if isinstance(error, ChildFailed):
            message = f"the analysis stopped: {message}. Build again, perhaps with fewer workers or a longer timeout."
        item.error = message if message.startswith(f"{path}: ") else f"{path}: {message}"

    def _public(self, message: str) -> str:
        """A message is published, so it names files from the models folder on."""
        return redact(printable(message.replace(f"{self.settings.models_dir}{os.sep}", "")))


def _entry(item: Item) -> CatalogModel:
    listing = item.found.listing
    named = listing.model_dump(include={"slug", "path", "title"}) | listing.sidecar.model_dump(
        include={"description", "tags"}
    )
    named["variant_of"] = item.base.found.listing.slug if item.base else None
    return CatalogModel(**named, **({"error": item.error} if item.error else item.summary["figures"]))

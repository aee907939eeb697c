"""The stage that gives each model of a site its effective sidecar, its background and its downloads."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath, PurePosixPath

from autodoc_gen.catalog import hub
from autodoc_gen.catalog.cache import Cache
from autodoc_gen.catalog.downloads import downloads_of, model_link
from autodoc_gen.catalog.stages import Analysed
from autodoc_gen.config.layouts import place_of
from autodoc_gen.config.settings import Settings
from autodoc_gen.config.sidecar import Sidecar
from autodoc_gen.config.written.effective import effective
from autodoc_gen.config.written.facts import Facts
from autodoc_gen.config.written.folders import folders_to_home, is_named_by_folder, read_folder
from autodoc_gen.render.markup.text import printable
from autodoc_gen.render.site import Listing
from autodoc_gen.report.calling import Download
from autodoc_gen.system.log import log


class Describer:
    """It comes after the analysis, so that editing a text analyses nothing again. Both mappings go by path."""

    def __init__(
        self, settings: Settings, cache: Cache, models: Mapping[str, Analysed], base_of: Mapping[str, str]
    ) -> None:
        self._settings = settings
        self._cache = cache
        self._models = models
        self._base_of = base_of
        self._read_folder = functools.cache(read_folder)

    def describe(self, entries: Sequence[Sequence[Listing]]) -> dict[str, Listing]:
        """Each listing by its path, with all that is known. An entry's listings come with its latest version first."""
        tenants: Counter[PurePath] = Counter()
        for entry in entries:
            tenants.update({folder for listing in entry for folder in PurePosixPath(listing.path).parents})
        shared = {folder for folder, count in tenants.items() if count > 1}
        return {listing.path: listing for entry in entries for listing in self._entry(entry, shared)}

    def _entry(self, entry: Sequence[Listing], shared: set[PurePath]) -> list[Listing]:
        with_sidecars = [listing for listing in entry if listing.sidecar.model_fields_set]
        by_version = defaultdict(list)
        for listing in with_sidecars:
            by_version[_version(listing)].append(listing.sidecar)
        everyone = [listing.sidecar for listing in with_sidecars]
        described = []
        for listing in entry:
            version = _version(listing)
            written = self._written(listing, shared, is_latest=version == _version(entry[0]))
            described.append(self._listing(listing, [*by_version[version], *everyone], written))
        notices = {notice: listing.path for listing in reversed(described) for notice in listing.background.notices}
        for notice, path in notices.items():
            log.info("%s: %s", path, printable(notice))
        return described

    def _listing(self, listing: Listing, relatives: list[Sidecar], written: list[Facts]) -> Listing:
        model = self._models.get(listing.path)
        base = self._models.get(self._base_of.get(listing.path, ""))
        own = _with_class_names(model) if model else listing.sidecar
        calling = model.findings.calling if model else None
        sidecar, background = effective(own, _with_class_names(base) if base else None, relatives, written, calling)
        downloads = self._downloads(model) if model else ()
        # Made anew and not copied, so that its validators take private text out.
        return Listing.model_validate(
            dict(listing) | {"sidecar": sidecar, "background": background, "downloads": downloads}
        )

    def _written(self, listing: Listing, shared: set[PurePath], is_latest: bool) -> list[Facts]:
        path = PurePosixPath(listing.path)
        found = []
        for folder in folders_to_home(path):
            if is_named_by_folder(path) or folder not in shared:
                facts = self._read_folder(self._settings.models_dir / folder)
                # Results that are written above the folders of all versions are those of the latest.
                is_of_later_version = not is_latest and not place_of(folder / path.name).version
                found.append(facts.model_copy(update={"metrics": ()}) if is_of_later_version else facts)
        model = self._models.get(listing.path)
        if model and (source := self._hub_source(model)):
            found += map(self._read_folder, hub.fetch_descriptions(source, model.file))
        return found

    def _downloads(self, model: Analysed) -> tuple[Download, ...]:
        link = model_link(model.listing.sidecar.download, self._hub_source(model), model.file)
        data_files = model.findings.calling.data_files
        pattern = self._settings.download_url
        return downloads_of(model.file, data_files, self._cache.digest, link, pattern, model.listing.path)

    def _hub_source(self, model: Analysed) -> str | None:
        """Beside a file of one's own, a `source` only says where that came from."""
        is_fetched = model.listing.sidecar.source and not os.path.lexists(
            self._settings.models_dir / model.listing.path
        )
        return model.listing.sidecar.source if is_fetched else None


def _version(listing: Listing) -> str | None:
    return listing.sidecar.version or place_of(PurePosixPath(listing.path)).version


def _with_class_names(model: Analysed) -> Sidecar:
    """The names themselves, where the sidecar names a file of them."""
    return model.listing.sidecar.model_copy(update={"class_names": model.options.class_names})

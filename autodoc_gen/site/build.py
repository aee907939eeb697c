"""One build of a catalog: has its models analysed, and puts their pages together.

A model that cannot be analysed or rendered gets a page that says why. Where running or comparing it fails, only that
part of its pages is lost.
"""

import posixpath
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autodoc_gen.config.settings import Settings
from autodoc_gen.config.sidecar import REVIEW_KEYS
from autodoc_gen.config.web_libraries import IN_SITE
from autodoc_gen.devices.table import all_devices, check_devices, find_device, shown_devices
from autodoc_gen.errors import AutodocError
from autodoc_gen.render.section import TRY_FOLDER, Files, Site, assets
from autodoc_gen.report.answers import Answers
from autodoc_gen.report.catalog import CatalogEntry, CatalogModel, EntryData
from autodoc_gen.report.report import LlmSummary
from autodoc_gen.report.units import short_device_name
from autodoc_gen.site.analyses import Analyses
from autodoc_gen.site.cache import Cache
from autodoc_gen.site.copies import check_size, library_copies, published
from autodoc_gen.site.embeds import EmbeddedSection, read_embed
from autodoc_gen.site.results import PageInput
from autodoc_gen.site.rows import entry_row, model_row
from autodoc_gen.site.summaries import summarise
from autodoc_gen.site.workers import StageNames, Workers
from autodoc_gen.sources.entries import Entry, EntryMember
from autodoc_gen.sources.source import EntryPlace, ModelInfo
from autodoc_gen.system.log import log

if TYPE_CHECKING:
    from autodoc_gen.site import stages
else:
    stages = StageNames()

_NOT_IN_CHARTS: dict[str, Any] = {"description": None, "license": None}
"""Of the catalog's rows, so that editing them draws nothing again."""


@dataclass(frozen=True)
class Catalog:
    files: dict[str, str | bytes]
    """By path within the site."""
    errors: list[str]
    """One for each model that got an error page."""
    embeds: dict[str, EmbeddedSection]
    """By the words that ask for each."""
    copies: dict[str, Path]
    """The files that go into the site as they are, by path within it."""


def build_for(config: Mapping[str, Any], settings: Settings, embeds: Collection[str] = ()) -> Catalog:
    """The catalog, fitted to an MkDocs site. An unreadable model is a warning, or an error if the settings say so."""
    theme = config.get("theme")
    features = theme.get("features") if isinstance(theme, Mapping) else None
    site = Site(
        directory_urls=config.get("use_directory_urls") is not False,
        hide_navigation="navigation.tabs" in (features or ()),
        templates=settings.templates_dir,
        libraries=_libraries_address(settings, config.get("site_url")),
        holds_libraries=isinstance(settings.web_runtime, Path),
    )
    catalog = build_catalog(settings, site, embeds)
    if catalog.errors and settings.on_error == "fail":
        raise AutodocError("\n".join([*catalog.errors, "The build stops here because on_error is 'fail'."]))
    for error in catalog.errors:
        log.warning("%s", error)
    return catalog


def _libraries_address(settings: Settings, site_url: str | None) -> str | None:
    if not isinstance(settings.web_runtime, Path):
        return settings.web_runtime
    return f"{site_url.rstrip('/')}/{settings.output_dir}/{IN_SITE}" if site_url else None


def build_catalog(settings: Settings, site: Site, embeds: Collection[str] = ()) -> Catalog:
    """Every file of the catalog that the settings ask for, and the sections that the user's pages embed."""
    check_devices(settings)
    for key, folder in (("templates_dir", settings.templates_dir), ("models_dir", settings.models_dir)):
        if folder and not folder.is_dir():
            raise AutodocError(f"{key}: there is no folder {folder}. Create it, or set extra.autodoc.{key}.")
    cache = Cache(settings.cache_dir)
    with Workers(cache, settings.workers, settings.timeout) as workers:
        catalog = _Build(settings, site, cache, workers).run(sorted(embeds))
    cache.finish()
    if cache.problem:
        log.info("The cache cannot be written (%s), so the next build will be no faster.", cache.problem)
    return catalog


class _Build:
    """Its mappings go by each model's name, which is its path from the models folder."""

    def __init__(self, settings: Settings, site: Site, cache: Cache, workers: Workers) -> None:
        self.settings = settings
        self.site = site
        self.cache = cache
        self.workers = workers
        self.analyses = Analyses(settings, cache, workers)
        self.library = self.analyses.library
        self.copies = library_copies(settings)

    def run(self, embeds: list[str]) -> Catalog:
        workers = self.workers
        self.analyses.analyse_all()
        entries = self.library.entries()
        infos = {name: each for found in workers.map(self._infos, entries) for name, each in found.items()}
        groups = self.analyses.variant_groups()
        variants = self.analyses.compare_variants(groups.values())
        all_answers = {name: each.answers for name, each in self.analyses.by_name.items()}
        summaries = self._summarise()

        def page_input(name: str) -> PageInput:
            data = self.analyses.by_name[name].data
            artwork = workers.run(stages.draw_model, data)
            others = [
                (infos[other].title, infos[other].slug, answers)
                for other in groups.get(self.library.base_of(name) or name, ())
                if other != name and (answers := all_answers[other])
            ]
            info = infos[name]
            return PageInput(
                data, artwork, variants.get(name), info, all_answers[name], others, summaries.get(name), self.site
            )

        def pages(name: str) -> Files:
            try:
                if name in self.analyses.by_name:
                    return workers.run(stages.render_model, page_input(name)).value.files
            except AutodocError as error:
                self.analyses.fail(name, error, self.analyses.by_name.pop(name).source.file)
            message = self.analyses.errors[name]
            return workers.run_anyhow(stages.render_error, infos[name], message, self.site).value.files

        def embed(words: str) -> EmbeddedSection:
            try:
                name, section = read_embed(words, infos.keys(), self.analyses.root.name)
                if name not in self.analyses.by_name:
                    return EmbeddedSection(problem=f"{name} cannot be read, so nothing of it is embedded.")
                rendered = workers.run(stages.render_section, page_input(name), section)
                return EmbeddedSection(rendered.value.files[section])
            except AutodocError as error:
                return EmbeddedSection(problem=str(error))

        by_slug = dict(zip((each.slug for each in infos.values()), workers.map(pages, infos), strict=True))
        with_try_page = {slug for slug, each in by_slug.items() if f"{TRY_FOLDER}/index.md" in each}
        by_slug |= self._list_pages(entries, infos, with_try_page, page_input)
        files: dict[str, str | bytes] = dict(assets())
        files |= {f"{slug}/{name}": text for slug, each in by_slug.items() for name, text in each.items()}
        for name, answers in all_answers.items():
            files |= {f"{infos[name].slug}/{each.name}": each.data for each in (answers.value.media if answers else ())}
        self._tell_notices(infos)
        check_size(self.copies.values(), self.analyses.root)
        return Catalog(
            # What is the same for every model lies above its folder, and so comes to be written once.
            files={posixpath.normpath(f"{self.settings.output_dir}/{name}"): text for name, text in files.items()},
            copies={f"{self.settings.output_dir}/{name}": file for name, file in self.copies.items()},
            errors=[self.analyses.errors[name] for name in infos if name in self.analyses.errors],
            embeds=dict(zip(embeds, workers.map(embed, embeds), strict=True)),
        )

    def _infos(self, entry: Entry) -> dict[str, ModelInfo]:
        infos = {}
        for member in entry.members:
            name = member.model.name
            earlier = entry.predecessors.get(name)
            place = EntryPlace(
                title=entry.title,
                slug=entry.slug,
                part=member.part,
                version=member.version,
                newer=entry.latest if member.version != entry.latest else None,
                change=self.analyses.version_change(earlier, member) if earlier else None,
            )
            analysed = self.analyses.by_name.get(name)
            source = analysed.source if analysed else self.library.stand_in(name)
            signature = analysed.overview.signature if analysed else None
            answers = analysed.answers.value if analysed and analysed.answers else None
            # A model on the hub has its link, and may be gated. One that cannot be read may be anything.
            is_copied = self.settings.publish_weights and analysed and not source.found.hub_source
            publish = partial(published, copies=self.copies) if is_copied else None
            in_entry = place if len(entry.members) > 1 else None
            infos[name] = source.info(signature, self.settings, self.cache.digest, in_entry, answers, publish)
        return infos

    def _summarise(self) -> dict[str, LlmSummary]:
        if not self.settings.llm:
            return {}
        digests = {name: self.analyses.by_name[name].overview.llm_digest for name in sorted(self.analyses.by_name)}
        summaries, notices = summarise(digests, self.settings.llm, self.settings.cache_dir)
        for notice in notices:
            log.info("%s", notice)
        return summaries

    def _list_pages(
        self,
        entries: list[Entry],
        infos: dict[str, ModelInfo],
        with_try_page: set[str],
        page_input: Callable[[str], PageInput],
    ) -> dict[str, Files]:
        """The page of each entry of several files, and the catalog's own, by slug."""
        rows = {entry.slug: [self._row(entry, member, infos) for member in entry.members] for entry in entries}
        listed = [entry_row(entry, rows[entry.slug]) for entry in entries]
        known = all_devices(self.settings.devices)
        on_cards = [find_device(name, known) for name in self.settings.hardware]
        shown = [*on_cards, *shown_devices(self.settings.devices).values()]
        devices = {device.id: short_device_name(device.name) for device in shown}

        def entry_page(entry: Entry, row: CatalogEntry) -> Files:
            own = [infos[member.model.name] for member in entry.members]
            latest = [member.model.name for member in entry.bases[entry.latest].values()]
            readable = [name for name in latest if name in self.analyses.by_name]
            slugs = [infos[name].slug for name in readable]
            data = EntryData(
                entry=row,
                rows=rows[entry.slug],
                interfaces={infos[name].slug: self.analyses.by_name[name].overview.interface for name in readable},
                changes=[info.entry.change for info in own if info.entry and info.entry.change],
                devices=devices,
                tried_by=next((slug for slug in slugs if slug in with_try_page), None),
            )
            lead = (self.analyses.by_name[readable[0]].data, infos[readable[0]]) if readable else None
            best = self._best_shown(readable, infos)
            given = page_input(best) if best else None
            return self.workers.run_anyhow(stages.render_entry, data, lead, given, self.site).value.files

        def catalog_page(models: list[CatalogModel]) -> Files:
            charted = [
                model.model_copy(update=_NOT_IN_CHARTS | dict.fromkeys(REVIEW_KEYS) | {"tags": []}) for model in models
            ]
            charts = self.workers.run_anyhow(
                stages.draw_catalog, [e.model_copy(update=_NOT_IN_CHARTS) for e in listed], charted
            )
            page = self.workers.run_anyhow(
                stages.render_catalog, listed, models, charts, self.site, self.analyses.root.name, devices
            )
            return page.value.files

        with_pages = [(entry, row) for entry, row in zip(entries, listed, strict=True) if len(entry.members) > 1]
        pages = self.workers.map(lambda each: entry_page(*each), with_pages)
        all_rows = [row for each in rows.values() for row in each]
        (catalog,) = self.workers.map(catalog_page, [all_rows])  # in a thread, whose worker is already running
        return {entry.slug: files for (entry, _), files in zip(with_pages, pages, strict=True)} | {".": catalog}

    def _best_shown(self, parts: list[str], infos: dict[str, ModelInfo]) -> str | None:
        """The first part with examples, or else with a figure of quality, or else with a task."""
        answers = {name: found.value for name in parts if (found := self.analyses.by_name[name].answers)}
        with_examples = [name for name in answers if answers[name].examples]
        with_quality = [name for name in parts if infos[name].metrics(self.analyses.by_name[name].overview.evaluation)]
        with_task = [name for name in answers if answers[name].task]
        return next(iter(with_examples or with_quality or with_task), None)

    def _row(self, entry: Entry, member: EntryMember, infos: dict[str, ModelInfo]) -> CatalogModel:
        name = member.model.name
        base = infos.get(self.library.base_of(name) or "")
        overview = self.analyses.by_name[name].overview if name in self.analyses.by_name else None
        return model_row(entry, member, infos[name], base, overview, self.analyses.errors.get(name))

    def _tell_notices(self, infos: dict[str, ModelInfo]) -> None:
        """The files of an entry share a README, so what is wrong with that is told once."""
        shared: dict[tuple[str, str], str] = {}
        for name, info in infos.items():
            analysed = self.analyses.by_name.get(name)
            for notice in analysed.overview.notices if analysed else ():
                log.info("%s: %s", name, notice)
            if analysed and analysed.answers:
                _tell_of_answers(name, analysed.answers.value)
            withheld = analysed.source.withheld if analysed else self.library.models[name].withheld
            for notice in (*withheld, *info.background.notices):
                shared.setdefault((info.entry.slug if info.entry else name, notice), name)
        for (_, notice), name in shared.items():
            log.info("%s: %s", name, notice)


def _tell_of_answers(name: str, answers: Answers) -> None:
    if answers.gap:
        log.info("%s: %s", name, answers.gap)
    for notice in answers.notices:
        log.warning("%s: %s", name, notice)

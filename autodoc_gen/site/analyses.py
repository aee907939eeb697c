"""Analyses each model of a build, and compares it with its relatives. A failure costs only what it touches."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from autodoc_gen.config.sample_setup import SAMPLES_UNUSABLE, SampleSetup, is_data_set
from autodoc_gen.config.settings import Settings
from autodoc_gen.config.task_setup import TaskSetup, installed_extras
from autodoc_gen.errors import AutodocError
from autodoc_gen.report.answers import Answers
from autodoc_gen.report.catalog import VersionChange
from autodoc_gen.report.diff import Terms
from autodoc_gen.report.page_data import SiteData
from autodoc_gen.report.privacy import redact_message
from autodoc_gen.samples.layouts import content_digest
from autodoc_gen.site.cache import Cache
from autodoc_gen.site.results import Compared, ModelInput, Overview, TaskInput, Trials
from autodoc_gen.site.workers import Cached, StageNames, Workers
from autodoc_gen.sources.companions import name_from
from autodoc_gen.sources.discovery import models_in, stray_sidecars
from autodoc_gen.sources.entries import EntryMember
from autodoc_gen.sources.library import Library, Probes
from autodoc_gen.sources.source import ModelSource
from autodoc_gen.sources.tree import Tree, absolute
from autodoc_gen.system.child import TransientError
from autodoc_gen.system.files import locate
from autodoc_gen.system.log import inert_line, log

if TYPE_CHECKING:
    from autodoc_gen.render.variants.group import VariantGroup
    from autodoc_gen.site import stages
else:
    stages = StageNames()


class Analysed(NamedTuple):
    source: ModelSource
    model: ModelInput
    """Without its samples, if those could not be used."""
    data: Cached[SiteData]
    overview: Overview
    answers: Cached[Answers] | None
    trials: Cached[Trials] | None


class Analyses:
    """Its mappings go by each model's name, which is its path from the models folder."""

    def __init__(self, settings: Settings, cache: Cache, workers: Workers) -> None:
        self.settings = settings
        self.cache = cache
        self.workers = workers
        self.root = absolute(settings.models_dir)
        tree = Tree()
        for notice in stray_sidecars(self.root, tree):
            log.info("%s", notice)
        probes = Probes(
            header=lambda file: workers.run(stages.header, file).value,
            structure=lambda file: workers.run(stages.structure, file, self._data_files(file)).value,
        )
        self.library = Library(self.root, models_in(self.root, tree), tree, probes)
        self.extras = installed_extras()
        self.by_name: dict[str, Analysed] = {}
        self.errors: dict[str, str] = {}

    def analyse_all(self) -> None:
        """Afterwards each model is in `by_name`, or else in `errors`."""
        self.workers.map(lambda each: self._analyse(*each), enumerate(self.library.models, 1))

    def _data_files(self, file: Path) -> tuple[Path, ...]:
        return tuple(locate(file, name) for name in self.workers.run(stages.header, file).value.data_files)

    def _analyse(self, number: int, name: str) -> None:
        file = self.library.models[name].path
        try:
            if name in self.library.misplaced:
                raise AutodocError(self.library.misplaced[name])
            source = self.library.source(name)
            file = source.file
            options = source.own_options.under(self.settings)
            model = ModelInput(inert_line(name), file, self._data_files(file), options)
            # Only a data set depends on how inputs are prepared, so editing that analyses nothing again.
            bare = {"samples": None, "sample_setup": SampleSetup(), "setup": TaskSetup()}
            without_samples = model._replace(options=options.model_copy(update=bare))
            if not is_data_set(options.samples):
                model = model._replace(options=options.model_copy(update=bare | {"samples": options.samples}))
            trials = self._try_out(model)
            if not self.workers.is_cached(stages.analyse, without_samples, trials):
                log.info("Analysing %s (%d of %d)", name, number, len(self.library.models))
            data = self.workers.run(stages.analyse, without_samples, trials)
            overview = self.workers.run(stages.overview, data).value
        except AutodocError as error:
            self.fail(name, error, file)
            return
        answers = self._answers(source, model, overview)
        if isinstance(trials, str):
            self.by_name[name] = Analysed(source, without_samples, data, overview, answers, None)
            return
        self.by_name[name] = Analysed(source, model, data, overview, answers, trials)
        has_notes = overview.evaluation and overview.evaluation.notes
        for line in trials.value.grades.damage_lines() if has_notes and trials.value.grades else ():
            log.warning("%s: %s", name, line)

    def _answers(self, source: ModelSource, model: ModelInput, overview: Overview) -> Cached[Answers] | None:
        setup = source.own_options.setup
        places = [name_from(model.file, file) for file in (*setup.companions.values(), *(p.file for p in setup.parts))]
        given = TaskInput(model.file, overview.signature, setup, source.examples, model.data_files, places, self.extras)
        if source.examples and not self.workers.is_cached(stages.answer, given):
            log.info("Running %s on its examples", model.name)
        try:
            return self.workers.run(stages.answer, given)
        except AutodocError as error:
            log.warning("%s: its examples and its program are left out: %s", model.name, self._public(str(error)))
            return None

    def _try_out(self, model: ModelInput) -> Cached[Trials] | str:
        """The trials, or a notice of why there are none. They do not depend on devices, risks or measurements."""
        needed = model._replace(options=model.options.for_running())
        samples = model.options.samples
        try:
            if samples and is_data_set(samples) and samples not in self.cache.data_sets:
                columns = model.options.sample_setup.columns
                self.cache.data_sets[samples] = content_digest(samples, columns, self.cache.file_digest)
            if samples and not self.workers.is_cached(stages.try_out, needed):
                log.info("Running %s on its samples", model.name)
            return self.workers.run(stages.try_out, needed)
        except AutodocError as error:
            cause = self._public(str(error).replace(str(model.file), model.name)).rstrip(".")
            notice = f"The lab and the results on samples are left out: {cause}."
            log.warning("%s: %s", model.name, notice)
            return SAMPLES_UNUSABLE if is_data_set(samples) else notice

    def version_change(self, earlier: EntryMember, later: EntryMember) -> VersionChange | None:
        names = [earlier.model.name, later.model.name]
        if not all(name in self.by_name for name in names):
            return None
        since = earlier.version or "the unnumbered file"
        before, after = self._compared(names)
        try:
            return self.workers.run(stages.compare_versions, before, after, since).value
        except AutodocError as error:
            log.warning("%s could not be compared with version %s: %s", names[1], since, self._public(str(error)))
            return None

    def variant_groups(self) -> dict[str, list[str]]:
        """Each base with its variants, by the base's name."""
        groups: dict[str, list[str]] = {}
        for name in self.library.models:
            base = self.library.base_of(name)
            if base and base in self.by_name and name in self.by_name:
                groups.setdefault(base, [base]).append(name)
        return groups

    def compare_variants(self, groups: Iterable[list[str]]) -> "dict[str, Cached[VariantGroup]]":
        """The comparison that each model is part of."""

        def compare(names: list[str]) -> "dict[str, Cached[VariantGroup]]":
            models = self._compared(names)
            if not self.workers.is_cached(stages.compare_variants, models):
                log.info("Comparing %s with its variants", names[0])
            try:
                group = self.workers.run(stages.compare_variants, models)
                titles = [self.by_name[name].source.found.title for name in names]
                return dict.fromkeys(names, self.workers.run(stages.draw_variants, group, titles))
            except AutodocError as error:
                log.warning("%s could not be compared with its variants: %s", names[0], self._public(str(error)))
                return {}

        compared = self.workers.map(compare, groups)
        return {name: group for each in compared for name, group in each.items()}

    def _compared(self, names: Sequence[str]) -> list[Compared]:
        models = [self.by_name[name] for name in names]
        terms = [each.source.terms(each.overview.signature.embedded) for each in models]
        if all(each == terms[0] for each in terms):  # so that editing what they share compares nothing again
            terms = [Terms()] * len(terms)
        compared = []
        for each, own in zip(models, terms, strict=True):
            samples = each.model.options.samples
            digest = self.cache.digest(samples) if samples else None
            compared.append(Compared(each.source.found.slug, each.model, each.data, own, each.trials, digest))
        return compared

    def fail(self, name: str, error: AutodocError, file: Path) -> None:
        message = self._public(str(error).replace(str(file), name))
        if isinstance(error, TransientError):
            message = f"the analysis stopped: {message}. Build again, perhaps with fewer workers or a longer timeout."
        prefix = f"{inert_line(name)}: "
        self.errors[name] = prefix + message.removeprefix(prefix)

    def _public(self, message: str) -> str:
        """A message is published, so it names files from the models folder on."""
        return redact_message(inert_line(message.replace(f"{self.root}{os.sep}", "")).strip())

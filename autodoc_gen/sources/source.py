"""One model with all that lies around it, and what of that is published. Every entrance starts from this."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from autodoc_gen.config.options import Options
from autodoc_gen.config.sample_setup import is_data_set
from autodoc_gen.config.settings import Settings
from autodoc_gen.config.sidecar import REVIEW_KEYS, DeclaredMetric, Sidecar
from autodoc_gen.config.task_setup import ExampleInput
from autodoc_gen.config.values import PLACEHOLDER
from autodoc_gen.report.answers import Answers
from autodoc_gen.report.catalog import VersionChange
from autodoc_gen.report.diff import Terms
from autodoc_gen.report.evaluation import Evaluation
from autodoc_gen.report.metrics import Metric, canonical_name, is_lower_better, is_share
from autodoc_gen.report.page_data import Download, Embedded, Signature
from autodoc_gen.report.record import Record
from autodoc_gen.sources import hub
from autodoc_gen.sources.companions import name_from
from autodoc_gen.sources.discovery import Found
from autodoc_gen.sources.facts import Background, Facts, merged
from autodoc_gen.system.files import locate
from autodoc_gen.system.log import inert_line


class EntryPlace(Record):
    """Where a file stands in an entry of several."""

    title: str
    slug: str
    part: str | None
    version: str | None
    newer: str | None
    """The latest version, if this is not it."""
    change: VersionChange | None = None
    """What has changed from its counterpart in the version before."""


class ModelInfo(Record):
    """A model as its author presents it."""

    path: str
    """Relative to the models folder."""
    slug: str
    title: str
    sidecar: Sidecar = Sidecar.model_construct()
    background: Background = Background.model_construct()
    downloads: tuple[Download, ...] = ()
    """The model's own file, and then its external data."""
    companions: tuple[Download, ...] = ()
    """What its program reads beside those, such as a tokenizer."""
    prose: str = ""
    entry: EntryPlace | None = None
    relatives: tuple[str, ...] = ()
    """For a card outside a site: the other files of its entry."""
    samples_sha256: str | None = None

    def metrics(self, evaluation: Evaluation | None) -> list[Metric]:
        """Those of an evaluation on its samples, which lead, and then the declared ones."""
        file = self.sidecar.samples
        name = file.replace("\\", "/").rpartition("/")[2] if file and not is_data_set(file) else None
        found = evaluation.metrics if evaluation else []
        measured = [Metric(**dict(each), source="measured", dataset=name) for each in found]
        return [*measured, *declared_metrics(self.sidecar.metrics)]


def declared_metrics(metrics: Sequence[DeclaredMetric]) -> list[Metric]:
    """Each is shown as written. Its `value`, by which models are compared, is from 0 to 1 for a share."""
    names = [canonical_name(metric.name, metric.label) for metric in metrics]
    numbers = [float(metric.value.removesuffix("%")) for metric in metrics]
    # Beside a WER of 2.1, a CER of 0.6 is a percentage too.
    errors_are_percentages = any(
        is_share(name) and is_lower_better(name) and number > 1 for name, number in zip(names, numbers, strict=True)
    )
    found = []
    for metric, name, number in zip(metrics, names, numbers, strict=True):
        is_out_of_100 = number > 1 or (errors_are_percentages and is_lower_better(name))
        is_percentage = metric.value.endswith("%") or (is_share(name) and is_out_of_100)
        dataset = f"{metric.dataset} ({metric.split})" if metric.dataset and metric.split else metric.dataset
        found.append(
            Metric(
                name=name,
                value=round(number / 100, 12) if is_percentage else number,
                source="declared",
                dataset=dataset or metric.split,
                written_name=metric.label or metric.name,
                written_value=metric.value,
            )
        )
    return found


_FROM_FILES = ("description", "license", "task", "owner", "tags", "metrics", *REVIEW_KEYS)


@dataclass(frozen=True)
class ModelSource:
    """A model, resolved. Its words are fit to publish."""

    found: Found
    file: Path
    """Where it can be read, which may be the hub's cache or a copy from git."""
    sidecar: Sidecar
    """Its own, with the gaps filled from those of its base and of its entry's other files."""
    facts: Facts
    """What the README and the configs in its folders say."""
    own_options: Options
    """What all of these ask of its analysis."""
    prose: str = ""
    examples: tuple[ExampleInput, ...] = ()
    entry_files: tuple[Path, ...] = ()
    """The files of its entry, with its own."""
    previous: Path | None = None
    """Its counterpart in the version before."""
    withheld: tuple[str, ...] = ()
    """A notice for each text that has lost a local path or a credential. They are for the author, and on no page."""

    def described(self, embedded: Embedded) -> Sidecar:
        """Its sidecar, with the gaps filled from the files around it and from the model itself."""
        return self._described(embedded)[0]

    def terms(self, embedded: Embedded) -> Terms:
        """What binds its callers. `embedded` is what the file says of itself, which counts last."""
        sidecar, _ = self._described(embedded)
        return Terms(license=sidecar.license, task=sidecar.task, preprocessing=self.facts.preprocessing)

    def info(
        self,
        signature: Signature | None,
        site: Settings,
        digest: Callable[[Path], str | None],
        entry: EntryPlace | None = None,
        answers: Answers | None = None,
        publish: Callable[[Download, Path], Download] | None = None,
    ) -> ModelInfo:
        """What its pages show. `signature` is None for a model that cannot be read.

        `publish` gives the download of a file that the site copies.
        """
        sidecar, background = self._described(signature.embedded if signature else Embedded())
        data_files = {name: locate(self.file, name) for name in (signature.data_files if signature else ())}
        if answers and not sidecar.task:
            sidecar = sidecar.model_copy(update={"task": answers.task})
        needed = answers.program.files if answers and answers.program else []
        by_name = {name_from(self.file, file): file for file in self.own_options.setup.companions.values()}

        def download(name: str, file: Path) -> Download:
            shown = name.encode(errors="replace").decode()
            size = file.stat().st_size if file.is_file() else None
            url = self._link(posixpath.normpath(shown.replace("\\", "/")), site)
            found = Download(name=shown, size_bytes=size, sha256=digest(file), url=url)
            return publish(found, file) if publish else found

        samples = self.own_options.samples
        path = self.found.path
        is_in_site = self.found.name != path.relative_to(path.anchor).as_posix()
        own_files = {self.file.name: self.file} | data_files
        relatives = [] if entry else [other.as_posix() for other in self.entry_files if other != path]
        return ModelInfo(
            path=inert_line(self.found.name if is_in_site else path.name),
            slug=self.found.slug if is_in_site else "",
            title=self.found.title,
            sidecar=sidecar,
            background=background,
            downloads=tuple(download(name, file) for name, file in own_files.items()),
            companions=tuple(download(name, by_name.get(name, self.file.parent / name)) for name in needed),
            prose=self.prose,
            entry=entry,
            relatives=tuple(inert_line(posixpath.relpath(other, path.parent.as_posix())) for other in relatives),
            samples_sha256=digest(samples) if samples else None,
        )

    def _described(self, embedded: Embedded) -> tuple[Sidecar, Background]:
        facts = merged([self.facts, Facts(**dict(embedded))])
        gaps = {key: getattr(facts, key) for key in _FROM_FILES if not getattr(self.sidecar, key)}
        if not gaps.get("metrics"):  # a README's results are not shown
            facts = facts.without("has_more_metrics")
        background = Background(**{key: getattr(facts, key) for key in Background.model_fields})
        return self.sidecar.model_copy(update=gaps), background

    def _link(self, name: str, site: Settings) -> str | None:
        """The address of a file, by its name from the model's folder."""
        source = self.found.hub_source
        own = self.sidecar.download
        if not own and source and self.file.is_file():
            own = hub.link(source, self.file)
        if own:
            parts = urlsplit(own)
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(parts.path), quote(name)))
            return own if name == self.file.name else parts._replace(path=beside).geturl()
        if not site.download_url or not self.found.path.is_relative_to(site.models_dir):
            return None
        folder = self.found.path.parent.relative_to(site.models_dir)
        path = inert_line(posixpath.normpath((folder / name).as_posix()))
        if path.startswith("../"):  # a tokenizer outside the models folder
            return None
        values = {"path": path, "name": posixpath.basename(path)}
        return PLACEHOLDER.sub(lambda match: quote(values[match[1]]), site.download_url)

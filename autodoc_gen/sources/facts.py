"""What one file says of a model. These files are other programs', so a value of an odd type is passed over."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from autodoc_gen.config.sidecar import REVIEW_KEYS, DeclaredMetric, Sidecar
from autodoc_gen.report.authored import AuthoredText
from autodoc_gen.report.preparation import AudioPreparation, ImagePreparation
from autodoc_gen.report.record import Record

_FROM_README = (
    *("readme", "has_readme", "description", "tags", "languages", "datasets", "base_models"),
    *("metrics", "widget", "notices", *REVIEW_KEYS),
)


class Background(Record):
    """What a card shows that a sidecar has no key for."""

    readme: str = ""
    """A stranger's Markdown, without its front matter."""
    languages: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    base_models: tuple[str, ...] = ()
    image_preparation: ImagePreparation | None = None
    audio_preparation: AudioPreparation | None = None
    has_more_metrics: bool = False
    """Whether a README lists more results than were taken from it."""
    notices: tuple[str, ...] = ()
    """One for each file that could not be used."""


class Facts(Background):
    """A background, with what stands in for a sidecar's keys."""

    description: str | None = None
    license: str | None = None
    task: str | None = None
    owner: str | None = None
    status: str | None = None
    intended_use: str | None = None
    limitations: str | None = None
    training_data: str | None = None
    tags: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    is_multi_label: bool = False
    metrics: tuple[DeclaredMetric, ...] = ()
    preprocessing: dict[str, str] = {}
    """The settings of a preprocessor, each with its value as JSON."""
    companions: dict[str, Path] = {}
    widget: tuple[str, ...] = ()
    """The example texts of a README."""
    readme_pooling: str | None = None
    """The pooling in a README's own code."""
    has_readme: bool = False
    """Whether a README gave more than a licence and a task."""

    def without(self, *keys: str) -> "Facts":
        return Facts(**{key: value for key, value in self if key not in keys})

    def without_readme(self) -> "Facts":
        """Of a README, only the licence and the task are left. What the configs beside it say stays."""
        if not self.has_readme:
            return self
        notices = tuple(notice for notice in self.notices if not notice.upper().startswith("README"))
        return merged([self.without(*_FROM_README), Facts(notices=notices)])


def merged(sources: Iterable[Facts]) -> Facts:
    """Each fact from the first source that has it, and the notices of all."""
    found: dict[str, Any] = {}
    notices: list[str] = []
    companions: dict[str, Path] = {}
    for source in sources:
        found = {key: value for key, value in source if value} | found
        companions = source.companions | companions
        notices += source.notices
    return Facts.model_validate(found | {"notices": tuple(dict.fromkeys(notices)), "companions": companions})


def words(value: Any) -> tuple[str, ...]:
    """The texts in a value that may be one text or a list."""
    items = value if isinstance(value, list) else [value]
    texts = (item.encode(errors="replace").decode().strip() for item in items if isinstance(item, str))
    return tuple(filter(None, texts))


def word(value: Any) -> str | None:
    """The first text in a value that may be one text or a list."""
    return next(iter(words(value)), None)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    """The items with keys, in a value that may be one of them or a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


Authored = TypeVar("Authored", Sidecar, Facts)

_TEXTS = ("title", "description", "license", "task", "owner", "readme", *REVIEW_KEYS)
_LISTS = ("tags", "languages", "datasets", "base_models")
_GROUPING_NAMES = ("entry", "part", "version")


def published(written: Authored, authored: AuthoredText) -> Authored:
    """A sidecar, or what a folder says, without the local paths and credentials in its words. Its settings stay."""
    public: dict[str, Any] = {}
    for key, value in written:
        if not value:
            continue
        field = "README.md" if key == "readme" else key
        if key in _TEXTS:
            public[key] = authored.text(field, value)
        elif key in _LISTS:
            public[key] = authored.texts(field, value)
        elif key in _GROUPING_NAMES:
            public[key] = authored.name(field, value)
        elif key == "metrics":
            results = ({name: authored.optional(field, text) for name, text in metric} for metric in value)
            public[key] = tuple(map(DeclaredMetric.model_validate, results))
        elif key == "ports":
            public[key] = {
                port: note.model_copy(update={"description": authored.optional(field, note.description)})
                for port, note in value.items()
            }
    return written.model_copy(update=public)

"""The optional files beside a model: `x.yml` with its settings, and `x.md` with the author's prose."""

import codecs
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from autodoc_gen.config.budgets import Budgets
from autodoc_gen.config.options import Options, RiskIds, Thresholds
from autodoc_gen.config.settings import Settings
from autodoc_gen.config.values import GivenShape, Size, Strict, Words, validated
from autodoc_gen.errors import AutodocError, first_line

YAML_ENDINGS = (".yml", ".yaml")
_MOST_BYTES = 4 << 20
LOCAL = Settings(hardware=("auto",))
"""The settings of a command that is given no site."""


class Sidecar(Strict):
    title: str | None = None
    """In place of the file's name."""
    description: str | None = None
    """One or two sentences of plain text."""
    license: str | None = None
    """Shown on the card, and put in a Markdown card's front matter."""
    tags: Words = ()
    """Shown on the card, and found by the catalog's filter."""
    dims: dict[str, Size] = {}
    """Sizes of named dimensions, such as `sequence: 256`."""
    input_shapes: dict[str, GivenShape] = {}
    """Whole shapes, such as `image: 1x3x224x224` or `image: [1, 3, 224, 224]`."""
    inputs: str | None = None
    """An .npz file with one example call: an array for each input."""
    samples: str | None = None
    """An .npz file with examples stacked on the first axis, and optional `labels`."""
    class_names: Words = ()
    """The name of each class, in order."""
    variant_of: str | None = None
    """The model that this is a variant of, where its name does not say so: a path from this folder."""
    source: str | None = None
    """With no model file beside it: `hf://owner/repo/path[@revision]`. With one: where it came from."""
    budgets: Budgets = Budgets()
    """What `check` holds the model to."""
    ignore_risks: RiskIds = ()
    """Signals to silence for this model."""
    risk_thresholds: Thresholds = Thresholds()
    """In place of the site's, key by key."""

    def options(self, folder: Path, site: Settings) -> Options:
        own = self.risk_thresholds.model_dump(exclude_unset=True)
        return Options(
            dims=self.dims,
            input_shapes=self.input_shapes,
            inputs=_beside(folder, self.inputs),
            samples=_beside(folder, self.samples),
            class_names=self.class_names,
            shared_batch_size=site.batch_size,
            shared_dims=site.dims,
            hardware=site.hardware,
            precision=site.precision,
            devices=site.devices,
            ignore_risks=(*site.ignore_risks, *self.ignore_risks),
            risk_thresholds=site.risk_thresholds.model_copy(update=own),
        )


def _beside(folder: Path, name: str | None) -> Path | None:
    return folder / name.replace("\\", "/") if name else None


def options_for(model: Path | None, given: Mapping[str, Any], site: Settings | None = None) -> Options:
    """A site's settings and the model's sidecar, overruled by what was given. Without a path there is no sidecar."""
    given = {name: value for name, value in given.items() if name in Options.model_fields and value is not None}
    asked = validated(Options, {name: value for name, value in given.items() if not _is_empty(value)})
    base = (read_sidecar(model) if model else Sidecar()).options(model.parent if model else Path(), site or LOCAL)
    changes = {name: getattr(asked, name) for name in asked.model_fields_set}
    if changes.keys() & {"batch_size", "dims", "input_shapes", "inputs"}:  # the sidecar's sizes then only fill gaps
        yielding = {"shared_dims": base.shared_dims | base.dims, "shared_shapes": base.input_shapes}
        changes = yielding | {"dims": {}, "input_shapes": {}, "inputs": None} | changes
    thresholds = base.risk_thresholds.model_copy(update=asked.risk_thresholds.model_dump(exclude_unset=True))
    changes |= {"ignore_risks": (*base.ignore_risks, *asked.ignore_risks), "risk_thresholds": thresholds}
    return base.model_copy(update=changes)


def _is_empty(value: Any) -> bool:
    return isinstance(value, tuple | list | Mapping) and not value


def own_files(model: Path) -> list[Path]:
    return [model, *(_with_ending(model, ending) for ending in (*YAML_ENDINGS, ".md"))]


def _with_ending(model: Path, ending: str) -> Path:
    lower, upper = (model.parent / f"{model.stem}{each}" for each in (ending, ending.upper()))
    return upper if os.path.isfile(upper) and not os.path.isfile(lower) else lower  # noqa: PTH113 - it never raises


def sidecar_path(model: Path) -> Path | None:
    found = [path for path in own_files(model)[1:3] if path.is_file()]
    if len(found) > 1:
        raise AutodocError(f"{found[0]}: {found[1].name} is there too. Keep one of them.")
    return found[0] if found else None


def read_sidecar(model: Path) -> Sidecar:
    path = sidecar_path(model)
    if path is None:
        return Sidecar()
    try:
        # Text copied from a web page has no-break spaces, which look like spaces but are none to YAML.
        data = yaml.load(read_text(path).replace("\N{NO-BREAK SPACE}", " "), _PlainLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or first_line(error)
        place = f"line {mark.line + 1}: " if mark else ""
        raise AutodocError(f"{path}: {place}{problem}. Indent with spaces, and quote text that holds ': '.") from error
    return validated(Sidecar, data or {}, str(path))


def read_prose(model: Path) -> str:
    path = own_files(model)[3]
    return read_text(path).strip() if path.is_file() else ""


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise AutodocError(f"{path}: it is over 4 MB, which is too large for a sidecar. Shorten it.")
        data = path.read_bytes()
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        else:  # UTF-16 without a mark shows by the zero beside its first letter
            encoding = {0: "utf-16-be", 1: "utf-16-le"}.get(data[:2].find(0), "utf-8-sig")
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise AutodocError(f"{path}: line {line} is neither UTF-8 nor UTF-16. Save the file as UTF-8.") from error
    except OSError as error:
        raise AutodocError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error


class _PlainLoader(yaml.BaseLoader):
    """Leaves scalars as text. YAML's own guesses turn a class called `no` into False, and the shape 0x16 into 22."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in mapping:
                problem = (
                    f"'{key.value}' is given twice" if isinstance(key, yaml.ScalarNode) else "a key must be a word"
                )
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            empty = isinstance(value, yaml.ScalarNode) and not value.style and value.value in ("", "~", "null")
            mapping[key.value] = None if empty else self.construct_object(value, deep=True)
        return mapping

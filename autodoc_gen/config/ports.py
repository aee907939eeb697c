"""What an author says of a model's inputs and outputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, model_validator

from autodoc_gen.config.validation import Strict
from autodoc_gen.errors import did_you_mean
from autodoc_gen.report.evaluation import OutputKind

_OTHER_SPELLINGS = {"embeddings": "embedding", "classes": "class_scores", "tokens": "token_scores"}


def _kind(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    name = re.sub(r"[\s-]+", "_", value.strip().lower())
    return _OTHER_SPELLINGS.get(name, name)


class PortNote(Strict):
    """One input or output."""

    description: str | None = None
    """What it holds, in plain text."""
    kind: Annotated[OutputKind, BeforeValidator(_kind)] | None = None
    """For an output: `class_scores`, `class_labels`, `token_scores`, `embedding` or `other`."""

    @model_validator(mode="before")
    @classmethod
    def _description_alone(cls, data: Any) -> Any:
        return {"description": data} if data is None or isinstance(data, str) else data


def kinds_alone(notes: Mapping[str, PortNote]) -> dict[str, PortNote]:
    """What bears on an analysis. A description does not."""
    return {name: PortNote(kind=note.kind) for name, note in notes.items() if note.kind}


def unknown_port_notices(named: Iterable[str], ports: Sequence[str]) -> list[str]:
    """One for each name in a sidecar that is none of the model's `ports`."""
    unknown = [name for name in named if name not in ports]
    return [f"ports: the model has no input or output '{name}'.{did_you_mean(name, ports)}" for name in unknown]

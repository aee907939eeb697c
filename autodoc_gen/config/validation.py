"""Checks what the user gave against a schema, and words what is wrong with it."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from autodoc_gen.errors import AutodocError, did_you_mean, some


class Strict(BaseModel):
    """The base of all that users give. It is frozen, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


S = TypeVar("S", bound=Strict)


def validated(kind: type[S], data: Any, where: str = "") -> S:
    """`data` as `kind`, or an error that names the place, the key and the cause. An empty value means the default."""
    prefix = f"{where}: " if where else ""
    if not isinstance(data, Mapping):
        raise AutodocError(f"{prefix}this must be a list of `key: value` lines.")
    try:
        return kind.model_validate(_without_empty(kind, data))
    except ValidationError as invalid:
        raise AutodocError(prefix + _first_fault(kind, invalid)) from invalid


def _first_fault(kind: type[BaseModel], invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    key = ".".join(str(part) for part in error["loc"])
    if error["type"] == "extra_forbidden":
        known = list(_model_at(kind, error["loc"][:-1]).model_fields)
        hint = did_you_mean(str(error["loc"][-1]).lower(), known) or f" The keys are: {some(known, 30)}."
        return f"unknown key '{key}'.{hint}"

    cause = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] not in ("value_error", "missing"):  # pydantic's own words, which do not quote the value
        cause = f"{cause.replace('Input should', 'it should')}, not {str(error['input'])[:60]!r}"
    sentence = cause if cause.endswith("?") else f"{cause}."
    return f"{key}: {sentence}" if key else sentence


def _without_empty(kind: type[BaseModel], data: Mapping[Any, Any]) -> dict[Any, Any]:
    """An unknown key stays even when it is empty, so that it is reported."""
    kept = {}
    for key, value in data.items():
        if value is None and key in kind.model_fields:
            continue
        inner = _model_at(kind, (key,))
        has_own_schema = isinstance(value, Mapping) and inner is not kind
        kept[key] = _without_empty(inner, value) if has_own_schema else value
    return kept


def _model_at(kind: type[BaseModel], path: tuple[int | str, ...]) -> type[BaseModel]:
    """The innermost schema that a path of keys leads to."""
    for part in path:
        if part in kind.model_fields:
            annotation = kind.model_fields[str(part)].annotation
            inner = (annotation, *get_args(annotation))
            kind = next((each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)), kind)
    return kind

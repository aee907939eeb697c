"""Reads counts, sizes, shapes and lists in the ways that people type them, and words what is wrong with them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from autodoc_gen.errors import AutodocError, did_you_mean, some

_COUNTS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "b": 1e9, "t": 1e12}
_COUNTS |= {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_TIMES = {"": 1, "ms": 1, "s": 1000, **dict.fromkeys(("us", "μs"), 0.001)}
_BYTES = {"": 1, "b": 1, **{f"{p}{b}": 1000.0**n for n, p in enumerate("kmgt", 1) for b in ("", "b")}}
_BYTES |= {f"{p}ib": 1024.0**n for n, p in enumerate("kmgt", 1)}
_NUMBER = re.compile(r"([\d.,_ ]*\d(?:e[+-]?\d+)?)\s*([a-zμ%]*)")


def _amount(value: Any, units: Mapping[str, float], example: str) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"write a number, such as {example}")
    if not isinstance(value, str):
        return value
    match = _NUMBER.fullmatch(" ".join(value.casefold().split()))
    if not match or match[2] not in units:
        raise ValueError(f"'{value}' is not an amount such as {example}")
    digits = re.sub("[_ ]", "", match[1])
    # 1,000,000 is plain, but 1,500 M may mean one and a half.
    if "," in digits and (
        not re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits) or (match[2] and digits.count(",") == 1)
    ):
        raise ValueError(f"the comma in '{value}' is ambiguous; use a point for decimals, and no separator otherwise")
    if digits.count(".") > 1:
        raise ValueError(f"the points in '{value}' are ambiguous; write it without separators")
    return float(digits.replace(",", "")) * units[match[2]]


def _whole(value: Any, units: Mapping[str, float], example: str) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\d{1,3}\.\d{3}", value.strip()):
        raise ValueError(f"the point in '{value}' is ambiguous; write it without separators")
    amount = _amount(value, units, example)
    if isinstance(amount, float) and abs(amount) < 1e24 and (amount > 1000 or amount == round(amount)):
        return round(amount)
    return amount


def _plain_growth(value: Any) -> Any:
    """A bare 10 is most likely meant as 10%, and read as a share it would let anything pass."""
    if isinstance(value, str) and "%" not in value and (amount := _amount(value, {"": 1}, "10%")) >= 1:
        raise ValueError(f"'{value}' is ambiguous; write {amount:g}% or {100 * amount:g}%")
    return value


def _shape(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    sizes = re.split(r"\s*[x×X*,]\s*|\s+", inner) if (inner := value.strip("[]() ,")) else []
    if not all(size.isdecimal() for size in sizes):
        raise ValueError(f"'{value}' is not a shape such as 1x3x224x224")
    return sizes


def _listed(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _no_truth(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("write a number")
    return value


Count = Annotated[int, BeforeValidator(lambda value: _whole(value, _COUNTS, "25M or 1.5G")), Field(ge=0)]
Bytes = Annotated[int, BeforeValidator(lambda value: _whole(value, _BYTES, "50 MB or 2 GiB")), Field(ge=0)]
Share = Annotated[float, BeforeValidator(lambda value: _amount(value, {"": 1, "%": 0.01}, "0.1 or 10%")), Field(ge=0)]
Growth = Annotated[Share, BeforeValidator(_plain_growth)]
Milliseconds = Annotated[float, BeforeValidator(lambda value: _amount(value, _TIMES, "5 ms")), Field(gt=0)]
Size = Annotated[int, BeforeValidator(_no_truth), Field(ge=0, lt=1 << 40)]
Positive = Annotated[int, BeforeValidator(_no_truth), Field(ge=1, lt=1 << 40)]
GivenShape = Annotated[tuple[Size, ...], BeforeValidator(_shape)]
Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Strict(BaseModel):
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
        error = invalid.errors()[0]
        key = ".".join(str(part) for part in error["loc"])
        if error["type"] == "extra_forbidden":
            known = list(_model_at(kind, error["loc"][:-1]).model_fields)
            hint = did_you_mean(str(error["loc"][-1]).lower(), known) or f" The keys are: {some(known, 30)}."
            raise AutodocError(f"{prefix}unknown key '{key}'.{hint}") from invalid
        cause = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] not in ("value_error", "missing"):
            cause = f"{cause.replace('Input should', 'it should')}, not {str(error['input'])[:60]!r}"
        raise AutodocError(f"{prefix}{key}{': ' * bool(key)}{cause}{'.' * (not cause.endswith('?'))}") from invalid


def _without_empty(kind: type[BaseModel], data: Mapping[Any, Any]) -> dict[Any, Any]:
    """An unknown key stays even when it is empty, so that it is reported."""
    kept = {key: value for key, value in data.items() if value is not None or key not in kind.model_fields}
    inner = {key: _model_at(kind, (key,)) for key, value in kept.items() if isinstance(value, Mapping)}
    return kept | {key: _without_empty(model, kept[key]) for key, model in inner.items() if model is not kind}


def _model_at(kind: type[BaseModel], path: tuple[int | str, ...]) -> type[BaseModel]:
    for part in path:
        if part in kind.model_fields:
            annotation = kind.model_fields[str(part)].annotation
            inner = (annotation, *get_args(annotation))
            kind = next((each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)), kind)
    return kind

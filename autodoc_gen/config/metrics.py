"""The results that an author declares for a model."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from autodoc_gen.config.validation import Strict
from autodoc_gen.report.metrics import canonical_name, is_share


class DeclaredMetric(Strict):
    """One result."""

    name: str
    """Such as `accuracy`, `f1` or `wer`."""
    value: Annotated[float, Field(allow_inf_nan=False)]
    """A share may be written as `0.93`, `93%` or `93`."""
    dataset: str | None = None
    """What it was measured on."""

    @model_validator(mode="before")
    @classmethod
    def _as_a_share(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or "value" not in data:
            return data
        text = str(data["value"]).strip()
        name = canonical_name(str(data.get("name", "")))
        try:
            value = float(text.removesuffix("%"))
        except ValueError as error:
            raise ValueError(f"'{text}' is not a number such as 0.93 or 93%") from error
        is_percentage = text.endswith("%") or (is_share(name) and value > 1)
        return {**data, "value": round(value / 100, 12) if is_percentage else value}


def _listed(value: Any) -> Any:
    """`accuracy: 93%` is short for a list, and a `dataset` beside such lines holds for them all."""
    if not isinstance(value, Mapping):
        return value
    shared = {"dataset": value["dataset"]} if "dataset" in value else {}
    if "name" in value and "value" in value:
        return [value]
    details = {name: each if isinstance(each, Mapping) else {"value": each} for name, each in value.items()}
    return [{"name": name, **shared, **each} for name, each in details.items() if name != "dataset"]


DeclaredMetrics = Annotated[tuple[DeclaredMetric, ...], BeforeValidator(_listed)]

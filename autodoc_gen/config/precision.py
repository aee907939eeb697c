"""The precisions that a device can be asked to run a model in."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

Precision = Literal["fp32", "tf32", "fp16", "bf16", "fp8", "int8"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
BITS: dict[Precision, int] = {"fp32": 32, "tf32": 32, "fp16": 16, "bf16": 16, "fp8": 8, "int8": 8}


def _short_name(name: object) -> str:
    return str(name).lower().replace("bfloat", "bf").replace("float", "fp")


PrecisionName = Annotated[Precision, BeforeValidator(_short_name)]
"""A precision as people type it: `Float16` is `fp16`."""

"""What each open axis of the inputs stands for, and a plausible size for it."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.model import Dim, Model

Role = Literal["batch", "sequence", "past", "total", "spatial", "channels", "samples", "frames"]

DEFAULTS: dict[Role, int] = {
    "batch": 1,
    "sequence": 128,
    "past": 0,
    "total": 128,
    "spatial": 224,
    "channels": 3,
    "samples": 16000,
    "frames": 16,
}
ALTERNATIVES: dict[Role, tuple[int, ...]] = {
    "spatial": (256, 384, 512, 640, 1024, 32, 28),
    "sequence": (512, 64, 1024, 16000, 1),
    "past": (1,),
    "channels": (1,),
    "samples": (512, 48000),
}
"""Tried in turn when the model cannot run at the default."""

_MADE_UP = re.compile(r"unk_+\d+|p2o\.DynamicDimension\.\d+|.*_dynamic_axes_\d+")
_NUMBERED = re.compile(r"[su]\d+")
_EXTRA_TOKENS = (0, 1, 2, 5)  # none, a class token, a distillation token too, or a class token and four registers
_LENGTH = re.compile(r"seq|len|time|step|token|frame|sample|phonem|^[tls]$")
_AUDIO = re.compile(r"audio|wav|input_values|speech|pcm")


@dataclass(frozen=True)
class Axis:
    input: str
    index: int
    symbol: str | None
    role: Role

    @property
    def named(self) -> bool:
        """Whether a person chose its name. Converters number theirs, so equal axes get different ones."""
        return bool(self.symbol) and not _MADE_UP.fullmatch(self.symbol or "")

    @property
    def group(self) -> str:
        """Axes of one group are guessed, and varied, together."""
        together = self.role in ("batch", "spatial", "past", "total")
        return self.symbol if self.symbol and self.named and not together else self.role

    @property
    def title(self) -> str:
        """For a chart. PyTorch numbers its symbols, which tells equal axes apart but says nothing to a reader."""
        if self.role == "spatial":
            return "height and width"
        if not self.named:
            return self.role
        return f"{self.role} ({self.label})" if _NUMBERED.fullmatch(self.label) else self.label

    @property
    def label(self) -> str:
        return self.symbol if self.symbol and self.named else f"{self.input}[{self.index}]"


def refit(role: Role, size: int, one: int, other: int) -> list[int]:
    """Other sizes for an axis that would make two counts agree, if either count grows with it."""
    found = []
    for has, needs in ((one, other), (other, one)):
        for extra in _EXTRA_TOKENS if role == "spatial" else (0,):
            if min(has, needs) <= extra:
                break
            ratio = Fraction(needs - extra, has - extra)
            side = Fraction(math.isqrt(ratio.numerator), math.isqrt(ratio.denominator))
            if role == "spatial" and side * side == ratio:  # patches and flattened maps grow with the area
                found.append(size * side)
            if not extra:
                found.append(size * ratio)
        if role == "sequence":
            found.append(Fraction(size + needs - has))
    return [int(fit) for fit in dict.fromkeys(found) if fit.denominator == 1 and 0 < fit < 1 << 20]


def open_axes(model: Model, caches: dict[str, int]) -> list[Axis]:
    axes: list[Axis] = []
    for name in model.graph.inputs:
        shape = model.declared_shape(name) or ()
        for index, dim in enumerate(shape):
            if not isinstance(dim, int):
                axes.append(Axis(name, index, dim, _role(model, name, shape, index, caches)))
    # Some exports give the new tokens, the cache and the mask one name, though their lengths differ.
    new = {axis.symbol for axis in axes if axis.role == "sequence"}
    axes = [replace(a, symbol=None) if a.role in ("past", "total") and a.symbol in new else a for a in axes]
    first: dict[str | None, Role] = {}
    return [replace(a, role=first.setdefault(a.symbol, a.role)) if a.symbol else a for a in axes]


def _role(model: Model, name: str, shape: tuple[Dim, ...], index: int, caches: dict[str, int]) -> Role:
    symbol, lower, rank = str(shape[index] or "").lower(), name.lower(), len(shape)
    floating = dtypes.is_float(model.declared_dtype(name))
    if "head" in symbol and name in caches:
        return "channels"  # also where the heads are merged with the batch
    if "batch" in symbol:
        return "batch"
    if name in caches:
        if index == caches[name]:
            return "past"
        # Its first other open axis is the batch. Later ones are the heads and their width.
        earlier = any(not isinstance(dim, int) for at, dim in enumerate(shape[:index]) if at != caches[name])
        return "channels" if earlier or index == rank - 1 else "batch"
    if caches and index == rank - 1 and "mask" in lower and "encoder" not in lower and rank > 1:
        return "total"
    if "total" in symbol or ("past" in symbol and "+" in symbol):
        return "total"
    if "past" in symbol:
        return "past"
    if "channel" in symbol:
        return "channels"
    if re.search("height|width", symbol) or symbol in ("h", "w"):
        return "spatial"
    if floating and rank <= 3 and index == rank - 1 and _AUDIO.search(lower):
        return "samples"
    if _LENGTH.search(symbol):
        return "frames" if rank == 5 else "sequence"
    batch_is_named = any("batch" in str(dim).lower() for dim in shape)
    if index == 0 and not batch_is_named:
        return "batch"
    if rank == 3 and index == 1 and isinstance(shape[0], int) and shape[0] > 1 and floating:
        return "batch"  # a recurrent state: layers, batch, width
    if rank >= 4:
        if index == 1 and shape[-1] not in (1, 3, 4):
            return "channels"
        return "frames" if rank == 5 and index == 2 else "spatial"
    return "sequence"

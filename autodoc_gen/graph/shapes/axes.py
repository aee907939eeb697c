"""What each open axis of the inputs stands for, and a plausible size for it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.flow import Flow
from autodoc_gen.graph.model import Dim, Model
from autodoc_gen.graph.shapes.kv_cache import is_appended_to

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
    "samples": (512, 48000, 1024, 256, 128),
}
"""Tried in turn when the model cannot run at the default."""

_LARGEST_GUESS = 1 << 20
_MADE_UP = re.compile(r"unk_+\d+|p2o\.DynamicDimension\.\d+|.*_dynamic_axes_\d+")
_NUMBERED = re.compile(r"[su]\d+")
_EXTRA_TOKENS = (0, 1, 2, 5)  # none, a class token, a distillation token too, or a class token and four registers
_LENGTH = re.compile(r"seq|len|time|step|token|frame|sample|phonem|^[tls]$")
_AUDIO = re.compile(r"audio|wav|input_values|speech|pcm")
_IMAGE = re.compile(r"image|img|pixel")
_COLOURS = (1, 3, 4)


@dataclass(frozen=True)
class Axis:
    """One axis of an input that the model leaves open."""

    input: str
    index: int
    symbol: str | None
    role: Role
    by_position: bool = False
    """Nothing but its place in the shape speaks for its role."""
    declared: int | None = None
    """The size that the model's metadata gives for it."""

    @property
    def default(self) -> int:
        """Its size if the user gives none, and the model runs so."""
        return self.declared or DEFAULTS[self.role]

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
        """Its name, or its input and position if nobody named it."""
        return self.symbol if self.symbol and self.named else f"{self.input}[{self.index}]"


def refit(role: Role, size: int, one: int, other: int) -> list[int]:
    """Other sizes for an axis that would make two counts agree, if either count grows with it."""
    fits = [*_fits(role, size, has=one, needs=other), *_fits(role, size, has=other, needs=one)]
    return [int(fit) for fit in dict.fromkeys(fits) if fit.denominator == 1 and 0 < fit < _LARGEST_GUESS]


def _fits(role: Role, size: int, has: int, needs: int) -> Iterator[Fraction]:
    """The sizes at which a count that grows with the axis would go from what it has to what it needs."""
    for extra in _EXTRA_TOKENS if role == "spatial" else (0,):
        if min(has, needs) <= extra:
            break
        ratio = Fraction(needs - extra, has - extra)
        side = Fraction(math.isqrt(ratio.numerator), math.isqrt(ratio.denominator))
        if role == "spatial" and side * side == ratio:  # patches and flattened maps grow with the area
            yield size * side
        if not extra:
            yield size * ratio
    if role == "sequence":
        yield Fraction(size + needs - has)


def open_axes(flow: Flow, caches: dict[str, int]) -> list[Axis]:
    """Every axis of the inputs that has no fixed size. `caches` gives the token axis of each cache input."""
    model = flow.model
    axes: list[Axis] = []
    for name in model.graph.inputs:
        shape = model.declared_shape(name) or ()
        for index, dim in enumerate(shape):
            if isinstance(dim, int):
                continue
            if role := _role(model, name, shape, index, caches):
                axes.append(Axis(name, index, dim, role))
            else:
                axes.append(Axis(name, index, dim, _role_by_position(model, name, shape, index), by_position=True))
    return _one_role_per_symbol(_apart_from_new_tokens(_empty_only_if_appended_to(flow, axes, caches)))


def _empty_only_if_appended_to(flow: Flow, axes: list[Axis], caches: dict[str, int]) -> list[Axis]:
    """A past starts empty. An axis that is only named so, like the history that a forecaster reads, is a sequence."""
    pasts = [axis for axis in axes if axis.role == "past"]
    growing = {axis.symbol for axis in pasts if axis.input in caches or is_appended_to(flow, axis.input)}
    misnamed = {axis for axis in pasts if axis.symbol not in growing}
    return [replace(axis, role="sequence") if axis in misnamed else axis for axis in axes]


def _apart_from_new_tokens(axes: list[Axis]) -> list[Axis]:
    """Some exports give the new tokens, the cache and the mask one name, though their lengths differ."""
    of_new_tokens = {axis.symbol for axis in axes if axis.role == "sequence"}
    misnamed = {axis for axis in axes if axis.role in ("past", "total") and axis.symbol in of_new_tokens}
    return [replace(axis, symbol=None) if axis in misnamed else axis for axis in axes]


def _one_role_per_symbol(axes: list[Axis]) -> list[Axis]:
    first_role = {axis.symbol: axis.role for axis in reversed(axes)}
    return [replace(axis, role=first_role[axis.symbol]) if axis.symbol else axis for axis in axes]


def _role(model: Model, name: str, shape: tuple[Dim, ...], index: int, caches: dict[str, int]) -> Role | None:
    """What an axis stands for, as far as the graph's caches or the names say."""
    symbol = str(shape[index] or "").lower()
    if name in caches:
        return _role_in_cache(symbol, shape, index, token_axis=caches[name])
    if "batch" in symbol:
        return "batch"
    rank = len(shape)
    is_last = index == rank - 1
    is_own_mask = "mask" in name.lower() and "encoder" not in name.lower()
    if caches and is_own_mask and is_last and rank > 1:
        return "total"
    if role := _role_by_symbol(symbol):
        return role
    floating = dtypes.is_float(model.declared_dtype(name))
    named_as_audio = _AUDIO.search(name.lower()) or ("sample" in symbol and index > 0)
    if floating and rank <= 3 and is_last and named_as_audio:
        return "samples"
    counts_examples = index == 0 and "sample" in symbol  # as scikit-learn's `n_samples`
    if _LENGTH.search(symbol) and not counts_examples:
        return "frames" if rank == 5 else "sequence"
    return None


def _role_in_cache(symbol: str, shape: tuple[Dim, ...], index: int, token_axis: int) -> Role:
    if "head" in symbol:
        return "channels"  # also where the heads are merged with the batch
    if "batch" in symbol:
        return "batch"
    if index == token_axis:
        return "past"
    # Its first other open axis is the batch. Later ones are the heads and their width.
    follows_batch = any(not isinstance(dim, int) for at, dim in enumerate(shape[:index]) if at != token_axis)
    return "channels" if follows_batch or index == len(shape) - 1 else "batch"


def _role_by_symbol(symbol: str) -> Role | None:
    is_sum = "+" in symbol or "plus" in symbol
    if "total" in symbol or ("past" in symbol and is_sum):
        return "total"
    if "past" in symbol:
        return "past"
    if "channel" in symbol:
        return "channels"
    if "height" in symbol or "width" in symbol or symbol in ("h", "w"):
        return "spatial"
    return None


def _is_single_image(model: Model, name: str, shape: tuple[Dim, ...]) -> bool:
    """Height and width with the colours at either end, and no batch."""
    if len(shape) != 3 or any("batch" in str(dim).lower() for dim in shape):
        return False
    holds_pixels = model.declared_dtype(name) == dtypes.UINT8 or bool(_IMAGE.search(name.lower()))
    open_count = sum(not isinstance(dim, int) for dim in shape)
    return holds_pixels and open_count == 2 and (shape[0] in _COLOURS or shape[-1] in _COLOURS)


def _role_by_position(model: Model, name: str, shape: tuple[Dim, ...], index: int) -> Role:
    if _is_single_image(model, name, shape):
        return "spatial"
    rank = len(shape)
    floating = dtypes.is_float(model.declared_dtype(name))
    batch_is_named = any("batch" in str(dim).lower() for dim in shape)
    if index == 0 and not batch_is_named:
        return "batch"
    is_recurrent_state = floating and rank == 3 and isinstance(shape[0], int) and shape[0] > 1  # layers, batch, width
    if is_recurrent_state and index == 1:
        return "batch"
    if rank < 4:
        return "sequence"
    channels_are_last = shape[-1] in _COLOURS
    if index == 1 and not channels_are_last:
        return "channels"
    return "frames" if rank == 5 and index == 2 else "spatial"

"""The input sizes that a model's metadata declares, as Ultralytics and other exporters write them."""

import re
from dataclasses import replace

from autodoc_gen.graph.model import Model, text
from autodoc_gen.graph.shapes.axes import Axis

_IMAGE_KEYS = ("imgsz", "img_size", "image_size", "input_size", "input_shape", "image_shape", "resolution")
_RATE_KEYS = ("sample_rate", "sampling_rate")
_SIDES = range(8, 16_385)
"""A smaller number in a declared shape is its batch or its channels."""
_RATES = range(4000, 192_001)
_NUMBER = re.compile(r"(?<![0-9.-])[0-9]{1,9}(?![0-9])")


def with_declared_sizes(model: Model, axes: list[Axis]) -> list[Axis]:
    """The same axes, with the declared height and width, and with one second of audio at the declared rate."""
    properties = {text(entry.key).lower(): text(entry.value) for entry in model.proto.metadata_props}
    sides = _numbers(properties, _IMAGE_KEYS, _SIDES)
    rates = _numbers(properties, _RATE_KEYS, _RATES)
    sizes: dict[Axis, int] = {}
    by_symbol: dict[str, int] = {}
    for axis in axes:
        if axis.role == "spatial" and len(sides) in (1, 2):
            sizes[axis] = sides[-1] if _is_width(model, axis) else sides[0]
        elif axis.role == "samples" and len(rates) == 1:
            sizes[axis] = rates[0]
        if axis in sizes and axis.symbol:
            sizes[axis] = by_symbol.setdefault(axis.symbol, sizes[axis])
    return [replace(axis, declared=sizes.get(axis)) for axis in axes]


def _numbers(properties: dict[str, str], keys: tuple[str, ...], plausible: range) -> list[int]:
    value = next((properties[key] for key in keys if key in properties), "")
    return [number for number in map(int, _NUMBER.findall(value)) if number in plausible]


def _is_width(model: Model, axis: Axis) -> bool:
    """The width is the last axis, but for the colours."""
    later = (model.declared_shape(axis.input) or ())[axis.index + 1 :]
    return all(isinstance(dim, int) and dim < _SIDES.start for dim in later)

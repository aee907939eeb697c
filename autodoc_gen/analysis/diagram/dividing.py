"""Divides layers into units: the things that get a box in a picture of blocks."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from autodoc_gen.analysis.blocks.block import Block, main_family, short_name
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.families import Family

_MOST_ALIKE_PORTS = 3
_NOTABLE_FAMILIES = ("pooling", "trees", "unknown", "convolution")


@dataclass(eq=False)
class Unit:
    """A block, a notable layer or an input, as one box."""

    label: str
    family: Family
    layers: list[Layer]
    """Its own, and the light ones after it that deserve no box."""
    last: Layer
    """The layer whose output is the unit's."""
    name: str = ""
    blocks: list[Block] = field(default_factory=list)
    """The blocks that it divides into."""
    caption: str = ""
    skip: bool = False
    """A residual connection goes round it."""
    port: bool = False
    """It is an input of the model."""


def divide(binding: Binding, layers: list[Layer], blocks: list[Block], caches: set[str]) -> list[Unit]:
    """Units that hold each of the layers once, in order. The inputs named in `caches` share one."""
    unit_of: dict[Layer, Unit] = {}
    for block in blocks:
        if unit_of.keys().isdisjoint(block.layers):
            unit_of |= dict.fromkeys(block.layers, _block_unit(binding, block))
    constant = _worked_out_from_constants(layers) - unit_of.keys()
    shared_ports = _shared_ports(binding, layers, caches)
    for layer in layers:
        if layer in unit_of or layer in constant:
            continue
        if layer in shared_ports:
            unit = shared_ports[layer]
        else:
            unit = _unit_for(layer, [unit_of[source] for source in ordered(layer.inputs) if source in unit_of])
        unit.layers.append(layer)
        unit_of[layer] = unit
    for layer in reversed(ordered(constant)):
        unit_of[layer] = unit_of[layer.users[0]]
        unit_of[layer].layers.append(layer)
    return sorted(set(unit_of.values()), key=lambda unit: unit.last.index)


def _shared_ports(binding: Binding, layers: list[Layer], caches: set[str]) -> dict[Layer, Unit]:
    """One unit for the KV cache, and one for each set of numbered inputs of one shape, such as an encoder's keys."""
    inputs = [layer for layer in layers if layer.is_input]
    cached = [layer for layer in inputs if layer.output in caches]
    ports = {}
    if cached:
        unit = Unit("KV cache", "view", [], cached[0], caption=f"{len(caches)} tensors", port=True)
        ports = dict.fromkeys(cached, unit)
    alike: dict[Hashable, list[Layer]] = {}
    for layer in inputs:
        if layer not in ports:
            stem = re.split(r"\d", layer.output)[0]
            alike.setdefault((stem, binding.fact(layer.output).shape), []).append(layer)
    for first, *others in alike.values():
        if len(others) >= _MOST_ALIKE_PORTS:
            unit = Unit(first.output, "view", [], first, caption=f"and {len(others)} more", port=True)
            ports |= dict.fromkeys([first, *others], unit)
    return ports


def _block_unit(binding: Binding, block: Block) -> Unit:
    return Unit(
        label=block.label,
        family=main_family(binding, block.layers),
        layers=list(block.layers),
        last=block.layers[-1],
        name=block.name,
        blocks=block.children,
        caption=_caption(block),
        skip=block.type == "residual",
    )


def _unit_for(layer: Layer, sources: list[Unit]) -> Unit:
    """A new unit for an input or a notable layer. Any other joins the latest of the units that feed it."""
    if layer.is_input:
        return Unit(layer.output, "view", [], layer, port=True)
    inner_sources = [source for source in sources if not source.port]
    if not sources or _is_notable(layer, len(set(inner_sources))):
        return Unit(short_name(layer.op), layer.family, [], layer, layer.name)
    return (inner_sources or sources)[-1]


def _is_notable(layer: Layer, inner_sources: int) -> bool:
    """`inner_sources` counts the units that feed it, other than inputs."""
    if layer.family in _NOTABLE_FAMILIES:
        return True
    if layer.family == "matrix" or layer.plain.landmark:
        return inner_sources > 0
    return inner_sources > 1


def _worked_out_from_constants(layers: list[Layer]) -> set[Layer]:
    """A position bias or a first state is no step of the signal's way, so it goes into the box that uses it."""
    inside = set(layers)
    constant: set[Layer] = set()
    for layer in layers:
        used_inside = layer.users and layer.users[0] in inside
        if layer.node and not layer.weights and used_inside and constant.issuperset(layer.inputs):
            constant.add(layer)
    return constant


def _caption(block: Block) -> str:
    """The heads or the hidden width of a block, or of its first child that has either."""
    for each in (block, *block.children):
        details = each.details
        if "heads" in details:
            heads = details["heads"]
            text = f"{heads} heads" if heads > 1 else f"{heads} head"
            return text if details["kv_heads"] == heads else f"{text}, {details['kv_heads']} KV"
        if "hidden" in details:
            return f"hidden {details['hidden']}"
    return ""

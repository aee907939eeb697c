"""Merges units into a few parts, where folding leaves too many boxes."""

import math
from collections import Counter

from autodoc_gen.analysis.blocks.block import Block, common_scope, main_family
from autodoc_gen.analysis.diagram.dividing import Unit
from autodoc_gen.analysis.diagram.folding import Run, count_boxes, fold
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.shapes.bind import Binding

_PARTS = 10
_SPARE_BOXES = 6
"""How many more boxes than parts a picture may have, so that small parts can stay unmerged."""
_DEEPEST_SCOPE = 4
_LISTED = ("attention", "conv", "dense", "recurrent", "residual")


def merge(runs: list[Run], binding: Binding, blocks: list[Block]) -> list[Unit]:
    """Far fewer units: the modules that the names speak of, or else consecutive parts."""
    units = [unit for run in runs for unit in run.units]
    parts = _by_scope([unit for unit in units if not unit.port]) or _consecutive([run for run in runs if not run.port])
    merged = [unit for unit in units if unit.port]
    spare = _SPARE_BOXES
    for name, members in parts.items():
        extra = count_boxes(fold(members, binding, spare)) - 1
        if extra <= spare:
            merged += members
            spare -= extra
        else:
            merged.append(_as_one(name, members, binding, blocks))
    return merged


def _by_scope(units: list[Unit]) -> dict[str, list[Unit]] | None:
    """The units by module, at the shallowest depth that divides them well. One without joins the part before."""
    scopes = [common_scope(unit.layers) for unit in units]
    for depth in range(1, _DEEPEST_SCOPE + 1):
        parts: dict[str, list[Unit]] = {}
        name = next((".".join(scope[:depth]) for scope in scopes if len(scope) >= depth), "")
        for unit, scope in zip(units, scopes, strict=True):
            if len(scope) >= depth:
                name = ".".join(scope[:depth])
            parts.setdefault(name, []).append(unit)
        if 1 < len(parts) <= 2 * _PARTS and max(map(len, parts.values())) < 0.9 * len(units):
            return parts
    return None


def _consecutive(runs: list[Run]) -> dict[str, list[Unit]]:
    size = math.ceil(len(runs) / _PARTS)
    parts = {}
    for number, start in enumerate(range(0, len(runs), size), 1):
        parts[f"Part {number}"] = [unit for run in runs[start : start + size] for unit in run.units]
    return parts


def _as_one(name: str, members: list[Unit], binding: Binding, blocks: list[Block]) -> Unit:
    layers = ordered(layer for unit in members for layer in unit.layers)
    inside = set(layers)
    own_blocks = [block for block in blocks if inside.issuperset(block.layers)]
    trait = _trait(layers, own_blocks)
    return Unit(
        label=f"{name}: {trait}" if trait else name,
        family=main_family(binding, layers),
        layers=layers,
        last=members[-1].last,
        name=name,
        blocks=own_blocks,
        caption=_contents(own_blocks),
    )


def _trait(layers: list[Layer], blocks: list[Block]) -> str:
    """What sets a part apart, in a word or two."""
    if any(block.type == "attention" for root in blocks for block in (root, *root.children)):
        return "transformer"
    counts = Counter(layer.plain.action for layer in layers)
    if upsampling := counts["upsample"]:
        return f"upsampling × {upsampling}"
    grouped = sum(layer.plain.action == "convolve" and layer.node.get("group", 1) > 1 for layer in layers if layer.node)
    if grouped > counts["convolve"] / 4:
        return "separable convolutions"
    if counts["convolve"]:
        return "gated convolutions" if counts["tanh"] and counts["sigmoid"] else "convolutions"
    return ""


def _contents(blocks: list[Block]) -> str:
    """How many blocks of the main types there are, at any depth."""
    counts: Counter[str] = Counter()
    queue = list(blocks)
    for block in queue:
        counts[block.type] += 1
        queue += block.children
    return ", ".join(f"{counts[kind]} {kind}" for kind in _LISTED if counts[kind])

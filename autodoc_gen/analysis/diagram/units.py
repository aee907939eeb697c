"""Divides layers into the few units that one picture shows, folding repeats and merging what is left."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from autodoc_gen.analysis.blocks.block import Block, common_scope, main_family, short_name
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.families import Family

_LONGEST_PERIOD = 12
_PARTS = 10
_SPARE_BOXES = 6
_LISTED = ("attention", "conv", "dense", "recurrent", "residual")


@dataclass(eq=False)
class Unit:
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
    port: bool = False


Run = list[list[Unit]]
"""The instances of a repeated pattern, each a list of units. A unit that does not repeat is `[[unit]]`."""


def divide(view: View, binding: Binding, layers: list[Layer], blocks: list[Block], caches: set[str]) -> list[Unit]:
    unit_of: dict[Layer, Unit] = {}
    for unit in _idle_branches(view, binding, layers):
        unit_of |= dict.fromkeys(unit.layers, unit)
    for block in blocks:
        if unit_of.keys().isdisjoint(block.layers):
            unit = Unit(block.label, main_family(binding, block.layers), [*block.layers], block.layers[-1], block.name)
            unit.blocks, unit.skip, unit.caption = block.children, block.type == "residual", _caption(block)
            unit_of |= dict.fromkeys(block.layers, unit)
    cache: Unit | None = None
    fixed = _worked_out_from_constants(layers) - unit_of.keys()
    for layer in layers:
        if layer in unit_of or layer in fixed:
            continue
        sources = [unit_of[source] for source in ordered(layer.inputs) if source in unit_of]
        if layer.op == "Input" and layer.output in caches:
            unit = cache = cache or Unit("KV cache", "view", [], layer, caption=f"{len(caches)} tensors", port=True)
        elif layer.op == "Input":
            unit = Unit(layer.output, "view", [], layer, port=True)
        elif sources and not _stands_out(layer, sources):
            unit = next((source for source in reversed(sources) if not source.port), sources[-1])
        else:
            unit = Unit(short_name(layer.op), layer.family, [], layer, layer.name)
        unit.layers.append(layer)
        unit_of[layer] = unit
    for layer in reversed(ordered(fixed)):
        unit_of[layer] = unit_of[layer.users[0]]
        unit_of[layer].layers.append(layer)
    return sorted(set(unit_of.values()), key=lambda unit: unit.last.index)


def _branch_by_branch(units: list[Unit]) -> list[Unit]:
    """Each branch in one piece, the longest first. Quantizers interleave branches, which would hide their repeats."""
    unit_of = {layer: unit for unit in units for layer in unit.layers}
    depth: dict[Unit, int] = {}
    sources: dict[Unit, list[Unit]] = {}
    for unit in units:
        feeding = (unit_of.get(source) for layer in unit.layers for source in layer.inputs)
        before = dict.fromkeys(source for source in feeding if source and source in depth)
        sources[unit] = sorted(before, key=lambda source: (depth[source], -source.last.index))
        depth[unit] = 1 + max((depth[source] for source in before), default=0)
    placed = dict.fromkeys(unit for unit in units if unit.port)
    used = {source for before in sources.values() for source in before}
    stack = [unit for unit in reversed(units) if unit not in used]
    while stack:
        if waiting := [source for source in sources[stack[-1]] if source not in placed]:
            stack += waiting
        else:
            placed[stack.pop()] = None
    return list(placed)


def _worked_out_from_constants(layers: list[Layer]) -> set[Layer]:
    """A position bias or a first state is no step of the signal's way, so it goes into the box that uses it."""
    inside, fixed = set(layers), set[Layer]()
    for layer in layers:
        if (
            layer.node
            and not layer.weights
            and layer.users
            and layer.users[0] in inside
            and fixed.issuperset(layer.inputs)
        ):
            fixed.add(layer)
    return fixed


def _idle_branches(view: View, binding: Binding, layers: list[Layer]) -> list[Unit]:
    """A branch that does not run has no shapes to show, so it is one box."""
    units = []
    for node in (layer.node for layer in layers if layer.node and layer.op == "If" and binding.work(layer.node).runs):
        for name, graph in node.subgraphs.items():
            inside = view.layers_in(graph)
            if any(layer.weights for layer in inside) and not any(binding.work(n).runs for n in graph.nodes):
                label = name.replace("_", " ").capitalize()
                units.append(Unit(label, "control", inside, inside[-1], f"{node.name} {name}", caption="not run"))
    return units


def _stands_out(layer: Layer, sources: list[Unit]) -> bool:
    main = {source for source in sources if not source.port}
    if layer.family in ("pooling", "trees", "unknown", "matrix", "convolution"):
        return bool(main) or layer.family != "matrix"
    return len(main) > 1 or (layer.op in ("Softmax", "NonMaxSuppression", "ReduceMean", "DepthToSpace") and bool(main))


def _caption(block: Block) -> str:
    for each in (block, *block.children):
        details = each.details
        if "heads" in details:
            shared = f", {details['kv_heads']} KV" if details["kv_heads"] != details["heads"] else ""
            return f"{details['heads']} head{'s' * (details['heads'] > 1)}{shared}"
        if "hidden" in details:
            return f"hidden {details['hidden']}"
    return ""


def fold(units: list[Unit], binding: Binding, most: int) -> list[Run]:
    """Fold repeats of equal shape. If too many boxes remain, let their widths differ, and then their sizes."""

    def shape(unit: Unit) -> tuple[int | None, ...]:
        return binding.fact(unit.last.output).shape or ()

    signatures: list[Callable[[Unit], Hashable]] = [
        lambda unit: (unit.label, unit.caption, shape(unit)),
        lambda unit: (unit.label, shape(unit)[2:]),
        lambda unit: unit.label,
    ]
    orders = (units, _branch_by_branch(units))
    for signature in signatures:
        runs = min(
            (_runs(order, [unit if unit.port else signature(unit) for unit in order]) for order in orders), key=boxes
        )
        if boxes(runs) <= most:
            break
    return runs


def boxes(runs: list[Run]) -> int:
    return sum(len(run[0]) for run in runs)


def _runs(units: list[Unit], keys: list[Hashable]) -> list[Run]:
    index = {layer: number for number, unit in enumerate(units) for layer in unit.layers}
    sources = [
        {index[s] for layer in unit.layers for s in layer.inputs if s in index} - {n} for n, unit in enumerate(units)
    ]

    def wiring(start: int, length: int) -> list[set[int]]:
        return [{s - start for s in sources[n] if start <= s < start + length} for n in range(start, start + length)]

    def chained(start: int, length: int) -> bool:
        return any(start - length <= source < start for source in sources[start])

    def repeats(start: int, length: int) -> int:
        """Instances must be wired alike, each in one piece, and either all in a chain or all side by side."""
        at = start + length
        while (
            keys[at : at + length] == keys[start : start + length]
            and wiring(at, length) == (first := wiring(start, length))
            and all(first[1:])
            and chained(at, length) == chained(start + length, length)
        ):
            at += length
        return (at - start) // length

    runs, at = [], 0
    while at < len(units):
        counts = {length: repeats(at, length) for length in range(1, _LONGEST_PERIOD + 1)}
        period = max(counts, key=lambda length: (counts[length] - 1) * length)
        runs.append([units[at + turn * period : at + (turn + 1) * period] for turn in range(counts[period])])
        at += period * counts[period]
    return runs


def merge(runs: list[Run], binding: Binding, blocks: list[Block]) -> list[Unit]:
    """Far fewer units: the modules that the names speak of, or else consecutive parts."""
    units = [unit for run in runs for instance in run for unit in instance]
    ports, inner = [unit for unit in units if unit.port], [unit for unit in units if not unit.port]
    parts = _by_scope(inner)
    if parts is None:
        pieces = [[u for instance in run for u in instance] for run in runs if not run[0][0].port]
        size = -(-len(pieces) // _PARTS)
        starts = range(0, len(pieces), size)
        parts = {f"Part {n + 1}": [u for piece in pieces[at : at + size] for u in piece] for n, at in enumerate(starts)}
    merged, room = [], _SPARE_BOXES
    for name, members in parts.items():
        extra = boxes(fold(members, binding, room)) - 1
        if extra <= room:  # small enough to be shown as it is
            merged += members
            room -= extra
            continue
        layers = ordered(layer for unit in members for layer in unit.layers)
        inside = set(layers)
        own = [block for block in blocks if inside.issuperset(block.layers)]
        label = f"{name}: {kind}" if (kind := _kind(layers, own)) else name
        merged.append(Unit(label, main_family(binding, layers), layers, members[-1].last, name, own, _contents(own)))
    return ports + merged


def _by_scope(units: list[Unit]) -> dict[str, list[Unit]] | None:
    scopes = [common_scope(unit.layers) for unit in units]
    for depth in range(1, 5):
        parts: dict[str, list[Unit]] = {}
        name = next((".".join(scope[:depth]) for scope in scopes if len(scope) >= depth), "")
        for unit, scope in zip(units, scopes, strict=True):
            name = ".".join(scope[:depth]) if len(scope) >= depth else name
            parts.setdefault(name, []).append(unit)
        if 1 < len(parts) <= 2 * _PARTS and max(map(len, parts.values())) < 0.9 * len(units):
            return parts
    return None


def _kind(layers: list[Layer], blocks: list[Block]) -> str:
    """What sets a part apart, in a word or two."""
    ops = Counter(layer.op for layer in layers)
    if any(block.type == "attention" for root in blocks for block in (root, *root.children)):
        return "transformer"
    if upsampling := ops["ConvTranspose"] + ops["Resize"]:
        return f"upsampling × {upsampling}"
    if 4 * sum(layer.op == "Conv" and layer.node.get("group", 1) > 1 for layer in layers if layer.node) > ops["Conv"]:
        return "separable convolutions"
    if ops["Conv"]:
        return "gated convolutions" if ops["Tanh"] and ops["Sigmoid"] else "convolutions"
    return ""


def _contents(blocks: list[Block]) -> str:
    counts: Counter[str] = Counter()
    work = list(blocks)
    for block in work:
        counts[block.type] += 1
        work += block.children
    return ", ".join(f"{counts[kind]} {kind}" for kind in _LISTED if counts[kind])

"""The overview of a model, and a picture of the inside of each of its boxes."""

from collections.abc import Iterable

from autodoc_gen.analysis.blocks.block import Block, common_scope
from autodoc_gen.analysis.compute import flops_of
from autodoc_gen.analysis.diagram import units
from autodoc_gen.analysis.diagram.units import Run, Unit
from autodoc_gen.graph import ops
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.diagram import MOST_BOXES, Box, Edge, Group, Picture

_FOLD_BEYOND = 16
_MERGE_BEYOND = 30
_MOST_PORTS = 8
_MOST_OPERATORS = MOST_BOXES - 2 * _MOST_PORTS


class Painter:
    def __init__(self, view: View, binding: Binding, blocks: list[Block], caches: Iterable[str]) -> None:
        self.view, self.binding, self.caches = view, binding, set(caches)
        self.roots = [block for block in blocks if not block.parent]
        self.pictures: dict[str, Picture] = {}
        self._flops = sum(flops_of(view, binding, node) for node in view.flow.nodes)
        self._order = {node: index for index, node in enumerate(view.flow.nodes)}
        self._holder = {
            n: (node, key) for node in view.flow.nodes for key, g in node.subgraphs.items() for n in g.nodes
        }
        self._count = 0

    def paint(self) -> list[Picture]:
        """The overview, then everything that it opens into, then the whole model in more detail where that fits."""
        self._units("overview", "Overview", None, self.view.layers, self.roots)
        divided = units.divide(self.view, self.binding, self.view.layers, self.roots, self.caches)
        if len(self.pictures["overview"].boxes) < len(divided) <= _MOST_OPERATORS:
            self._draw("blocks", "All blocks", "overview", [[[unit]] for unit in divided], self._existing(divided))
        if len(nodes := self._nodes(self.view.layers)) <= _MOST_OPERATORS:
            self._operators("operators", "All operators", "overview", nodes)
        return list(self.pictures.values())

    def inside(self, block: Block) -> Picture:
        unit = Unit(block.label, "view", block.layers, block.layers[-1], block.name, block.children)
        return self.pictures[self._open(unit, "overview", len(self.view.layers) + 1)]

    def _existing(self, divided: list[Unit]) -> dict[Unit, str]:
        shown = {box.node: p.id for p in self.pictures.values() for box in p.boxes if box.node}
        return {unit: shown[unit.last.name] for unit in divided if unit.last.name in shown and not unit.port}

    def _nodes(self, layers: Iterable[Layer]) -> list[Node]:
        return sorted((node for layer in layers for node in layer.nodes), key=self._order.__getitem__)

    def _units(self, key: str, title: str, parent: str | None, layers: list[Layer], blocks: list[Block]) -> None:
        divided = units.divide(self.view, self.binding, layers, blocks, self.caches)
        runs = units.fold(divided, self.binding, _FOLD_BEYOND)
        if sum(len(run[0]) for run in runs if not run[0][0].port) > _MERGE_BEYOND:
            runs = units.fold(units.merge(runs, self.binding, blocks), self.binding, _FOLD_BEYOND)
        # It takes its place now, ahead of the pictures that it opens into.
        self.pictures[key] = Picture(id=key, title=title, parent=parent, boxes=[], edges=[], groups=[])
        every = [unit for run in runs for instance in run for unit in instance]
        opens = {unit: self._open(unit, key, len(layers)) for unit in every if any(x.nodes for x in unit.layers)}
        self._draw(key, title, parent, runs, opens)

    def _open(self, unit: Unit, parent: str, layers_around: int) -> str:
        self._count += 1
        key, nodes = f"p{self._count}", self._nodes(unit.layers)
        scope = ".".join(common_scope(unit.layers))
        title = " · ".join(dict.fromkeys(filter(None, (unit.name, unit.label, scope))))
        if len(nodes) <= _MOST_OPERATORS:
            self._operators(key, title, parent, nodes)
        elif unit.blocks and (len(unit.layers) < layers_around or len(unit.blocks) > 1):
            self._units(key, title, parent, ordered(unit.layers), unit.blocks)
        else:
            self._slices(key, title, parent, nodes)
        return key

    def _slices(self, key: str, title: str, parent: str, nodes: list[Node]) -> None:
        """Many operators with no structure to go by are shown a stretch at a time."""
        if len(nodes) <= _MOST_OPERATORS:
            self._operators(key, title, parent, nodes)
            return
        size = max(_MOST_OPERATORS // 2, -(-len(nodes) // _MERGE_BEYOND))
        parts = {f"{key}-{at // size + 1}": (at, nodes[at : at + size]) for at in range(0, len(nodes), size)}
        boxes = [
            Box(
                id=name,
                kind="block",
                label=f"Operators {at + 1} to {at + len(part)}",
                family="view",
                opens=name,
                share=self._share(part),
            )
            for name, (at, part) in parts.items()
        ]
        owner = {node: name for name, (_, part) in parts.items() for node in part}
        pairs = ((owner.get(source), owner[node]) for node in nodes for source in self._producers(node))
        edges = [Edge(source=a, target=b) for a, b in dict.fromkeys(pairs) if a and a != b]
        self.pictures[key] = Picture(id=key, title=title, parent=parent, boxes=boxes, edges=edges, groups=[])
        for box, (_, part) in zip(boxes, parts.values(), strict=True):
            self._slices(box.id, f"{title} · {box.label}", key, part)

    def _share(self, nodes: list[Node]) -> float | None:
        counted = self.binding.complete and self._flops
        return sum(flops_of(self.view, self.binding, node) for node in nodes) / self._flops if counted else None

    def _shapes(self, values: Iterable[str]) -> list[list[int | None]]:
        return [list(shape) for shape in dict.fromkeys(self.binding.fact(value).shape for value in values) if shape]

    def _draw(self, key: str, title: str, parent: str | None, runs: list[Run], opens: dict[Unit, str]) -> None:
        boxes, groups, place = [], [], dict[Layer, tuple[str, int, int]]()
        spare = [run for run in runs if run[0][0].port][2 * _MOST_PORTS :]
        for number, run in enumerate(run for run in runs if run not in spare):
            group = f"g{number}" if len(run) > 1 and len(run[0]) > 1 else None
            if group:
                groups.append(Group(id=group, label=f"× {len(run)}"))
            for position, same in enumerate(zip(*run, strict=True)):
                unit, name = same[0], f"b{number}_{position}"
                place |= {layer: (name, number, turn) for turn, each in enumerate(same) for layer in each.layers}
                boxes.append(
                    Box(
                        id=name,
                        kind="port" if unit.port else "block",
                        label=unit.label + (f"  × {len(run)}" if len(run) > 1 and not group else ""),
                        family=unit.family,
                        shapes=self._shapes(each.last.output for each in (unit, same[-1])),
                        caption=unit.caption,
                        share=None if unit.port else self._share(self._nodes(x for each in same for x in each.layers)),
                        skip=unit.skip,
                        group=group,
                        opens=opens.get(unit),
                    )
                )
        ports = {box.id for box in boxes if box.kind == "port"}
        pairs: dict[tuple[str, str], None] = {}
        for layer, (name, number, turn) in place.items():
            for source, source_number, source_turn in (place[each] for each in layer.inputs if each in place):
                next_turn = source_number == number and source_turn != turn
                if source != name and not next_turn and name not in ports:
                    pairs[source, name] = None
        fed = {target for source, target in pairs if source not in ports}
        edges = [Edge(source=a, target=b, side=a in ports and b in fed) for a, b in pairs]
        outputs = [name for name in self.view.model.graph.outputs if self.view.source_of(name) in place]
        ends = {name: place[last][0] for name in outputs if (last := self.view.source_of(name))}
        self._add_outputs(ends, boxes, edges)
        self.pictures[key] = Picture(
            id=key, title=title, parent=parent, boxes=boxes, edges=_thinned(edges), groups=groups
        )

    def _add_outputs(self, ends: dict[str, str], boxes: list[Box], edges: list[Edge]) -> None:
        """One port for the outputs of each box."""
        by_box: dict[str, list[str]] = {}
        for value, box in ends.items():
            by_box.setdefault(box, []).append(value)
        for box, values in list(by_box.items())[: 2 * _MOST_PORTS]:
            more = f"and {len(values) - 1} more" if len(values) > 1 else ""
            shapes = self._shapes(values[:1])
            boxes.append(Box(id=f"o{box}", kind="port", label=values[0], family="view", shapes=shapes, caption=more))
            edges.append(Edge(source=box, target=f"o{box}", side=len(values) > 2))

    def _origins(self, node: Node) -> list[str]:
        """The values that a node reads, under the names that they were made with."""
        flow, op = self.view.flow, ops.of(node)
        values = [value for index, value in enumerate(node.inputs) if value and index not in op.measures]
        values += [value for graph in node.subgraphs.values() for value in graph.outputs]
        return [value if value in flow.producer else (flow.passed_from.get(value) or [value])[0] for value in values]

    def _producers(self, node: Node) -> list[Node]:
        return [self.view.flow.producer[value] for value in self._origins(node) if value in self.view.flow.producer]

    def _operators(self, key: str, title: str, parent: str, nodes: list[Node]) -> None:
        flow, ids = self.view.flow, {node: f"n{index}" for index, node in enumerate(nodes)}
        boxes, edges, groups = [], [], dict[str, Group]()
        entries: dict[str, str] = {}
        for node, name in ids.items():
            layer = self.view.layer_of[node]
            kernel = self._shapes(weight.value for weight in layer.weights[:1] if layer.node is node)
            boxes.append(
                Box(
                    id=name,
                    kind="operator",
                    label=node.op_type,
                    family=layer.family if layer.node is node and layer.weights else ops.of(node).family,
                    shapes=self._shapes(node.outputs[:1]),
                    caption=f"weight {'×'.join(map(str, kernel[0]))}" if kernel and not ops.of(node).packed else "",
                    share=self._share([node]) if self.binding.work(node).macs else None,
                    group=self._group(node, groups),
                    node=node.name,
                )
            )
            for value in dict.fromkeys(self._origins(node)):
                if (source := flow.producer.get(value)) in ids and source:
                    edges.append(Edge(source=ids[source], target=name))
                elif self.view.source_of(value) and (value in entries or len(entries) < _MOST_PORTS):
                    edges.append(Edge(source=entries.setdefault(value, f"i{len(entries)}"), target=name))
        for value, name in entries.items():
            label = value if value in self.view.model.graph.inputs else "in"
            boxes.append(Box(id=name, kind="port", label=label, family="view", shapes=self._shapes([value])))
        made = {value: name for node, name in ids.items() for value in node.outputs}
        outputs = [value for value in self.view.model.graph.outputs if value in made][:_MOST_PORTS]
        self._add_outputs({value: made[value] for value in outputs}, boxes, edges)
        unique = list({(edge.source, edge.target): edge for edge in edges}.values())
        self.pictures[key] = Picture(
            id=key, title=title, parent=parent, boxes=boxes, edges=unique, groups=[*groups.values()]
        )

    def _group(self, node: Node, groups: dict[str, Group]) -> str | None:
        """The subgraph that a node lies in, added to `groups` with those around it."""
        if node not in self._holder:
            return None
        holder, attribute = self._holder[node]
        key = f"g{self._order[holder]}_{list(holder.subgraphs).index(attribute)}"
        if key not in groups:
            label = f"{holder.op_type}: {attribute.replace('_', ' ')}"
            groups[key] = Group(id=key, label=label, parent=self._group(holder, groups))
        return key


def _thinned(edges: list[Edge]) -> list[Edge]:
    """A mask feeds every layer. Its first two edges say so; the rest would only hide the picture."""
    seen: dict[str, int] = {}
    kept = []
    for edge in edges:
        seen[edge.source] = seen.get(edge.source, 0) + edge.side
        if not edge.side or seen[edge.source] <= 2:
            kept.append(edge)
    return kept

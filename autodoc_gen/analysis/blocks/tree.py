"""Puts the blocks found into one hierarchy."""

from collections import Counter, defaultdict

from autodoc_gen.analysis.blocks import chains, connections
from autodoc_gen.analysis.blocks.attention import find_attention
from autodoc_gen.analysis.blocks.block import Block, common_scope, main_family
from autodoc_gen.analysis.memory import Liveness
from autodoc_gen.analysis.parameters import Parameters
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.structure import DetectedBlock
from autodoc_gen.report.units import plural

_DEEPEST = 64
"""Residual blocks inside one another. Where every layer adds the same input, each would hold all before it."""


def find_blocks(view: View, binding: Binding) -> list[Block]:
    """Every block, each before its children. Any two are apart, or one holds the other."""
    attention = list(find_attention(view, binding))
    attending = {layer for block in attention for layer in block.layers}
    feed_forward = list(connections.find_feed_forward(view, binding, attending))
    taken = attending | {layer for block in feed_forward for layer in block.layers}
    nest = _Nest()
    for block in (*attention, *feed_forward, *connections.find_squeeze_excite(view)):
        nest.add(block)
    for block in connections.find_residuals(view, attending):
        if any(len(nest.holding[layer]) >= _DEEPEST for layer in block.layers):
            continue
        # Cross-attention projects keys that lie off the path from fork to join.
        held = {inner for layer in block.layers for inner in nest.holding[layer] if inner.type == "attention"}
        block.layers = ordered([*block.layers, *(layer for inner in held for layer in inner.layers)])
        nest.add(block)
    for block in (
        *chains.find_recurrent(view, binding),
        *chains.find_embeddings(view),
        *chains.find_linear(view, binding, taken),
        *chains.find_singles(view),
    ):
        nest.add(block)
    return nest.arranged()


class _Nest:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.holding: dict[Layer, list[Block]] = defaultdict(list)

    def add(self, block: Block) -> None:
        shared = Counter(other for layer in block.layers for other in self.holding[layer])
        if all(count in (len(block.layers), len(other.layers)) for other, count in shared.items()):
            self.blocks.append(block)
            for layer in block.layers:
                self.holding[layer].append(block)

    def arranged(self) -> list[Block]:
        innermost: dict[Layer, Block] = {}
        for block in sorted(self.blocks, key=lambda block: -len(block.layers)):
            block.parent = innermost.get(block.layers[0])
            innermost |= dict.fromkeys(block.layers, block)
        by_end = sorted(self.blocks, key=lambda block: block.layers[-1].index)
        for block in by_end:
            if block.parent:
                block.parent.children.append(block)
        arranged, numbers = [], Counter[str]()
        stack = [block for block in reversed(by_end) if not block.parent]
        while stack:
            arranged.append(block := stack.pop())
            numbers[block.type] += 1
            block.name = f"{block.type}_{numbers[block.type]}"
            if block.type == "residual":
                block.label = _residual_label(block)
            stack += reversed(block.children)
        return arranged


def _residual_label(block: Block) -> str:
    named = [child.label for child in block.children if child.type in ("attention", "feed_forward")]
    gates = [child for child in block.children if child.type == "squeeze_excite"]
    own = [x for x in block.layers if x.linear and not any(x in gate.layers for gate in gates)]
    convolving = any(child.type in ("conv", "depthwise_separable") for child in block.children)
    if (named and not convolving) or (gates and not own):
        return " + ".join(dict.fromkeys([*named, *(gate.label for gate in gates)]))
    projection = block.details["projection"]
    convolutions = sum(layer.family == "convolution" for layer in own) - projection
    count, noun = (convolutions, "conv") if convolutions else (connections.heavy(block.layers), "layer")
    kinds = dict.fromkeys(c.type.replace("_", "-") for c in block.children if c.type in ("attention", "feed_forward"))
    extras = [*kinds, "SE" if gates else "", "projection" if projection else ""]
    return " + ".join([f"Residual, {plural(count, noun)}", *filter(None, extras)])


def describe_blocks(
    blocks: list[Block], binding: Binding, parameters: Parameters, memory: Liveness
) -> list[DetectedBlock]:
    live = dict(memory.steps) if memory.complete else {}
    described = []
    for block in blocks:
        nodes = block.nodes
        work = [binding.work(node) for node in nodes]
        described.append(
            DetectedBlock(
                name=block.name,
                type=block.type,
                label=block.label,
                family=main_family(binding, block.layers),
                scope=".".join(common_scope(block.layers)) or None,
                parent=block.parent.name if block.parent else None,
                nodes=[node.name for node in nodes],
                params=sum(parameters.by_node[node] for node in nodes),
                macs=sum(each.macs for each in work) if all(each.counted for each in work) else None,
                weight_bytes=sum(parameters.bytes_by_node[node] for node in nodes),
                peak_activation_bytes=max((live[node] for node in nodes if node in live), default=None),
                details=block.details,
            )
        )
    return described

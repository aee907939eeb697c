"""Says what kind of network a model is, in a word and in a sentence."""

from collections import Counter
from itertools import pairwise

from autodoc_gen.analysis.blocks.block import Block
from autodoc_gen.analysis.blocks.connections import heavy, join_at
from autodoc_gen.graph.logical.layers import Layer, between, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.inventory import Trees
from autodoc_gen.report.structure import Architecture
from autodoc_gen.report.units import plural

_LONGEST_STEM = 10
"""Convolutions ahead of the first attention that still only turn the input into tokens."""


def classify(view: View, blocks: list[Block]) -> Architecture:
    attention = [block for block in blocks if block.type == "attention"]
    recurrent = any(block.type == "recurrent" for block in blocks)
    convolutions = [block.layers[0] for block in blocks if block.type == "conv"]
    if attention:
        later = {layer for block in attention for layer in block.layers}
        for layer in view.layers:  # by the wiring, since a file may interleave an encoder and a decoder
            if not later.isdisjoint(layer.inputs):
                later.add(layer)
        stem = len(convolutions) <= _LONGEST_STEM and later.isdisjoint(convolutions)
        return "transformer" if stem and not recurrent else "hybrid"
    if recurrent:
        return "hybrid" if convolutions else "rnn"
    if any(layer.family == "convolution" for layer in view.layers):
        return "cnn"
    if any(layer.family == "trees" for layer in view.layers):
        return "tree_ensemble"
    return "mlp" if any(layer.linear for layer in view.layers) else "other"


def sentence(
    view: View, binding: Binding, blocks: list[Block], kind: Architecture, trees: Trees | None, cached: bool
) -> str:
    running = [block for block in blocks if any(binding.work(node).runs for node in block.nodes)]
    counts = Counter(block.type for block in running)
    if kind == "transformer" and counts["attention"]:
        return _transformer(running, cached, stem=bool(counts["conv"]))
    if kind == "tree_ensemble" and trees:
        size = f"{trees.nodes:,} nodes in all, up to {trees.max_depth} deep"
        return f"An ensemble of {_some(trees.trees, 'decision tree')}, {size}."
    # A pair that widens and narrows again is a feed-forward block, but still two dense layers.
    holders = (block for block in running if block.type in ("dense", "feed_forward"))
    dense = ordered(x for block in holders for x in block.layers if x.linear and x.family == "matrix")
    if kind == "mlp" and dense:
        text = f"{_a(len(dense))}-layer fully connected network{_widths(binding, dense)}{_after_embedding(counts)}"
        return f"{text}, with {_some(counts['residual'], 'residual block')}." if counts["residual"] else f"{text}."
    parts = _listed(
        [
            _some(counts["attention"], "attention layer"),
            _some(counts["conv"], "convolution"),
            *(_recurrent(label, count, running) for label, count in Counter(_cells(running)).items()),
            _some(counts["dense"] if counts["attention"] else len(dense), "dense layer"),
        ]
    )
    traits = _listed(
        [
            _some(counts["residual"], "residual block"),
            _some(_concatenated_skips(view) if kind == "cnn" else 0, "concatenated skip connection"),
            _some(counts["depthwise_separable"], "depthwise-separable pair"),
            _some(counts["squeeze_excite"], "squeeze-excite block"),
        ]
    )
    if parts:
        noun = {"cnn": "A convolutional network", "rnn": "A recurrent network"}.get(kind, "A hybrid network")
        return f"{noun} of {parts}{f', with {traits}' if traits else ''}."
    common = Counter(layer.op for layer in view.layers if layer.node).most_common(3)
    made_of = f", made {'mainly ' * (len(common) == 3)}of {_listed([op for op, _ in common])}" if common else ""
    return f"A graph of {_some(len(view.flow.nodes), 'node') or 'no nodes'}{made_of}."


def _concatenated_skips(view: View) -> int:
    """As in DenseNet and U-Net: a tensor is set beside what layers have made of it."""
    joins = filter(None, (join_at(layer) for layer in view.layers if layer.op == "Concat"))
    return sum(bool(heavy(join.long)) and not heavy(join.short) for join in joins)


def _transformer(blocks: list[Block], cached: bool, stem: bool) -> str:
    attention = [block for block in blocks if block.type == "attention"]
    own = [block for block in attention if not block.details["cross"]] or attention
    masks, crossing = Counter(block.details.get("causal") for block in own), len(own) < len(attention)
    both = masks.keys() == {True, False} and (crossing or not cached)
    if both:
        text = f"A transformer encoder-decoder of {masks[False]} + {masks[True]} layers"
    else:
        text = f"{_a(len(own))}-layer transformer"
        if cached or None not in masks:  # a mask whose values are absent leaves the role open
            text += " decoder" if cached or True in masks else " encoder"
    for key, pattern in (("width", ", width {}"), ("heads", ", {} heads")):
        if span := _span([block.details for block in own], key):
            text += pattern.format(span)
    details = own[0].details
    if details.get("kv_heads") != details.get("heads"):
        text += f" sharing {_some(details['kv_heads'], 'KV head')}"
    extras = _listed(
        ["a convolutional stem" * stem, "cross-attention" * (crossing and not both), "a KV cache" * cached]
    )
    return text.replace(", 1 heads", ", 1 head") + (f", with {extras}." if extras else ".")


def _span(every: list[dict[str, int | bool]], key: str) -> str:
    values = sorted({details[key] for details in every if key in details})
    return f"{values[0]} to {values[-1]}" if len(values) > 1 else "".join(map(str, values))


def _cells(blocks: list[Block]) -> list[str]:
    return [block.label for block in blocks if block.type == "recurrent"]


def _recurrent(label: str, count: int, blocks: list[Block]) -> str:
    every = [block.details for block in blocks if block.label == label]
    details = every[0]
    if "trips" in details:
        return f"{_some(count, 'loop')} of {_some(details['trips'], 'trip')}"
    width = f" ({_span(every, 'hidden')} wide)" if "hidden" in details else ""
    return _some(count, f"{label.replace('Bidirectional', 'bidirectional')} layer") + width


def _widths(binding: Binding, dense: list[Layer]) -> str:
    values = [*(source.output for source in dense[0].inputs[:1]), *(layer.output for layer in dense)]
    widths = [(binding.fact(value).shape or (None,))[-1] for value in values]
    # Arrows would say that two heads, or two towers, feed one another.
    if len(widths) > 6 or not all(widths) or not all(between(a, b) for a, b in pairwise(dense)):
        return ""
    return f" ({' → '.join(map(str, widths))})"


def _after_embedding(counts: Counter[str]) -> str:
    return " after an embedding" if counts["embedding"] else ""


def _a(number: int) -> str:
    return f"{'An' if str(number).startswith('8') or number in (11, 18) else 'A'} {number}"


def _some(count: int, noun: str) -> str:
    return plural(count, noun) if count else ""


def _listed(items: list[str]) -> str:
    *rest, last = [item for item in items if item] or [""]
    return f"{', '.join(rest)} and {last}" if rest else last
